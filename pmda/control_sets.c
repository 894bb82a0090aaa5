/* Turning the costly counter sets on and off. */
#include "pmda/controls.h"

#define LONGEST_AUTO_ENABLE_SECONDS 86400

static const char *const set_names[SET_COUNT] = {[SET_FEC] = "fec", [SET_DETAIL] = "detail", [SET_VL] = "vl"};

static unsigned sets_named(const char *word)
{
    for (enum counter_set set = SET_MAIN + 1; set < SET_COUNT; set++)
        if (g_ascii_strcasecmp(word, set_names[set]) == 0)
            return SET_BIT(set);
    return g_ascii_strcasecmp(word, "all") == 0 ? COSTLY_SETS : 0;
}

static bool change_sets(struct order *order, enum set_change change, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(order->text, " ,", -1);
    unsigned sets = 0;

    for (char **word = words; *word != NULL; word++) {
        if (**word != '\0' && sets_named(*word) == 0)
            return fail(error, ERROR_INVALID, "there is no set called \"%s\"; try vl, detail, fec or all",
                        *word);
        sets |= sets_named(*word);
    }
    if (sets == 0 && change != SETS_RESET)
        return fail(error, ERROR_INVALID, "expected a list of vl, detail, fec or all");
    monitor_change_sets(order->agent->monitor, change, sets != 0 ? sets : COSTLY_SETS);
    return true;
}

bool control_enable(struct order *order, GError **error)
{
    return change_sets(order, SETS_ENABLE, error);
}

bool control_disable(struct order *order, GError **error)
{
    return change_sets(order, SETS_DISABLE, error);
}

bool control_reset(struct order *order, GError **error)
{
    return change_sets(order, SETS_RESET, error);
}

bool control_auto_enable(struct order *order, GError **error)
{
    char *end = NULL;
    const double seconds = g_ascii_strtod(order->text, &end);

    if (end == order->text || *end != '\0' || !(seconds >= 0 && seconds <= LONGEST_AUTO_ENABLE_SECONDS))
        return fail(error, ERROR_INVALID, "expected seconds from 0 to %d, not \"%s\"",
                    LONGEST_AUTO_ENABLE_SECONDS, order->text);
    monitor_set_auto_enable(order->agent->monitor, (usec_t)(seconds * USEC_PER_SEC));
    return true;
}

void show_enabled(const struct view *view, GString *text)
{
    const struct monitor_settings settings = monitor_settings(view->agent->monitor);

    for (enum counter_set set = SET_COUNT - 1; set > SET_MAIN; set--)
        if (settings.enabled & SET_BIT(set))
            g_string_append_printf(text, "%s%s", text->len > 0 ? "," : "", set_names[set]);
}

void show_auto_enable(const struct view *view, GString *text)
{
    g_string_append_printf(text, "%g", usec_to_seconds(monitor_settings(view->agent->monitor).auto_enable));
}

/* Names only the sets that are on. */
void show_sets(const struct view *view, GString *text)
{
    const struct monitor_settings settings = monitor_settings(view->agent->monitor);
    const size_t start = text->len;

    for (enum counter_set set = SET_COUNT - 1; set > SET_MAIN; set--) {
        const char *separator = text->len > start ? ", " : "";

        if (settings.enabled & SET_BIT(set))
            g_string_append_printf(text, "%s%s", separator, set_names[set]);
        else if (settings.automatic_left[set] > 0)
            g_string_append_printf(text, "%s%s (auto, %.0fs left)", separator, set_names[set],
                                   ceil(usec_to_seconds(settings.automatic_left[set])));
    }
    if (text->len == start)
        g_string_append(text, "none");
}
