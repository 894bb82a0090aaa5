/*
 * The peer for the cost of a fetch: an agent written the usual way, with pmdaFetch and
 * pmdaCache. It serves METRICS 64-bit counters (cluster 0) for each of INSTANCES ports
 * straight from memory, and does nothing else.
 */
#include <err.h>
#include <glib.h>
#include <pcp/pmapi.h>
#include <pcp/pmda.h>

enum {
    MAX_METRICS = 1024,
    MAX_INSTANCES = 1000000,
    PORTS_PER_NODE = 40
};

static int fetch_value(pmdaMetric *metric, unsigned int instance, pmAtomValue *value)
{
    void *counters = NULL;
    if (pmdaCacheLookup(metric->m_desc.indom, (int)instance, NULL, &counters) != PMDA_CACHE_ACTIVE)
        return PM_ERR_INST;
    value->ull = ((const uint64_t *)counters)[pmID_item(metric->m_desc.pmid)];
    return PMDA_FETCH_STATIC;
}

static void describe_metrics(pmdaMetric *metrics, guint count)
{
    for (guint item = 0; item < count; item++)
        metrics[item].m_desc = (pmDesc){.pmid = pmID_build(0, 0, item),
                                        .type = PM_TYPE_U64,
                                        .indom = 0,
                                        .sem = PM_SEM_COUNTER,
                                        .units = {.dimCount = 1}};
}

static void add_instances(pmInDom indom, guint instances, guint metrics)
{
    for (guint i = 0; i < instances; i++) {
        g_autofree char *name =
            g_strdup_printf("0x%016x:%u node", i / PORTS_PER_NODE, i % PORTS_PER_NODE + 1);
        uint64_t *counters = g_new(uint64_t, metrics);
        for (guint item = 0; item < metrics; item++)
            counters[item] = (uint64_t)i * metrics + item;
        const int status = pmdaCacheStore(indom, PMDA_CACHE_ADD, name, counters);
        if (status < 0)
            errx(EXIT_FAILURE, "cannot add %s: %s", name, pmErrStr(status));
    }
}

static guint parse_count(const char *text, guint max)
{
    guint64 value = 0;
    g_autoptr(GError) error = NULL;
    if (!g_ascii_string_to_unsigned(text, 10, 1, max, &value, &error))
        errx(EXIT_FAILURE, "%s", error->message);
    return (guint)value;
}

int main(int argc, char **argv)
{
    static pmdaInterface dispatch;
    static pmdaIndom ports;
    static pmdaMetric table[MAX_METRICS];
    pmdaOptions options = {.short_options = "d:l:"};

    pmSetProgname(argv[0]);
    pmdaDaemon(&dispatch, PMDA_INTERFACE_7, pmGetProgname(), 0, "cache_pmda.log", NULL);
    pmdaGetOptions(argc, argv, &options, &dispatch);
    if (options.errors || argc - options.optind != 2)
        errx(EXIT_FAILURE, "usage: cache_pmda -d DOMAIN [-l LOG] INSTANCES METRICS");
    const guint instances = parse_count(argv[options.optind], MAX_INSTANCES);
    const guint metrics = parse_count(argv[options.optind + 1], MAX_METRICS);

    pmdaOpenLog(&dispatch);
    pmdaSetFetchCallBack(&dispatch, fetch_value);
    pmdaSetFlags(&dispatch, PMDA_EXT_FLAG_DIRECT);
    describe_metrics(table, metrics);
    pmdaInit(&dispatch, &ports, 1, table, (int)metrics);
    pmdaConnect(&dispatch);
    add_instances(ports.it_indom, instances, metrics);
    pmdaMain(&dispatch);
    return EXIT_SUCCESS;
}
