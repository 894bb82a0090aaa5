/*
 * PerfMgt answers carry no GUID. So after each round of reading, devices whose answers look odd are
 * identified by directed route, and whatever was read through a LID that changed hands is read again.
 */
#include "pm/sweep.h"

#include <inttypes.h>

/* Enough to read, reread an odd answer, and reread after a LID changed meanwhile. */
#define MAX_ROUNDS 4
#define ODD (EVIDENCE_FELL | EVIDENCE_TOO_FAST)

static bool ask_devices(struct sweep *sweep)
{
    bool any = false;

    for (guint i = 0; i < sweep->devices->len; i++) {
        struct device *device = sweep_device(sweep, i);

        device->answered = device->timed_out = device->moved = device->refused_wide = device->answered_wide =
            false;
        device->evidence = device->costly_evidence = 0;
        device->asked = device_can_be_asked(device) && reader_read(device);
        device->rounds += device->asked;
        any |= device->asked;
    }
    return any;
}

static bool in_doubt(const struct device *device)
{
    return ((device->evidence | device->costly_evidence) & ODD) != 0 || device->refused_wide ||
           (device->returned && device->answered);
}

static void report_links(const struct device *device)
{
    const struct sweep *sweep = device->sweep;

    for (uint32_t i = 0; i < device->port_count; i++) {
        const unsigned evidence = sweep->reads[device->ports[i]].evidence;

        if (evidence & EVIDENCE_BOUNCED)
            subnet_link_bounced(sweep->subnet, device->ports[i]);
        else if ((evidence & (EVIDENCE_RECEIVED | EVIDENCE_BLIND_TO_BOUNCES | ODD)) == EVIDENCE_RECEIVED)
            subnet_link_carried(sweep->subnet, device->ports[i]);
    }
}

/* A `late` round follows a change or a doubt, and the next change may be close behind. */
static void report(const struct device *device, bool late)
{
    struct subnet *subnet = device->sweep->subnet;

    if (device->rounds == 1)
        report_links(device);
    if (device->timed_out || in_doubt(device))
        subnet_verify(subnet, device->ports[0], !device->answered);
    else if (late ||
             ((device->evidence & EVIDENCE_NEW_ERRORS) != 0 && device_node(device)->type != NODE_SWITCH))
        subnet_glance_at_lid(subnet, device->ports[0]);
}

static void fall_silent(struct device *device)
{
    device->silent = true;
    g_message("\"%s\" (0x%016" PRIx64 ") does not answer at LID %u", device_node(device)->name,
              device_node(device)->guid, device->lid);
}

static void resolve_doubt(struct device *device)
{
    if (!subnet_verified(device->sweep->subnet, device->ports[0])) {
        reader_take_back(device, READ_FAILED);
        return;
    }
    device->returned = false;
    if (device->refused_wide && !device->answered_wide && device->rounds < MAX_ROUNDS - 1)
        reader_reconsider(device);
    /* One garbled answer would add a whole reading to the totals for good, so it takes two that agree. */
    for (uint32_t i = 0; i < device->port_count; i++) {
        const struct port_read *read = &device->sweep->reads[device->ports[i]];

        if (((read->evidence & ODD) != 0 && (!read->doubted || read->disagrees)) ||
            (read->state == READ_FAILED && device->refused_wide && device->rounds == 1))
            reader_read_again(device, device->ports[i]);
    }
}

static void judge(struct device *device, bool lids_in_doubt)
{
    device->waited |= (device->evidence & EVIDENCE_WAITED) != 0;
    if (device->moved)
        reader_take_back(device, READ_NOT_YET);
    else if (device->timed_out && !device->answered)
        fall_silent(device);
    else if (in_doubt(device))
        resolve_doubt(device);
    else if (device->asked && lids_in_doubt && !subnet_confirmed(device->sweep->subnet, device->ports[0]))
        reader_take_back(device, READ_FAILED);
}

static void start(struct sweep *sweep)
{
    sweep->doubts = table_fork(NULL, COLUMN_COUNT);
    memset(sweep->reads, 0, sweep->topology->port_span * sizeof *sweep->reads);
    for (guint i = 0; i < sweep->devices->len; i++) {
        struct device *device = sweep_device(sweep, i);

        device->rounds = 0;
        device->waited = false;

        /* If SMPs do not reach it either, the subnet's own probe stands for ours. */
        if (device->silent && device->routable && device->lid != 0 && !device->skipped)
            reader_probe(device);
    }
}

void rounds_read_all(struct sweep *sweep)
{
    start(sweep);
    for (unsigned round = 0; round < MAX_ROUNDS && (ask_devices(sweep) || round == 0); round++) {
        engine_finish(sweep->engine);
        if (round == 0)
            costly_read(sweep);
        for (guint i = 0; i < sweep->devices->len; i++)
            if (sweep_device(sweep, i)->asked)
                report(sweep_device(sweep, i), round > 0);
        if (round == 0)
            subnet_follow(sweep->subnet);
        else
            subnet_settle(sweep->subnet);
        devices_update(sweep);
        for (guint i = 0; i < sweep->devices->len; i++)
            judge(sweep_device(sweep, i), subnet_lids_in_doubt(sweep->subnet));
    }
    table_unref(g_steal_pointer(&sweep->doubts));
}
