/* Choosing and opening the host's own port. */
#pragma once

#include "config/config.h"

#define ADAPTER_NAME_SIZE 20
#define MAX_PKEYS 128

/* One port of one of the kernel's devices. */
struct local_name {
    char adapter[ADAPTER_NAME_SIZE];
    int number;
};

/* The two are the same, except on multi-plane adapters, which have a separate device for SMPs. */
struct local_choice {
    struct local_name perf, smp;
    uint64_t guid;
};

struct local_channel {
    int descriptor, agent;
    bool serves;       /* requests from others come in on it */
    bool never_blocks; /* a read may be tried without polling first */
};

enum served_class {
    SERVED_DIRECTED,
    SERVED_ROUTED,
    SERVED_SA,
    SERVED_COUNT
};

struct local_port {
    struct local_choice choice;
    int issm; /* -1 unless we are a subnet manager */
    struct local_channel served[SERVED_COUNT];
    struct local_channel perf, smp; /* they share a descriptor if they share a device */
    uint16_t pkeys[MAX_PKEYS];
    uint16_t pkey_index; /* of the management P_Key */
};

/* The first active InfiniBand port, or else the first with a link. The error starts with "no device". */
bool local_port_choose(const struct config *config, struct local_choice *choice, GError **error);

/* Registers as a pure client: nothing unasked is delivered, and IsSM is never set. */
struct local_port *local_port_open(const struct local_choice *choice, GError **error);
void local_port_close(struct local_port *port);

/* Takes a subnet manager's requests, and sets IsSM, until the port is closed. It may be tried again. */
bool local_port_serve(struct local_port *port, GError **error);

/* Rereads the P_Key table, which the subnet manager may rewrite. Returns whether it changed. */
bool local_port_refresh(struct local_port *port);

/* The index of a key of that partition, preferring full membership; -1 if there is none. */
int local_port_find_pkey(const struct local_port *port, uint16_t pkey);

/* Like umad_recv(), on both channels. */
int local_port_receive(const struct local_port *port, void *buffer, int *length, int timeout_ms);
