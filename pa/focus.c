#include "pa/focus.h"

#define FIRST_STATUS_SELECT SELECT_UNEXPCLRPORT

const struct select_info selects[SELECT_COUNT] = {
    [SELECT_UTILHIGH] = {"utilhigh", "the highest utilization, in percent", .measure = MEASURE_UTILIZATION},
    [SELECT_UTILLOW] = {"utillow", "the lowest utilization, in percent", .measure = MEASURE_UTILIZATION,
                        .ascending = true},
    [SELECT_PKTRATE] = {"pktrate", "the most packets a second", .measure = MEASURE_PACKET_RATE},
    [SELECT_INTEGRITY] = {"integrity", "the worst integrity score", .measure = CATEGORY_INTEGRITY},
    [SELECT_CONGESTION] = {"congestion", "the worst congestion score", .measure = CATEGORY_CONGESTION},
    [SELECT_SMACONGESTION] = {"smacongestion", "the worst SMA congestion score",
                              .measure = CATEGORY_SMA_CONGESTION},
    [SELECT_BUBBLES] = {"bubbles", "the worst bubble score", .measure = CATEGORY_BUBBLE},
    [SELECT_SECURITY] = {"security", "the worst security score", .measure = CATEGORY_SECURITY},
    [SELECT_ROUTING] = {"routing", "the worst routing score", .measure = CATEGORY_ROUTING},
    [SELECT_UNEXPCLRPORT] = {"unexpclrport", "counters cleared from outside", .condition = CONDITION_CLEARED},
    [SELECT_NORESPPORT] = {"norespport", "a silent port", .condition = CONDITION_SILENT},
    [SELECT_SKIPPEDPORT] = {"skippedport", "a skipped port", .condition = CONDITION_SKIPPED},
};

const enum select vf_selects[VF_SELECT_COUNT] = {SELECT_UTILHIGH, SELECT_UTILLOW, SELECT_PKTRATE,
                                                 SELECT_CONGESTION, SELECT_BUBBLES};

/* A list being filled. Keys are values, negated for an ascending list, so that a larger key is always better.
 */
struct ranking {
    struct focus *focus;
    uint32_t ranks;
    double sign;
    double bar; /* the key that a row must beat, once the list is full */
};

/* Keeping a long list in order would take quadratic time. */
static bool sorts_at_end(const struct ranking *ranking)
{
    return ranking->ranks > MAX_FOCUS_RANKS;
}

static struct ranking start_ranking(struct focus *focus, const struct group *group, uint32_t ranks,
                                    bool ascending)
{
    const struct ranking ranking = {.focus = focus, .ranks = ranks, .sign = ascending ? -1 : 1, .bar = NAN};

    *focus =
        (struct focus){.rows = g_new(struct focus_row, sorts_at_end(&ranking) ? group->member_count : ranks)};
    return ranking;
}

static inline double key_of(const struct ranking *ranking, double value)
{
    return isnan(value) ? -INFINITY : ranking->sign * value;
}

static void insert(struct ranking *ranking, struct focus_row row, double key)
{
    struct focus *focus = ranking->focus;

    if (sorts_at_end(ranking)) {
        focus->rows[focus->count++] = row;
        return;
    }
    uint32_t place = focus->count < ranking->ranks ? focus->count++ : focus->count - 1;

    for (; place > 0 && key_of(ranking, focus->rows[place - 1].value) < key; place--)
        focus->rows[place] = focus->rows[place - 1];
    focus->rows[place] = row;
    if (focus->count == ranking->ranks)
        ranking->bar = key_of(ranking, focus->rows[focus->count - 1].value);
}

static int by_key(const void *a, const void *b, void *ranking)
{
    const double first = key_of(ranking, ((const struct focus_row *)a)->value);
    const double second = key_of(ranking, ((const struct focus_row *)b)->value);

    return (first < second) - (first > second);
}

static void finish_ranking(struct ranking *ranking)
{
    struct focus *focus = ranking->focus;

    if (!sorts_at_end(ranking))
        return;
    g_qsort_with_data(focus->rows, (int)focus->count, sizeof *focus->rows, by_key,
                      ranking); /* it is stable */
    focus->count = MIN(focus->count, ranking->ranks);
}

