/* SL-to-VL tables, if the site gives one, and arbitration that lets every VL send. */
#include "sm/manage.h"

#include <infiniband/mad.h>

#define SERVICE_LEVELS 16
#define EVERY_INPUT_PORT (UINT32_C(1) << 17)
#define LOW_PRIORITY_BLOCK (UINT32_C(1) << 16)
#define EQUAL_WEIGHT 64

/* What the link has, or will have once it is armed. */
static unsigned lanes_of(const struct port *port)
{
    const uint32_t code = port->info.state > LINK_INIT
                              ? port->info.operational_vls
                              : MIN(mad_get_field(port->record->info, 0, IB_PORT_VL_CAP_F),
                                    mad_get_field(port->peer->record->info, 0, IB_PORT_VL_CAP_F));

    return MAX(smp_data_vls(code), 1);
}

/* A VL that the link lacks would drop its packets, so such levels share those that it has. */
void qos_describe_map(const struct port *port, uint8_t *data)
{
    const uint8_t *lanes = port->node->subnet->sm->sl_to_vl;

    for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++)
        data[sl / 2] |= (uint8_t)(lanes[sl] % port->record->lanes << (sl % 2 == 0 ? 4 : 0));
}

void qos_describe_arbitration(const struct port *port, uint8_t *data)
{
    for (size_t vl = 0; vl < port->record->lanes; vl++) {
        data[2 * vl] = (uint8_t)vl;
        data[2 * vl + 1] = EQUAL_WEIGHT;
    }
}

static void encode(const struct mad_request *request, uint8_t *data)
{
    if (request->attribute == SMP_SL_TO_VL)
        qos_describe_map(request->context, data);
    else
        qos_describe_arbitration(request->context, data);
}

/* A port without these tables has only VL 0, and needs none. */
static void on_answer(const struct mad_request *request, const struct mad_reply *reply)
{
    struct port *port = request->context;

    port->sl_to_vl_fresh = false;
    port->record->lacks_qos |= reply->outcome != MAD_ANSWERED;
    if (reply->outcome == MAD_ANSWERED || mad_unsupported(reply))
        return;
    port->record->has_qos = false;
    ports_fail(port, PROBLEM_NO_ANSWER, "its VL tables", reply);
}

static void write_table(struct sm *sm, struct port *port, uint16_t attribute, uint32_t modifier)
{
    static const struct mad_operation operation = {CLASS_DIRECTED_SMP, true, encode, on_answer};
    struct mad_request request = route_to(port, &operation, attribute);

    request.modifier = modifier | (is_switch(port->node) ? port->number : 0);
    sm_submit(sm, request);
}

static void apply_to(struct sm *sm, struct port *port)
{
    const struct node *node = port->node;

    port->record->has_qos = true;
    port->record->lacks_qos = false;
    port->record->lanes = (uint8_t)lanes_of(port);
    write_table(sm, port, SMP_VL_ARBITRATION, LOW_PRIORITY_BLOCK);
    if (!is_switch(node))
        write_table(sm, port, SMP_SL_TO_VL, 0);
    else if (switch_field(node, IB_SW_OPT_SLTOVL_MAPPING_F) & 1)
        write_table(sm, port, SMP_SL_TO_VL, EVERY_INPUT_PORT);
    else
        for (uint32_t input = !switch_field(node, IB_SW_ENHANCED_PORT0_F); input <= node->info.port_count;
             input++)
            write_table(sm, port, SMP_SL_TO_VL, input << 8);
}

static void follow_reload(struct sm *sm)
{
    if (memcmp(sm->sl_to_vl, sm_settings(sm)->sl_to_vl, sizeof sm->sl_to_vl) == 0)
        return;
    memcpy(sm->sl_to_vl, sm_settings(sm)->sl_to_vl, sizeof sm->sl_to_vl);
    FOR_EACH_NODE (node, sm->subnet)
        FOR_EACH_PORT (port, node)
            if (port->record != NULL)
                port->record->has_qos = false;
}

void qos_apply(struct sm *sm)
{
    if (!sm_settings(sm)->has_sl_to_vl)
        return;
    follow_reload(sm);
    FOR_EACH_NODE (node, sm->subnet)
        FOR_EACH_PORT (port, node)
            if (port->record != NULL && !port->record->has_qos && port->peer != NULL &&
                port->peer->record != NULL && route_reaches(port) && backoff_due(sm, &port->record->backoff))
                apply_to(sm, port);
    engine_finish(sm->subnet->engine);
}
