/* A device's subnet management agent. */
#pragma once

#include "sim/core/events.h"

/* Turns the request's attribute into the reply's, in place. */
enum sim_status sim_sma_serve(struct sim_fabric *fabric, const struct sim_arrival *request);
