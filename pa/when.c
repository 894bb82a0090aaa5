#include "pa/when.h"

#include <time.h>

#define LONGEST_AGO_SECONDS 1e10
#define MAX_OFFSET INT32_MAX

static bool parse_ago(const char *text, usec_t now, usec_t *time)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"second", 1}, {"minute", 60}, {"hour", 3600}, {"day", 86400}};
    char *rest = NULL;
    const double count = g_ascii_strtod(text, &rest);

    if (!g_ascii_isdigit(*text))
        return false;
    rest += strspn(rest, " ");
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (!g_str_has_prefix(rest, units[i].name))
            continue;
        rest += strlen(units[i].name);
        rest += *rest == 's';
        rest += strspn(rest, " ");
        /* opapaquery's help prints the full stop within the quotes. */
        if ((strcmp(rest, "ago") != 0 && strcmp(rest, "ago.") != 0) ||
            count * units[i].seconds > LONGEST_AGO_SECONDS)
            return false;
        *time = now - (usec_t)(count * units[i].seconds * USEC_PER_SEC);
        return true;
    }
    return false;
}

/* Returns the rest of the text, or NULL if no format fits. strptime() may leave fields half set. */
static const char *take_one_of(const char *text, const char *const *formats, struct tm *fields)
{
    for (; *formats != NULL; formats++) {
        struct tm attempt = *fields;
        const char *rest = strptime(text, *formats, &attempt);

        if (rest != NULL) {
            *fields = attempt;
            return rest;
        }
    }
    return NULL;
}

/* Refuses 30 February and the hour that daylight saving skips, which mktime() would move. */
static bool to_unix_time(struct tm fields, usec_t *time)
{
    struct tm normal = fields;

    normal.tm_isdst = -1;
    *time = (usec_t)mktime(&normal) * USEC_PER_SEC;
    return normal.tm_mday == fields.tm_mday && normal.tm_hour == fields.tm_hour && *time >= 0;
}

static bool parse_clock_time(const char *text, usec_t now, usec_t *time)
{
    static const char *const dates[] = {"%Y-%m-%d", "%m/%d/%Y", "%d.%m.%Y", NULL};
    static const char *const times[] = {" %H:%M:%S", " %H:%M", NULL};
    const time_t seconds = now / USEC_PER_SEC;
    struct tm fields;

    localtime_r(&seconds, &fields);
    fields.tm_hour = fields.tm_min = fields.tm_sec = 0;
    const char *after_date = take_one_of(text, dates, &fields);
    const char *rest =
        after_date != NULL ? after_date + (after_date[0] == 't' && after_date[1] != '\0') : text;

    if (after_date == NULL || *rest != '\0')
        rest = take_one_of(rest, times, &fields);
    if (rest == NULL || *rest != '\0' || !to_unix_time(fields, time))
        return false;
    /* Without a date, a time that is still to come today means yesterday's. */
    if (after_date == NULL && *time > now) {
        fields.tm_mday--;
        to_unix_time(fields, time);
    }
    return true;
}

static bool parse_moment(char *text, usec_t now, struct moment *moment, GError **error)
{
    guint64 number = 0;

    g_strstrip(text);
    *moment = (struct moment){MOMENT_NEWEST, 0};
    if (strcmp(text, "now") == 0)
        return true;
    moment->kind = MOMENT_OFFSET;
    if (g_ascii_string_to_signed(text, 10, -MAX_OFFSET, MAX_OFFSET, &moment->value, NULL))
        return true;
    if (g_str_has_prefix(text, "0x") &&
        g_ascii_string_to_unsigned(text + 2, 16, 0, INT64_MAX, &number, NULL)) {
        *moment = (struct moment){MOMENT_NUMBER, (int64_t)number};
        return true;
    }
    moment->kind = MOMENT_TIME;
    return parse_ago(text, now, &moment->value) || parse_clock_time(text, now, &moment->value) ||
           fail(error, ERROR_INVALID,
                "\"%s\" names no image; try now, -3, 0x1f, 14:40, 2027-01-02 14:40 or 10 minutes ago", text);
}

bool when_parse(const char *text, usec_t now, struct when *when, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(text, -1);
    char *dots = strstr(lower, "..");

    *when = (struct when){.is_interval = dots != NULL};
    if (dots == NULL)
        return parse_moment(lower, now, &when->to, error);
    *dots = '\0';
    return parse_moment(lower, now, &when->from, error) && parse_moment(dots + 2, now, &when->to, error);
}

char *when_format(usec_t time)
{
    const time_t seconds = time / USEC_PER_SEC;
    struct tm fields;
    char text[sizeof "-2147483648-12-31 23:59:59"] = "";

    if (localtime_r(&seconds, &fields) != NULL)
        strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &fields);
    return g_strdup(text);
}
