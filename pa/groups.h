/* Who belongs to which group. It depends only on a topology and a configuration, so images share it. */
#pragma once

#include "config/config.h"
#include "sm/topology.h"

struct member {
    uint32_t port, peer;
    bool internal;   /* the peer is a member too */
    bool lists_link; /* it stands for its link: it is external, or comes before its peer */
};

struct group {
    uint64_t *chosen;       /* a bit for each port id, down ports too */
    struct member *members; /* the chosen ports that are linked, by LID and then port number */
    uint32_t member_count, internal_count, node_count;
    bool same_as_all; /* then it borrows the members of All */
};

struct groups {
    const struct topology *topology;
    const struct config *config;
    uint32_t count, vf_count;
    struct vf_spec vfs[MAX_VIRTUAL_FABRICS];
    struct group all[]; /* by the configuration's group numbers, and then the virtual fabrics */
};

const struct groups *groups_new(const struct topology *topology, const struct config *config);
const struct groups *groups_ref(const struct groups *groups);
void groups_unref(const struct groups *groups);

static inline void group_choose(struct group *group, uint32_t port)
{
    group->chosen[port / 64] |= UINT64_C(1) << port % 64;
}

static inline bool group_has(const struct group *group, uint32_t port)
{
    return (group->chosen[port / 64] >> port % 64 & 1) != 0;
}

static inline uint32_t group_link_count(const struct group *group)
{
    return group->member_count - group->internal_count / 2;
}
