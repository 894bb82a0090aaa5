#include "pa/virtual_fabrics.h"

_Static_assert(MAX_VIRTUAL_FABRICS <= 64, "vf_on_lane() has a bit for each");

static struct vf_spec spec_for(const struct config *config, uint16_t pkey)
{
    struct vf_spec spec = {.name = DEFAULT_VF, .pkey = pkey};

    for (guint i = 0; i < config->virtual_fabrics->len; i++)
        if (g_array_index(config->virtual_fabrics, struct vf_spec, i).pkey == pkey)
            return g_array_index(config->virtual_fabrics, struct vf_spec, i);
    if (pkey != DEFAULT_PKEY)
        g_snprintf(spec.name, sizeof spec.name, UNNAMED_VF_PREFIX "0x%04x", pkey);
    return spec;
}

uint32_t vf_list(const struct topology *topology, const struct config *config,
                 struct vf_spec vfs[MAX_VIRTUAL_FABRICS])
{
    bool unlisted[DEFAULT_PKEY + 1] = {false};
    uint32_t count = 0;

    for (uint32_t i = 0; i < topology->membership_count; i++)
        unlisted[topology->memberships[i].pkey] = true;
    unlisted[DEFAULT_PKEY] = false;
    vfs[count++] = spec_for(config, DEFAULT_PKEY);
    for (guint i = 0; i < config->virtual_fabrics->len; i++) {
        const struct vf_spec *named = &g_array_index(config->virtual_fabrics, struct vf_spec, i);

        if (unlisted[named->pkey])
            vfs[count++] = *named;
        unlisted[named->pkey] = false;
    }
    for (uint16_t pkey = 1; pkey < DEFAULT_PKEY && count < MAX_VIRTUAL_FABRICS; pkey++)
        if (unlisted[pkey])
            vfs[count++] = spec_for(config, pkey);
    return count;
}

static bool is_on_switch(const struct topology *topology, uint32_t id)
{
    return topology_port(topology, id) == NULL || topology_node_of(topology, id)->type == NODE_SWITCH;
}

/* For each port of an adapter, a bit for each virtual fabric. */
static uint64_t *adapters_fabrics(const struct groups *groups)
{
    const struct topology *topology = groups->topology;
    uint64_t *fabrics = g_new(uint64_t, topology->port_span + 1);

    for (uint32_t id = 0; id < topology->port_span; id++)
        fabrics[id] = 1;
    for (uint32_t i = 0; i < topology->membership_count; i++)
        fabrics[topology->memberships[i].port] = 0;
    for (uint32_t i = 0; i < topology->membership_count; i++)
        for (uint32_t vf = 0; vf < groups->vf_count; vf++)
            if (groups->vfs[vf].pkey == topology->memberships[i].pkey)
                fabrics[topology->memberships[i].port] |= UINT64_C(1) << vf;
    return fabrics;
}

void vf_choose_ports(struct groups *groups)
{
    const struct topology *topology = groups->topology;
    g_autofree uint64_t *fabrics = adapters_fabrics(groups);

    for (uint32_t i = 0; i < topology->port_count; i++) {
        const uint32_t id = topology->port_ids[i];
        const uint32_t adapter = is_on_switch(topology, id) ? topology->ports[id].peer : id;
        const uint64_t own = is_on_switch(topology, adapter) ? UINT64_MAX : fabrics[adapter];

        for (uint32_t vf = 0; vf < groups->vf_count; vf++)
            if (own >> vf & 1)
                group_choose(&groups->all[groups->count + vf], id);
    }
}

int vf_find(const struct groups *groups, const char *name)
{
    for (uint32_t vf = 0; vf < groups->vf_count; vf++)
        if (strcmp(groups->vfs[vf].name, name) == 0)
            return (int)vf;
    return -1;
}

uint64_t vf_on_lane(const struct groups *groups, const struct image *image, uint32_t port, unsigned vl)
{
    uint64_t fabrics = 0;

    for (uint32_t vf = 0; vf < groups->vf_count && vl != DISCARDING_VL; vf++)
        if (group_has(vf_group(groups, vf), port) && vf_lane(image, port, groups->vfs[vf].sl) == vl)
            fabrics |= UINT64_C(1) << vf;
    return fabrics;
}

int vf_lane_by_name(const struct groups *groups, const struct image *image, uint32_t port, const char *name)
{
    const int vf = vf_find(groups, name);

    if (vf < 0 || !group_has(vf_group(groups, (uint32_t)vf), port))
        return strcmp(name, MANAGEMENT_VF) == 0 ? MANAGEMENT_VL : -1;
    const unsigned vl = vf_lane(image, port, groups->vfs[vf].sl);

    return vl != DISCARDING_VL ? (int)vl : -1;
}

bool vf_clear_targets(const struct groups *groups, const struct image *image, const GArray *ports,
                      const char *name, counter_mask chosen, GArray *targets, GError **error)
{
    bool any_member = false;

    for (guint i = 0; i < ports->len; i++) {
        struct clear_target target = {g_array_index(ports, uint32_t, i), ALL_BANKS, chosen};

        if (name != NULL) {
            const int vl = vf_lane_by_name(groups, image, target.port, name);

            any_member |= vl >= 0;
            /* The map of service levels is read with the counters. Without it the wrong VL would be cleared.
             */
            if (vl < 0 || image_cell(image, BANK_VL0, COLUMN_OFFERED, target.port) == 0)
                continue;
            target.banks = UINT32_C(1) << (BANK_VL0 + vl);
        }
        g_array_append_val(targets, target);
    }
    if (name == NULL || targets->len > 0)
        return true;
    if (any_member)
        return fail(error, ERROR_NOT_READY, "no such port has per-VL counters now; they need the vl set");
    return fail(error, ERROR_NOT_FOUND, "no such port is in a virtual fabric called \"%s\"", name);
}
