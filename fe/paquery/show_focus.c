/* Ranked lists of links. */
#include "fe/paquery/places.h"
#include "fe/selectors.h"

/* One for each measure that was asked about, however many tests it is in. */
struct value_column {
    size_t test;
    const struct selector *selector;
    const char *names[2];
    enum unit unit;
};

struct value_columns {
    size_t count;
    struct value_column of[MAX_TESTS];
};

static struct value_column make_column(size_t test, const struct selector *selector)
{
    const unsigned measure = selects[selector->select].measure;
    g_autofree char *peer_name = g_strconcat("peer_", measure_name(measure), NULL);
    struct value_column column = {
        test, selector, {measure_name(measure), g_intern_string(peer_name)}, UNIT_NONE};

    if (measure == MEASURE_UTILIZATION)
        column.unit = UNIT_PERCENT;
    if (measure == MEASURE_PACKET_RATE)
        column.unit = UNIT_PACKET_RATE;
    return column;
}

static struct value_columns columns_of(const struct pa_test tests[MAX_TESTS])
{
    struct value_columns columns = {0};
    unsigned seen = 0;

    for (size_t i = 0; i < MAX_TESTS && tests[i].selector != 0; i++) {
        const struct selector *selector = selector_by_number(tests[i].selector);

        if (selects[selector->select].condition == CONDITION_OK && (seen >> selector->select & 1) == 0)
            columns.of[columns.count++] = make_column(i, selector);
        seen |= 1U << selector->select;
    }
    return columns;
}

static double value_of(const struct pa_focus_end *end, const struct value_column *column, bool extended)
{
    if (extended)
        return end->exact[column->test];
    if (end->status != PA_END_OK && end->status != PA_END_CLEARED)
        return NAN;
    return (double)end->values[column->test] * column->selector->unit;
}

static void put_link(const struct query *query, const struct pa_focus *link,
                     const struct value_columns *columns)
{
    for (size_t end = 0; end < 2; end++) {
        for (const struct value_column *column = columns->of; column < columns->of + columns->count; column++)
            put_real(query->sheet, column->names[end], column->unit,
                     value_of(&link->ends[end], column, query->client->extended));
        put_place(query->sheet, &link->ends[end].place, end == 1);
        put_end_status(query->sheet, link->ends[end].status, end == 1);
    }
    put_nonzero(query->sheet, "capacity", UNIT_CAPACITY, link->capacity);
    put_mtu(query->sheet, link->mtu);
}

static bool check_capabilities(const struct query *query, GError **error)
{
    const struct selector *selector = selector_by_number(query->options->selector);

    if (selector == NULL || selects[selector->select].condition != CONDITION_OK)
        return client_require(query->client, PA_HAS_MORE_SELECTS, "tests, or lists by a port's status",
                              error);
    return !selector->by_vl || client_require(query->client, PA_HAS_VF_SELECTS, "the vf selects", error);
}

bool show_focus(const struct query *query, GError **error)
{
    const struct options *options = query->options;
    struct pa_focus_request request = {
        .image = options->image, .start = options->start, .count = options->range, .join = options->join};
    const struct pa_name subject = query_subject(query);
    struct pa_focus link = {0};

    g_strlcpy(request.name, subject.name, sizeof request.name);
    memcpy(request.tests, options->tests, sizeof request.tests);
    if (options->test_count == 0)
        request.tests[0].selector = options->selector;
    if (!check_capabilities(query, error) ||
        !client_ask(query->client, options->test_count > 0 ? PA_FOCUS_BY_TESTS : query->operation, &request,
                    error))
        return false;
    const struct value_columns columns = columns_of(request.tests);

    if (client_count(query->client) > 0)
        client_record(query->client, 0, &link);
    put_subject(query, &link.image);
    sheet_table(query->sheet, "links");
    for (size_t i = 0; i < client_count(query->client); i++) {
        client_record(query->client, i, &link);
        sheet_row(query->sheet);
        put_whole(query->sheet, "rank", UNIT_NONE, options->start + i + 1);
        put_link(query, &link, &columns);
    }
    return true;
}
