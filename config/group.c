#include "config/group.h"

#include "base/guid.h"
#include "base/text.h"
#include "config/pattern.h"
#include "config/ranges.h"
#include "config/rules.h"

struct port_pattern {
    struct pattern *pattern;
    struct port_numbers ports;
};

static const struct port_numbers all_ports = {{UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX}};

static void clear_pattern(void *data)
{
    pattern_free(((struct port_pattern *)data)->pattern);
}

static GHashTable *new_guid_set(void)
{
    return g_hash_table_new_full(guid_hash, g_int64_equal, g_free, NULL);
}

struct group_rules *rules_new(void)
{
    const struct group_rules rules = {
        .node_guids = new_guid_set(),
        .port_guids = new_guid_set(),
        .system_guids = new_guid_set(),
        .types = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .hosts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .patterns = g_array_new(false, false, sizeof(struct port_pattern)),
    };

    g_array_set_clear_func(rules.patterns, clear_pattern);
    return g_memdup2(&rules, sizeof rules);
}

void rules_free(struct group_rules *rules)
{
    g_hash_table_unref(rules->node_guids);
    g_hash_table_unref(rules->port_guids);
    g_hash_table_unref(rules->system_guids);
    g_hash_table_unref(rules->types);
    g_hash_table_unref(rules->hosts);
    g_hash_table_unref(rules->names);
    g_array_unref(rules->patterns);
    g_free(rules);
}

/* `more` may be NULL. */
static void add_ports(struct port_numbers *ports, const struct port_numbers *more)
{
    for (size_t i = 0; more != NULL && i < G_N_ELEMENTS(ports->bits); i++)
        ports->bits[i] |= more->bits[i];
}

/* Takes a final ":[PORTS]" off the text. Without one, every port is meant. */
static bool cut_ports(char *text, struct port_numbers *ports, GError **error)
{
    char *colon = g_strrstr(text, ":[");

    *ports = all_ports;
    if (colon == NULL || g_strcmp0(strchr(colon, ']'), "]") != 0)
        return true;

    const char *list = colon + 1;
    g_autoptr(GArray) ranges = ranges_parse(&list, error);

    if (ranges == NULL)
        return false;
    *ports = (struct port_numbers){0};
    for (unsigned i = 0; i < ranges->len; i++) {
        const struct range *range = &g_array_index(ranges, struct range, i);

        if (range->high > UINT8_MAX)
            return fail(error, ERROR_INVALID, "there is no port %u; port numbers end at %d", range->high,
                        UINT8_MAX);
        for (uint32_t number = range->low; number <= range->high; number++)
            ports->bits[number / 64] |= UINT64_C(1) << number % 64;
    }
    *colon = '\0';
    return *g_strchomp(text) != '\0' ||
           fail(error, ERROR_INVALID, "a name or * must come before the port numbers");
}

bool rules_add_description(struct group_rules *rules, const char *text, GError **error)
{
    g_autofree char *plain = g_strdup(text);
    struct port_pattern rule;

    /* Names are plain, so a byte that is not has become '?' on both sides. */
    text_make_plain(plain, text, strlen(text));
    if (!cut_ports(plain, &rule.ports, error))
        return false;
    if (strpbrk(plain, PATTERN_SPECIALS) == NULL) {
        add_ports(&rule.ports, g_hash_table_lookup(rules->names, plain));
        g_hash_table_insert(rules->names, g_strdup(plain), g_memdup2(&rule.ports, sizeof rule.ports));
        return true;
    }
    rule.pattern = pattern_new(plain, error);
    if (rule.pattern == NULL)
        return false;
    g_array_append_val(rules->patterns, rule);
    return true;
}

/* Most of a group's tables are empty, and hashing is most of the cost. */
static const void *look_up(GHashTable *table, const void *key)
{
    return g_hash_table_size(table) > 0 ? g_hash_table_lookup(table, key) : NULL;
}

static void choose_by_name(const struct group_rules *rules, const char *name, struct port_numbers *ports)
{
    add_ports(ports, look_up(rules->names, name));
    for (unsigned i = 0; i < rules->patterns->len; i++) {
        const struct port_pattern *rule = &g_array_index(rules->patterns, struct port_pattern, i);

        if (pattern_matches(rule->pattern, name))
            add_ports(ports, &rule->ports);
    }
}

struct port_numbers group_choose_ports(const struct group_rules *rules, const struct group_candidate *node)
{
    struct port_numbers ports = {0};

    if (look_up(rules->node_guids, &node->node_guid) != NULL ||
        look_up(rules->system_guids, &node->system_guid) != NULL ||
        look_up(rules->types, node->type) != NULL || look_up(rules->hosts, node->host) != NULL)
        return all_ports;
    choose_by_name(rules, node->description, &ports);
    if (strcmp(node->name, node->description) != 0)
        choose_by_name(rules, node->name, &ports);
    if (strcmp(node->host, node->name) != 0)
        choose_by_name(rules, node->host, &ports);
    return ports;
}

bool group_has_port_guid(const struct group_rules *rules, uint64_t port_guid)
{
    return look_up(rules->port_guids, &port_guid) != NULL;
}
