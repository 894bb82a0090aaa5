/* What one request from pmcd sees: the same image from its first value to its last. */
#pragma once

#include "pa/admin.h"

struct view {
    struct snapshot snapshot;
    struct interval interval;
    const struct topology *topology; /* NULL before the first image */
    usec_t moment;                   /* of interpolated totals */
};

struct view view_open(struct admin *admin);
void view_close(struct view *view);

/* Declares a view that closes itself. */
#define AUTO_VIEW __attribute__((cleanup(view_close))) struct view
