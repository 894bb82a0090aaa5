#include "pmda/controls.h"

#include <inttypes.h>

char *take_word(char **text)
{
    char *word = *text;
    char *end = word + strcspn(word, " ");

    *text = end + strspn(end, " ");
    *end = '\0';
    return word;
}

static bool store_freeze(struct order *order, GError **error)
{
    const char *name = take_word(&order->text);
    struct when when;

    return when_parse(*order->text != '\0' ? order->text : "now", order->snapshot->wall_time, &when, error) &&
           admin_freeze(order->agent->admin, &order->owner, name, &when, error);
}

static bool store_move(struct order *order, GError **error)
{
    const char *name = take_word(&order->text);
    struct when when;

    if (*order->text == '\0')
        return fail(error, ERROR_INVALID, "expected NAME WHEN, such as \"night -1\"");
    return when_parse(order->text, order->snapshot->wall_time, &when, error) &&
           admin_move(order->agent->admin, &order->owner, name, &when, error);
}

static bool store_renew(struct order *order, GError **error)
{
    return admin_renew(order->agent->admin, &order->owner, order->text, error);
}

static bool store_release(struct order *order, GError **error)
{
    return admin_release(order->agent->admin, &order->owner, order->text, error);
}

static bool store_query(struct order *order, GError **error)
{
    const char *name = take_word(&order->text);

    if (*order->text == '\0')
        return fail(error, ERROR_INVALID, "expected NAME [group=G] TESTS, such as \"hot utilization>50\"");
    const struct query *query = query_parse(order->text, error);
    const bool added =
        query != NULL && admin_add_query(order->agent->admin, &order->owner, name, query, error);

    query_unref(query);
    return added;
}

static bool store_sweep(struct order *order, GError **error G_GNUC_UNUSED)
{
    monitor_sweep_now(order->agent->monitor);
    return true;
}

static bool store_interval(struct order *order, GError **error)
{
    usec_t interval = 0;

    if (!options_parse_interval(order->text, &interval, error))
        return false;
    monitor_set_interval(order->agent->monitor, interval);
    return true;
}

static bool store_reload(struct order *order, GError **error)
{
    const struct config *config = options_load_config(order->agent->options, error);

    if (config == NULL)
        return false;
    /* It comes first because only it can refuse. */
    if (!server_configure(order->agent->server, config, error)) {
        config_unref(config);
        return false;
    }
    admin_configure(order->agent->admin, config);
    monitor_configure(order->agent->monitor, config);
    config_unref(config);
    g_message("reloaded the configuration");
    return true;
}

static void show_interval(const struct view *view, GString *text)
{
    g_string_append_printf(text, "%gs", usec_to_seconds(monitor_settings(view->agent->monitor).interval));
}

static void show_holdings(const struct holdings *holdings, bool holds, GString *text)
{
    g_string_append(text, holds ? "; holds:" : "; queries:");
    for (size_t i = 0; i < holdings_count(holdings); i++) {
        const struct holding *holding = &holdings->all[i];

        if (holds && holding->report != NULL)
            g_string_append_printf(text, " %s(0x%" PRIx64 ")", holding->name,
                                   report_extent(holding->report)->to);
        else if (!holds && holding->query != NULL)
            g_string_append_printf(text, " %s", holding->name);
    }
    if (holdings_count_of(holdings, holds) == 0)
        g_string_append(text, " none");
}

static void show_status(const struct view *view, GString *text)
{
    g_string_append_printf(text, "%s; %s every ", view->snapshot->status.state,
                           view->snapshot->status.manager.managing ? "managing, and sweeping" : "observing");
    show_interval(view, text);
    g_string_append(text, "; sets: ");
    show_sets(view, text);
    show_holdings(view->snapshot->holdings, true, text);
    show_holdings(view->snapshot->holdings, false, text);
}

static void show_last_error(const struct view *view, GString *text)
{
    g_string_append(text, callers_last_error(view->agent->callers, view->context));
}

#define WHEN_HELP                                                                                            \
    "WHEN is now, an offset (-3), an image number (0x1f), a time (14:40, 2027-01-02 14:40, 10 minutes "      \
    "ago), or WHEN..WHEN for an interval."
#define CLEAR_HELP                                                                                           \
    "The value is PORT, GROUP or all, and then optionally COUNTER,... or one of opapaquery's select masks, " \
    "and vf=NAME for only that virtual fabric's VL."
#define SETS_HELP "The value lists vl, detail, fec or all, separated by spaces or commas."

const struct control controls[] = {
    {"freeze", "store \"NAME [WHEN]\" to hold an image as fabric.frozen.NAME", WHEN_HELP, store_freeze, true,
     NULL},
    {"move", "store \"NAME WHEN\" to point a hold at another image",
     WHEN_HELP " An offset counts from the held image.", store_move, true, NULL},
    {"renew", "store a hold's name to restart its lease", "The owner's reads do that too.", store_renew, true,
     NULL},
    {"release", "store a name to end that hold or query", NULL, store_release, true, NULL},
    {"clear", "store what to clear to zero its user counters; no total falls", CLEAR_HELP, control_clear,
     false, NULL},
    {"clear_hardware", "store what to clear to reset it in the devices; no total falls", CLEAR_HELP,
     control_clear_hardware, false, NULL},
    {"query", "store \"NAME [group=G] TESTS\" to list matching links in fabric.focus.query",
     "TESTS are up to 8 like utilization>50 or integrity>=100, joined by \"and\" or \"or\".", store_query,
     true, NULL},
    {"enable", "store costly counter sets to read until they are disabled", SETS_HELP, control_enable, false,
     show_enabled},
    {"disable", "store costly counter sets to stop reading", SETS_HELP, control_disable, false, NULL},
    {"reset", "store costly counter sets to return to the configuration's choice",
     SETS_HELP " Devices that refused an attribute are asked again.", control_reset, false, NULL},
    {"auto_enable", "store the seconds for which a fetch turns a costly set on",
     "0 is never. Only a fetch by an identified local user counts.", control_auto_enable, false,
     show_auto_enable},
    {"sweep", "store anything to sweep now", NULL, store_sweep, false, NULL},
    {"interval", "store a new sweep interval, such as 2s", NULL, store_interval, false, show_interval},
    {"reload", "store anything to reread the configuration",
     "A bad one is refused, and the old stays in force.", store_reload, false, NULL},
    {"status", "one line on what is running, enabled and held", NULL, NULL, false, show_status},
    {"last_error", "why this user's last store was refused; empty if it was not", NULL, NULL, false,
     show_last_error},
};

const size_t control_count = G_N_ELEMENTS(controls);
