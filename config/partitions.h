/* OpenSM's partitions.conf. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* A multicast group that exists before anybody joins it. */
struct partition_group {
    uint8_t mgid[16];
    uint32_t qkey, flow_label;
    uint16_t pkey;                        /* with its membership bit set */
    uint8_t mtu, rate, sl, traffic_class; /* MTU and rate as the SA's codes */
};

struct partitions;

/* With a NULL path, everyone is a full member of the default partition, which has IPoIB. */
struct partitions *partitions_load(const char *path, GError **error);
void partitions_free(struct partitions *partitions);

struct partition_candidate {
    uint64_t port_guid;
    const char *type; /* "adapter", "switch" or "router" */
    bool is_manager;  /* it is always a full member of the default partition */
};

/* Writes the end port's P_Keys, the one for index 0 first. Returns how many, at most `room`. */
size_t partitions_keys(const struct partitions *partitions, const struct partition_candidate *port,
                       uint16_t *keys, size_t room);

/* Whether everyone is a full member of the default partition and of no other, so that nothing needs
 * enforcing. */
bool partitions_are_trivial(const struct partitions *partitions);

/* The service level of a partition's paths; 0 for one that is not defined. */
uint8_t partitions_sl(const struct partitions *partitions, uint16_t pkey);

/* Of struct partition_group. */
const GArray *partitions_groups(const struct partitions *partitions);
