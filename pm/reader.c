/* Reads the main counters of one device into the draft image. */
#include "pm/sweep.h"

#include <inttypes.h>

#define MAX_OFFERS 4

static uint64_t source_of(const struct plan *plan)
{
    return (plan->features & ~(unsigned)HAS_FEC_TOTALS) + 1U;
}

static void close_row(struct sweep *sweep, uint32_t id, const struct plan *plan)
{
    ledger_close(sweep->main, id, plan->steps[LAYOUT_EXTENDED].counters | plan->steps[LAYOUT_BASIC].counters,
                 sweep->reads[id].time, source_of(plan));
}

static unsigned record(struct sweep *sweep, uint32_t id, const struct plan *plan, enum layout layout,
                       const struct mad_reply *reply)
{
    const struct reading reading = {.step = &plan->steps[layout],
                                    .data = reply->data,
                                    .time = MAX(reply->time, sweep->draft->started),
                                    .capacity = sweep->topology->ports[id].capacity,
                                    .source = source_of(plan)};

    /* The port's time is that of its traffic counters. */
    if (reading.step->counters & COUNTER_BIT(XMIT_BYTES))
        sweep->reads[id].time = reading.time;
    if (sweep->reads[id].doubted)
        sweep->reads[id].disagrees |= (ledger_record(sweep->doubts, id, &reading) & EVIDENCE_FELL) != 0;
    return ledger_record(sweep->main, id, &reading);
}

void reader_record_again(struct device *device, uint32_t id, enum layout layout,
                         const struct mad_reply *reply)
{
    device->sweep->reads[id].doubted = false;
    record(device->sweep, id, device->plan, layout, reply);
    close_row(device->sweep, id, device->plan);
}

static void finish_port(struct device *device, uint32_t id, const struct plan *plan)
{
    struct sweep *sweep = device->sweep;
    struct port_read *read = &sweep->reads[id];

    if (read->state == READ_FAILED) {
        /* Half a row would pair new totals with an old time. */
        sweep_take_back(sweep, BANK_MAIN, id);
        *read = (struct port_read){.state = READ_FAILED};
        return;
    }
    read->state = READ_DONE;
    device->evidence |= read->evidence;
    close_row(sweep, id, plan);
    if (read->evidence & EVIDENCE_FELL)
        table_write(sweep->main, COLUMN_OUTSIDE_CLEARS, id,
                    table_get(sweep->main, COLUMN_OUTSIDE_CLEARS, id) + 1);
}

static void note_outcome(struct device *device, const struct mad_reply *reply)
{
    device->answered |= reply->outcome == MAD_ANSWERED || reply->outcome == MAD_REJECTED;
    device->timed_out |= reply->outcome == MAD_TIMED_OUT;
}

static bool ever_answered_wide(const struct device *device)
{
    const uint64_t source = image_cell(device->sweep->previous, BANK_MAIN, COLUMN_SOURCE, device->ports[0]);

    return source != 0 && ((source - 1) & HAS_EXTENDED) != 0;
}

/* Some devices advertise extended counters and then refuse them. One refusal proves nothing. */
void reader_reconsider(struct device *device)
{
    reader_take_back(device, READ_NOT_YET);
    if (device->rounds == 1 || device->plan == NULL || ever_answered_wide(device)) {
        device->plan = NULL;
        return;
    }
    g_message("\"%s\" (0x%016" PRIx64
              ") refuses the 64-bit counters that it advertises; using the narrow ones",
              device_node(device)->name, device_node(device)->guid);
    device->plan = plan_for(device->plan->features & (HAS_XMIT_WAIT | HAS_QP1_DROPPED | HAS_FEC_TOTALS));
}

static void on_counters(const struct mad_request *request, const struct mad_reply *reply)
{
    struct device *device = request->context;
    const struct plan *plan = request->detail;
    struct port_read *read = &device->sweep->reads[request->item];

    note_outcome(device, reply);
    if (query_answered(request, reply)) {
        read->evidence |= (uint8_t)record(device->sweep, request->item, plan, query_layout(request), reply);
        device->answered_wide |= query_layout(request) == LAYOUT_EXTENDED;
    } else {
        read->state = READ_FAILED;
        device->refused_wide |= query_layout(request) == LAYOUT_EXTENDED && mad_unsupported(reply);
    }
    if (--read->answers_due[SET_MAIN] == 0)
        finish_port(device, request->item, plan);
}