/* Most links fail the one comparison with the bar, so ranking costs little more than looking. */
static inline void offer(struct ranking *ranking, const struct member *member, double own, double peer,
                         bool peer_leads)
{
    const double key = key_of(ranking, peer_leads ? peer : own);

    ranking->focus->matches++;
    if (key <= ranking->bar)
        return;
    if (peer_leads)
        insert(ranking, (struct focus_row){member->peer, member->port, peer, own}, key);
    else
        insert(ranking, (struct focus_row){member->port, member->peer, own, peer}, key);
}

static inline void offer_link(struct ranking *ranking, const struct member *member, double own, double peer)
{
    if (!isnan(own) || !isnan(peer))
        offer(ranking, member, own, peer, key_of(ranking, peer) > key_of(ranking, own));
}

static void offer_condition(struct ranking *ranking, enum condition condition, const struct member *member,
                            const struct port_summary *ports)
{
    const bool peer_too = ports[member->peer].condition == condition;

    if (ports[member->port].condition == condition && (member->lists_link || !peer_too))
        offer(ranking, member, 1, peer_too, false);
}

/* Fills in the lists from `first` to before `end`, in one pass over the members. */
static inline void rank(const struct group *group, const struct port_summary *ports, uint32_t ranks,
                        enum select first, enum select end, struct focus lists[SELECT_COUNT])
{
    struct ranking rankings[SELECT_COUNT];

    for (enum select select = first; select < end; select++)
        rankings[select] = start_ranking(&lists[select], group, ranks, selects[select].ascending);
    for (const struct member *member = group->members; member < group->members + group->member_count;
         member++) {
        const double *own = ports[member->port].measures.of;
        const double *peer = ports[member->peer].measures.of;

        if (ports[member->port].condition != CONDITION_OK)
            for (enum select select = MAX(first, FIRST_STATUS_SELECT); select < end; select++)
                offer_condition(&rankings[select], selects[select].condition, member, ports);
        for (enum select select = first; select < MIN(end, FIRST_STATUS_SELECT) && member->lists_link;
             select++)
            offer_link(&rankings[select], member, own[selects[select].measure],
                       peer[selects[select].measure]);
    }
    for (enum select select = first; select < end; select++)
        finish_ranking(&rankings[select]);
}

void focus_all(const struct group *group, const struct port_summary *ports, uint32_t ranks,
               struct focus lists[SELECT_COUNT])
{
    rank(group, ports, ranks, 0, SELECT_COUNT, lists);
}

struct focus focus_select(const struct group *group, const struct port_summary *ports, uint32_t ranks,
                          enum select select)
{
    struct focus lists[SELECT_COUNT];

    rank(group, ports, ranks, select, select + 1, lists);
    return lists[select];
}

void focus_clear(struct focus *focus)
{
    g_clear_pointer(&focus->rows, g_free);
}

static bool test_holds(const struct test *test, double value)
{
    switch (test->comparison) {
    case GREATER:
        return value > test->operand;
    case LESS:
        return value < test->operand;
    case GREATER_OR_EQUAL:
        return value >= test->operand;
    default:
        return value <= test->operand;
    }
}

static bool passes(const struct filter *filter, const struct measures *measures)
{
    bool all_hold = true;

    for (const struct test *test = filter->tests; test < filter->tests + filter->count; test++) {
        if (test->after_or && test != filter->tests) {
            if (all_hold)
                return true;
            all_hold = true;
        }
        all_hold = all_hold && test_holds(test, measures->of[test->measure]);
    }
    return all_hold;
}

struct focus focus_filter(const struct group *group, const struct port_summary *ports, uint32_t ranks,
                          const struct filter *filter)
{
    const struct test *first = &filter->tests[0];
    struct focus focus;
    struct ranking ranking =
        start_ranking(&focus, group, ranks, first->comparison == LESS || first->comparison == LESS_OR_EQUAL);

    for (const struct member *member = group->members; member < group->members + group->member_count;
         member++) {
        if (!member->lists_link)
            continue;
        const bool own_passes = passes(filter, &ports[member->port].measures);
        const bool peer_passes = member->internal && passes(filter, &ports[member->peer].measures);
        const double own = ports[member->port].measures.of[first->measure];
        const double peer = ports[member->peer].measures.of[first->measure];

        if (own_passes || peer_passes)
            offer(&ranking, member, own, peer,
                  peer_passes && (!own_passes || key_of(&ranking, peer) > key_of(&ranking, own)));
    }
    finish_ranking(&ranking);
    return focus;
}
