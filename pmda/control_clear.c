/* "PORT|GROUP|all [COUNTER,...|MASK] [vf=NAME]": what clear and clear_hardware act on. */
#include "pa/virtual_fabrics.h"
#include "pmda/controls.h"

#define VF_OPTION "vf="

static bool parse_counter(const char *word, bool of_vls, counter_mask *chosen, GError **error)
{
    if (g_ascii_isdigit(*word)) {
        char *end = NULL;
        const uint64_t mask = g_ascii_strtoull(word, &end, 0);
        const counter_mask selected =
            *end == '\0' && mask <= UINT32_MAX ? counters_selected((uint32_t)mask, of_vls) : 0;

        *chosen |= selected;
        return selected != 0 ||
               fail(error, ERROR_INVALID, "the mask %s selects no counter; it has bits 31 to %d", word,
                    of_vls ? 18 : 5);
    }
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        if (g_ascii_strcasecmp(word, counters[counter].name) == 0) {
            *chosen |= COUNTER_BIT(counter);
            return !of_vls || counters[counter].vl_select != 0 ||
                   fail(error, ERROR_INVALID, "%s is not counted by VL", word);
        }
    return fail(error, ERROR_INVALID, "there is no counter called \"%s\"; see pminfo fabric.port.total",
                word);
}

static bool parse_counters(const char *text, bool of_vls, counter_mask *chosen, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(text, " ,", -1);

    *chosen = *text == '\0' ? EVERY_COUNTER : 0;
    for (char **word = words; *word != NULL; word++)
        if (**word != '\0' && !parse_counter(*word, of_vls, chosen, error))
            return false;
    return *chosen != 0 || fail(error, ERROR_INVALID, "expected counters or a mask, not \"%s\"", text);
}

/* Cuts "vf=NAME" off the end. NULL if it is not there. */
static const char *take_vf(char *text)
{
    char *option = strstr(text, VF_OPTION);

    if (option == NULL)
        return NULL;
    *option = '\0';
    g_strchomp(text);
    return option + strlen(VF_OPTION);
}

static bool add_group(const struct summary *summary, const char *name, GArray *ports)
{
    const struct topology *topology = summary->groups->topology;
    const int group = strcmp(name, "all") == 0 ? GROUP_ALL : config_find_group(summary->groups->config, name);

    for (uint32_t i = 0; group >= 0 && i < topology->port_count; i++)
        if (group_has(&summary->groups->all[group], topology->port_ids[i]))
            g_array_append_val(ports, topology->port_ids[i]);
    return group >= 0;
}

/* A port's name may have spaces: "n1 HCA-2:1", or a GUID and port followed by the node's name. */
static uint32_t take_port(const struct name_index *names, char **text, GError **error)
{
    const bool by_guid = g_ascii_strncasecmp(*text, "0x", 2) == 0;
    char *end = *text;

    do {
        end += strspn(end, " ");
        end += strcspn(end, " ");
        g_autofree char *name = g_strndup(*text, (size_t)(end - *text));
        const char *colon = strrchr(name, ':');

        if (colon != NULL && colon[1 + strspn(colon + 1, G_CSET_DIGITS)] == '\0') {
            const uint32_t id = name_find_port(names, name, error);
            const char *node =
                id != NO_ID && by_guid ? topology_node_of(name_index_topology(names), id)->name : "";

            *text = end + strspn(end, " ");
            if (g_str_has_prefix(*text, node) && strchr(" ", (*text)[strlen(node)]) != NULL)
                *text = g_strchug(*text + strlen(node));
            return id;
        }
    } while (*end != '\0');
    fail(error, ERROR_NOT_FOUND, "no port or group is called \"%s\"", take_word(text));
    return NO_ID;
}

static bool take_ports(struct order *order, const struct summary *summary, GArray *ports, GError **error)
{
    const struct name_index *names = agent_names(order->agent, summary->groups->topology);
    g_autofree char *first_word = g_strndup(order->text, strcspn(order->text, " "));
    g_autofree char *attempt = g_strdup(order->text);
    char *rest = attempt;

    /* A host may share its name with a group, so a whole port name wins. */
    if (take_port(names, &rest, NULL) == NO_ID && add_group(summary, first_word, ports)) {
        take_word(&order->text);
        return true;
    }
    const uint32_t id = take_port(names, &order->text, error);

    g_array_append_val(ports, id);
    return id != NO_ID;
}

static bool parse_clear(struct order *order, GArray *targets, GError **error)
{
    const struct report *report = order->snapshot->report;
    g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    counter_mask chosen = 0;

    if (*order->text == '\0')
        return fail(error, ERROR_INVALID,
                    "expected PORT, GROUP or all, and then optionally counters or a mask");
    if (report == NULL)
        return fail(error, ERROR_NOT_READY, "there is no image yet: %s", order->snapshot->status.state);
    const struct summary *summary = report_summary(report, 0);

    if (!take_ports(order, summary, ports, error))
        return false;
    const char *vf = take_vf(order->text);

    return parse_counters(order->text, vf != NULL, &chosen, error) &&
           vf_clear_targets(summary->groups, report_extent(report)->images.to, ports, vf, chosen, targets,
                            error);
}

bool control_clear(struct order *order, GError **error)
{
    g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(struct clear_target));

    if (!parse_clear(order, targets, error))
        return false;
    admin_clear(order->agent->admin, targets);
    return true;
}

bool control_clear_hardware(struct order *order, GError **error)
{
    g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(struct clear_target));
    g_autofree char *text = g_strdup(order->text);

    if (!parse_clear(order, targets, error))
        return false;
    g_message("uid %u ordered clear_hardware \"%s\"", order->owner.uid, text);
    monitor_clear_hardware(order->agent->monitor, targets);
    return true;
}