static void read_port(struct device *device, uint32_t id)
{
    static const struct mad_operation operation = {CLASS_PERF, .encode = query_encode, .done = on_counters};
    struct port_read *read = &device->sweep->reads[id];

    read->state = READ_UNDER_WAY;
    for (enum layout layout = LAYOUT_EXTENDED; layout <= LAYOUT_BASIC; layout++) {
        if (device->plan->steps[layout].counters == 0)
            continue;
        struct mad_request request = query_new(device, &operation, id, layout);

        request.detail = device->plan;
        read->answers_due[SET_MAIN]++;
        query_submit(request);
    }
}

/* Ports that failed last time go last, so that their timeouts cancel nothing that works. */
static void read_ports(struct device *device)
{
    const struct sweep *sweep = device->sweep;

    for (int pass = 0; pass < 2; pass++)
        for (uint32_t i = 0; i < device->port_count; i++) {
            const uint32_t id = device->ports[i];

            if (sweep->reads[id].state == READ_NOT_YET &&
                (pass == 1 || (sweep->previous != NULL && image_port_answered(sweep->previous, id))))
                read_port(device, id);
        }
}

static struct mad_request class_port_info(struct device *device, const struct mad_operation *operation)
{
    return (struct mad_request){.operation = operation,
                                .target = &device->target,
                                .context = device,
                                .attribute = PERF_CLASS_PORT_INFO};
}

/* An answer holds for good, so one that offers nothing, or not what the device offered before, must come
 * twice. */
static bool is_surprising(const struct device *device, const struct plan *plan)
{
    const uint64_t before = image_cell(device->sweep->previous, BANK_MAIN, COLUMN_SOURCE, device->ports[0]);

    return before != 0 ? before != source_of(plan) : plan->features == 0;
}

/* The request's detail is the previous answer's plan, and its item counts the answers. */
static void on_class_port_info(const struct mad_request *request, const struct mad_reply *reply)
{
    struct device *device = request->context;
    const bool answered = reply->outcome == MAD_ANSWERED;
    const struct plan *plan = answered ? plan_from(reply->data) : plan_for(0);

    note_outcome(device, reply);
    /* A device that has no ClassPortInfo has only the narrow counters, but one that had more did not lose it.
     */
    if ((!answered && (!mad_unsupported(reply) || ever_answered_wide(device))) ||
        request->item >= MAX_OFFERS) {
        reader_take_back(device, READ_FAILED);
    } else if (plan != NULL && (plan == request->detail || !is_surprising(device, plan))) {
        device->plan = plan;
        read_ports(device);
    } else {
        struct mad_request again = *request;

        again.detail = plan;
        again.item++;
        query_submit(again);
    }
}

bool reader_read(struct device *device)
{
    static const struct mad_operation operation = {CLASS_PERF, .done = on_class_port_info};
    bool unread = false;

    for (uint32_t i = 0; i < device->port_count && !unread; i++)
        unread = device->sweep->reads[device->ports[i]].state == READ_NOT_YET;
    if (unread && device->plan != NULL)
        read_ports(device);
    else if (unread)
        query_submit(class_port_info(device, &operation));
    return unread;
}

void reader_read_again(struct device *device, uint32_t id)
{
    struct sweep *sweep = device->sweep;
    const bool answered = sweep->reads[id].state == READ_DONE;

    table_copy_row(sweep->doubts, sweep->main, id);
    sweep_take_back(sweep, BANK_MAIN, id);
    sweep->reads[id] = (struct port_read){.doubted = answered};
    /* The LID that it redirected us to may be the one that changed hands. */
    device->target.redirection.lid = 0;
}

void reader_take_back(struct device *device, enum read_state state)
{
    for (uint32_t i = 0; i < device->port_count; i++) {
        for (enum bank bank = 0; bank < BANK_COUNT; bank++)
            sweep_take_back(device->sweep, bank, device->ports[i]);
        device->sweep->reads[device->ports[i]] = (struct port_read){.state = state};
    }
}

static void on_probe(const struct mad_request *request, const struct mad_reply *reply)
{
    struct device *device = request->context;

    device->probing = false;
    if (device->silent && (reply->outcome == MAD_ANSWERED || reply->outcome == MAD_REJECTED)) {
        device->silent = false;
        device->returned = true;
        device_forget_offer(device); /* it may have new firmware */
    }
}

/* Asks what went unanswered, so that a device which answers only something else stays out of the way. */
void reader_probe(struct device *device)
{
    static const struct mad_operation operation = {CLASS_PERF, .encode = query_encode, .done = on_probe};
    struct mad_request request = class_port_info(device, &operation);

    if (device->plan != NULL)
        request = query_new(device, &operation, device->ports[0],
                            device->plan->features & HAS_EXTENDED ? LAYOUT_EXTENDED : LAYOUT_BASIC);
    request.background = true;
    if (!device->probing)
        query_submit(request);
    device->probing = true;
}
