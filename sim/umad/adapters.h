#pragma once

#include "sim/umad/transport.h"

/* The port that libibumad would pick. A NULL adapter, or port 0, leaves that choice open. */
bool choose_port(const char *adapter, int number, struct sim_local_port *chosen);

/* Makes the check of permissions that opening the port's device file would. Sets errno if it fails. */
bool may_open(const struct sim_local_port *port);
