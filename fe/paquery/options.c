#include "fe/paquery/options.h"

#include "fe/paquery/outputs.h"
#include "fe/selectors.h"
#include "pa/when.h"

#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <pcp/pmapi.h>

#define MAX_TIMEOUT_MS 86400000
#define DEFAULT_REFRESH (2 * USEC_PER_SEC)

static const char short_options[] = ":vh:b:p:x:ET:o:g:l:P:G:D:d:j:q:Us:f:S:r:Q:Z:n:O:y:m:M:V:N:";

/* clang-format off */
static const struct option long_options[] = {
    {"verbose", 0, NULL, 'v'},    {"hfi", 1, NULL, 'h'},        {"oob", 1, NULL, 'b'},
    {"port", 1, NULL, 'p'},       {"source-gid", 1, NULL, 'x'}, {"feEsm", 0, NULL, 'E'},
    {"ssl-params", 1, NULL, 'T'}, {"output", 1, NULL, 'o'},     {"groupName", 1, NULL, 'g'},
    {"lid", 1, NULL, 'l'},        {"portNumber", 1, NULL, 'P'}, {"nodeGuid", 1, NULL, 'G'},
    {"nodeDesc", 1, NULL, 'D'},   {"delta", 1, NULL, 'd'},      {"begin", 1, NULL, 'j'},
    {"end", 1, NULL, 'q'},        {"userCntrs", 0, NULL, 'U'},  {"select", 1, NULL, 's'},
    {"focus", 1, NULL, 'f'},      {"start", 1, NULL, 'S'},      {"range", 1, NULL, 'r'},
    {"tuple", 1, NULL, 'Q'},      {"operator", 1, NULL, 'Z'},   {"imgNum", 1, NULL, 'n'},
    {"imgOff", 1, NULL, 'O'},     {"imgTime", 1, NULL, 'y'},    {"moveImgNum", 1, NULL, 'm'},
    {"moveImgOff", 1, NULL, 'M'}, {"vfName", 1, NULL, 'V'},     {"name", 1, NULL, 'N'},
    {"help", 0, NULL, OPTION_HELP},     {"timeout", 1, NULL, OPTION_TIMEOUT},
    {"socket", 1, NULL, OPTION_SOCKET}, {"json", 0, NULL, OPTION_JSON},
    {"series", 0, NULL, OPTION_SERIES}, {"step", 1, NULL, OPTION_STEP},
    {"watch", 2, NULL, OPTION_WATCH},   {"count", 1, NULL, OPTION_COUNT},
    {0},
};
/* clang-format on */

static const char *long_name(int code)
{
    const struct option *option = long_options;

    while (option->name != NULL && option->val != code)
        option++;
    return option->name;
}

/* Decimal, even after a 0, or hexadecimal after 0x. */
static bool parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *number, GError **error)
{
    char *end = NULL;

    errno = 0;
    *number = g_ascii_strtoull(text, &end, strpbrk(text, "xX") != NULL ? 16 : 10);
    return (errno == 0 && end != text && end[strspn(end, " ")] == '\0' && strchr(text, '-') == NULL &&
            *number >= min && *number <= max) ||
           fail(error, ERROR_INVALID, "\"%s\" is not a number from %" PRIu64 " to %" PRIu64, text, min, max);
}

static bool parse_offset(const char *text, int64_t *offset, GError **error)
{
    uint64_t size = 0;

    if (!parse_number(text + (*text == '-'), 0, INT32_MAX, &size, NULL))
        return fail(error, ERROR_INVALID, "\"%s\" is not an offset, such as -2", text);
    *offset = *text == '-' ? -(int64_t)size : (int64_t)size;
    return true;
}

static bool parse_duration(const char *text, usec_t least, usec_t *duration, GError **error)
{
    struct timeval interval = {0};
    char *problem = NULL;

    if (pmParseInterval(text, &interval, &problem) < 0)
        free(problem);
    *duration = CLAMP(interval.tv_sec, 0, INT32_MAX) * USEC_PER_SEC + interval.tv_usec;
    return *duration >= least ||
           fail(error, ERROR_INVALID, "\"%s\" is not a duration of %g s or more, such as 5min", text,
                usec_to_seconds(least));
}

static bool take_name(const char *text, size_t longest, const char **name, GError **error)
{
    *name = text;
    return strlen(text) <= longest || fail(error, ERROR_INVALID, "a name has at most %zu bytes", longest);
}

