/* Builds one instance's labels. pmdaAddLabels() escapes nothing, and parses all again for each label. */
#pragma once

#include "pmda/pcp.h"

#include <glib.h>

#define MAX_LABELS 8

struct labels {
    GString *json;
    pmLabel index[MAX_LABELS];
    int count;
};

/* Add labels in the order of their names. Text must be printable ASCII. */
void labels_add_text(struct labels *labels, const char *name, const char *text);
void labels_add_number(struct labels *labels, const char *name, unsigned number);

/* Hands the labels to libpcp, which frees them, and starts again. */
pmLabelSet labels_take(struct labels *labels, uint32_t instance);
