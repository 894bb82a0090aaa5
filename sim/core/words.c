/* Readers of numbers and keywords. */
#include "sim/core/call.h"

#include <math.h>

#define MAX_AMOUNT 1e12
#define MAX_SECONDS 1e8

struct unit {
    const char *suffix;
    double factor;
};

GError **sim_error(struct sim_call *call)
{
    return call->error == NULL ? &call->error : NULL;
}

bool sim_refuse(struct sim_call *call, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return fail(sim_error(call), ERROR_INVALID, "%s", message);
}

const char *sim_option(const struct sim_call *call, const char *key, const char *otherwise)
{
    for (char **option = call->options; *option != NULL; option++)
        if (g_str_has_prefix(*option, key) && (*option)[strlen(key)] == '=')
            otherwise = *option + strlen(key) + 1;
    return otherwise;
}

uint64_t sim_read_number(struct sim_call *call, const char *word, uint64_t least, uint64_t most)
{
    const bool hex = g_ascii_strncasecmp(word, "0x", 2) == 0;
    guint64 number = 0;

    if (g_ascii_string_to_unsigned(hex ? word + 2 : word, hex ? 16 : 10, least, most, &number, NULL))
        return number;
    sim_refuse(call, "'%s' is not a number from %" G_GUINT64_FORMAT " to %" G_GUINT64_FORMAT, word, least,
               most);
    return least;
}

static double read_scaled(struct sim_call *call, const char *word, const struct unit *units, double most,
                          const char *what)
{
    char *suffix = NULL;
    const double number = g_ascii_strtod(word, &suffix);

    for (; units->suffix != NULL && suffix != word; units++)
        if (g_ascii_strcasecmp(suffix, units->suffix) == 0 && number >= 0 && number * units->factor <= most)
            return number * units->factor;
    sim_refuse(call, "'%s' is not %s", word, what);
    return 0;
}

double sim_read_amount(struct sim_call *call, const char *word)
{
    static const struct unit units[] = {{"", 1}, {"K", 1e3}, {"M", 1e6}, {"G", 1e9}, {0}};

    return read_scaled(call, word, units, MAX_AMOUNT, "an amount from 0 to 1000G");
}

double sim_read_share(struct sim_call *call, const char *word)
{
    static const struct unit units[] = {{"", 1}, {"%", 0.01}, {0}};

    return read_scaled(call, word, units, 1, "a share from 0 to 100%");
}

usec_t sim_read_time(struct sim_call *call, const char *word)
{
    static const struct unit units[] = {{"", 1e6},  {"us", 1},   {"ms", 1e3}, {"s", 1e6},
                                        {"m", 6e7}, {"h", 36e8}, {0}};

    return llround(read_scaled(call, word, units, MAX_SECONDS * 1e6, "a time like 200us, 1.5s or 2h"));
}

struct sim_rate sim_read_rate(struct sim_call *call, const char *word)
{
    struct sim_rate rate = SIM_DEFAULT_RATE;

    if (!sim_rate_parse(word, &rate))
        sim_refuse(call, "'%s' is not a rate like 4xHDR", word);
    return rate;
}

enum sim_counter sim_read_counter(struct sim_call *call, const char *word)
{
    for (enum sim_counter counter = 0; counter < C_COUNT; counter++)
        if (strcmp(word, sim_counter_names[counter]) == 0)
            return counter;
    sim_refuse(call, "no counter is called '%s'", word);
    return C_SYMBOL_ERRORS;
}

uint64_t sim_read_counters(struct sim_call *call, unsigned first)
{
    uint64_t counters = 0;

    for (unsigned i = first; i < call->count; i++)
        counters |= UINT64_C(1) << sim_read_counter(call, call->words[i]);
    return counters != 0 ? counters : SIM_ALL_COUNTERS;
}

unsigned sim_read_vl(struct sim_call *call, unsigned otherwise)
{
    const char *word = sim_option(call, "vl", NULL);

    return word != NULL ? (unsigned)sim_read_number(call, word, 0, SIM_VLS - 1) : otherwise;
}

unsigned sim_read_choice(struct sim_call *call, const char *word, const char *choices)
{
    g_auto(GStrv) names = g_strsplit(choices, "|", -1);

    for (unsigned i = 0; names[i] != NULL; i++)
        if (g_ascii_strcasecmp(word, names[i]) == 0)
            return i;
    sim_refuse(call, "'%s' is not one of %s", word, choices);
    return 0;
}
