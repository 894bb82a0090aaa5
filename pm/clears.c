/*
 * Clears counters in the devices, on a user's order or because ErrorClear is set. These are the only
 * writes to the fabric.
 *
 * Each port is read, cleared and read again without a pause, so that its totals lose only what it
 * counted within one round trip. A few workers do that, each for one device at a time.
 */
#include "pm/sweep.h"

#include "base/shared.h"

#include <endian.h>

#define WORKERS 32
#define COUNTER_SELECT 2
#define EXTENDED_COUNTER_SELECT2 4
#define BASIC_COUNTER_SELECT2 18
#define FEC_COUNTER_SELECT 8

enum phase {
    PHASE_READ,
    PHASE_CLEAR,
    PHASE_READ_AGAIN,
    PHASE_COUNT
};

struct clearing {
    struct sweep *sweep;
    uint32_t (*selects)[LAYOUT_COUNT]; /* by port id: what to clear in each layout */
    GPtrArray *devices;                /* those with something to clear, until a worker takes them */
    unsigned failures;
};

struct worker {
    struct clearing *clearing;
    struct device *device;
    uint32_t port_index;
    enum phase phase;
    enum layout layout;
};

static bool device_has(const struct device *device, uint32_t id, enum layout layout)
{
    return layout == LAYOUT_BASIC || (layout == LAYOUT_EXTENDED && (device->plan->features & HAS_EXTENDED)) ||
           (costly_layouts(device, id) & LAYOUT_BIT(layout)) != 0;
}

static uint32_t select_bits(const struct place *place, uint32_t banks)
{
    if (layouts[place->layout].vls != 0)
        return banks >> BANK_VL0;
    return (banks >> layouts[place->layout].set & 1) << place->select;
}

/* An order clears every copy of a counter, so that other tools see it cleared too. */
static void select_ordered(const struct device *device, const struct clear_target *target, uint32_t *selects)
{
    for (counter_mask chosen = target->counters; chosen != 0;) {
        const struct place *places = counters[counter_take(&chosen)].places;

        for (const struct place *place = places; place < places + PLACES_PER_COUNTER; place++)
            if (place->layout != LAYOUT_NONE && (place->needs & ~device->plan->features) == 0 &&
                device_has(device, target->port, place->layout))
                selects[place->layout] |= select_bits(place, target->banks);
    }
}

static bool is_filling(const struct sweep *sweep, enum bank bank, uint32_t id, const struct field *field)
{
    const struct row row = image_row(sweep->draft, bank, id);
    const uint64_t last =
        row_get(row, COLUMN_TOTAL(field->counter)) - row_get(row, COLUMN_CLEARED(field->counter));

    return field->width < 64 && row_time(row) >= sweep->draft->started &&
           (last >> field->shift) * 8 > field_ceiling(field) * sweep->config->error_clear;
}

/* Only what the agent reads. So the narrow data counters, which may share the wide ones' registers, are
 * spared. */
static void select_filling(const struct device *device, uint32_t id, uint32_t *selects)
{
    for (enum layout layout = LAYOUT_BASIC; layout < LAYOUT_COUNT; layout++) {
        const struct step *step = &device->plan->steps[layout];
        const enum bank first = (enum bank)layouts[layout].set;

        for (size_t i = 0; i < step->field_count && device_has(device, id, layout); i++)
            for (unsigned vl = 0; vl < MAX(layouts[layout].vls, 1); vl++)
                if (is_filling(device->sweep, first + vl, id, &step->fields[i]))
                    selects[layout] |= UINT32_C(1) << (step->fields[i].select + vl);
    }
}

static uint32_t worker_port(const struct worker *worker)
{
    return worker->device->ports[worker->port_index];
}

static void encode_clear(const struct mad_request *request, uint8_t *data)
{
    const struct worker *worker = request->detail;
    const uint32_t select = worker->clearing->selects[request->item][worker->layout];
    const uint16_t first = htobe16((uint16_t)select);
    const uint32_t second = htobe32(select >> 16);

    query_encode(request, data);
    if (layouts[worker->layout].set == SET_FEC)
        memset(&data[FEC_COUNTER_SELECT], 0xff, sizeof(uint64_t)); /* they are cleared together */
    else
        memcpy(&data[COUNTER_SELECT], &first, sizeof first);
    if (worker->layout == LAYOUT_EXTENDED)
        memcpy(&data[EXTENDED_COUNTER_SELECT2], &second, sizeof second);
    else if (worker->layout == LAYOUT_BASIC)
        data[BASIC_COUNTER_SELECT2] = (uint8_t)(select >> 16);
}

static void work(struct worker *worker);

static void on_answer(const struct mad_request *request, const struct mad_reply *reply)
{
    struct worker *worker = unconst(request->detail);

    if (worker->phase != PHASE_CLEAR && query_answered(request, reply)) {
        if (layouts[worker->layout].set == SET_MAIN)
            reader_record_again(worker->device, request->item, worker->layout, reply);
        else
            costly_record(worker->device, request->item, worker->layout, reply);
    } else if (reply->outcome != MAD_ANSWERED) {
        /* The rest of the device is given up; a clear that did happen is found by the next sweep. */
        worker->clearing->failures++;
        worker->device = NULL;
    }
    work(worker);
}

