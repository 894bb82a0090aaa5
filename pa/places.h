/* Finding ports and subnet managers as the PA names them. */
#pragma once

#include "sm/topology.h"

#include <glib.h>

/* The ids of the listed ports that go by the LID: one of an adapter's, or all of a switch's. */
GArray *places_at_lid(const struct topology *topology, uint64_t lid);

/* The master, or the best of the others. NULL if there is none. */
const struct topo_manager *places_manager(const struct topology *topology, bool standby);
