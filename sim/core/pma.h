/* A device's performance management agent. */
#pragma once

#include "sim/core/events.h"

enum sim_profile_name {
    PROFILE_BASIC,
    PROFILE_NO_IETF,
    PROFILE_EXTENDED,
    PROFILE_MODERN
};

void sim_pma_set_profile(struct sim_node *node, enum sim_profile_name name);

/* Turns the request's attribute into the reply's, in place. */
enum sim_status sim_pma_serve(struct sim_fabric *fabric, const struct sim_arrival *request);
