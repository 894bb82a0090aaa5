/* Whole subnets at once. Both check everything first, so a refusal leaves the fabric as it was. */
#pragma once

#include "sim/core/model.h"

struct sim_placement {
    const char *subnet; /* NULL for a new one */
    bool managed;
};

struct sim_tree {
    unsigned pods, leaves, spines, hosts, cores, trunk, spare;
    struct sim_rate rate;
};

bool sim_add_tree(struct sim_fabric *fabric, const struct sim_tree *tree, struct sim_placement placement,
                  GError **error);
bool sim_add_file(struct sim_fabric *fabric, const char *path, struct sim_placement placement,
                  GError **error);
