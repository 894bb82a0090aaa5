/* Rules are "NAME=PKEY, FLAGS : MEMBERS ;". Among the members, a line that starts with "mgid=" is a group. */
#include "config/config.h"
#include "config/file.h"
#include "config/partition_model.h"

#include <arpa/inet.h>
#include <inttypes.h>

#define MAX_PARTITIONS 4096
#define LINK_LOCAL_SCOPE 2
#define IPOIB_QKEY 0x0b1b
#define MTU_2048 4
#define RATE_10_GBPS 3

enum flag {
    FLAG_MTU,
    FLAG_RATE,
    FLAG_SL,
    FLAG_QKEY,
    FLAG_CLASS,
    FLAG_FLOW,
    FLAG_SCOPE,
    FLAG_COUNT
};

static const struct {
    const char *name;
    uint32_t min, max;
} flag_ranges[FLAG_COUNT] = {
    {"mtu", 1, 5},      {"rate", 2, 63},           {"sl", 0, 15},   {"Q_Key", 0, UINT32_MAX},
    {"TClass", 0, 255}, {"FlowLabel", 0, 0xfffff}, {"scope", 1, 15}};

struct flags {
    uint32_t of[FLAG_COUNT];
    uint32_t scopes; /* a bit for each; there is a group in each */
};

struct parser {
    struct partitions *partitions;
    char *rest;
    unsigned line;
    char *name, *value; /* of the last item; `value` is NULL without "=" */
    char ended_by;

    struct partition *partition;
    struct flags flags;
    enum membership usual;
};

static void skip_comment(struct parser *parser)
{
    if (*parser->rest == '#')
        parser->rest += strcspn(parser->rest, "\n");
}

/* Returns false at the end of the file. */
static bool skip_blanks(struct parser *parser)
{
    for (skip_comment(parser); g_ascii_isspace(*parser->rest); skip_comment(parser))
        parser->line += *parser->rest++ == '\n';
    return *parser->rest != '\0';
}

/* Takes "NAME" or "NAME=VALUE", which may be empty, and what ends it. */
static void take_item(struct parser *parser, const char *ends)
{
    parser->line += parser->ended_by == '\n';
    skip_blanks(parser);
    char *item = parser->rest;
    char *end = item + strcspn(item, ends);

    parser->rest = end;
    skip_comment(parser);
    parser->ended_by = *parser->rest;
    parser->rest += parser->ended_by != '\0';
    *end = '\0';
    parser->name = g_strstrip(strsep(&item, "="));
    parser->value = item != NULL ? g_strstrip(item) : NULL;
}

static bool is(const char *word, const char *keyword)
{
    return word != NULL && g_ascii_strcasecmp(word, keyword) == 0;
}

static bool parse_number(const char *text, const char *what, uint64_t min, uint64_t max, uint64_t *number,
                         GError **error)
{
    const bool hex = text != NULL && g_ascii_strncasecmp(text, "0x", 2) == 0;

    return (text != NULL &&
            g_ascii_string_to_unsigned(text + (hex ? 2 : 0), hex ? 16 : 10, min, max, number, NULL)) ||
           fail(error, ERROR_INVALID, "%s must be a number from %" PRIu64 " to %#" PRIx64 ", not \"%.40s\"",
                what, min, max, text != NULL ? text : "");
}

static bool parse_membership(const char *text, enum membership *membership, GError **error)
{
    static const char *const names[] = {[MEMBER_LIMITED] = "limited", "full", "both"};

    for (*membership = MEMBER_LIMITED; *membership <= MEMBER_BOTH; ++*membership)
        if (is(text, names[*membership]) || is(text, "limi"))
            return true;
    return fail(error, ERROR_INVALID, "a membership is full, limited or both, not \"%.40s\"",
                text != NULL ? text : "");
}

static bool parse_group_flag(const struct parser *parser, struct flags *flags, GError **error)
{
    uint64_t number = 0;

    for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
        if (is(parser->name, flag_ranges[flag].name)) {
            if (!parse_number(parser->value, flag_ranges[flag].name, flag_ranges[flag].min,
                              flag_ranges[flag].max, &number, error))
                return false;
            flags->of[flag] = (uint32_t)number;
            flags->scopes |= flag == FLAG_SCOPE ? 1U << number : 0;
            return true;
        }
    return *parser->name == '\0' ||
           fail(error, ERROR_INVALID, "\"%.40s\" is no flag; is a colon missing before it?", parser->name);
}

/* The MGIDs of IP groups hold their partition's key. */
static void add_groups(const struct parser *parser, const uint8_t *mgid, const struct flags *flags)
{
    const bool is_ip = (mgid[2] == 0x40 || mgid[2] == 0x60) && mgid[3] == 0x1b;
    const uint32_t scopes = flags->scopes != 0 ? flags->scopes : 1U << LINK_LOCAL_SCOPE;
    struct partition_group group = {.qkey = flags->of[FLAG_QKEY],
                                    .flow_label = flags->of[FLAG_FLOW],
                                    .pkey = parser->partition->pkey | FULL_MEMBER,
                                    .mtu = (uint8_t)flags->of[FLAG_MTU],
                                    .rate = (uint8_t)flags->of[FLAG_RATE],
                                    .sl = (uint8_t)flags->of[FLAG_SL],
                                    .traffic_class = (uint8_t)flags->of[FLAG_CLASS]};

    memcpy(group.mgid, mgid, sizeof group.mgid);
    if (is_ip) {
        group.mgid[4] = (uint8_t)(group.pkey >> 8);
        group.mgid[5] = (uint8_t)group.pkey;
        group.qkey = group.qkey != 0 ? group.qkey : IPOIB_QKEY;
    }
    for (unsigned scope = 1; scope < 16; scope++)
        if ((scopes >> scope & 1) != 0) {
            group.mgid[1] = (uint8_t)((mgid[1] & 0xf0) | scope);
            g_array_append_val(parser->partitions->groups, group);
        }
}

