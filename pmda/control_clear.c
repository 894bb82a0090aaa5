/* "PORT|GROUP|all [COUNTER,...|MASK]": what clear and clear_hardware act on. */
#include "pmda/controls.h"

#define EVERY_COUNTER (COUNTER_BIT(COUNTER_COUNT) - 1)
#define PORT_SELECT_BITS 0xffffffe0

static bool parse_mask(const char *word, counter_mask *chosen, GError **error)
{
    char *end = NULL;
    const uint64_t mask = g_ascii_strtoull(word, &end, 0);

    if (*end != '\0' || mask > UINT32_MAX || (mask & PORT_SELECT_BITS) == 0)
        return fail(error, ERROR_INVALID, "the mask %s selects no counter; it has bits 31 to 5", word);
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        if (counters[counter].port_select != 0 && (mask >> counters[counter].port_select & 1) != 0)
            *chosen |= COUNTER_BIT(counter);
    /* Those who pass every bit mean InfiniBand's own counters too, which have none. */
    if ((mask & PORT_SELECT_BITS) == PORT_SELECT_BITS)
        *chosen = EVERY_COUNTER;
    return true;
}

static bool parse_counter(const char *word, counter_mask *chosen, GError **error)
{
    if (g_ascii_isdigit(*word))
        return parse_mask(word, chosen, error);
    if (g_str_has_prefix(word, "vf="))
        return fail(error, ERROR_NOT_FOUND, "there is no virtual fabric called \"%s\"", word + strlen("vf="));
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        if (g_ascii_strcasecmp(word, counters[counter].name) == 0) {
            *chosen |= COUNTER_BIT(counter);
            return true;
        }
    return fail(error, ERROR_INVALID, "there is no counter called \"%s\"; see pminfo fabric.port.total",
                word);
}

static bool parse_counters(const char *text, counter_mask *chosen, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(text, " ,", -1);

    *chosen = *text == '\0' ? EVERY_COUNTER : 0;
    for (char **word = words; *word != NULL; word++)
        if (**word != '\0' && !parse_counter(*word, chosen, error))
            return false;
    return *chosen != 0 || fail(error, ERROR_INVALID, "expected counters or a mask, not \"%s\"", text);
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

static bool parse_clear(struct order *order, GArray *ports, counter_mask *chosen, GError **error)
{
    g_autofree char *first_word = g_strndup(order->text, strcspn(order->text, " "));

    if (*first_word == '\0')
        return fail(error, ERROR_INVALID,
                    "expected PORT, GROUP or all, and then optionally counters or a mask");
    if (order->snapshot->report == NULL)
        return fail(error, ERROR_NOT_READY, "there is no image yet: %s", order->snapshot->status.state);
    const struct summary *summary = report_summary(order->snapshot->report, 0);
    const struct name_index *names = agent_names(order->agent, summary->groups->topology);
    g_autofree char *attempt = g_strdup(order->text);
    char *rest = attempt;

    /* A host may share its name with a group, so a whole port name wins. */
    if (take_port(names, &rest, NULL) == NO_ID && add_group(summary, first_word, ports)) {
        take_word(&order->text);
    } else {
        const uint32_t id = take_port(names, &order->text, error);

        if (id == NO_ID)
            return false;
        g_array_append_val(ports, id);
    }
    return parse_counters(order->text, chosen, error);
}

bool control_clear(struct order *order, GError **error)
{
    g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    counter_mask chosen = 0;

    if (!parse_clear(order, ports, &chosen, error))
        return false;
    admin_clear(order->agent->admin, ports, chosen);
    return true;
}

bool control_clear_hardware(struct order *order, GError **error)
{
    g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autofree char *text = g_strdup(order->text);
    counter_mask chosen = 0;

    if (!parse_clear(order, ports, &chosen, error))
        return false;
    g_message("uid %u ordered clear_hardware \"%s\"", order->owner.uid, text);
    monitor_clear_hardware(order->agent->monitor, ports, chosen);
    return true;
}
