/* Learns what one count of xmit_wait is worth, from the devices whose ports wait. */
#include "pm/sweep.h"

#define TICK 2 /* the byte in PortSamplesControl */
#define ATTEMPTS 2

/* NVIDIA's switches. A tick lasts (Tick + 1) symbol times, in each of which a lane could send a byte. */
static const struct chip {
    uint16_t device;
    uint8_t symbols; /* for one that does not say */
    bool any_width;  /* its ticks are so many bytes of the whole link, whatever its width */
} chips[] = {
    {0xc738, 32, false}, /* SwitchX */
    {0xcb20, 32, false}, /* Switch-IB */
    {0xcf08, 32, false}, /* Switch-IB 2 */
    {0xd2f0, 8, true},   /* Quantum */
    {0xd2f2, 8, true},   /* Quantum-2 */
    {0xd2f4, 8, true},   /* Quantum-3 */
};

static struct chip chip_of(const struct device *device)
{
    for (size_t i = 0; i < G_N_ELEMENTS(chips); i++)
        if (chips[i].device == device_node(device)->device)
            return chips[i];
    return (struct chip){0};
}

static void on_tick(const struct mad_request *request, const struct mad_reply *reply)
{
    struct device *device = request->context;

    if (reply->outcome == MAD_ANSWERED) {
        device->offer.tick_symbols = (uint16_t)(reply->data[TICK] + 1);
        device->sweep->answered_anywhere |= LAYOUT_BIT(LAYOUT_SAMPLES);
    }
    /* A refusal is final. Silence gets one more sweep, since it may be a lost packet. */
    device->offer.unanswered[LAYOUT_SAMPLES]++;
    if (mad_unsupported(reply))
        device->offer.unanswered[LAYOUT_SAMPLES] = ATTEMPTS;
}

static void ask(struct device *device)
{
    static const struct mad_operation operation = {CLASS_PERF, .encode = query_encode, .done = on_tick};

    if (device->offer.tick_symbols != 0 || device->offer.unanswered[LAYOUT_SAMPLES] >= ATTEMPTS ||
        device->target.pending > device->probing_offer || !device_can_be_asked(device))
        return;
    struct mad_request request = query_new(device, &operation, device->ports[0], LAYOUT_SAMPLES);

    request.attempts = ATTEMPTS;
    query_submit(request);
}

static void apply(const struct device *device)
{
    struct sweep *sweep = device->sweep;
    const struct chip chip = chip_of(device);
    const uint64_t symbols = device->offer.tick_symbols != 0 ? device->offer.tick_symbols : chip.symbols;

    for (uint32_t i = 0; i < device->port_count; i++) {
        const uint8_t lanes = sweep->topology->ports[device->ports[i]].lanes;

        if (lanes != 0)
            table_set(sweep->main, COLUMN_TICK_BYTES, device->ports[i],
                      symbols * (chip.any_width ? 1 : lanes));
    }
}

/* A device that needs care is asked only once another has answered, so another goes in its place till then.
 */
static struct device *whom_to_ask(struct sweep *sweep, guint index)
{
    if (!device_needs_care(sweep_device(sweep, index)) ||
        (sweep->answered_anywhere & LAYOUT_BIT(LAYOUT_SAMPLES)))
        return sweep_device(sweep, index);
    for (guint i = 0; i < sweep->devices->len; i++)
        if (device_can_be_asked(sweep_device(sweep, i)) && !device_needs_care(sweep_device(sweep, i)))
            return sweep_device(sweep, i);
    return NULL;
}

void ticks_learn(struct sweep *sweep)
{
    for (guint i = 0; i < sweep->devices->len; i++) {
        struct device *device = sweep_device(sweep, i)->waited ? whom_to_ask(sweep, i) : NULL;

        if (device != NULL)
            ask(device);
    }
    engine_finish(sweep->engine);
    for (guint i = 0; i < sweep->devices->len; i++)
        if (sweep_device(sweep, i)->waited)
            apply(sweep_device(sweep, i));
}
