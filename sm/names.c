#include "sm/names.h"

struct name_index {
    const struct topology *topology;
    /* From text to a GSList of node ids. Hosts are asked last, so they never make a name ambiguous. */
    GHashTable *by_name, *by_host;
};

/* printf costs most of a large instance domain. */
char *name_guid(uint64_t guid, char text[GUID_TEXT_SIZE])
{
    char *out = text;

    *out++ = '0';
    *out++ = 'x';
    for (int shift = 60; shift >= 0; shift -= 4)
        *out++ = "0123456789abcdef"[(guid >> shift) & 15];
    *out = '\0';
    return out;
}

static void put_name(char *out, const char *name)
{
    if (*name != '\0')
        *out++ = ' ';
    g_stpcpy(out, name);
}

void name_port(const struct topology *topology, uint32_t id, char name[PORT_NAME_SIZE])
{
    const struct topo_node *node = topology_node_of(topology, id);
    const unsigned number = topology->ports[id].number;
    char *out = name_guid(node->guid, name);

    *out++ = ':';
    for (unsigned power = 100; power > 0; power /= 10)
        if (number >= power)
            *out++ = (char)('0' + number / power % 10);
    put_name(out, node->name);
}

void name_node(const struct topology *topology, uint32_t id, char name[PORT_NAME_SIZE])
{
    put_name(name_guid(topology->nodes[id].guid, name), topology->nodes[id].name);
}

void name_host(const char *node_name, char host[NODE_NAME_SIZE])
{
    const bool managed_switch = g_str_has_prefix(node_name, "MF0;");
    const char *start = managed_switch ? node_name + strlen("MF0;") : node_name;

    g_strlcpy(host, start, MIN(strcspn(start, managed_switch ? ":" : " ") + 1, NODE_NAME_SIZE));
}

static void index_under(GHashTable *table, const char *text, uint32_t id)
{
    GSList *known = g_hash_table_lookup(table, text);

    if (known != NULL)
        known->next = g_slist_prepend(known->next, GUINT_TO_POINTER(id));
    else
        g_hash_table_insert(table, g_strdup(text), g_slist_prepend(NULL, GUINT_TO_POINTER(id)));
}

struct name_index *name_index_new(const struct topology *topology)
{
    struct name_index *index = g_new(struct name_index, 1);

    index->topology = topology_ref(topology);
    index->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_slist_free);
    index->by_host = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_slist_free);
    for (uint32_t i = 0; i < topology->node_count; i++) {
        const uint32_t id = topology->node_ids[i];
        char text[NODE_NAME_SIZE];

        name_guid(topology->nodes[id].guid, text);
        index_under(index->by_name, text, id);
        /* A node that describes itself as a GUID must not hide that GUID's owner. */
        if (!g_str_has_prefix(topology->nodes[id].name, "0x"))
            index_under(index->by_name, topology->nodes[id].name, id);
        name_host(topology->nodes[id].name, text);
        index_under(index->by_host, text, id);
    }
    return index;
}

void name_index_free(struct name_index *index)
{
    if (index == NULL)
        return;
    g_hash_table_unref(index->by_name);
    g_hash_table_unref(index->by_host);
    topology_unref(index->topology);
    g_free(index);
}

const struct topology *name_index_topology(const struct name_index *index)
{
    return index->topology;
}

/* A GUID may be written without its leading zeros, or in capitals. */
static const GSList *nodes_called(const struct name_index *index, const char *text)
{
    guint64 guid = 0;

    if (g_ascii_strncasecmp(text, "0x", 2) == 0 &&
        g_ascii_string_to_unsigned(text + 2, 16, 0, UINT64_MAX, &guid, NULL)) {
        char guid_text[GUID_TEXT_SIZE];

        name_guid(guid, guid_text);
        return g_hash_table_lookup(index->by_name, guid_text);
    }
    const GSList *nodes = g_hash_table_lookup(index->by_name, text);

    return nodes != NULL ? nodes : g_hash_table_lookup(index->by_host, text);
}

/* After a GUID the name is only a comment, and may be out of date. */
static char *without_comment(const char *text)
{
    return g_strndup(text, g_ascii_strncasecmp(text, "0x", 2) == 0 ? strcspn(text, " ") : strlen(text));
}

static uint32_t only_match(unsigned matches, uint32_t id, const char *kind, const char *text, GError **error)
{
    if (matches == 1)
        return id;
    if (matches == 0)
        fail(error, ERROR_NOT_FOUND, "no %s is called \"%s\"", kind, text);
    else
        fail(error, ERROR_INVALID, "%u %ss are called \"%s\"; use the GUID", matches, kind, text);
    return NO_ID;
}

uint32_t name_find_node(const struct name_index *index, const char *text, GError **error)
{
    g_autofree char *key = without_comment(text);
    unsigned matches = 0;
    uint32_t id = NO_ID;

    for (const GSList *node = nodes_called(index, key); node != NULL; node = node->next, matches++)
        id = GPOINTER_TO_UINT(node->data);
    return only_match(matches, id, "node", text, error);
}

static uint32_t port_numbered(const struct topology *topology, const struct topo_node *node, uint64_t number)
{
    for (uint32_t i = node->first_port; i < node->first_port + node->port_count; i++)
        if (topology->ports[topology->node_ports[i]].number == number)
            return topology->node_ports[i];
    return NO_ID;
}

uint32_t name_find_port(const struct name_index *index, const char *text, GError **error)
{
    const struct topology *topology = index->topology;
    g_autofree char *key = without_comment(text);
    char *colon = strrchr(key, ':');
    guint64 number = 0;
    unsigned matches = 0;
    uint32_t found = NO_ID;

    if (colon == NULL || !g_ascii_string_to_unsigned(colon + 1, 10, 1, UINT8_MAX, &number, NULL))
        return only_match(0, NO_ID, "port", text, error);
    *colon = '\0';
    for (const GSList *node = nodes_called(index, key); node != NULL; node = node->next) {
        const uint32_t id = port_numbered(topology, &topology->nodes[GPOINTER_TO_UINT(node->data)], number);

        if (id != NO_ID) {
            found = id;
            matches++;
        }
    }
    return only_match(matches, found, "port", text, error);
}
