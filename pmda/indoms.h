/* The instance domains: which instances a view has, and what they are called. */
#pragma once

#include "pmda/labels.h"
#include "pmda/view.h"
#include "sm/names.h"

#define INSTANCE_NAME_SIZE 160

/* An instance domain's serial number. Only append. */
enum indom_kind {
    INDOM_NONE = -1,
    INDOM_PORT,
    INDOM_COUNT
};

/* All are called only for views that have an image. */
struct indom {
    const char *title, *summary, *help;
    /* Appends the ids, rising, to an array of uint32_t. */
    void (*list)(const struct view *view, GArray *ids);
    bool (*has)(const struct view *view, uint32_t id);
    void (*name)(const struct view *view, uint32_t id, char *name);
    /* May be NULL; then the whole name, or its first word, finds an instance. */
    uint32_t (*find)(const struct name_index *index, const char *text, GError **error);
    /* May be NULL. */
    void (*label)(const struct view *view, uint32_t id, struct labels *labels);
};

extern const struct indom indoms[INDOM_COUNT];

/* A new array of uint32_t. */
GArray *indom_list(const struct indom *indom, const struct view *view);

static inline bool indom_has(const struct indom *indom, const struct view *view, int id)
{
    return view->topology != NULL && id >= 0 && indom->has(view, (uint32_t)id);
}
