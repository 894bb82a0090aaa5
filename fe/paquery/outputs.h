/* The output types: what each one needs, and how it fills a sheet. */
#pragma once

#include "fe/paquery/client.h"
#include "fe/paquery/options.h"
#include "fe/paquery/sheet.h"

/* Leaves room in a lookup for the port's number. */
#define MAX_PORT_NAME 250

struct query {
    const struct options *options;
    enum pa_operation operation;
    struct client *client;
    struct sheet *sheet;
};

typedef bool show_function(const struct query *query, GError **error);

enum need {
    NEEDS_GROUP = 1 << 0,
    NEEDS_VF = 1 << 1,
    NEEDS_PORT = 1 << 2,
    NEEDS_SELECT = 1 << 3,
    NEEDS_IMAGE = 1 << 4,
    NEEDS_HOLD = 1 << 5,
    NEEDS_TARGET = 1 << 6,
    NEEDS_FOCUS = 1 << 7,
};

struct output {
    const char *name;
    enum pa_operation operation;
    unsigned needs;
    show_function *show;
    const char *summary;
};

/* The first is the default, and the last has no name. */
extern const struct output outputs[];

bool output_find(const char *name, const struct output **output, GError **error);
/* Whether the options suit their output type. */
bool output_check(const struct options *options, GError **error);
bool output_fill(const struct options *options, struct client *client, struct sheet *sheet, GError **error);

show_function show_names, show_members, show_nodes, show_links;          /* show_lists.c */
show_function show_summary;                                              /* show_summary.c */
show_function show_focus;                                                /* show_focus.c */
show_function show_counters, show_clear;                                 /* show_counters.c */
show_function show_series;                                               /* show_series.c */
show_function show_class, show_config, show_image, show_hold, show_move; /* show_manager.c */
