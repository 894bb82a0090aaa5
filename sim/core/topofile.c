#include "sim/core/topofile.h"

#include <string.h>

/* One port line. Its peer may be described further down. */
struct port_line {
    struct topofile_cable cable;
    const char *peer_id;
};

struct parser {
    struct topofile *file;
    struct topofile_node next; /* gathers the lines that come before a node's own */
    GHashTable *ids;           /* id -> index + 1; the keys point into the text */
    GArray *port_lines;
    unsigned line;
};

static char *skip_spaces(char *text)
{
    return text + strspn(text, " \t");
}

/* Steps over `word` if it comes next. */
static bool take(char **text, const char *word)
{
    char *start = skip_spaces(*text);

    if (g_ascii_strncasecmp(start, word, strlen(word)) != 0)
        return false;
    *text = start + strlen(word);
    return true;
}

static uint64_t take_number(char **text, unsigned base)
{
    return g_ascii_strtoull(*text, text, base);
}

static char *take_quoted(char **text)
{
    char *start = take(text, "\"") ? *text : NULL;
    char *end = start != NULL ? strchr(start, '"') : NULL;

    if (end == NULL)
        return NULL;
    *end = '\0';
    *text = end + 1;
    return start;
}

static uint16_t take_lid(char **text)
{
    const uint64_t lid = take(text, "lid") ? take_number(text, 10) : 0;

    return lid <= UINT16_MAX ? (uint16_t)lid : 0;
}

/* "[3]", then perhaps a chassis's "[ext 9]" and a port GUID in parentheses. */
static bool take_end(char **text, struct topofile_end *end)
{
    const uint64_t port = take(text, "[") ? take_number(text, 10) : 0;

    if (port == 0 || port > TOPOFILE_MAX_PORTS || !take(text, "]"))
        return false;
    end->port = (uint8_t)port;
    if (take(text, "[ext") && (take_number(text, 10) == 0 || !take(text, "]")))
        return false;
    if (!take(text, "("))
        return true;
    end->port_guid = take_number(text, 16);
    return take(text, ")");
}

/* A description may hold quotes itself. ibsim also takes one without quotes around it, up to "lid". */
static void read_description(struct topofile_node *node, char *comment)
{
    char *start = skip_spaces(comment);
    char *end = strrchr(start, '"');
    char *lid = NULL;

    if (*start == '"' && end > start && strstr(end, " lid 0 lid ") == NULL &&
        !g_str_has_suffix(end, " lid 0")) {
        start++;
    } else {
        end = strstr(start, " lid ");
        end = end != NULL ? end : start + strlen(start);
    }
    node->enhanced_port0 = strstr(end, "enhanced port 0") != NULL;
    lid = strstr(end, " lid ");
    node->lid = lid != NULL ? take_lid(&lid) : 0;
    *end = '\0';
    g_strlcpy(node->description, start, sizeof node->description);
}

static bool read_node(struct parser *parser, enum topofile_type type, char *text, GError **error)
{
    struct topofile_node node = parser->next;
    const uint64_t ports = take_number(&text, 10);
    char *id = take_quoted(&text);

    if (id == NULL || ports == 0 || ports > TOPOFILE_MAX_PORTS)
        return fail(error, ERROR_INVALID, "expected 1 to %d ports and a quoted id", TOPOFILE_MAX_PORTS);
    if (!g_hash_table_insert(parser->ids, id, GUINT_TO_POINTER(parser->file->nodes->len + 1)))
        return fail(error, ERROR_INVALID, "node \"%s\" is described twice", id);
    node.type = type;
    node.port_count = (uint8_t)ports;
    if (node.guid == 0 && strlen(id) == 18 && id[1] == '-')
        node.guid = g_ascii_strtoull(id + 2, NULL, 16);
    if (take(&text, "#"))
        read_description(&node, text);
    else
        g_strlcpy(node.description, id, sizeof node.description);
    g_array_append_val(parser->file->nodes, node);
    parser->next = (struct topofile_node){0};
    return true;
}

/* The rate is the word like "4xHDR" after the peer's description. */
static void read_rate(struct topofile_cable *cable, char *comment)
{
    char *quote = strrchr(comment, '"');
    char *rest = NULL;

    for (char *word = strtok_r(quote != NULL ? quote + 1 : comment, " \t", &rest); word != NULL;
         word = strtok_r(NULL, " \t", &rest))
        if (*word >= '1' && *word <= '9' && g_ascii_tolower(word[strspn(word, "0123456789")]) == 'x')
            g_strlcpy(cable->rate, word, sizeof cable->rate);
}

static bool read_port(struct parser *parser, char *text, GError **error)
{
    struct port_line line = {.cable.line = parser->line};
    struct topofile_end *ends = line.cable.ends;

    if (parser->file->nodes->len == 0)
        return fail(error, ERROR_INVALID, "a port comes before any node");
    ends[0].node = parser->file->nodes->len - 1;
    if (take_end(&text, &ends[0]))
        line.peer_id = take_quoted(&text);
    if (line.peer_id == NULL || !take_end(&text, &ends[1]))
        return fail(error, ERROR_INVALID, "expected [PORT] \"PEER\"[PORT], with ports from 1 to %d",
                    TOPOFILE_MAX_PORTS);
    if (take(&text, "#")) {
        ends[0].lid = take_lid(&text);
        read_rate(&line.cable, text);
    }
    g_array_append_val(parser->port_lines, line);
    return true;
}

