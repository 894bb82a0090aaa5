/* paquery: asks a PA what opapaquery can ask, and shows the answer as text or JSON. */
#include "fe/paquery/outputs.h"
#include "fe/paquery/tls_parameters.h"
#include "pa/when.h"

#include <errno.h>
#include <pcp/pmapi.h>
#include <signal.h>
#include <sys/ioctl.h>

#define EXIT_USAGE 2
#define DEFAULT_PORT 3245
#define DEFAULT_TLS_FILE "/etc/opa/opamgt_tls.xml"
#define DEFAULT_TIMEOUT_MS 1000
#define TRIES 4 /* opapaquery waits for that many timeouts */
#define CLEAR_SCREEN "\033[H\033[J"
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"
#define WATCH_MARGIN 3 /* lines: the heading, a gap and the cursor's */

static void complain(const GError *error)
{
    g_autofree char *text = g_strdup(error->message);

    for (char *letter = text; *letter != '\0'; letter++)
        *letter = g_ascii_iscntrl(*letter) ? '?' : *letter;
    fprintf(stderr, "paquery: %s\n", text);
}

static bool check_subnet(const struct options *options, GError **error)
{
    return options->host != NULL || (options->adapter <= 1 && options->server_port <= 1) ||
           fail(error, ERROR_NOT_FOUND,
                "-h %u -p %u names no subnet: the agent watches one, which is -h 1 -p 1. "
                "Another agent is reached with --socket or -b",
                (unsigned)options->adapter, (unsigned)options->server_port);
}

static bool ask(const struct options *options, const struct endpoint *endpoint, struct sheet *sheet,
                GError **error)
{
    struct client client;
    const bool answered = client_open(&client, endpoint, options->given['v'], error) &&
                          output_fill(options, &client, sheet, error);

    client_close(&client);
    return answered;
}

/* Returns how many lines there is room for. */
static size_t start_refresh(const struct options *options)
{
    g_autofree char *now = when_format(system_clock.wall());
    struct winsize screen = {0};
    const bool on_terminal = ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) == 0;

    printf("%s%s every %g s: %s\n\n", on_terminal ? CLEAR_SCREEN : "\n", options->output->name,
           usec_to_seconds(options->refresh), now);
    fflush(stdout);
    return screen.ws_row > WATCH_MARGIN ? (size_t)screen.ws_row - WATCH_MARGIN : SIZE_MAX;
}

/* Where the lines are counted, long ones are cut, because they would push the top off the screen. */
static void write_text(const struct sheet *sheet, size_t lines)
{
    fputs(lines != SIZE_MAX ? WRAP_OFF : "", stdout);
    sheet_write_text(sheet, lines, stdout);
    fputs(lines != SIZE_MAX ? WRAP_ON : "", stdout);
}

/* Each time has a connection of its own, so that a watch outlasts the server's idle limit and its restarts.
 */
static bool show(struct options *options, const struct endpoint *endpoint)
{
    g_autoptr(GError) error = NULL;
    struct sheet *sheet = sheet_new();
    const bool json = options->given[OPTION_JSON];
    const bool answered =
        options_resolve_times(options, system_clock.wall(), &error) && ask(options, endpoint, sheet, &error);
    const size_t lines = options->given[OPTION_WATCH] && !json ? start_refresh(options) : SIZE_MAX;

    if (!answered)
        complain(error);
    else if (json)
        sheet_write_json(sheet, stdout);
    else
        write_text(sheet, lines);
    sheet_free(sheet);
    return answered;
}

static bool flush_output(void)
{
    if (fflush(stdout) == 0 && ferror(stdout) == 0)
        return true;
    if (errno != EPIPE)
        fprintf(stderr, "paquery: cannot write the output: %s\n", g_strerror(errno));
    return false;
}

static int run(struct options *options, const struct endpoint *endpoint)
{
    const uint64_t times = options->given[OPTION_WATCH] ? options->refreshes : 1;

    for (uint64_t done = 1;; done++) {
        const usec_t next = system_clock.steady() + options->refresh;
        const bool answered = show(options, endpoint);

        if (!flush_output())
            return EXIT_FAILURE;
        if (done == times)
            return answered ? EXIT_SUCCESS : EXIT_FAILURE;
        const usec_t left = next - system_clock.steady();

        g_usleep((gulong)MAX(left, 0));
    }
}

static bool read_tls(const struct options *options, SSL_CTX **context, GError **error)
{
    if (options->host == NULL || (options->tls_file == NULL && access(DEFAULT_TLS_FILE, F_OK) != 0))
        return true;
    return tls_parameters_read(options->tls_file != NULL ? options->tls_file : DEFAULT_TLS_FILE, context,
                               error);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(SSL_CTX) tls = NULL;
    g_autofree char *socket = NULL;
    struct options options;

    signal(SIGPIPE, SIG_IGN);
    if (!options_parse(argc, argv, &options, &error) || !read_tls(&options, &tls, &error)) {
        complain(error);
        fputs("Try paquery --help.\n", stderr);
        return EXIT_USAGE;
    }
    if (options.given[OPTION_HELP]) {
        print_help();
        return EXIT_USAGE;
    }
    if (!check_subnet(&options, &error)) {
        complain(error);
        return EXIT_FAILURE;
    }
    if ((options.given['j'] || options.given['q']) && options.output->show != show_counters)
        fprintf(stderr, "paquery: %s ignores -j and -q; -y chooses its time\n", options.output->name);
    /* A host that only asks others need not have PCP set up. */
    if (options.host == NULL && options.socket == NULL)
        socket = g_build_filename(pmGetConfig("PCP_VAR_DIR"), "fabric", "pa.socket", NULL);
    const struct endpoint endpoint = {
        .socket = socket != NULL ? socket : options.socket,
        .host = options.host,
        .port = options.server_port != 0 ? (uint16_t)options.server_port : DEFAULT_PORT,
        .tls = tls,
        .patience = TRIES * USEC_PER_MSEC *
                    (options.timeout_ms != 0 ? (usec_t)options.timeout_ms : DEFAULT_TIMEOUT_MS)};

    return run(&options, &endpoint);
}
