/* Focus lists: by one selector, or by tests. */
#include "fe/answer.h"
#include "fe/selectors.h"

#include <inttypes.h>

/* What a list is made from. */
struct listing {
    const struct group *group;
    const struct port_summary *ports;
    size_t selector_count;
    const struct selector *selectors[MAX_TESTS];
};

static struct pa_focus_end describe_end(const struct inquiry *inquiry, const struct listing *listing,
                                        uint32_t id)
{
    const struct port_summary *port = &listing->ports[id];
    struct pa_focus_end end = {.place = place_of(inquiry->subject.topology, id), .status = end_status(port)};
    bool has_value = false;

    for (size_t i = 0; i < listing->selector_count; i++) {
        const struct select_info *select = &selects[listing->selectors[i]->select];

        if (select->condition != CONDITION_OK) {
            end.exact[i] = port->condition == select->condition;
        } else {
            end.exact[i] = port->measures.of[select->measure];
            end.values[i] =
                wire_number(end.exact[i], listing->selectors[i]->unit, select->measure < CATEGORY_COUNT);
        }
        has_value = has_value || !isnan(end.exact[i]);
    }
    /* Only the status can tell a standard client that the zero is no reading. */
    if (!has_value && end.status == PA_END_OK && !inquiry->extended)
        end.status = PA_END_SKIPPED;
    return end;
}

/* How many rows the list needs, for the window that is asked for. */
static uint32_t ranks_needed(const struct pa_focus_request *request, const struct group *group)
{
    return (uint32_t)MIN(request->start + request->count, MAX(group->member_count, 1));
}

static void add_rows(struct inquiry *inquiry, const struct listing *listing, const struct focus *focus)
{
    const struct pa_focus_request *request = &inquiry->request.focus;

    for (uint64_t i = request->start; i < MIN(request->start + request->count, focus->count); i++) {
        const struct focus_row *row = &focus->rows[i];
        const struct topo_port *port = &inquiry->subject.topology->ports[row->port];

        reply_add(&inquiry->reply, &(struct pa_focus){.image = inquiry->subject.id,
                                                      .capacity = port->capacity,
                                                      .mtu = port->mtu,
                                                      .ends = {describe_end(inquiry, listing, row->port),
                                                               describe_end(inquiry, listing, row->peer)}});
    }
}

/* The group's number, or -1 after a refusal. */
static int open_listing(struct inquiry *inquiry, struct listing *listing)
{
    const struct pa_focus_request *request = &inquiry->request.focus;

    if (request->count == 0) {
        refuse(inquiry, PA_BAD_PARAMETER, "the range must be at least 1");
        return -1;
    }
    const int number = open_group(inquiry, &request->image, request->name);

    if (number >= 0) {
        listing->group = &inquiry->subject.summary->groups->all[number];
        listing->ports = inquiry->subject.summary->ports;
    }
    return number;
}

static bool refuse_start(struct inquiry *inquiry, enum pa_status status, const struct focus *focus)
{
    return refuse(inquiry, status, "the list has %" PRIu32 " rows", focus->matches);
}

/* The summary has the first rows of every list. */
static bool add_list(struct inquiry *inquiry, const struct listing *listing,
                     const struct focus ready[SELECT_COUNT])
{
    const struct pa_focus_request *request = &inquiry->request.focus;
    const enum select select = listing->selectors[0]->select;
    const struct focus *first = &ready[select];
    const uint32_t ranks = ranks_needed(request, listing->group);

    if (selects[select].condition == CONDITION_OK && request->start >= first->matches)
        return refuse_start(inquiry, PA_NO_RECORDS, first);
    if (first->matches > 0 && request->start >= first->matches)
        return refuse_start(inquiry, PA_BAD_PARAMETER, first);
    if (first->count >= MIN(ranks, first->matches)) {
        add_rows(inquiry, listing, first);
        return true;
    }
    struct focus longer = focus_select(listing->group, listing->ports, ranks, select);

    add_rows(inquiry, listing, &longer);
    focus_clear(&longer);
    return true;
}

bool answer_focus(struct inquiry *inquiry)
{
    const uint64_t code = inquiry->request.focus.tests[0].selector;
    const struct selector *selector = selector_by_number(code);
    struct listing listing = {.selector_count = 1, .selectors = {selector}};

    if (selector == NULL || (selector->by_vl && !inquiry->of_vf))
        return refuse(inquiry, PA_BAD_PARAMETER, "this query has no selector 0x%" PRIx64, code);
    const int number = open_listing(inquiry, &listing);

    if (number < 0)
        return false;
    const struct summary *summary = inquiry->subject.summary;

    if (!selector->by_vl)
        return add_list(inquiry, &listing, summary->by_group[number]->lists);
    const uint32_t vf = (uint32_t)number - summary->groups->count;

    use_lanes(inquiry);
    listing.ports = summary->lanes[summary->groups->vfs[vf].sl];
    if (listing.ports == NULL)
        return refuse(inquiry, PA_NO_RECORDS,
                      "no VL was read for this image: the vl set is off or only starting");
    return add_list(inquiry, &listing, summary->by_lane[vf]);
}

static bool read_tests(struct inquiry *inquiry, struct listing *listing, struct filter *filter)
{
    const struct pa_focus_request *request = &inquiry->request.focus;

    for (size_t i = 0; i < MAX_TESTS && request->tests[i].selector != 0; i++) {
        const struct pa_test *test = &request->tests[i];
        const struct selector *selector = selector_by_number(test->selector);

        if (selector == NULL || selector->by_vl || selects[selector->select].condition != CONDITION_OK ||
            test->comparison == 0 || test->comparison > LESS_OR_EQUAL + 1)
            return refuse(inquiry, PA_BAD_PARAMETER, "tuple %zu has a bad selector or comparison", i + 1);
        listing->selectors[listing->selector_count++] = selector;
        filter->tests[filter->count++] = (struct test){.measure = selects[selector->select].measure,
                                                       .comparison = (enum comparison)(test->comparison - 1),
                                                       .operand = (double)test->operand * selector->unit,
                                                       .after_or = request->join == PA_JOIN_OR};
    }
    const bool joined = request->join == PA_JOIN_AND || request->join == PA_JOIN_OR;

    return filter->count == 1 || (filter->count > 1 && joined) ||
           refuse(inquiry, PA_BAD_PARAMETER, "expected one tuple, or several and an operator");
}

bool answer_tests(struct inquiry *inquiry)
{
    const struct pa_focus_request *request = &inquiry->request.focus;
    struct listing listing = {0};
    struct filter filter = {0};

    if (!read_tests(inquiry, &listing, &filter) || open_listing(inquiry, &listing) < 0)
        return false;
    struct focus focus =
        focus_filter(listing.group, listing.ports, ranks_needed(request, listing.group), &filter);
    const bool within = request->start == 0 || request->start < focus.matches;

    add_rows(inquiry, &listing, &focus);
    focus_clear(&focus);
    return within || refuse_start(inquiry, PA_NO_RECORDS, &focus);
}
