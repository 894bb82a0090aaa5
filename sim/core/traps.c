#include "sim/core/traps.h"

#include "sim/core/events.h"
#include "sim/core/portinfo.h"

#define ATTRIBUTE_NOTICE 0x0002
#define REPEAT_AFTER USEC_PER_SEC
#define MAX_SENDS 8
#define TYPE_URGENT 1
#define TYPE_INFORMATION 4

static void write_trap(uint8_t *smp, const struct sim_port *port, enum sim_trap trap)
{
    uint8_t *notice = smp + WIRE_DATA;

    memset(smp, 0, WIRE_SIZE);
    memcpy(smp, (const uint8_t[]){1, WIRE_CLASS_SMP, 1, WIRE_TRAP}, 4);
    wire_put(smp, AT_TRANSACTION * 8, 64, port->trap);
    wire_put(smp, AT_ATTRIBUTE * 8, 16, ATTRIBUTE_NOTICE);
    wire_put(notice, 0, 1, 1); /* generic */
    wire_put(notice, 1, 7, trap == TRAP_LINK_STATE ? TYPE_URGENT : TYPE_INFORMATION);
    wire_put(notice, 8, 24, port->node->type);
    wire_put(notice, 32, 16, trap);
    wire_put(notice, 48, 16, port->lid);
    wire_put(notice, trap == TRAP_LINK_STATE ? 80 : 96, 16, port->lid);
    if (trap == TRAP_LOCAL_CHANGE)
        wire_put(notice, 128, 32, sim_port_capabilities(port));
}

static sim_action send_trap;

static void post_trap(struct sim_fabric *fabric, struct sim_port *port, enum sim_trap trap, usec_t due,
                      int64_t sends_left)
{
    struct sim_event *event = sim_events_post(fabric->events, due, send_trap);

    write_trap(event->packet, port, trap);
    event->port = port;
    event->tag = port->trap;
    event->value = sends_left;
}

static void send_trap(struct sim_fabric *fabric, struct sim_event *event)
{
    struct sim_port *port = event->port;
    const struct sim_packet packet = {
        .lid = (uint16_t)wire_get(port->info, PORTINFO_SM_LID), .length = WIRE_SIZE, .mad = event->packet};

    if (port->trap != event->tag)
        return;
    port->traps_sent++;
    sim_fabric_send(fabric, port, &packet, fabric->now);
    if (event->value > 1)
        post_trap(fabric, port, (enum sim_trap)wire_get(event->packet + WIRE_DATA, 32, 16),
                  fabric->now + REPEAT_AFTER, event->value - 1);
}

void sim_trap_raise(struct sim_fabric *fabric, struct sim_port *port, enum sim_trap trap)
{
    if (port->node->subnet->managed || port->lid == 0 || wire_get(port->info, PORTINFO_SM_LID) == 0)
        return;
    if (sim_chance(fabric, port->node->trap_loss))
        return;
    port->trap = ++fabric->last_trap;
    post_trap(fabric, port, trap, fabric->now, MAX_SENDS);
}

void sim_trap_repress(struct sim_port *port, const uint8_t *smp)
{
    if (wire_get(smp, AT_TRANSACTION * 8, 64) == port->trap)
        port->trap = 0;
}