/* Steps through layouts, then phases, then ports, then devices. Returns false when none is left. */
static bool step_on(struct worker *worker)
{
    GPtrArray *devices = worker->clearing->devices;

    if (worker->device != NULL) {
        if (++worker->layout < LAYOUT_COUNT)
            return true;
        worker->layout = LAYOUT_NONE;
        if (++worker->phase < PHASE_COUNT)
            return true;
        worker->phase = PHASE_READ;
        if (++worker->port_index < worker->device->port_count)
            return true;
    }
    *worker = (struct worker){.clearing = worker->clearing};
    if (devices->len > 0)
        worker->device = g_ptr_array_steal_index(devices, devices->len - 1);
    return worker->device != NULL;
}

static bool has_work(const struct worker *worker)
{
    const uint32_t *selects = worker->clearing->selects[worker_port(worker)];

    if (worker->clearing->sweep->reads[worker_port(worker)].state != READ_DONE)
        return false;
    if (worker->phase == PHASE_CLEAR)
        return selects[worker->layout] != 0;
    /* Clearing a narrow counter may clear the wide one too. */
    return worker->device->plan->steps[worker->layout].counters != 0 &&
           (selects[worker->layout] != 0 ||
            (worker->layout == LAYOUT_EXTENDED && selects[LAYOUT_BASIC] != 0));
}

static void work(struct worker *worker)
{
    static const struct mad_operation get = {CLASS_PERF, .encode = query_encode, .done = on_answer};
    static const struct mad_operation set = {CLASS_PERF, true, encode_clear, on_answer};

    while (step_on(worker))
        if (has_work(worker)) {
            struct mad_request request = query_new(worker->device, worker->phase == PHASE_CLEAR ? &set : &get,
                                                   worker_port(worker), worker->layout);

            request.detail = worker;
            query_submit(request);
            return;
        }
}

static void choose_ordered(struct clearing *clearing, const GArray *orders)
{
    const struct sweep *sweep = clearing->sweep;
    g_autofree const struct device **devices = g_new0(const struct device *, sweep->topology->port_span + 1);

    for (guint i = 0; i < sweep->devices->len; i++)
        for (uint32_t port = 0; port < sweep_device(sweep, i)->port_count; port++)
            devices[sweep_device(sweep, i)->ports[port]] = sweep_device(sweep, i);
    for (guint i = 0; i < orders->len; i++) {
        const struct clear_target *target = &g_array_index(orders, struct clear_target, i);

        if (devices[target->port] != NULL && sweep->reads[target->port].state == READ_DONE)
            select_ordered(devices[target->port], target, clearing->selects[target->port]);
        else
            clearing->failures += sweep->topology->ports[target->port].linked;
    }
}

static void choose_on_device(struct clearing *clearing, struct device *device)
{
    static const uint32_t nothing[LAYOUT_COUNT];
    const struct sweep *sweep = clearing->sweep;
    bool any = false;

    for (uint32_t i = 0; i < device->port_count; i++) {
        const uint32_t id = device->ports[i];

        if (sweep->config->error_clear != 0 && sweep->reads[id].state == READ_DONE)
            select_filling(device, id, clearing->selects[id]);
        any |= memcmp(clearing->selects[id], nothing, sizeof nothing) != 0;
    }
    if (any) {
        g_ptr_array_add(clearing->devices, device);
        subnet_verify(sweep->subnet, device->ports[0], false);
    }
}

static void choose(struct clearing *clearing)
{
    const struct sweep *sweep = clearing->sweep;

    if (sweep->orders->clears != NULL)
        choose_ordered(clearing, sweep->orders->clears);
    for (guint i = 0; i < sweep->devices->len; i++)
        choose_on_device(clearing, sweep_device(sweep, i));
}

/* A Set to a LID that changed hands would clear somebody else's counters. */
static void drop_unconfirmed(struct clearing *clearing)
{
    struct subnet *subnet = clearing->sweep->subnet;

    subnet_settle(subnet);
    const struct topology *latest = subnet_topology(subnet);

    for (guint i = clearing->devices->len; i-- > 0;) {
        const struct device *device = clearing->devices->pdata[i];
        const struct topo_port *port = &latest->ports[device->ports[0]];

        if (!subnet_verified(subnet, device->ports[0]) || !port->addressable || port->lid != device->lid) {
            g_ptr_array_remove_index_fast(clearing->devices, i);
            clearing->failures++;
        }
    }
}

void clears_run(struct sweep *sweep)
{
    if (sweep->orders->clears == NULL && sweep->config->error_clear == 0)
        return;
    g_autoptr(GPtrArray) devices = g_ptr_array_new();
    g_autofree void *selects = g_malloc0_n(sweep->topology->port_span + 1, sizeof(uint32_t[LAYOUT_COUNT]));
    struct clearing clearing = {.sweep = sweep, .selects = selects, .devices = devices};
    struct worker workers[WORKERS];

    choose(&clearing);
    drop_unconfirmed(&clearing);
    for (size_t i = 0; i < WORKERS; i++) {
        workers[i] = (struct worker){.clearing = &clearing};
        work(&workers[i]);
    }
    engine_finish(sweep->engine);
    if (clearing.failures > 0 && sweep->orders->clears != NULL)
        g_warning("clear_hardware: %u ports or devices did not answer, and are not cleared",
                  clearing.failures);
}
