/* The PortInfo attribute and the state machine behind it. */
#pragma once

#include "sim/core/model.h"

/* Bit offset and width, for wire_get() and wire_put() on a port's `info`. */
#define PORTINFO_M_KEY 0, 64
#define PORTINFO_PREFIX 64, 64
#define PORTINFO_SM_LID 144, 16
#define PORTINFO_PROTECTION 272, 2
#define PORTINFO_SM_SL 292, 4
#define PORTINFO_VL_CAP 296, 4
#define PORTINFO_OPERATIONAL_VLS 344, 4
#define PORTINFO_M_KEY_VIOLATIONS 352, 16
#define PORTINFO_P_KEY_VIOLATIONS 368, 16
#define PORTINFO_Q_KEY_VIOLATIONS 384, 16

#define SIM_GUIDS_PER_PORT 8
#define SIM_CAP_IS_SM_DISABLED 0x400U

void sim_portinfo_init(struct sim_port *port);
void sim_portinfo_read(const struct sim_port *port, uint8_t arrival_port, uint8_t *data);

/* Changes nothing if it refuses. */
enum sim_status sim_portinfo_write(struct sim_fabric *fabric, struct sim_port *port, const uint8_t *data);

void sim_portinfo_count_violation(struct sim_port *port, unsigned offset, unsigned width);
uint32_t sim_port_capabilities(const struct sim_port *port);
unsigned sim_port_physical_state(const struct sim_port *port);
