/*
 * The costly counter sets. They get as many requests as the main set took, and ports take turns
 * when that is too few. No capability bit covers them, so each device is asked once what it has.
 */
#include "pm/sweep.h"

#include <inttypes.h>

#define UNANSWERED_PROBES_UNTIL_REFUSAL 3

static unsigned layouts_of(unsigned sets)
{
    unsigned found = 0;

    for (enum layout layout = LAYOUT_BASIC + 1; layout < LAYOUT_COUNT; layout++)
        if (sets & SET_BIT(layouts[layout].set))
            found |= LAYOUT_BIT(layout);
    return found;
}

static unsigned undecided(const struct device *device, unsigned sets)
{
    /* One answer tells for both of the FEC attribute's layouts. */
    return layouts_of(sets) &
           ~(device->offer.answered | device->offer.refused | LAYOUT_BIT(LAYOUT_FEC_TOTALS));
}

/* Links slower than FDR10 have no error correction. */
static bool fec_is_open(const struct device *device, uint32_t id)
{
    return (device->offer.answered & LAYOUT_BIT(LAYOUT_FEC_LANES)) != 0 &&
           device->sweep->topology->ports[id].speed >= SPEED_FDR10;
}

unsigned costly_layouts(const struct device *device, uint32_t id)
{
    const unsigned others = device->offer.answered & ~LAYOUT_BIT(LAYOUT_FEC_LANES);
    const enum fec_mode mode = fec_is_open(device, id) ? subnet_fec(device->sweep->subnet, id) : FEC_NONE;

    if (mode == FEC_UNASKED || mode == FEC_NONE)
        return others;
    return others | LAYOUT_BIT(mode == FEC_REED_SOLOMON && (device->plan->features & HAS_FEC_TOTALS)
                                   ? LAYOUT_FEC_TOTALS
                                   : LAYOUT_FEC_LANES);
}

static uint64_t source_of(enum layout layout)
{
    return layout == LAYOUT_FEC_TOTALS ? 2 : 1;
}

/* The set's banks that the port has, a bit for each. */
static uint32_t banks_of(enum counter_set set, const struct topo_port *port)
{
    if (set != SET_VL)
        return 1U << set;
    return (((1U << MAX(port->data_vls, 1)) - 1) | 1U << MANAGEMENT_VL) << BANK_VL0;
}

static enum bank take_bank(uint32_t *banks)
{
    const enum bank bank = (enum bank)__builtin_ctz(*banks);

    *banks &= *banks - 1;
    return bank;
}

static bool covers(enum layout layout, enum bank bank)
{
    return bank < BANK_VL0 || bank - BANK_VL0 < layouts[layout].vls;
}

unsigned costly_record(struct device *device, uint32_t id, enum layout layout, const struct mad_reply *reply)
{
    struct sweep *sweep = device->sweep;
    const struct topo_port *port = &sweep->topology->ports[id];
    struct reading reading = {.step = &device->plan->steps[layout],
                              .data = reply->data,
                              .time = reply->time,
                              .capacity = port->capacity,
                              .source = source_of(layout)};
    unsigned evidence = 0;

    for (uint32_t banks = banks_of(layouts[layout].set, port); banks != 0;) {
        const enum bank bank = take_bank(&banks);

        reading.vl = bank >= BANK_VL0 ? bank - BANK_VL0 : 0;
        if (covers(layout, bank))
            evidence |= ledger_record(image_draft_bank(sweep->draft, sweep->previous, bank), id, &reading);
    }
    return evidence;
}

static counter_mask offered_in(const struct device *device, uint32_t id, enum counter_set set, enum bank bank)
{
    const unsigned read = layouts_of(SET_BIT(set)) & costly_layouts(device, id);
    counter_mask offered = 0;

    for (enum layout layout = 0; layout < LAYOUT_COUNT; layout++)
        if ((read & LAYOUT_BIT(layout)) && covers(layout, bank))
            offered |= device->plan->steps[layout].counters;
    return offered;
}

