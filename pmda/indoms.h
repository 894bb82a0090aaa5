/* The instance domains: which instances a view has, and what they are called. */
#pragma once

#include "pmda/labels.h"
#include "pmda/view.h"

#define INSTANCE_NAME_SIZE 160
/* A ranked instance's id is its list's number times this, plus the rank. */
#define RANK_STRIDE 1024

/* Part of an instance domain's serial number. Only append. */
enum indom_kind {
    INDOM_NONE = -1,
    INDOM_PORT,
    INDOM_NODE,
    INDOM_GROUP,
    INDOM_GROUP_RANK,
    INDOM_QUERY,
    INDOM_QUERY_RANK,
    INDOM_IMAGE,
    INDOM_VL,
    INDOM_HOLD,
    INDOM_VF,
    INDOM_VF_RANK,
    INDOM_MANAGER,
    INDOM_STUCK,
    INDOM_COUNT
};

/* All are called only for views that have an image. */
struct indom {
    const char *title, *summary, *help;
    /* Appends the ids to an array of uint32_t, in an order that lasts. */
    void (*list)(const struct view *view, GArray *ids);
    /* Writes the name, unless `name` is NULL. Returns false if there is no such instance. */
    bool (*name)(const struct view *view, uint32_t id, char *name);
    /* NO_ID if there is none. May be NULL; then only whole names are found. */
    uint32_t (*find)(const struct view *view, const char *text);
    /* May be NULL. */
    void (*label)(const struct view *view, uint32_t id, struct labels *labels);
};

extern const struct indom indoms[INDOM_COUNT];

/* A new array of uint32_t. */
GArray *indom_list(const struct indom *indom, const struct view *view);
uint32_t indom_find(const struct indom *indom, const struct view *view, const char *text);

static inline bool indom_has(const struct indom *indom, const struct view *view, int id)
{
    return view->topology != NULL && id >= 0 && indom->name(view, (uint32_t)id, NULL);
}

static inline pmInDom indom_id(int domain, unsigned scope, enum indom_kind kind)
{
    return kind == INDOM_NONE ? PM_INDOM_NULL
                              : pmInDom_build((unsigned)domain, scope * SCOPE_STRIDE + (unsigned)kind);
}

/* What an instance stands for: -1 or NULL if the view has none. */
int instance_group(const struct view *view, uint32_t id);
int instance_vf(const struct view *view, uint32_t id);
const struct holding *instance_query(const struct view *view, uint32_t id);
const struct holding *instance_hold(const struct view *view, uint32_t id);
const struct topo_manager *instance_manager(const struct view *view, uint32_t id);
struct interval instance_image(const struct view *view, uint32_t id);

int compare_ids(const void *first, const void *second);
