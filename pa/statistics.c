#include "pa/statistics.h"

static inline void spread_add(struct spread *spread, double value)
{
    if (isnan(value))
        return;
    spread->min = spread->count == 0 || value < spread->min ? value : spread->min;
    spread->max = value > spread->max ? value : spread->max;
    spread->total += value;
    spread->count++;
}

/* Compares before converting, because a score can exceed every integer. */
static inline size_t band(double position, size_t bands)
{
    return position >= (double)(bands - 1) ? bands - 1 : (size_t)(int)position;
}

static inline void sample_load(struct load *load, const struct port_summary *port)
{
    const double utilization = port->measures.of[MEASURE_UTILIZATION];

    spread_add(&load->bytes, port->measures.of[MEASURE_BYTE_RATE]);
    spread_add(&load->packets, port->measures.of[MEASURE_PACKET_RATE]);
    if (!isnan(utilization))
        load->bands[band(utilization / (100.0 / LOAD_BANDS), LOAD_BANDS)]++;
    load->silent += !port->measured;
}

/* Maxima start below every measure, which spares each sample a test for NAN. */
static inline void sample_health(struct health *health, const struct measures *measures, uint64_t capacity,
                                 const struct scoring *scoring)
{
    for (size_t measure = 0; measure < MEASURE_COUNT; measure++)
        health->max[measure] =
            measures->of[measure] > health->max[measure] ? measures->of[measure] : health->max[measure];
    for (size_t category = 0; category < CATEGORY_COUNT; category++) {
        const double score = measures->of[category];

        if (score == 0 || (score > 0 && scoring->thresholds[category] == 0))
            health->bands[category][0]++;
        else if (score > 0)
            health->bands[category]
                         [band(score * (SCORE_BANDS - 1) / scoring->thresholds[category], SCORE_BANDS)]++;
    }
    if (capacity != 0 && (health->min_capacity == 0 || capacity < health->min_capacity))
        health->min_capacity = capacity;
    health->max_capacity = MAX(health->max_capacity, capacity);
}

static void keep_larger(double *maxima, const struct measures *measures)
{
    for (size_t measure = 0; measure < MEASURE_COUNT; measure++)
        maxima[measure] = larger(maxima[measure], measures->of[measure]);
}

static void replace_maxima(struct group_statistics *statistics, double below, double with)
{
    for (size_t side = 0; side < SIDE_COUNT; side++)
        for (size_t measure = 0; measure < MEASURE_COUNT; measure++)
            if (statistics->health[side].max[measure] < below)
                statistics->health[side].max[measure] = with;
}

struct group_statistics statistics_of_group(const struct group *group, const struct port_summary *ports,
                                            const struct scoring *scoring)
{
    struct group_statistics statistics = {0};

    replace_maxima(&statistics, INFINITY, -1);
    for (const struct member *member = group->members; member < group->members + group->member_count;
         member++) {
        const struct port_summary *port = &ports[member->port];

        if (member->internal) {
            sample_load(&statistics.load[FLOW_INTERNAL], port);
            sample_health(&statistics.health[SIDE_INTERNAL], &port->measures, port->capacity, scoring);
        } else {
            struct measures worse = port->measures;

            keep_larger(worse.of, &ports[member->peer].measures);
            sample_load(&statistics.load[FLOW_SEND], port);
            sample_load(&statistics.load[FLOW_RECV], &ports[member->peer]);
            sample_health(&statistics.health[SIDE_EXTERNAL], &worse, port->capacity, scoring);
        }
    }
    replace_maxima(&statistics, 0, NAN);
    return statistics;
}

static enum condition condition_of(const struct interval *interval, uint32_t port, const struct span *span)
{
    switch (image_port_status(interval->to, port)) {
    case PORT_SKIPPED:
        return CONDITION_SKIPPED;
    case PORT_SILENT:
        return CONDITION_SILENT;
    default:
        return row_get(span->to, COLUMN_OUTSIDE_CLEARS) != row_get(span->from, COLUMN_OUTSIDE_CLEARS)
                   ? CONDITION_CLEARED
                   : CONDITION_OK;
    }
}

static void accumulate(double *sum, double value)
{
    *sum = isnan(*sum) ? value : *sum + value;
}

static void add_counters(struct node_statistics *statistics, const struct span *span, counter_mask errors)
{
    double rate = 0;
    uint64_t all_errors = 0;

    for (enum counter counter = 0; counter < NODE_RATES; counter++)
        if (span_rate(span, counter, &rate))
            accumulate(&statistics->rate[counter], rate);
    for (counter_mask left = errors & span->grown; left != 0;)
        all_errors += span_growth(span, counter_take(&left));
    if ((errors & span->grown) != 0)
        accumulate(&statistics->errors, (double)all_errors);
}

struct node_statistics statistics_of_node(const struct interval *interval, const struct scoring *scoring,
                                          uint32_t node, struct port_summary *ports)
{
    const struct topology *topology = interval->to->topology;
    const uint32_t *ids = &topology->node_ports[topology->nodes[node].first_port];
    const counter_mask errors = counters_of_kind(SET_MAIN, KIND_ERRORS);
    struct node_statistics statistics = {.rate = {NAN, NAN, NAN, NAN}, .errors = NAN};

    memcpy(statistics.max, no_measures().of, sizeof statistics.max);
    for (uint32_t i = 0; i < topology->nodes[node].port_count; i++) {
        const struct span span = interval_span(interval, BANK_MAIN, ids[i]);

        ports[ids[i]] = (struct port_summary){
            .measures = measure_port(interval, scoring, ids[i]),
            .capacity = topology->ports[ids[i]].capacity,
            .condition = (uint8_t)condition_of(interval, ids[i], &span),
            .measured = span.grown != 0,
        };
        keep_larger(statistics.max, &ports[ids[i]].measures);
        add_counters(&statistics, &span, errors);
    }
    return statistics;
}
