/* Splits command lines, finds their commands, and runs them now or later. */
#include "sim/core/call.h"
#include "sim/core/events.h"
#include "sim/core/manager.h"

static void run_schedule(struct sim_call *call);
static void run_cancel(struct sim_call *call);

static const struct sim_command schedule_commands[] = {
    {"at", run_schedule, 2, MANY, "TIME COMMAND...", OPTIONS_ARE_WORDS},
    {"every", run_schedule, 2, MANY, "TIME COMMAND...", OPTIONS_ARE_WORDS},
    {"cancel", run_cancel, 0, 0, "", OPTIONS_AS_SHOWN},
    {0},
};

static const struct sim_command *find_command(const char *verb, GError **error)
{
    const struct sim_command *const lists[] = {
        sim_build_commands, sim_device_commands,   sim_host_commands, sim_traffic_commands,
        sim_fault_commands, sim_question_commands, schedule_commands};

    for (unsigned i = 0; i < G_N_ELEMENTS(lists); i++)
        for (const struct sim_command *command = lists[i]; command->verb != NULL; command++)
            if (g_ascii_strcasecmp(command->verb, verb) == 0)
                return command;
    fail(error, ERROR_INVALID, "no command is called '%s'", verb);
    return NULL;
}

/* With its '='; 0 if the word is no option. */
static size_t key_length(const char *word)
{
    const size_t length = strspn(word, "abcdefghijklmnopqrstuvwxyz_0123456789");

    return length > 0 && word[length] == '=' ? length + 1 : 0;
}

static bool takes_option(const struct sim_command *command, const char *option)
{
    for (const char *at = command->usage; *at != '\0'; at++)
        if ((at == command->usage || at[-1] == '[' || at[-1] == ' ') &&
            strncmp(at, option, key_length(option)) == 0)
            return true;
    return command->options == OPTIONS_ANY;
}

static bool run_words(struct sim_fabric *fabric, char **all, GString *answer, GError **error)
{
    const struct sim_command *command = find_command(all[0], error);
    g_autofree char **words = g_new0(char *, g_strv_length(all) + 1);
    g_autofree char **options = g_new0(char *, g_strv_length(all));
    struct sim_call call = {.fabric = fabric, .words = words, .options = options, .answer = answer};
    unsigned option_count = 0;
    bool fits = true;

    if (command == NULL)
        return false;
    for (char **word = all + 1; *word != NULL; word++) {
        if (command->options == OPTIONS_ARE_WORDS || key_length(*word) == 0) {
            words[call.count++] = *word;
        } else {
            options[option_count++] = *word;
            fits &= takes_option(command, *word);
        }
    }
    if (!fits || call.count < command->least || call.count > command->most)
        return fail(error, ERROR_INVALID, "usage: %s %s", command->verb, command->usage);
    call.verb = command->verb;
    command->run(&call);
    sim_settle(fabric);
    if (call.error == NULL)
        return true;
    g_propagate_prefixed_error(error, call.error, "%s: ", command->verb);
    return false;
}

static sim_action run_scheduled;

static void schedule(struct sim_fabric *fabric, char **words, usec_t due, usec_t period)
{
    struct sim_event *event = sim_events_post(fabric->events, due, run_scheduled);

    event->words = g_strdupv(words);
    event->tag = fabric->schedule;
    event->value = period;
}

static void run_scheduled(struct sim_fabric *fabric, struct sim_event *event)
{
    g_autoptr(GString) unread = g_string_new(NULL);
    g_autoptr(GError) error = NULL;

    if (event->tag != fabric->schedule)
        return;
    if (!run_words(fabric, event->words, unread, &error))
        g_message("a scheduled command was refused: %s", error->message);
    else if (event->value > 0 && event->tag == fabric->schedule)
        schedule(fabric, event->words, event->due + event->value, event->value);
}

static void run_schedule(struct sim_call *call)
{
    const usec_t span = sim_read_time(call, call->words[0]);
    const bool repeats = strcmp(call->verb, "every") == 0;

    if (repeats && span < USEC_PER_MSEC)
        sim_refuse(call, "the period must be at least 1ms");
    if (find_command(call->words[1], sim_error(call)) != NULL && call->error == NULL)
        schedule(call->fabric, call->words + 1, call->fabric->now + span, repeats ? span : 0);
}

static void run_cancel(struct sim_call *call)
{
    call->fabric->schedule++;
}

bool sim_fabric_command(struct sim_fabric *fabric, const char *line, usec_t now, GString *answer,
                        GError **error)
{
    g_autofree char *text = g_strstrip(g_strdup(g_str_has_prefix(line, "\xef\xbb\xbf") ? line + 3 : line));
    g_auto(GStrv) words = NULL;

    fabric->now = MAX(fabric->now, now);
    if (*text == '\0' || *text == '#')
        return true;
    return g_shell_parse_argv(text, NULL, &words, error) && run_words(fabric, words, answer, error);
}
