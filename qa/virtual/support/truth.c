#include "qa/virtual/support/truth.h"

uint64_t answer_number(const char *answer, const char *name)
{
    const size_t length = strlen(name);

    for (const char *at = strstr(answer, name); at != NULL; at = strstr(at + 1, name))
        if (at > answer && at[-1] == ' ' && at[length] == '=')
            return g_ascii_strtoull(at + length + 1, NULL, 10);
    fail_msg("no %s in \"%s\"\n", name, answer);
    return 0;
}

uint64_t true_total(const char *port, enum counter counter)
{
    const char *name = counters[counter].name;

    return answer_number(virtual_command("truth %s %s", port, name), name);
}

uint64_t true_lid(const char *port)
{
    return answer_number(virtual_command("show %s", port), "lid");
}

static bool matches(int wanted, const char *hex)
{
    return wanted == ANY || wanted == g_ascii_strtoll(hex, NULL, 16);
}

uint64_t packets_sent(int class, int method, int attribute)
{
    g_auto(GStrv) lines = g_strsplit(virtual_command("sent"), "\n", -1);
    uint64_t count = 0;

    for (char **line = lines; *line != NULL && **line != '\0'; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", -1);

        assert_int_equal(g_strv_length(words), 5);
        if (matches(class, words[1]) && matches(method, words[2]) && matches(attribute, words[3]))
            count += g_ascii_strtoull(words[4], NULL, 10);
    }
    return count;
}
