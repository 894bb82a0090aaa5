/* Reads the main counters of one device into the draft image. */
#include "pm/sweep.h"

#include <inttypes.h>

#define PORT_SELECT 1 /* the byte that names the port, in every counter attribute */

static void read_ports(struct device *device);

static const struct topo_port *port_of(const struct mad_request *request)
{
    const struct device *device = request->context;

    return &device->sweep->topology->ports[request->item];
}

static void select_port(const struct mad_request *request, uint8_t *data)
{
    data[PORT_SELECT] = port_of(request)->number;
}

static counter_mask main_counters(const struct plan *plan)
{
    return plan->steps[LAYOUT_EXTENDED].counters | plan->steps[LAYOUT_BASIC].counters;
}

static void take_back_port(struct sweep *sweep, uint32_t id, enum read_state state)
{
    table_copy_row(sweep->main, sweep->previous != NULL ? sweep->previous->banks[BANK_MAIN] : NULL, id);
    sweep->reads[id] = (struct port_read){.state = state};
}

static void finish_port(struct device *device, uint32_t id, const struct plan *plan)
{
    struct sweep *sweep = device->sweep;
    struct port_read *read = &sweep->reads[id];

    if (read->state == READ_FAILED) {
        /* Half a row would pair new totals with an old time. A new plan deserves a new try. */
        take_back_port(sweep, id, plan == device->plan ? READ_FAILED : READ_NOT_YET);
        return;
    }
    read->state = READ_DONE;
    device->evidence |= read->evidence;
    ledger_close(sweep->main, id, main_counters(plan), read->time, plan->features + 1U);
    if (read->evidence & EVIDENCE_FELL)
        table_write(sweep->main, COLUMN_OUTSIDE_CLEARS, id,
                    table_get(sweep->main, COLUMN_OUTSIDE_CLEARS, id) + 1);
}

static void note_outcome(struct device *device, const struct mad_reply *reply)
{
    device->answered |= reply->outcome == MAD_ANSWERED || reply->outcome == MAD_REJECTED;
    device->timed_out |= reply->outcome == MAD_TIMED_OUT;
}

/* Some devices advertise extended counters and then refuse them. */
static void fall_back_to_basic(struct device *device, const struct plan *plan)
{
    if (device->plan != plan)
        return;
    g_message("\"%s\" (0x%016" PRIx64
              ") refuses the 64-bit counters that it advertises; using the narrow ones",
              device_node(device)->name, device_node(device)->guid);
    device->plan = plan_for(plan->features & (HAS_XMIT_WAIT | HAS_QP1_DROPPED));
}

static void on_counters(const struct mad_request *request, const struct mad_reply *reply)
{
    struct device *device = request->context;
    struct sweep *sweep = device->sweep;
    const struct plan *plan = request->detail;
    const bool extended = request->attribute == layouts[LAYOUT_EXTENDED].attribute;
    const struct step *step = &plan->steps[extended ? LAYOUT_EXTENDED : LAYOUT_BASIC];
    struct port_read *read = &sweep->reads[request->item];

    note_outcome(device, reply);
    if (reply->outcome == MAD_ANSWERED && reply->data[PORT_SELECT] == port_of(request)->number) {
        const struct reading reading = {.step = step,
                                        .data = reply->data,
                                        .time = MAX(reply->time, sweep->draft->started),
                                        .capacity = port_of(request)->capacity,
                                        .source = plan->features + 1U};

        read->evidence |= (uint8_t)ledger_record(sweep->main, request->item, &reading);
        if (step->counters & COUNTER_BIT(XMIT_BYTES))
            read->time = reading.time;
    } else {
        read->state = READ_FAILED;
        if (extended && mad_unsupported(reply))
            fall_back_to_basic(device, plan);
    }
    if (--read->answers_due == 0)
        finish_port(device, request->item, plan);
}

static void read_port(struct device *device, uint32_t id)
{
    static const struct mad_operation operation = {CLASS_PERF, .encode = select_port, .done = on_counters};
    struct port_read *read = &device->sweep->reads[id];

    read->state = READ_UNDER_WAY;
    for (enum layout layout = LAYOUT_EXTENDED; layout <= LAYOUT_BASIC; layout++) {
        if (device->plan->steps[layout].counters == 0)
            continue;
        read->answers_due++;
        engine_submit(device->sweep->engine, &(struct mad_request){.operation = &operation,
                                                                   .target = &device->target,
                                                                   .context = device,
                                                                   .detail = device->plan,
                                                                   .item = id,
                                                                   .attribute = layouts[layout].attribute});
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

static void on_class_port_info(const struct mad_request *request, const struct mad_reply *reply)
{
    struct device *device = request->context;

    note_outcome(device, reply);
    if (reply->outcome == MAD_ANSWERED || mad_unsupported(reply)) {
        device->plan = plan_for(reply->outcome == MAD_ANSWERED ? plan_features(reply->data) : 0);
        read_ports(device);
    } else {
        reader_take_back(device, READ_FAILED);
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
        engine_submit(device->sweep->engine, &(struct mad_request){.operation = &operation,
                                                                   .target = &device->target,
                                                                   .context = device,
                                                                   .attribute = PERF_CLASS_PORT_INFO});
    return unread;
}

void reader_take_back(struct device *device, enum read_state state)
{
    for (uint32_t i = 0; i < device->port_count; i++)
        take_back_port(device->sweep, device->ports[i], state);
}

static void select_probed_port(const struct mad_request *request, uint8_t *data)
{
    data[PORT_SELECT] = (uint8_t)request->item;
}

static void on_probe(const struct mad_request *request, const struct mad_reply *reply)
{
    struct device *device = request->context;

    device->probing = false;
    if (device->silent && (reply->outcome == MAD_ANSWERED || reply->outcome == MAD_REJECTED)) {
        device->silent = false;
        device->returned = true;
        device->plan = NULL; /* it may have new firmware */
    }
}

/* Asks what went unanswered, so that a device which answers only something else stays out of the way. */
void reader_probe(struct device *device)
{
    static const struct mad_operation operation = {CLASS_PERF, .encode = select_probed_port,
                                                   .done = on_probe};
    struct mad_request request = {.operation = &operation,
                                  .target = &device->target,
                                  .context = device,
                                  .attribute = PERF_CLASS_PORT_INFO,
                                  .background = true};

    if (device->plan != NULL) {
        request.item = device->sweep->topology->ports[device->ports[0]].number;
        request.attribute =
            layouts[device->plan->features & HAS_EXTENDED ? LAYOUT_EXTENDED : LAYOUT_BASIC].attribute;
    }
    if (!device->probing)
        engine_submit(device->sweep->engine, &request);
    device->probing = true;
}