static bool parse_gid(const char *text, GError **error)
{
    return g_regex_match_simple("^(0x)?[0-9a-f]{1,16}:(0x)?[0-9a-f]{1,16}$", text, G_REGEX_CASELESS, 0) ||
           fail(error, ERROR_INVALID, "\"%s\" is not PREFIX:GUID, in hexadecimal", text);
}

/* Its place in the list, from 1; or 0. */
static uint64_t word_number(const char *text, const char *const *words)
{
    for (uint64_t i = 0; words[i] != NULL; i++)
        if (g_ascii_strcasecmp(text, words[i]) == 0)
            return i + 1;
    return 0;
}

static const struct selector *testable_selector(const char *name)
{
    if (g_ascii_strcasecmp(name, "utilization") == 0)
        return selector_by_name("utilhigh");
    const struct selector *selector = selector_by_name(name);

    if (selector == NULL || selector->by_vl || selects[selector->select].condition != CONDITION_OK ||
        selects[selector->select].measure == MEASURE_UTILIZATION)
        return NULL;
    return selector;
}

/* A bare number is in the protocol's unit, which for utilization is a tenth of a percent. */
static bool parse_operand(const char *text, const struct selector *selector, uint64_t *operand,
                          GError **error)
{
    char *end = NULL;
    const double percent = g_ascii_strtod(text, &end);

    if (selector->select != SELECT_UTILHIGH || !g_ascii_isdigit(*text) || strcmp(end, "%") != 0 ||
        percent > 100)
        return parse_number(text, 0, UINT64_MAX, operand, error);
    *operand = (uint64_t)round(percent / selector->unit);
    return true;
}

static bool parse_test(const char *text, struct options *options, GError **error)
{
    static const char *const comparisons[] = {
        [GREATER] = "gt", [LESS] = "lt", [GREATER_OR_EQUAL] = "ge", [LESS_OR_EQUAL] = "le", NULL};
    g_auto(GStrv) parts = g_strsplit(text, ":", 3);
    const struct selector *selector = g_strv_length(parts) == 3 ? testable_selector(parts[0]) : NULL;
    const uint64_t comparison = selector != NULL ? word_number(g_strstrip(parts[1]), comparisons) : 0;

    if (comparison == 0)
        return fail(error, ERROR_INVALID, "\"%s\" is not SELECT:GT|GE|LT|LE:NUMBER, as in integrity:GE:20",
                    text);
    if (options->test_count == MAX_TESTS)
        return fail(error, ERROR_INVALID, "at most %d can be given", MAX_TESTS);
    struct pa_test *test = &options->tests[options->test_count++];

    *test = (struct pa_test){.selector = selector->number, .comparison = comparison};
    return parse_operand(parts[2], selector, &test->operand, error);
}

static bool parse_focus(const char *text, struct options *options, GError **error)
{
    const struct selector *selector = selector_by_name(text);

    if (selector == NULL)
        return fail(error, ERROR_INVALID, "there is no focus \"%s\"", text);
    options->selector = selector->number;
    return true;
}

static bool take_option(int code, const char *text, struct options *options, GError **error)
{
    static const char *const joins[] = {"and", "or", NULL};

    /* clang-format off */
    switch (code) {
    case 'h': options->host = NULL; return parse_number(text, 0, UINT8_MAX, &options->adapter, error);
    case 'b': options->host = text; return true;
    case 'p': return parse_number(text, 0, UINT16_MAX, &options->server_port, error);
    case 'x': return parse_gid(text, error);
    case 'T': options->tls_file = text; return true;
    case 'o': return output_find(text, &options->output, error);
    case 'g': return take_name(text, PA_NAME_SIZE - 1, &options->group, error);
    case 'V': return take_name(text, PA_NAME_SIZE - 1, &options->vf, error);
    case 'D': return take_name(text, PA_NAME_SIZE - 1, &options->description, error);
    case 'N': return take_name(text, MAX_PORT_NAME, &options->name, error);
    case 'l': return parse_number(text, 1, UINT32_MAX, &options->lid, error);
    case 'P': return parse_number(text, 0, UINT8_MAX, &options->port, error);
    case 'G': return parse_number(text, 0, UINT64_MAX, &options->guid, error);
    case 'd': return parse_number(text, 0, 1, &options->delta, error);
    case 'j': options->begin_time = text; return true;
    case 'q': options->end_time = text; return true;
    case 'y': options->image_time = text; return true;
    case 's': return parse_number(text, 0, UINT32_MAX, &options->select, error);
    case 'f': return parse_focus(text, options, error);
    case 'S': return parse_number(text, 0, UINT32_MAX, &options->start, error);
    case 'r': return parse_number(text, 0, UINT32_MAX, &options->range, error);
    case 'Q': return parse_test(text, options, error);
    case 'Z':
        options->join = word_number(text, joins);
        return options->join != PA_JOIN_NONE || fail(error, ERROR_INVALID, "\"%s\" is neither AND nor OR", text);
    case 'n': return parse_number(text, 0, UINT64_MAX, &options->image.number, error);
    case 'O': return parse_offset(text, &options->image.offset, error);
    case 'm': return parse_number(text, 0, UINT64_MAX, &options->move_to.number, error);
    case 'M': return parse_offset(text, &options->move_to.offset, error);
    case OPTION_TIMEOUT: return parse_number(text, 0, MAX_TIMEOUT_MS, &options->timeout_ms, error);
    case OPTION_SOCKET: options->socket = text; return true;
    case OPTION_STEP: return parse_duration(text, USEC_PER_SEC, &options->step, error);
    case OPTION_WATCH: return text == NULL || parse_duration(text, USEC_PER_SEC / 10, &options->refresh, error);
    case OPTION_COUNT: return parse_number(text, 1, UINT32_MAX, &options->refreshes, error);
    default: return true; /* it is enough that it was given */
    }
    /* clang-format on */
}

