/* fabricsim's command line: the simulator itself, and `fabricsim ctl` to command a running one. */
#include "sim/server/script.h"
#include "sim/server/server.h"
#include "sim/wire.h"

#include <locale.h>
#include <stdio.h>
#include <unistd.h>

struct options {
    char *socket;
    int seed;
    char **scripts;
    char **commands;
    bool control;
};

static bool parse_options(char **arguments, struct options *options, GError **error)
{
    const GOptionEntry entries[] = {
        {"socket", 's', 0, G_OPTION_ARG_FILENAME, &options->socket,
         "The simulator's socket (default: $" WIRE_SOCKET_VARIABLE ")", "PATH"},
        {"file", 'f', 0, G_OPTION_ARG_FILENAME_ARRAY, &options->scripts,
         "Run this script before the commands; may be repeated", "SCRIPT"},
        {"seed", 'r', 0, G_OPTION_ARG_INT, &options->seed, "Seed for random faults (default: 1)", "NUMBER"},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->commands, NULL, NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new("[ctl] ['COMMAND'...]");
    g_auto(GStrv) words = g_strdupv(arguments);

    g_option_context_set_summary(context, "Simulates an InfiniBand fabric for programs that preload "
                                          "libfabricsim.so.\nWith ctl, sends the commands to a running "
                                          "simulator. Each argument is one whole command.");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse_strv(context, &words, error))
        return false;
    options->control = options->commands != NULL && strcmp(options->commands[0], "ctl") == 0;
    if (options->socket == NULL)
        options->socket = g_strdup(g_getenv(WIRE_SOCKET_VARIABLE));
    if (options->socket == NULL)
        return fail(error, ERROR_INVALID, "name a socket with --socket or $" WIRE_SOCKET_VARIABLE);
    if (options->scripts == NULL &&
        (options->commands == NULL || options->commands[options->control] == NULL))
        return fail(error, ERROR_INVALID, "no command or script given; see --help");
    return true;
}

static char *join_commands(const struct options *options)
{
    return options->commands != NULL ? g_strjoinv("\n", options->commands + options->control) : g_strdup("");
}

static bool read_script(const char *path, char **text, GError **error)
{
    gsize length = 0;

    if (!g_file_get_contents(path, text, &length, error))
        return false;
    return strlen(*text) == length || fail(error, ERROR_INVALID, "%s is not plain text", path);
}

static bool run_and_print(struct kernel *kernel, const char *source, const char *text, GError **error)
{
    g_autoptr(GString) answer = g_string_new(NULL);
    const bool done = script_run(kernel, source, text, answer, error);

    fputs(answer->str, stdout);
    return done;
}

static bool set_up(struct kernel *kernel, const struct options *options, GError **error)
{
    g_autofree char *commands = join_commands(options);

    for (char **path = options->scripts; path != NULL && *path != NULL; path++) {
        g_autofree char *text = NULL;

        if (!read_script(*path, &text, error) || !run_and_print(kernel, *path, text, error))
            return false;
    }
    return run_and_print(kernel, "arguments", commands, error);
}

static bool simulate(const struct options *options, GError **error)
{
    struct kernel *kernel = kernel_new((uint32_t)options->seed, wire_now());
    const bool done = set_up(kernel, options, error) && server_run(kernel, options->socket, error);

    kernel_free(kernel);
    return done;
}

static bool send_commands(const char *path, const GString *lines, GError **error)
{
    const struct wire_header header = {.operation = WIRE_COMMANDS, .length = (uint32_t)lines->len};
    struct wire_answer answer = {0};
    const int connection = wire_connect(path);

    if (connection < 0)
        return fail(error, ERROR_SYSTEM, "no simulator at %s: %s", path, g_strerror(-connection));

    const int result = wire_call(connection, &header, lines->str, &answer);
    g_autofree char *output = answer.body;
    close(connection);
    if (output != NULL)
        fputs(output, stdout);
    if (result == 0)
        return true;
    if (output != NULL && strlen(output) < answer.length)
        return fail(error, ERROR_INVALID, "%s", output + strlen(output) + 1);
    return fail(error, ERROR_SYSTEM, "no answer from %s: %s", path, g_strerror(-result));
}

static bool control(const struct options *options, GError **error)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    g_autofree char *commands = join_commands(options);

    for (char **path = options->scripts; path != NULL && *path != NULL; path++) {
        g_autofree char *text = NULL;

        if (!read_script(*path, &text, error))
            return false;
        g_string_append_printf(lines, "%s%s", text, g_str_has_suffix(text, "\n") ? "" : "\n");
    }
    return send_commands(options->socket, g_string_append(lines, commands), error);
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    struct options options = {.seed = 1};
    g_autoptr(GError) error = NULL;

    setlocale(LC_CTYPE, "");

    const bool done =
        parse_options(argv, &options, &error) && (options.control ? control : simulate)(&options, &error);
    if (!done)
        fprintf(stderr, "fabricsim: %s\n", error->message);
    g_free(options.socket);
    g_strfreev(options.scripts);
    g_strfreev(options.commands);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
