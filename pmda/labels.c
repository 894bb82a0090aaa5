#include "pmda/labels.h"

static void open_label(struct labels *labels, const char *name)
{
    pmLabel *label = &labels->index[labels->count++];

    g_string_append(labels->json, labels->count == 1 ? "{\"" : ",\"");
    *label = (pmLabel){
        .name = (uint16_t)labels->json->len, .namelen = (uint8_t)strlen(name), .flags = PM_LABEL_INSTANCES};
    g_string_append(g_string_append(labels->json, name), "\":");
    label->value = (uint16_t)labels->json->len;
}

static void close_label(struct labels *labels)
{
    pmLabel *label = &labels->index[labels->count - 1];

    label->valuelen = (uint16_t)(labels->json->len - label->value);
}

void labels_add_text(struct labels *labels, const char *name, const char *text)
{
    /* On printable ASCII, C's escapes and JSON's are the same two. */
    g_autofree char *escaped = g_strescape(text, NULL);

    open_label(labels, name);
    g_string_append_c(labels->json, '"');
    g_string_append(labels->json, escaped);
    g_string_append_c(labels->json, '"');
    close_label(labels);
}

void labels_add_number(struct labels *labels, const char *name, unsigned number)
{
    char digits[sizeof "4294967295"];

    g_snprintf(digits, sizeof digits, "%u", number);
    open_label(labels, name);
    g_string_append(labels->json, digits);
    close_label(labels);
}

pmLabelSet labels_take(struct labels *labels, uint32_t instance)
{
    g_string_append_c(labels->json, '}');
    const pmLabelSet set = {
        .inst = instance,
        .nlabels = labels->count,
        .json = g_strdup(labels->json->str),
        .jsonlen = (uint16_t)labels->json->len,
        .labels = g_memdup2(labels->index, (size_t)labels->count * sizeof(pmLabel)),
    };

    g_string_truncate(labels->json, 0);
    labels->count = 0;
    return set;
}