static void finish_set(struct device *device, uint32_t id, enum layout last, usec_t time)
{
    struct sweep *sweep = device->sweep;
    const enum counter_set set = layouts[last].set;

    for (uint32_t banks = banks_of(set, &sweep->topology->ports[id]); banks != 0;) {
        const enum bank bank = take_bank(&banks);

        if (sweep->reads[id].failed_sets & SET_BIT(set))
            sweep_take_back(sweep, bank, id);
        else
            ledger_close(image_draft_bank(sweep->draft, sweep->previous, bank), id,
                         offered_in(device, id, set, bank), MAX(time, sweep->draft->started),
                         source_of(last));
    }
}

static void on_counters(const struct mad_request *request, const struct mad_reply *reply)
{
    struct device *device = request->context;
    const enum layout layout = query_layout(request);
    const enum counter_set set = layouts[layout].set;
    struct port_read *read = &device->sweep->reads[request->item];

    if (query_answered(request, reply))
        device->costly_evidence |= costly_record(device, request->item, layout, reply);
    else
        read->failed_sets |= (uint8_t)SET_BIT(set);
    if (--read->answers_due[set] == 0)
        finish_set(device, request->item, layout, reply->time);
}

/* The totals stay, so that they go on no lower when the set comes back. */
static void withdraw(struct sweep *sweep, enum counter_set set, uint32_t id)
{
    for (enum bank bank = (enum bank)set; bank < (set == SET_VL ? BANK_COUNT : set + 1); bank++)
        if (image_cell(sweep->draft, bank, COLUMN_OFFERED, id) != 0) {
            struct table *table = image_draft_bank(sweep->draft, sweep->previous, bank);

            table_set(table, COLUMN_OFFERED, id, 0);
            table_set(table, COLUMN_STUCK, id, 0);
        }
}

/* Returns false if the budget is too small. */
static bool read_set(struct device *device, uint32_t id, enum counter_set set, uint64_t *budget)
{
    static const struct mad_operation operation = {CLASS_PERF, .encode = query_encode, .done = on_counters};
    struct sweep *sweep = device->sweep;

    if (undecided(device, SET_BIT(set)) != 0 || sweep->reads[id].state != READ_DONE)
        return true;
    const bool linked = sweep->topology->ports[id].linked;
    const bool asks_mode =
        set == SET_FEC && fec_is_open(device, id) && subnet_fec(sweep->subnet, id) == FEC_UNASKED;
    const unsigned wanted = linked ? layouts_of(SET_BIT(set)) & costly_layouts(device, id) : 0;
    const bool asks_map = set == SET_VL && wanted != 0 && subnet_sl_to_vl_due(sweep->subnet, id);
    const unsigned cost = (unsigned)__builtin_popcount(wanted) + asks_mode + asks_map;

    if (cost > *budget)
        return false;
    *budget -= cost;
    if (asks_mode)
        subnet_ask_fec(sweep->subnet, id);
    if (asks_map)
        subnet_ask_sl_to_vl(sweep->subnet, id);
    /* A link that went down, or now has no error correction, must not go on showing its last reading. */
    if (wanted == 0)
        withdraw(sweep, set, id);
    sweep->reads[id].answers_due[set] = (uint8_t)__builtin_popcount(wanted);
    for (enum layout layout = 0; layout < LAYOUT_COUNT; layout++)
        if (wanted & LAYOUT_BIT(layout))
            query_submit(query_new(device, &operation, id, layout));
    return true;
}

static void advance_turn(struct sweep *sweep)
{
    struct turn *turn = &sweep->turn;

    if (++turn->set < SET_COUNT)
        return;
    turn->set = 0;
    if (++turn->port < sweep_device(sweep, turn->device)->port_count)
        return;
    turn->port = 0;
    turn->device = (turn->device + 1) % sweep->devices->len;
}