static bool resolve_time(const char *text, usec_t now, struct pa_image *image, GError **error)
{
    struct when when;

    if (text == NULL)
        return true;
    if (!when_parse(text, now, &when, error))
        return false;
    if (when.is_interval)
        return fail(error, ERROR_INVALID, "\"%s\" is an interval; give its ends with -j and -q", text);
    if (when.to.kind == MOMENT_TIME) {
        const int64_t offset = image->offset;

        if (when.to.value < 0 || when.to.value / USEC_PER_SEC > UINT32_MAX)
            return fail(error, ERROR_INVALID, "\"%s\" is not between 1970 and 2106", text);
        *image = image_at(when.to.value);
        image->offset = offset;
    } else if (when.to.kind == MOMENT_OFFSET) {
        image->offset = when.to.value;
    } else {
        image->number = (uint64_t)when.to.value;
    }
    return true;
}

bool options_resolve_times(struct options *options, usec_t now, GError **error)
{
    if (!resolve_time(options->image_time, now, &options->image, error))
        return false;
    if (options->end_time == NULL)
        options->end = options->image;
    if (!resolve_time(options->begin_time, now, &options->begin, error) ||
        !resolve_time(options->end_time, now, &options->end, error))
        return false;
    return options->begin.number != PA_IMAGE_BY_TIME || options->end.number != PA_IMAGE_BY_TIME ||
           options->begin.time < options->end.time || fail(error, ERROR_INVALID, "-j must be before -q");
}

static bool check_combination(const struct options *options, GError **error)
{
    const bool *given = options->given;

    if (given['U'] && (options->delta != 0 || options->image.offset != 0))
        return fail(error, ERROR_INVALID, "-U cannot be used with -d 1 or -O");
    if (given['N'] && given['l'])
        return fail(error, ERROR_INVALID, "give -N or -l, not both");
    if (given[OPTION_COUNT] && !given[OPTION_WATCH])
        return fail(error, ERROR_INVALID, "--count needs --watch");
    return output_check(options, error);
}

bool options_parse(int argc, char **argv, struct options *options, GError **error)
{
    *options = (struct options){
        .output = &outputs[0], .group = "", .vf = "", .description = "", .refresh = DEFAULT_REFRESH};
    for (int code; (code = getopt_long(argc, argv, short_options, long_options, NULL)) != -1;) {
        if (code == ':')
            return fail(error, ERROR_INVALID, "--%s needs a value", long_name(optopt));
        if (code == '?' && g_ascii_isgraph(optopt))
            return fail(error, ERROR_INVALID, "unknown option -%c", optopt);
        if (code == '?')
            return fail(error, ERROR_INVALID, "unknown or ambiguous option %s", argv[optind - 1]);
        options->given[code] = true;
        if (code == OPTION_HELP)
            return true;
        if (!take_option(code, optarg, options, error)) {
            g_prefix_error(error, "--%s: ", long_name(code));
            return false;
        }
    }
    if (optind < argc)
        return fail(error, ERROR_INVALID, "unexpected argument \"%s\"", argv[optind]);
    options->given[OPTION_SERIES] |= options->given[OPTION_STEP];
    return check_combination(options, error) && options_resolve_times(options, system_clock.wall(), error);
}
