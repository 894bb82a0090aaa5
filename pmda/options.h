/* The command line. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "pmda/pcp.h"

struct options {
    const char *user;
    char *state_directory;
    usec_t interval; /* 0 if not given */
    bool check_only;
};

/* Exits on bad usage. */
struct options options_parse(int argc, char **argv, pmdaInterface *dispatch);

/* A sweep interval in PCP's spelling, such as "0.5", "10s" or "2min". */
bool options_parse_interval(const char *text, usec_t *interval, GError **error);
