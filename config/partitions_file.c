/* Rules are "NAME=PKEY, FLAGS : MEMBERS ;". Among the members, a line that starts with "mgid=" is a group. */
#include "config/config.h"
#include "config/file.h"
#include "config/partition_model.h"

#include <arpa/inet.h>
#include <inttypes.h>

#define MAX_PARTITIONS 4096
#define MAX_MGIDS 4096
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
    uint16_t last_generated;

    struct partition *partition;
    struct flags flags;
    struct grant usual;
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

/* A leading 0 means octal, as it does to OpenSM: the same file must give the same keys. */
static bool parse_number(const char *text, const char *what, uint64_t min, uint64_t max, uint64_t *number,
                         GError **error)
{
    const bool hex = text != NULL && g_ascii_strncasecmp(text, "0x", 2) == 0;
    const unsigned base = text != NULL && text[0] == '0' ? 8 : 10;

    return (text != NULL &&
            g_ascii_string_to_unsigned(text + (hex ? 2 : 0), hex ? 16 : base, min, max, number, NULL)) ||
           fail(error, ERROR_INVALID, "%s must be a number from %" PRIu64 " to %#" PRIx64 ", not \"%.40s\"",
                what, min, max, text != NULL ? text : "");
}

/* The words may be cut short. */
static bool parse_membership(const char *text, enum membership *membership, GError **error)
{
    static const char *const names[] = {[MEMBER_LIMITED] = "limited", "full", "both"};

    for (*membership = MEMBER_LIMITED; *membership <= MEMBER_BOTH; ++*membership)
        if (text != NULL && *text != '\0' && g_ascii_strncasecmp(text, names[*membership], strlen(text)) == 0)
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

static bool is_ip_group(const uint8_t *mgid)
{
    return (mgid[2] == 0x40 || mgid[2] == 0x60) && mgid[3] == 0x1b;
}

/* A group that is defined twice keeps its first settings. */
static void add_group(GArray *groups, const struct partition_group *group)
{
    for (guint i = 0; i < groups->len; i++)
        if (memcmp(g_array_index(groups, struct partition_group, i).mgid, group->mgid, sizeof group->mgid) ==
            0)
            return;
    g_array_append_vals(groups, group, 1);
}

/* The MGIDs of IP groups hold their partition's key. */
static bool add_groups(const struct parser *parser, const uint8_t *mgid, const struct flags *flags,
                       GError **error)
{
    const uint32_t scopes = flags->scopes != 0 ? flags->scopes : 1U << LINK_LOCAL_SCOPE;
    struct partition_group group = {.qkey = flags->of[FLAG_QKEY],
                                    .flow_label = flags->of[FLAG_FLOW],
                                    .pkey = parser->partition->pkey | FULL_MEMBER,
                                    .mtu = (uint8_t)flags->of[FLAG_MTU],
                                    .rate = (uint8_t)flags->of[FLAG_RATE],
                                    .sl = (uint8_t)flags->of[FLAG_SL],
                                    .traffic_class = (uint8_t)flags->of[FLAG_CLASS]};

    memcpy(group.mgid, mgid, sizeof group.mgid);
    if (is_ip_group(mgid)) {
        group.mgid[4] = (uint8_t)(group.pkey >> 8);
        group.mgid[5] = (uint8_t)group.pkey;
        group.qkey = group.qkey != 0 ? group.qkey : IPOIB_QKEY;
    }
    for (unsigned scope = 1; scope < 16; scope++)
        if ((scopes >> scope & 1) != 0) {
            group.mgid[1] = (uint8_t)((mgid[1] & 0xf0) | scope);
            add_group(parser->partitions->groups, &group);
        }
    return parser->partitions->groups->len <= MAX_MGIDS ||
           fail(error, ERROR_INVALID, "there may be at most %d multicast groups", MAX_MGIDS);
}

static struct partition *find(const struct partitions *partitions, const char *name, uint64_t pkey)
{
    for (guint i = 0; i < partitions->all->len; i++) {
        struct partition *partition = partitions->all->pdata[i];

        if (pkey != 0 ? partition->pkey == pkey : strcmp(name, partition->name) == 0)
            return partition;
    }
    return NULL;
}

/* The lowest that no earlier rule has, which is OpenSM's choice too. */
static uint16_t free_key(struct parser *parser)
{
    do
        parser->last_generated++;
    while (find(parser->partitions, "", parser->last_generated) != NULL);
    return parser->last_generated;
}

/* A rule starts with NAME=PKEY, or with either alone. */
static bool choose_partition(struct parser *parser, GError **error)
{
    const char *number =
        parser->value == NULL && g_ascii_isdigit(*parser->name) ? parser->name : parser->value;
    uint64_t pkey = 0;

    if (number != NULL && !parse_number(number, "a P_Key", 1, UINT16_MAX, &pkey, error))
        return false;
    if (pkey == FULL_MEMBER)
        return fail(error, ERROR_INVALID, "the P_Key 0x8000 names no partition");
    pkey &= DEFAULT_PKEY;
    struct partition *known = find(parser->partitions, parser->name, pkey);

    parser->partition = known;
    if (known != NULL)
        return !known->generated || strcmp(known->name, parser->name) == 0 ||
               fail(error, ERROR_INVALID,
                    "the P_Key 0x%04x went to \"%.40s\", which has none of its own; give it one", known->pkey,
                    known->name);
    if (parser->partitions->all->len >= MAX_PARTITIONS)
        return fail(error, ERROR_INVALID, "there may be at most %d partitions", MAX_PARTITIONS);
    parser->partition =
        partition_add(parser->partitions, parser->name, pkey != 0 ? (uint16_t)pkey : free_key(parser));
    parser->partition->generated = pkey == 0;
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
    parser->usual = (struct grant){.membership = MEMBER_LIMITED};
    while (parser->ended_by == ',' || parser->ended_by == '\n') {
        take_item(parser, ",:;#\n");
        if (is(parser->name, "ipoib"))
            has_ip = true;
        else if (is(parser->name, "indx0"))
            parser->usual.first = true;
        else if (!(is(parser->name, "defmember")
                       ? parse_membership(parser->value, &parser->usual.membership, error)
                       : parse_group_flag(parser, &parser->flags, error)))
            return false;
    }
    parser->partition->sl = (uint8_t)parser->flags.of[FLAG_SL];
    if (has_ip && !add_groups(parser, broadcast, &parser->flags, error))
        return false;
    return parser->ended_by == ':' ||
           fail(error, ERROR_INVALID, "expected a colon and the partition's members");
}

static bool check_ip_group(const struct parser *parser, const uint8_t *mgid, const struct flags *flags,
                           GError **error)
{
    const unsigned pkey = (unsigned)mgid[4] << 8 | mgid[5];
    const unsigned own = parser->partition->pkey | FULL_MEMBER;

    if (pkey != 0 && pkey != own)
        return fail(error, ERROR_INVALID, "the P_Key in an IP group's mgid must be 0 or %x, not %x", own,
                    pkey);
    return (flags->of[FLAG_MTU] == parser->flags.of[FLAG_MTU] &&
            flags->of[FLAG_RATE] == parser->flags.of[FLAG_RATE]) ||
           fail(error, ERROR_INVALID, "an IP group must have the mtu and rate of its partition");
}

static bool parse_group(struct parser *parser, GError **error)
{
    struct flags flags = parser->flags;
    uint8_t mgid[16];

    if (parser->value == NULL || inet_pton(AF_INET6, parser->value, mgid) != 1 || mgid[0] != 0xff)
        return fail(error, ERROR_INVALID, "mgid must be a multicast GID, such as ff12:401b::1");
    flags.of[FLAG_CLASS] = 0; /* the one flag that OpenSM does not hand down */
    while (parser->ended_by == ',') {
        take_item(parser, ",;#\n");
        if (!parse_group_flag(parser, &flags, error))
            return false;
    }
    return (!is_ip_group(mgid) || check_ip_group(parser, mgid, &flags, error)) &&
           add_groups(parser, mgid, &flags, error);
}

static bool parse_member(struct parser *parser, GError **error)
{
    static const char *const classes[PORT_CLASSES] = {"ALL_CAS", "ALL_SWITCHES", "ALL_ROUTERS", "SELF"};
    struct grant grant = {++parser->partitions->grants, parser->usual.membership, parser->usual.first};
    uint64_t guid = 0;
    bool is_class = false;

    if (parser->value != NULL && strchr(parser->value, ':') != NULL)
        return fail(error, ERROR_INVALID, "\"%.40s\" starts a rule; is a semicolon missing before it?",
                    parser->name);
    if (parser->value != NULL && !parse_membership(parser->value, &grant.membership, error))
        return false;
    for (enum port_class class = 0; class < PORT_CLASSES; class ++)
        if (is(parser->name, classes[class]) || (class != PORTS_SELF && is(parser->name, "ALL"))) {
            parser->partition->by_class[class] = grant;
            is_class = true;
        }
    if (is_class || is(parser->name, "NONE"))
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
    return true;
}

bool partitions_parse(struct partitions *partitions, char *text, const char *path, GError **error)
{
    struct parser parser = {.partitions = partitions, .line = 1};

    parser.rest = text;
    /* A file that was emptied by mistake must neither open the fabric to all nor cut the hosts off. */
    if (!skip_blanks(&parser))
        return fail(error, ERROR_INVALID, "%s: there is no rule; to let all ports talk, write %s", path,
                    OPEN_RULE);
    while (skip_blanks(&parser))
        if (!parse_rule(&parser, error)) {
            file_locate_error(error, path, parser.line);
            return false;
        }
    return true;
}
