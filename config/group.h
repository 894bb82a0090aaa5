/* Which ports a site's group chooses by its own rules. Groups that it includes are the caller's to add. */
#pragma once

#include "config/config.h"

struct group_candidate {
    uint64_t node_guid, system_guid;
    const char *type;        /* "adapter", "switch" or "router" */
    const char *description; /* what the node calls itself */
    const char *name;        /* the same, or its name in the node-name-map */
    const char *host;        /* the host within `name`: "gpu01" of "gpu01 mlx5_0" */
};

/* A set of port numbers. */
struct port_numbers {
    uint64_t bits[4];
};

/* The node's ports that the rules choose, port GUIDs aside. */
struct port_numbers group_choose_ports(const struct group_rules *rules, const struct group_candidate *node);

bool group_has_port_guid(const struct group_rules *rules, uint64_t port_guid);

static inline bool port_numbers_have(const struct port_numbers *numbers, uint8_t number)
{
    return (numbers->bits[number / 64] >> number % 64 & 1) != 0;
}
