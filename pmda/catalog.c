#include "pmda/catalog.h"

#define ITEMS_PER_CLUSTER 1024
#define HELP_WIDTH 72

struct catalog {
    GPtrArray *metrics;
    const struct metric *by_item[FAMILY_COUNT][ITEMS_PER_CLUSTER];
};

static const struct family *const families[FAMILY_COUNT] = {
    [FAMILY_AGENT] = &agent_family,
    [FAMILY_TOPOLOGY] = &topology_family,
    [FAMILY_PORT] = &port_family,
    [FAMILY_COUNTERS] = &counter_family,
    [FAMILY_NODE] = &node_family,
    [FAMILY_GROUP] = &group_family,
    [FAMILY_FOCUS] = &focus_family,
    [FAMILY_QUERY] = &query_family,
    [FAMILY_QUERY_RANK] = &query_rank_family,
    [FAMILY_IMAGE] = &image_family,
    [FAMILY_VL] = &vl_family,
    [FAMILY_CONFIG] = &config_family,
    [FAMILY_CONTROL] = &control_family,
    [FAMILY_HOLD] = &hold_family,
    [FAMILY_HISTORY] = &history_family,
    [FAMILY_VF] = &vf_family,
    [FAMILY_VF_FOCUS] = &vf_focus_family,
    [FAMILY_LANE_FOCUS] = &lane_focus_family,
    [FAMILY_SM] = &sm_family,
    [FAMILY_MANAGER] = &manager_family,
    [FAMILY_STUCK] = &stuck_family,
};

static char *fill_in(const char *pattern, const char *word)
{
    GString *text = g_string_new(pattern);

    if (word != NULL)
        g_string_replace(text, "*", word, 1);
    return g_string_free(text, FALSE);
}

/* pminfo prints help as it is. */
static void wrap(char *text)
{
    char *last_space = NULL;

    for (char *line = text, *c = text; *c != '\0'; c++) {
        if (*c == ' ')
            last_space = c;
        if (c - line >= HELP_WIDTH && last_space != NULL && last_space > line) {
            *last_space = '\n';
            line = last_space + 1;
        }
    }
}

static char *compose_help(const char *summary, const char *details, const char *note)
{
    GString *help = g_string_new(summary);

    help->str[0] = g_ascii_toupper(help->str[0]);
    g_string_append_c(help, '.');
    if (details != NULL)
        g_string_append_printf(help, " %s", details);
    if (note != NULL)
        g_string_append_printf(help, " %s", note);
    wrap(help->str);
    return g_string_free(help, FALSE);
}

static void add(struct catalog *catalog, enum family_id cluster, const struct metric_row *row, unsigned index,
                const struct variant *variant)
{
    struct metric *metric = g_new(struct metric, 1);

    *metric = (struct metric){
        .cluster = cluster,
        .item = row->item + index,
        .variant = index,
        .family = families[cluster],
        .row = row,
        .set = variant->set,
        .units = variant->units != NULL ? *variant->units : row->shape.units,
        .name = fill_in(row->name, variant->name),
        .summary = fill_in(row->summary, variant->summary),
    };
    metric->help = compose_help(metric->summary, row->help, variant->note);
    if (metric->item >= ITEMS_PER_CLUSTER || catalog->by_item[cluster][metric->item] != NULL)
        g_error("the metric table gives %s an item number that is taken or too large", metric->name);
    catalog->by_item[cluster][metric->item] = metric;
    g_ptr_array_add(catalog->metrics, metric);
}

static void add_row(struct catalog *catalog, enum family_id cluster, const struct metric_row *row)
{
    for (unsigned index = 0; index < (row->variants != NULL ? MAX_VARIANTS : 1); index++) {
        struct variant variant = {0};

        if (row->variants == NULL || row->variants(index, &variant))
            add(catalog, cluster, row, index, &variant);
    }
}

static const struct catalog *the_catalog(void)
{
    static struct catalog catalog;

    if (catalog.metrics == NULL) {
        catalog.metrics = g_ptr_array_new();
        for (enum family_id cluster = 0; cluster < FAMILY_COUNT; cluster++)
            for (size_t i = 0; i < families[cluster]->row_count; i++)
                add_row(&catalog, cluster, &families[cluster]->rows[i]);
    }
    return &catalog;
}

const GPtrArray *catalog_all(void)
{
    return the_catalog()->metrics;
}

const struct metric *catalog_find(pmID pmid)
{
    const unsigned cluster = pmID_cluster(pmid) % SCOPE_STRIDE;

    if (cluster >= FAMILY_COUNT || (scope_of(pmid) != 0 && !families[cluster]->freezes))
        return NULL;
    return the_catalog()->by_item[cluster][pmID_item(pmid)];
}
