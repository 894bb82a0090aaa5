#include "fe/paquery/outputs.h"

/* clang-format off */
const struct output outputs[] = {
    {"groupList", PA_GROUP_LIST, 0, show_names, "the groups (the default)"},
    {"groupInfo", PA_GROUP_INFO, NEEDS_GROUP, show_summary, "a group's load and scores: -g"},
    {"groupConfig", PA_GROUP_CONFIG, NEEDS_GROUP, show_members, "a group's ports: -g"},
    {"groupNodeInfo", PA_GROUP_NODES, NEEDS_GROUP, show_nodes, "a group's nodes: -g [-l|-N] [-G] [-D]"},
    {"groupLinkInfo", PA_GROUP_LINKS, NEEDS_GROUP, show_links, "a group's links: -g [-l|-N [-P]]"},
    {"focusPorts", PA_FOCUS, NEEDS_GROUP | NEEDS_FOCUS, show_focus, "a group's links, ranked: -g -f|-Q -S -r"},
    {"portCounters", PA_PORT_COUNTERS, NEEDS_PORT, show_counters, "a port's counters: PORT [-d|-U] [-j] [-q]"},
    {"clrPortCounters", PA_CLEAR_PORT, NEEDS_PORT | NEEDS_SELECT, show_clear,
        "clears a port's user counters: PORT -s"},
    {"clrAllPortCounters", PA_CLEAR_ALL, NEEDS_SELECT, show_clear, "clears every port's: -s"},
    {"vfList", PA_VF_LIST, 0, show_names, "the virtual fabrics"},
    {"vfInfo", PA_VF_INFO, NEEDS_VF, show_summary, "a virtual fabric's load and scores: -V"},
    {"vfConfig", PA_VF_CONFIG, NEEDS_VF, show_members, "its ports: -V"},
    {"vfFocusPorts", PA_VF_FOCUS, NEEDS_VF | NEEDS_FOCUS, show_focus, "its links, ranked: -V -f -S -r"},
    {"vfPortCounters", PA_VF_COUNTERS, NEEDS_VF | NEEDS_PORT, show_counters,
        "its counters on a port: -V PORT [-d|-U] [-j] [-q]"},
    {"clrVfPortCounters", PA_CLEAR_VF, NEEDS_VF | NEEDS_PORT | NEEDS_SELECT, show_clear,
        "clears them: -V PORT -s"},
    {"imageInfo", PA_IMAGE_INFO, 0, show_image, "an image's time, size and subnet managers"},
    {"freezeImage", PA_FREEZE, NEEDS_IMAGE, show_hold, "holds an image: -n|-y"},
    {"renewImage", PA_RENEW, NEEDS_HOLD, show_hold, "renews a hold's lease: -n"},
    {"releaseImage", PA_RELEASE, NEEDS_HOLD, show_hold, "ends a hold: -n"},
    {"moveFreeze", PA_MOVE, NEEDS_HOLD | NEEDS_TARGET, show_move, "moves a hold: -n -m [-M]"},
    {"pmConfig", PA_CONFIG, 0, show_config, "the settings of sweeps and scores"},
    {"classPortInfo", PA_CLASS_INFO, 0, show_class, "the server's version and capabilities"},
    {0},
};
/* clang-format on */

bool output_find(const char *name, const struct output **output, GError **error)
{
    for (*output = outputs; (*output)->name != NULL; (*output)++)
        if (g_ascii_strcasecmp(name, (*output)->name) == 0)
            return true;
    return fail(error, ERROR_INVALID, "there is no output type \"%s\"", name);
}

static const char *unmet_need(const struct options *options)
{
    const bool *given = options->given;
    const bool takes_tests = options->output->operation == PA_FOCUS;
    const struct {
        enum need need;
        bool met;
        const char *text;
    } rules[] = {
        {NEEDS_GROUP, given['g'], "a group (-g)"},
        {NEEDS_VF, given['V'], "a virtual fabric (-V)"},
        {NEEDS_PORT, given['N'] || (given['l'] && given['P']), "a port (-l and -P, or -N)"},
        {NEEDS_SELECT, given['s'], "a mask of counters (-s; 0xffffffff is all)"},
        {NEEDS_IMAGE, given['n'] || given['y'], "an image (-n or -y; -n 0 is the newest)"},
        {NEEDS_HOLD, given['n'], "the id that freezeImage gave (-n)"},
        {NEEDS_TARGET, given['m'], "an image to move to (-m)"},
        {NEEDS_FOCUS, given['f'] || (takes_tests && given['Q']),
         takes_tests ? "a focus (-f) or tests (-Q)" : "a focus (-f)"},
        {NEEDS_FOCUS, !(given['f'] && given['Q']), "either -f or -Q, not both"},
        {NEEDS_FOCUS, options->test_count < 2 || given['Z'], "-Z AND or -Z OR to join its tests"},
        {NEEDS_FOCUS, given['S'] && given['r'], "the ranks to show, as in -S 0 -r 20"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        if ((options->output->needs & rules[i].need) != 0 && !rules[i].met)
            return rules[i].text;
    return NULL;
}

bool output_check(const struct options *options, GError **error)
{
    const struct output *output = options->output;
    const char *need = unmet_need(options);
    const bool *given = options->given;

    if (need != NULL)
        return fail(error, ERROR_INVALID, "%s needs %s", output->name, need);
    if (given[OPTION_WATCH] && operations[output->operation].method == PA_SET)
        return fail(error, ERROR_INVALID, "%s changes something, so it cannot be watched", output->name);
    if (given[OPTION_SERIES] && (output->show != show_counters || !given['j']))
        return fail(error, ERROR_INVALID, "a series needs portCounters or vfPortCounters, and a start (-j)");
    if (given['N'] && (output->needs & NEEDS_PORT) == 0 && output->show != show_nodes &&
        output->show != show_links)
        return fail(error, ERROR_INVALID, "%s is not about one port or node, so it takes no -N",
                    output->name);
    return true;
}

bool output_fill(const struct options *options, struct client *client, struct sheet *sheet, GError **error)
{
    const struct query query = {options, options->output->operation, client, sheet};
    const bool by_time = options->image.number == PA_IMAGE_BY_TIME ||
                         options->begin.number == PA_IMAGE_BY_TIME ||
                         options->end.number == PA_IMAGE_BY_TIME || options->given[OPTION_STEP];

    if (by_time && !client_require(client, PA_HAS_TIME_QUERIES, "queries by time", error))
        return false;
    return (options->given[OPTION_SERIES] ? show_series : options->output->show)(&query, error);
}
