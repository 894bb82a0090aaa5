/* Every metric, with variants spelled out. It gives descriptors, names, help, and the generated files. */
#pragma once

#include "pmda/metric.h"

struct metric {
    enum family_id cluster;
    unsigned item, variant;
    const struct family *family;
    const struct metric_row *row;
    pmUnits units;
    enum counter_set set;
    char *name; /* below "fabric." */
    char *summary, *help;
};

/* Of struct metric, in the table's order. Never freed. */
const GPtrArray *catalog_all(void);

/* NULL if there is none. */
const struct metric *catalog_find(pmID pmid);

static inline unsigned scope_of(pmID pmid)
{
    return pmID_cluster(pmid) / SCOPE_STRIDE;
}

/* Whether it lies in the dynamic subtree even without a hold, and so is not in the pmns and help files. */
static inline bool metric_is_dynamic(const struct metric *metric)
{
    return g_str_has_prefix(metric->name, DYNAMIC_PREFIX);
}
