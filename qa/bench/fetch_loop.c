/*
 * Fetches the same metrics over and over from the local pmcd, for all instances or for CHOSEN
 * of them spread evenly over the domain, and prints what that cost the agent: the CPU seconds
 * of its main thread per fetch, and the values per fetch. The reading is taken here so that
 * it leaves out the lookups and the first fetch.
 */
#include <err.h>
#include <glib.h>
#include <pcp/pmapi.h>

static int check(int status, const char *action)
{
    if (status < 0)
        errx(EXIT_FAILURE, "cannot %s: %s", action, pmErrStr(status));
    return status;
}

static int parse_number(const char *text, guint64 min)
{
    guint64 value = 0;
    g_autoptr(GError) error = NULL;
    if (!g_ascii_string_to_unsigned(text, 10, min, G_MAXINT, &value, &error))
        errx(EXIT_FAILURE, "%s", error->message);
    return (int)value;
}

static double main_thread_cpu(int pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/schedstat", pid, pid);
    g_autofree char *text = NULL;
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(path, &text, NULL, &error))
        errx(EXIT_FAILURE, "%s", error->message);
    return g_ascii_strtod(text, NULL) / 1e9;
}

static void choose_instances(pmID metric, int chosen)
{
    pmDesc desc;
    int *ids = NULL;
    char **names = NULL;
    check(pmLookupDesc(metric, &desc), "describe the metric");
    const int count = check(pmGetInDom(desc.indom, &ids, &names), "list the instances");
    if (count < chosen)
        errx(EXIT_FAILURE, "cannot choose %d of %d instances", chosen, count);
    check(pmDelProfile(desc.indom, 0, NULL), "empty the profile");
    for (int i = 0; i < chosen; i++)
        check(pmAddProfile(desc.indom, 1, &ids[(gint64)i * count / chosen]), "choose an instance");
    free(ids);
    free(names);
}

static double fetch_values(int count, pmID *metrics)
{
    pmResult *result = NULL;
    double values = 0;
    check(pmFetch(count, metrics, &result), "fetch");
    for (int i = 0; i < result->numpmid; i++)
        values += check(result->vset[i]->numval, "fetch a metric");
    pmFreeResult(result);
    return values;
}

int main(int argc, char **argv)
{
    if (argc < 5)
        errx(EXIT_FAILURE, "usage: fetch_loop AGENT_PID FETCHES CHOSEN|0 METRIC...");
    const int pid = parse_number(argv[1], 1);
    const int fetches = parse_number(argv[2], 1);
    const int chosen = parse_number(argv[3], 0);
    const int count = argc - 4;
    pmID *metrics = g_new(pmID, count);

    check(pmNewContext(PM_CONTEXT_HOST, "unix:"), "connect to pmcd");
    if (check(pmLookupName(count, (const char **)argv + 4, metrics), "look names up") != count)
        errx(EXIT_FAILURE, "some metrics are unknown");
    if (chosen > 0)
        choose_instances(metrics[0], chosen);
    fetch_values(count, metrics);

    double values = 0;
    const double start = main_thread_cpu(pid);
    for (int i = 0; i < fetches; i++)
        values += fetch_values(count, metrics);
    printf("%.9f %.1f\n", (main_thread_cpu(pid) - start) / fetches, values / fetches);
    g_free(metrics);
    return EXIT_SUCCESS;
}
