/*
 * Virtual fabrics. On InfiniBand each is a partition. An adapter's port and its peer are in the
 * partitions of its P_Key table; links between switches carry them all.
 */
#pragma once

#include "pa/groups.h"
#include "pm/image.h"

#define DISCARDING_VL MANAGEMENT_VL /* data that is mapped to it is dropped */

/* The default partition, then the configured ones in use, then the others by P_Key. Returns how many. */
uint32_t vf_list(const struct topology *topology, const struct config *config,
                 struct vf_spec vfs[MAX_VIRTUAL_FABRICS]);

/* Marks the ports of each of the groups' virtual fabrics. */
void vf_choose_ports(struct groups *groups);

/* Its index, or -1. */
int vf_find(const struct groups *groups, const char *name);

static inline const struct group *vf_group(const struct groups *groups, uint32_t vf)
{
    return &groups->all[groups->count + vf];
}

/* The VL that the port sends a service level on. It is known once the port's VLs have been read. */
static inline unsigned vf_lane(const struct image *image, uint32_t port, uint8_t sl)
{
    return image_cell(image, BANK_MAIN, COLUMN_SL_TO_VL, port) >> (60 - 4 * sl) & 15;
}

/* The virtual fabrics whose traffic the port's VL counts, a bit for each. */
uint64_t vf_on_lane(const struct groups *groups, const struct image *image, uint32_t port, unsigned vl);

/* The VL of the fabric called `name`, or of MANAGEMENT_VF, on the port. -1 if the port is no member. */
int vf_lane_by_name(const struct groups *groups, const struct image *image, uint32_t port, const char *name);

/*
 * Appends a struct clear_target for each of `ports` (ids): for all of the port if `name` is NULL, and
 * otherwise for its VL in that virtual fabric. It fails if none is a member with VL counters.
 */
bool vf_clear_targets(const struct groups *groups, const struct image *image, const GArray *ports,
                      const char *name, counter_mask chosen, GArray *targets, GError **error);
