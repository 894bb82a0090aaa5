/* The command line. */
#pragma once

#include "config/config.h"
#include "pmda/pcp.h"

struct options {
    const char *user;
    char *state_directory;
    char *config_file;
    bool config_required; /* it was named, and is not just the default */
    usec_t interval;      /* 0 if not given */
    bool check_only, manage;
};

/* Exits on bad usage. */
struct options options_parse(int argc, char **argv, pmdaInterface *dispatch);

void options_clear(struct options *options);

/* The configuration file, or the defaults if there is none, with the options applied. */
const struct config *options_load_config(const struct options *options, GError **error);

/* A sweep interval in PCP's spelling, such as "0.5", "10s" or "2min". */
bool options_parse_interval(const char *text, usec_t *interval, GError **error);
