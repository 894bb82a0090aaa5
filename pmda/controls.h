/* The controls: fabric.control.NAME, stored with pmstore. */
#pragma once

#include "pmda/view.h"

/* One store, by somebody who may make it. */
struct order {
    struct agent *agent;
    const struct snapshot *snapshot;
    struct owner owner;
    char *text; /* trimmed, plain ASCII; the handler may cut it up */
};

struct control {
    const char *name, *summary, *help;
    /* NULL for one that is read only. On failure it has changed nothing. */
    bool (*store)(struct order *order, GError **error);
    bool for_any_user; /* otherwise only for administrators */
    /* What a fetch shows. May be NULL, for "". */
    void (*show)(const struct view *view, GString *text);
};

/* The index is part of the PMID: only append. */
extern const struct control controls[];
extern const size_t control_count;

/* Cuts the first word off `*text`. It is empty if there is none. */
char *take_word(char **text);

/* control_clear.c */
bool control_clear(struct order *order, GError **error);
bool control_clear_hardware(struct order *order, GError **error);

/* control_sets.c */
bool control_enable(struct order *order, GError **error);
bool control_disable(struct order *order, GError **error);
bool control_reset(struct order *order, GError **error);
bool control_auto_enable(struct order *order, GError **error);
void show_enabled(const struct view *view, GString *text);
void show_auto_enable(const struct view *view, GString *text);
void show_sets(const struct view *view, GString *text);
