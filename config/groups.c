/* <Subnet> and <Group>. */
#include "config/hostlist.h"
#include "config/rules.h"
#include "config/sections.h"

#define MAX_PATTERNS 4096 /* in all: unlike other rules, each one is tried on every node */

enum progress {
    NOT_STARTED,
    STARTED,
    DONE
};

struct loader {
    struct config *config;
    size_t hosts, patterns;
    xmlNode *elements[MAX_GROUPS]; /* by group number; NULL for built-in ones */
    enum progress includes[MAX_GROUPS];
};

static const char *node_type(const char *word)
{
    if (strcmp(word, "SW") == 0 || strcmp(word, "switch") == 0)
        return "switch";
    return strcmp(word, "router") == 0 ? "router" : "adapter";
}

static void add_guid(GHashTable *set, const char *text)
{
    const uint64_t guid = g_ascii_strtoull(text, NULL, 16);

    g_hash_table_add(set, g_memdup2(&guid, sizeof guid));
}

static bool add_rule(struct loader *loader, struct group_rules *rules, const xmlNode *element, GError **error)
{
    const char *text = xml_text(element);

    if (xml_is(element, "Hosts"))
        return hostlist_expand(text, rules->hosts, &loader->hosts, error);
    if (xml_is(element, "NodeDesc"))
        return rules_add_description(rules, text, error);
    if (xml_is(element, "NodeType"))
        g_hash_table_add(rules->types, g_strdup(node_type(text)));
    else if (xml_is(element, "NodeGUID"))
        add_guid(rules->node_guids, text);
    else if (xml_is(element, "PortGUID"))
        add_guid(rules->port_guids, text);
    else if (xml_is(element, "SystemImageGUID"))
        add_guid(rules->system_guids, text);
    return true;
}

static bool check_name(const struct loader *loader, const xmlNode *element, GError **error)
{
    const char *name = xml_attribute(element, "Name");
    const int other = config_find_group(loader->config, name);

    if (other >= BUILT_IN_GROUPS)
        return fail_at(element, error, "group \"%s\" is already defined on line %u", name,
                       xml_line(loader->elements[other]));
    if (other == GROUP_SUBNET && xml_is(element, "Group"))
        return fail_at(element, error, "\"%s\" is the subnet's name", name);
    /* In the clear controls, "all" stands where a group's name does. */
    if ((other >= 0 && other != GROUP_SUBNET) || strcmp(name, "all") == 0)
        return fail_at(element, error, "\"%s\" is the name of a built-in group", name);
    return true;
}

static bool add_group(struct loader *loader, xmlNode *element, GError **error)
{
    const uint32_t number = config_group_count(loader->config);

    if (number == MAX_GROUPS)
        return fail_at(element, error, "there are more than %d groups", MAX_GROUPS - BUILT_IN_GROUPS);
    if (!check_name(loader, element, error))
        return false;

    const struct group_spec group = {
        .name = g_strdup(xml_attribute(element, "Name")),
        .rules = rules_new(),
        .includes = g_array_new(false, false, sizeof(uint32_t)),
    };

    g_array_append_val(loader->config->groups, group);
    g_hash_table_insert(loader->config->group_numbers, group.name, GUINT_TO_POINTER(number));
    loader->elements[number] = element;
    FOR_EACH_ELEMENT (rule, element) {
        if (!add_rule(loader, group.rules, rule, error))
            return xml_locate_error(rule, error);
        if (loader->patterns + group.rules->patterns->len > MAX_PATTERNS)
            return fail_at(rule, error,
                           "more than %d <NodeDesc> have wildcards or ranges; <Hosts> is for long lists",
                           MAX_PATTERNS);
    }
    loader->patterns += group.rules->patterns->len;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_GROUPS deep */
static bool resolve_includes(struct loader *loader, uint32_t number, GError **error)
{
    if (loader->elements[number] == NULL || loader->includes[number] == DONE)
        return true;

    const struct group_spec *group =
        &g_array_index(loader->config->groups, struct group_spec, number - BUILT_IN_GROUPS);

    loader->includes[number] = STARTED;
    FOR_EACH_ELEMENT (rule, loader->elements[number]) {
        if (!xml_is(rule, "IncludeGroup"))
            continue;

        const int found = config_find_group(loader->config, xml_text(rule));
        const uint32_t other = (uint32_t)found;

        if (found < 0)
            return fail_at(rule, error, "there is no group \"%s\" (letter case counts)", xml_text(rule));
        if (loader->includes[other] == STARTED)
            return fail_at(rule, error, "including \"%s\" makes group \"%s\" include itself", xml_text(rule),
                           group->name);
        if (!resolve_includes(loader, other, error))
            return false;
        g_array_append_val(group->includes, other);
    }
    loader->includes[number] = DONE;
    return true;
}

bool load_groups(struct config *config, xmlNode *root, GError **error)
{
    struct loader loader = {.config = config};
    const xmlNode *subnet = xml_child(root, "Subnet");

    if (subnet != NULL && xmlHasProp(subnet, BAD_CAST "Name") != NULL) {
        if (!check_name(&loader, subnet, error))
            return false;
        g_free(config->subnet_name);
        config->subnet_name = g_strdup(xml_attribute(subnet, "Name"));
    }
    FOR_EACH_ELEMENT (element, root)
        if (xml_is(element, "Group") && !add_group(&loader, element, error))
            return false;
    for (uint32_t number = BUILT_IN_GROUPS; number < config_group_count(config); number++)
        if (!resolve_includes(&loader, number, error))
            return false;
    return true;
}
