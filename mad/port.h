/* Choosing and opening the host's own port. */
#pragma once

#include "base/error.h"

#include <stdint.h>

#define ADAPTER_NAME_SIZE 20

struct local_choice {
    char adapter[ADAPTER_NAME_SIZE];
    int number;
    uint16_t pkey_index; /* of the management P_Key */
};

struct local_port {
    struct local_choice choice;
    int descriptor;
    int smp_agent;
    int perf_agent;
};

/* The first active InfiniBand port, or else the first with a link. The error starts with "no device". */
bool local_port_choose(struct local_choice *choice, GError **error);

/* Registers as a pure client: nothing unasked is delivered, and IsSM is never set. */
struct local_port *local_port_open(const struct local_choice *choice, GError **error);
void local_port_close(struct local_port *port);
