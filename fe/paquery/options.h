/* The command line: opapaquery's, and a few options more. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "fe/records.h"

#include <limits.h>

/* Options without a letter. The others are known by theirs. */
enum long_option {
    OPTION_HELP = 1,
    OPTION_TIMEOUT,
    OPTION_SOCKET,
    OPTION_JSON,
    OPTION_SERIES,
    OPTION_STEP,
    OPTION_WATCH,
    OPTION_COUNT,
};

struct options {
    bool given[CHAR_MAX + 1];
    const struct output *output;
    const char *host, *socket, *tls_file;
    uint64_t adapter, server_port, timeout_ms;
    const char *group, *vf, *description, *name;
    uint64_t lid, port, guid, delta, select;
    uint64_t selector, start, range, join;
    size_t test_count;
    struct pa_test tests[MAX_TESTS];
    struct pa_image image, move_to, begin, end;
    const char *image_time, *begin_time, *end_time;
    usec_t step, refresh;
    uint64_t refreshes; /* 0 for no end */
};

/* An error is one of usage. With --help nothing else is checked. */
bool options_parse(int argc, char **argv, struct options *options, GError **error);

/* Sets the images from their times, which may count from now. */
bool options_resolve_times(struct options *options, usec_t now, GError **error);

static inline struct pa_image image_at(usec_t time)
{
    return (struct pa_image){.number = PA_IMAGE_BY_TIME, .time = (uint64_t)(time / USEC_PER_SEC)};
}

void print_help(void);
