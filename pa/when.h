/* The ways to name an image, or an interval between two. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

enum moment_kind {
    MOMENT_NEWEST,
    MOMENT_OFFSET,
    MOMENT_NUMBER,
    MOMENT_TIME
};

struct moment {
    enum moment_kind kind;
    int64_t value; /* an offset, a number, or Unix time in microseconds */
};

struct when {
    struct moment from, to;
    bool is_interval; /* otherwise only `to` is set */
};

/*
 * "now", an offset ("-3"), a number ("0x1f"), a local time ("14:40", "2027-01-02 14:40:30",
 * "01/02/2027", "02.01.2027", "10 minutes ago"), or two of these joined by "..". `now` is Unix time.
 */
bool when_parse(const char *text, usec_t now, struct when *when, GError **error);

/* As local time, in a form that when_parse() takes. The caller frees it. */
char *when_format(usec_t time);