static struct partition *find(const struct partitions *partitions, const char *name, uint64_t pkey)
{
    for (guint i = 0; i < partitions->all->len; i++) {
        struct partition *partition = partitions->all->pdata[i];

        if (pkey != 0 ? partition->pkey == pkey : is(name, partition->name))
            return partition;
    }
    return NULL;
}

/* A key that the manager made up would change with the file's order, and so must be given. */
static bool choose_partition(struct parser *parser, GError **error)
{
    uint64_t pkey = 0;

    if (parser->value != NULL && !parse_number(parser->value, "a P_Key", 1, UINT16_MAX, &pkey, error))
        return false;
    pkey &= DEFAULT_PKEY;
    parser->partition = find(parser->partitions, parser->name, pkey);
    if (parser->partition != NULL)
        return true;
    if (pkey == 0)
        return fail(error, ERROR_INVALID, "\"%.40s\" needs a P_Key, as in storage=0x0012", parser->name);
    if (parser->partitions->all->len >= MAX_PARTITIONS)
        return fail(error, ERROR_INVALID, "there may be at most %d partitions", MAX_PARTITIONS);
    parser->partition = partition_add(parser->partitions, parser->name, (uint16_t)pkey);
    return true;
}

static bool parse_head(struct parser *parser, GError **error)
{
    static const uint8_t broadcast[16] = {0xff, 0x12, 0x40, 0x1b, [12] = 0xff, 0xff, 0xff, 0xff};
    bool has_ip = false;

    take_item(parser, ",:;#\n");
    if (!choose_partition(parser, error))
        return false;
    parser->flags = (struct flags){
        .of = {[FLAG_MTU] = MTU_2048, [FLAG_RATE] = RATE_10_GBPS, [FLAG_SL] = parser->partition->sl}};
    parser->usual = MEMBER_LIMITED;
    while (parser->ended_by == ',' || parser->ended_by == '\n') {
        take_item(parser, ",:;#\n");
        if (is(parser->name, "ipoib"))
            has_ip = true;
        else if (is(parser->name, "indx0"))
            parser->partition->first = true;
        else if (!(is(parser->name, "defmember") ? parse_membership(parser->value, &parser->usual, error)
                                                 : parse_group_flag(parser, &parser->flags, error)))
            return false;
    }
    parser->partition->sl = (uint8_t)parser->flags.of[FLAG_SL];
    if (has_ip)
        add_groups(parser, broadcast, &parser->flags);
    return parser->ended_by == ':' ||
           fail(error, ERROR_INVALID, "expected a colon and the partition's members");
}

static bool parse_group(struct parser *parser, GError **error)
{
    struct flags flags = parser->flags;
    uint8_t mgid[16];

    if (parser->value == NULL || inet_pton(AF_INET6, parser->value, mgid) != 1 || mgid[0] != 0xff)
        return fail(error, ERROR_INVALID, "mgid must be a multicast GID, such as ff12:401b::1");
    flags.scopes = flags.of[FLAG_QKEY] = 0;
    while (parser->ended_by == ',') {
        take_item(parser, ",;#\n");
        if (!parse_group_flag(parser, &flags, error))
            return false;
    }
    add_groups(parser, mgid, &flags);
    return true;
}

static bool parse_member(struct parser *parser, GError **error)
{
    static const char *const classes[PORT_CLASSES] = {"ALL_CAS", "ALL_SWITCHES", "ALL_ROUTERS", "SELF"};
    struct grant grant = {++parser->partitions->grants, parser->usual};
    uint64_t guid = 0;
    bool is_class = false;

    if (parser->value != NULL && !parse_membership(parser->value, &grant.membership, error))
        return false;
    for (enum port_class class = 0; class < PORT_CLASSES; class ++)
        if (is(parser->name, classes[class]) || (class != PORTS_SELF && is(parser->name, "ALL"))) {
            parser->partition->by_class[class] = grant;
            is_class = true;
        }
    if (is_class)
        return true;
    if (!parse_number(parser->name, "a member", 1, UINT64_MAX, &guid, NULL))
        return fail(error, ERROR_INVALID,
                    "\"%.40s\" is no port GUID, ALL, ALL_CAS, ALL_SWITCHES, ALL_ROUTERS or SELF",
                    parser->name);
    g_hash_table_insert(parser->partition->by_guid, g_memdup2(&guid, sizeof guid),
                        g_memdup2(&grant, sizeof grant));
    return true;
}

static bool parse_rule(struct parser *parser, GError **error)
{
    if (!parse_head(parser, error))
        return false;
    while (parser->ended_by != ';' && parser->ended_by != '\0') {
        take_item(parser, ",;#\n");
        if (*parser->name != '\0' &&
            !(is(parser->name, "mgid") ? parse_group(parser, error) : parse_member(parser, error)))
            return false;
    }
    return parser->ended_by == ';' ||
           fail(error, ERROR_INVALID, "the last rule does not end with a semicolon");
}

bool partitions_parse(struct partitions *partitions, char *text, const char *path, GError **error)
{
    struct parser parser = {.partitions = partitions, .line = 1};

    for (parser.rest = text; skip_blanks(&parser);)
        if (!parse_rule(&parser, error)) {
            file_locate_error(error, path, parser.line);
            return false;
        }
    return true;
}