void costly_read(struct sweep *sweep)
{
    struct turn *turn = &sweep->turn;
    const uint64_t sent = engine_counts(sweep->engine).sent - sweep->sent_before;
    /* Probes since the last image count in this sweep's requests, and against its budget. */
    uint64_t budget = sent - MIN(sent, 2 * sweep->probes_sent);

    sweep->probe_budget = sent - MIN(sent, sweep->probes_sent);
    sweep->probes_sent = 0;
    if (sweep->orders->sets == 0 || sweep->devices->len == 0)
        return;
    if (turn->device >= sweep->devices->len || turn->port >= sweep_device(sweep, turn->device)->port_count)
        *turn = (struct turn){0};
    for (size_t turns = (size_t)sweep->topology->port_count * SET_COUNT; turns > 0; turns--) {
        struct device *device = sweep_device(sweep, turn->device);

        if ((sweep->orders->sets & SET_BIT(turn->set)) &&
            !read_set(device, device->ports[turn->port], turn->set, &budget))
            break;
        advance_turn(sweep);
    }
    engine_finish(sweep->engine);
}

static void probe_next(struct device *device);

static void refuse(struct device *device, enum layout layout)
{
    struct sweep *sweep = device->sweep;

    device->offer.refused |= LAYOUT_BIT(layout);
    if ((sweep->refusals_logged & LAYOUT_BIT(layout)) == 0 && device->port_count > 0)
        g_message("\"%s\" (0x%016" PRIx64 "), and perhaps others, does not offer %s",
                  device_node(device)->name, device_node(device)->guid, layouts[layout].name);
    sweep->refusals_logged |= LAYOUT_BIT(layout);
}

static void on_probe(const struct mad_request *request, const struct mad_reply *reply)
{
    struct device *device = request->context;
    const enum layout layout = query_layout(request);

    device->probing_offer = false;
    if (reply->outcome == MAD_CANCELLED)
        return;
    if (reply->outcome == MAD_ANSWERED) {
        device->offer.answered |= LAYOUT_BIT(layout);
        device->sweep->answered_anywhere |= LAYOUT_BIT(layout);
    } else if (mad_unsupported(reply) ||
               ++device->offer.unanswered[layout] >= UNANSWERED_PROBES_UNTIL_REFUSAL) {
        refuse(device, layout);
    }
    probe_next(device);
}

static void probe_next(struct device *device)
{
    static const struct mad_operation operation = {CLASS_PERF, .encode = query_encode, .done = on_probe};
    struct sweep *sweep = device->sweep;
    unsigned open = undecided(device, sweep->sets_on);

    if (open == 0 || sweep->probe_budget == 0 || device->probing_offer || !device_can_be_asked(device))
        return;
    if (device_needs_care(device)) {
        device->offer.refused |= open & sweep->refusals_logged & ~sweep->answered_anywhere;
        open &= sweep->answered_anywhere;
        if (open == 0)
            return;
    }
    struct mad_request request =
        query_new(device, &operation, device->ports[0], (enum layout)__builtin_ctz(open));

    request.background = true;
    device->probing_offer = true;
    sweep->probe_budget--;
    sweep->probes_sent++;
    query_submit(request);
}

static void note_lanes(struct sweep *sweep)
{
    for (uint32_t i = 0; i < sweep->topology->port_count; i++) {
        const uint32_t id = sweep->topology->port_ids[i];

        if (row_time(image_row(sweep->draft, BANK_VL0, id)) >= sweep->draft->started)
            table_set(sweep->main, COLUMN_SL_TO_VL, id, subnet_sl_to_vl(sweep->subnet, id));
    }
}

void costly_finish(struct sweep *sweep)
{
    const unsigned turned_off = sweep->sets_on & ~sweep->orders->sets;

    for (enum counter_set set = 0; set < SET_COUNT; set++)
        for (uint32_t id = 0; id < sweep->topology->port_span && (turned_off & SET_BIT(set)); id++)
            withdraw(sweep, set, id);
    sweep->sets_on = sweep->orders->sets;
    if (sweep->sets_on & SET_BIT(SET_VL))
        note_lanes(sweep);
    for (guint i = 0; i < sweep->devices->len; i++) {
        struct device *device = sweep_device(sweep, i);

        if (sweep->orders->forget_refusals)
            device->offer = (struct offer){.answered = device->offer.answered};
        if (sweep->sets_on != 0)
            probe_next(device);
    }
}
