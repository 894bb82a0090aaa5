/* Traps: each is repressed, counted, passed on, and taken as a hint of where to look. */

#include "sm/manage.h"

#include <infiniband/mad.h>
#include <infiniband/umad_sm.h>

#define TRAP_LINK_STATE 128
#define TRAP_LOCAL_CHANGE 144

void traps_answer(struct sm *sm, const struct mad_incoming *trap)
{
    struct umad_smp smp;

    memcpy(&smp, trap->mad, sizeof smp);
    struct port *issuer = sm_port_at(sm, mad_get_field(smp.data, 0, IB_NOTICE_ISSUER_LID_F));
    const bool generic = mad_get_field(smp.data, 0, IB_NOTICE_IS_GENERIC_F) != 0;
    const uint32_t number = generic ? mad_get_field(smp.data, 0, IB_NOTICE_TRAP_NUMBER_F) : 0;

    sm->status.traps++;
    if (sm->sa == NULL)
        return;
    smp.method = UMAD_METHOD_TRAP_REPRESS;
    smp.mkey = htobe64(issuer != NULL ? route_key(issuer) : sm->subnet->config->m_key);
    engine_send(sm->subnet->engine, &trap->sender, &smp, sizeof smp, false);
    sm->trapped |= number == TRAP_LINK_STATE;
    if (issuer == NULL)
        return;
    if (number == TRAP_LOCAL_CHANGE) {
        issuer->node->wants_description = true;
        model_want(issuer);
    }
    sa_forward_notice(sm->sa, smp.data, issuer);
}
