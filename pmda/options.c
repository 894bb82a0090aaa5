#include "pmda/options.h"

#include <stdlib.h>

#define EXIT_USAGE 2

static pmLongOptions long_options[] = {
    PMDA_OPTIONS_HEADER("Options"),
    PMOPT_DEBUG,
    PMDAOPT_DOMAIN,
    PMDAOPT_LOGFILE,
    PMDAOPT_USERNAME,
    {"config", 1, 'c', "FILE", "read FILE [default $PCP_SYSCONF_DIR/fabric/fabric.xml, if it exists]"},
    {"state", 1, 's', "DIR", "keep the history in DIR [default $PCP_VAR_DIR/fabric]"},
    {"interval", 1, 't', "TIME", "sweep this often, from 0.1 seconds [default 10 seconds]"},
    {"mode", 1, 'm', "MODE", "observe, which changes nothing on the fabric [default], or manage"},
    {"check", 0, 'C', NULL, "check the configuration and exit"},
    PMOPT_HELP,
    PMDA_OPTIONS_END,
};

bool options_parse_interval(const char *text, usec_t *interval, GError **error)
{
    struct timespec time = {0};
    char *reason = NULL;
    const bool parsed = pmParseHighResInterval(text, &time, &reason) >= 0;

    free(reason);
    if (!parsed)
        return fail(error, ERROR_INVALID, "\"%s\" is no interval; try 0.5, 10s or 2min", text);
    const double microseconds = (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3 + 0.5;

    if (microseconds < (double)SWEEP_INTERVAL_MIN || microseconds >= (double)SWEEP_INTERVAL_MAX + 1)
        return fail(error, ERROR_INVALID, "the interval must be from 0.1 seconds to 12 hours, not \"%s\"",
                    text);
    *interval = (usec_t)microseconds;
    return true;
}

static bool take_option(struct options *options, int letter, const char *argument, GError **error)
{
    switch (letter) {
    case 'c':
        g_free(options->config_file);
        options->config_file = g_canonicalize_filename(argument, NULL);
        options->config_required = true;
        return true;
    case 's':
        g_free(options->state_directory);
        options->state_directory = g_canonicalize_filename(argument, NULL);
        return true;
    case 't':
        return options_parse_interval(argument, &options->interval, error);
    case 'm':
        options->manage = strcmp(argument, "manage") == 0;
        return options->manage || strcmp(argument, "observe") == 0 ||
               fail(error, ERROR_INVALID, "unknown mode \"%s\"; try observe or manage", argument);
    default:
        options->check_only = true;
        return true;
    }
}

struct options options_parse(int argc, char **argv, pmdaInterface *dispatch)
{
    pmdaOptions parser = {.short_options = "Cc:D:d:l:m:s:t:U:?", .long_options = long_options};
    struct options options = {
        .state_directory = g_build_filename(pmGetConfig("PCP_VAR_DIR"), "fabric", NULL),
        .config_file = g_build_filename(pmGetConfig("PCP_SYSCONF_DIR"), "fabric", "fabric.xml", NULL)};
    g_autoptr(GError) error = NULL;
    char *default_user = NULL;

    for (int letter; error == NULL && (letter = pmdaGetOptions(argc, argv, &parser, dispatch)) != EOF;)
        take_option(&options, letter, parser.optarg, &error);
    if (error == NULL && parser.errors == 0 && parser.optind < argc)
        fail(&error, ERROR_INVALID, "unexpected argument \"%s\"", argv[parser.optind]);
    if (error != NULL)
        g_printerr("%s: %s\n", pmGetProgname(), error->message);
    else if (parser.errors > 0)
        pmdaUsageMessage(&parser);
    if (error != NULL || parser.errors > 0)
        exit(EXIT_USAGE);
    pmGetUsername(&default_user);
    options.user = parser.username != NULL ? parser.username : default_user;
    return options;
}

void options_clear(struct options *options)
{
    g_free(options->state_directory);
    g_free(options->config_file);
}

const struct config *options_load_config(const struct options *options, GError **error)
{
    const bool absent =
        !options->config_required && access(options->config_file, F_OK) != 0 && errno == ENOENT;
    struct config *config = absent ? config_new() : config_load(options->config_file, error);

    if (config != NULL)
        config->manager.enabled = options->manage;
    if (config != NULL && options->interval != 0)
        config->sweep_interval = options->interval;
    return config;
}