static bool read_line(struct parser *parser, char *text, GError **error)
{
    if (*text == '[')
        return read_port(parser, text, error);
    if (take(&text, "# Initiated from node"))
        parser->file->origin = take_number(&text, 16);
    else if (take(&text, "vendid="))
        parser->next.vendor = (uint32_t)take_number(&text, 16);
    else if (take(&text, "devid="))
        parser->next.device = (uint16_t)take_number(&text, 16);
    else if (take(&text, "sysimgguid="))
        parser->next.system_guid = take_number(&text, 16);
    else if (take(&text, "switchguid=") || take(&text, "caguid=") || take(&text, "rtguid="))
        parser->next.guid = take_number(&text, 16);
    else if (take(&text, "Switch ") || take(&text, "Switch\t"))
        return read_node(parser, TOPOFILE_SWITCH, text, error);
    else if (take(&text, "Ca ") || take(&text, "Ca\t") || take(&text, "Hca ") || take(&text, "Hca\t"))
        return read_node(parser, TOPOFILE_ADAPTER, text, error);
    else if (take(&text, "Rt ") || take(&text, "Rt\t"))
        return read_node(parser, TOPOFILE_ROUTER, text, error);
    else if (*text != '\0' && *text != '#' && parser->line > 1 && !take(&text, "Chassis") &&
             !take(&text, "Non-Chassis") && !take(&text, "Hostname:"))
        return fail(error, ERROR_INVALID, "not a line of ibnetdiscover's output");
    return true;
}

static void *end_key(const struct topofile_end *end)
{
    return GSIZE_TO_POINTER((size_t)end->node << 8 | end->port);
}

/* `laid` maps each end to its cable's index + 1. */
static bool join(struct parser *parser, struct port_line *line, GHashTable *laid, GError **error)
{
    struct topofile_end *ends = line->cable.ends;
    GArray *cables = parser->file->cables;
    const unsigned peer = GPOINTER_TO_UINT(g_hash_table_lookup(parser->ids, line->peer_id));

    if (peer == 0)
        return fail(error, ERROR_INVALID, "node \"%s\" is not described", line->peer_id);
    ends[1].node = peer - 1;
    for (int i = 0; i < 2; i++)
        if (ends[i].port > g_array_index(parser->file->nodes, struct topofile_node, ends[i].node).port_count)
            return fail(error, ERROR_INVALID, "the node has no port %u", ends[i].port);

    const unsigned known = GPOINTER_TO_UINT(g_hash_table_lookup(laid, end_key(&ends[0])));

    if (known != GPOINTER_TO_UINT(g_hash_table_lookup(laid, end_key(&ends[1]))) ||
        end_key(&ends[0]) == end_key(&ends[1]))
        return fail(error, ERROR_INVALID, "a port has two cables");
    if (known == 0) {
        g_array_append_val(cables, line->cable);
        for (int i = 0; i < 2; i++)
            g_hash_table_insert(laid, end_key(&ends[i]), GUINT_TO_POINTER(cables->len));
    } else {
        struct topofile_end *second = &g_array_index(cables, struct topofile_cable, known - 1).ends[1];

        if (end_key(second) == end_key(&ends[0]))
            *second = ends[0];
    }
    return true;
}

static bool parse(struct parser *parser, char *text, GError **error)
{
    g_autoptr(GHashTable) laid = g_hash_table_new(NULL, NULL);

    take(&text, "\xef\xbb\xbf");
    while (text != NULL) {
        char *line = strsep(&text, "\n");

        parser->line++;
        if (!read_line(parser, g_strstrip(line), error))
            return false;
    }
    for (unsigned i = 0; i < parser->port_lines->len; i++) {
        struct port_line *line = &g_array_index(parser->port_lines, struct port_line, i);

        parser->line = line->cable.line;
        if (!join(parser, line, laid, error))
            return false;
    }
    return parser->file->nodes->len > 0 || fail(error, ERROR_INVALID, "no node is described");
}

struct topofile *topofile_parse(const char *name, const char *text, GError **error)
{
    g_autofree char *copy = g_strdup(text);
    g_autoptr(GHashTable) ids = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) port_lines = g_array_new(false, false, sizeof(struct port_line));
    struct parser parser = {.file = g_new0(struct topofile, 1), .ids = ids, .port_lines = port_lines};

    parser.file->nodes = g_array_new(false, false, sizeof(struct topofile_node));
    parser.file->cables = g_array_new(false, false, sizeof(struct topofile_cable));
    if (parse(&parser, copy, error))
        return parser.file;
    g_prefix_error(error, "%s:%u: ", name, parser.line);
    topofile_free(parser.file);
    return NULL;
}

struct topofile *topofile_read(const char *path, GError **error)
{
    g_autofree char *text = NULL;

    return g_file_get_contents(path, &text, NULL, error) ? topofile_parse(path, text, error) : NULL;
}

void topofile_free(struct topofile *file)
{
    g_array_unref(file->nodes);
    g_array_unref(file->cables);
    g_free(file);
}
