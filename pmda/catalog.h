/* Every metric, with variants spelled out. It gives descriptors, names, help, and the generated files. */
#pragma once

#include "pmda/metric.h"

struct metric {
    enum family_id cluster;
    unsigned item, variant;
    const struct family *family;
    const struct metric_row *row;
    pmUnits units;
    char *name; /* below "fabric." */
    char *summary, *help;
};

/* Of struct metric, in the table's order. Never freed. */
const GPtrArray *catalog_all(void);

/* NULL if there is none. */
const struct metric *catalog_find(unsigned cluster, unsigned item);
