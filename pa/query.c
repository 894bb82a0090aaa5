#include "pa/query.h"

#include "base/shared.h"

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

/* Steps over `word`, in any letter case, unless a longer word starts with it. */
static bool take_word(const char **text, const char *word)
{
    const size_t length = strlen(word);

    if (g_ascii_strncasecmp(*text, word, length) != 0 ||
        (g_ascii_isalpha(*word) && (g_ascii_isalnum((*text)[length]) || (*text)[length] == '_')))
        return false;
    *text = skip_spaces(*text + length);
    return true;
}

static bool take_measure(const char **text, struct test *test, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);

    for (test->measure = 0; test->measure < MEASURE_COUNT; test->measure++) {
        if (take_word(text, measure_name(test->measure)))
            return true;
        g_string_append_printf(known, " %s", measure_name(test->measure));
    }
    /* opapaquery's spellings. */
    for (enum select select = SELECT_PKTRATE; select <= SELECT_ROUTING; select++) {
        test->measure = selects[select].measure;
        if (take_word(text, selects[select].name))
            return true;
    }
    return fail(error, ERROR_INVALID, "expected a measure at \"%s\"; there are%s", *text, known->str);
}

static bool take_comparison(const char **text, struct test *test, GError **error)
{
    static const struct {
        const char *sign;
        enum comparison comparison;
    } signs[] = {{">=", GREATER_OR_EQUAL}, {"<=", LESS_OR_EQUAL}, {">", GREATER}, {"<", LESS}};

    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++) {
        test->comparison = signs[i].comparison;
        if (take_word(text, signs[i].sign))
            return true;
    }
    return fail(error, ERROR_INVALID, "expected >, >=, < or <= after %s", measure_name(test->measure));
}

static bool take_operand(const char **text, struct test *test, GError **error)
{
    const bool percentage = test->measure == MEASURE_UTILIZATION || test->measure == MEASURE_DISCARDS ||
                            test->measure == MEASURE_STALL;
    char *end = NULL;

    test->operand = g_ascii_strtod(*text, &end);
    if (end == *text || !isfinite(test->operand))
        return fail(error, ERROR_INVALID, "expected a number to compare %s with, not \"%s\"",
                    measure_name(test->measure), *text);
    *text = skip_spaces(end + (percentage && *end == '%'));
    return true;
}

static bool parse_filter(const char *text, struct filter *filter, GError **error)
{
    for (bool after_or = false; filter->count < MAX_TESTS;) {
        struct test *test = &filter->tests[filter->count++];

        test->after_or = after_or;
        if (!take_measure(&text, test, error) || !take_comparison(&text, test, error) ||
            !take_operand(&text, test, error))
            return false;
        if (*text == '\0')
            return true;
        after_or = take_word(&text, "or");
        if (!after_or && !take_word(&text, "and"))
            return fail(error, ERROR_INVALID, "expected \"and\" or \"or\" at \"%s\"", text);
    }
    return fail(error, ERROR_INVALID, "a query has at most %d tests", MAX_TESTS);
}

static char *take_group(const char **text)
{
    const char *rest = *text;

    if (!take_word(&rest, "group") || !take_word(&rest, "="))
        return g_strdup("All");
    const size_t length = strcspn(rest, " \t");

    *text = skip_spaces(rest + length);
    return g_strndup(rest, length);
}

const struct query *query_parse(const char *text, GError **error)
{
    struct query *query = g_atomic_rc_box_new0(struct query);

    text = skip_spaces(text);
    query->group = take_group(&text);
    query->text = g_strdup(text);
    if (parse_filter(text, &query->filter, error))
        return query;
    query_unref(query);
    return NULL;
}

char *query_format(const struct query *query)
{
    return g_strdup_printf("group=%s %s", query->group, query->text);
}

static void clear_query(void *object)
{
    struct query *query = object;

    g_free(query->group);
    g_free(query->text);
}

DEFINE_SHARED(query, clear_query)
