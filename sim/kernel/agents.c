/* Who may register what, and who gets a request. */
#include "sim/kernel/state.h"

#include <errno.h>

enum {
    CLASS_LIMIT = 0x50, /* but for directed routes */
    VERSION_LIMIT = 0x83,
    CLASS_DEVICE_ADMINISTRATION = 0x10,
    CLASS_BOOT_INFORMATION = 0x12,
};

static bool is_smp_class(unsigned mgmt_class)
{
    return mgmt_class == UMAD_CLASS_SUBN_LID_ROUTED || mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE;
}

static bool is_rmpp_class(uint8_t mgmt_class)
{
    return mgmt_class == UMAD_CLASS_SUBN_ADM || mgmt_class == UMAD_CLASS_DEVICE_MGMT ||
           mgmt_class == CLASS_DEVICE_ADMINISTRATION || mgmt_class == CLASS_BOOT_INFORMATION ||
           class_has_oui(mgmt_class);
}

bool agent_moves_large(const struct agent *agent, const uint8_t *mad)
{
    const struct umad_rmpp_packet *packet = (const void *)mad;

    return agent->registration.rmpp_version != 0 && is_rmpp_class(packet->mad_hdr.mgmt_class) &&
           (packet->rmpp_hdr.rmpp_rtime_flags & UMAD_RMPP_FLAG_ACTIVE) != 0;
}

static bool overlap(const struct registration *one, const struct registration *other)
{
    return one->mgmt_class == other->mgmt_class && one->class_version == other->class_version &&
           (!class_has_oui(one->mgmt_class) || one->oui == other->oui) &&
           ((one->methods[0] & other->methods[0]) | (one->methods[1] & other->methods[1])) != 0;
}

static struct agent *claimant(const struct kernel *kernel, const struct sim_port *port,
                              const struct registration *wanted)
{
    for (guint i = 0; i < kernel->descriptors->len; i++) {
        struct descriptor *descriptor = kernel->descriptors->pdata[i];

        for (size_t id = 0; descriptor->local.port == port && id < UMAD_CA_MAX_AGENTS; id++) {
            struct agent *agent = &descriptor->agents[id];

            if (agent->descriptor != NULL && overlap(&agent->registration, wanted))
                return agent;
        }
    }
    return NULL;
}

struct agent *agent_for_request(const struct kernel *kernel, const struct sim_port *port, const uint8_t *mad)
{
    const struct umad_vendor_packet *packet = (const void *)mad;
    const struct umad_hdr *header = &packet->mad_hdr;
    struct registration wanted = {
        .mgmt_class = header->mgmt_class,
        .class_version = header->class_version,
        .oui = (uint32_t)(packet->oui[0] << 16 | packet->oui[1] << 8 | packet->oui[2]),
    };

    wanted.methods[header->method / 64 % 2] = UINT64_C(1) << header->method % 64;
    return claimant(kernel, port, &wanted);
}

static bool well_formed(const struct registration *wanted)
{
    if (wanted->rmpp_version > UMAD_RMPP_VERSION)
        return false;
    /* Class 0 asks for an agent that only sends. */
    if (wanted->mgmt_class == 0)
        return true;
    return (wanted->mgmt_class < CLASS_LIMIT || is_smp_class(wanted->mgmt_class)) &&
           wanted->class_version < VERSION_LIMIT &&
           (wanted->rmpp_version == 0 || is_rmpp_class(wanted->mgmt_class)) &&
           (wanted->oui != 0 || !class_has_oui(wanted->mgmt_class));
}

int descriptor_register(struct descriptor *descriptor, const struct registration *wanted)
{
    const struct sim_local_port *local = &descriptor->local;

    if (descriptor->dead)
        return -EPIPE;
    if (local->port == NULL || !(is_smp_class(wanted->mgmt_class) ? local->has_smi : local->has_gsi))
        return -EPROTONOSUPPORT;
    if (!well_formed(wanted) || claimant(descriptor->kernel, local->port, wanted) != NULL)
        return -EINVAL;
    for (int id = 0; id < UMAD_CA_MAX_AGENTS; id++) {
        if (descriptor->agents[id].descriptor == NULL) {
            descriptor->agents[id] = (struct agent){descriptor, *wanted, ++descriptor->kernel->last_high_tid};
            return id;
        }
    }
    return -ENOMEM;
}

int descriptor_unregister(struct descriptor *descriptor, uint32_t agent_id)
{
    if (agent_id >= UMAD_CA_MAX_AGENTS || descriptor->agents[agent_id].descriptor == NULL)
        return -EINVAL;
    transactions_cancel(&descriptor->agents[agent_id]);
    descriptor->agents[agent_id].descriptor = NULL;
    return 0;
}

void agents_drop_all(struct descriptor *descriptor)
{
    for (uint32_t id = 0; id < UMAD_CA_MAX_AGENTS; id++)
        descriptor_unregister(descriptor, id);
}
