#include "mad/smp.h"

#include "base/shared.h"

#include <infiniband/mad.h>

#define VENDOR_BULL 0x119f
#define SPEED_CODE_QDR 4
#define PORT_COUNT_MAX 254

_Static_assert(sizeof(struct port_info) == 20, "struct port_info must have no padding");

static uint32_t field(const uint8_t *data, enum MAD_FIELDS name)
{
    return mad_get_field(unconst(data), 0, name);
}

static uint64_t field64(const uint8_t *data, enum MAD_FIELDS name)
{
    return mad_get_field64(unconst(data), 0, name);
}

bool smp_node_info(const uint8_t *data, struct node_info *info)
{
    *info = (struct node_info){
        .guid = field64(data, IB_NODE_GUID_F),
        .system_guid = field64(data, IB_NODE_SYSTEM_GUID_F),
        .port_guid = field64(data, IB_NODE_PORT_GUID_F),
        .vendor = field(data, IB_NODE_VENDORID_F),
        .revision = field(data, IB_NODE_REVISION_F),
        .device = (uint16_t)field(data, IB_NODE_DEVID_F),
        .partition_cap = (uint16_t)field(data, IB_NODE_PARTITION_CAP_F),
        .type = (uint8_t)field(data, IB_NODE_TYPE_F),
        .port_count = (uint8_t)field(data, IB_NODE_NPORTS_F),
        .arrival_port = (uint8_t)field(data, IB_NODE_LOCAL_PORT_F),
    };
    return info->guid != 0 && info->type >= NODE_ADAPTER && info->type <= NODE_ROUTER &&
           info->port_count <= PORT_COUNT_MAX && info->arrival_port <= info->port_count &&
           (info->arrival_port != 0 || info->type == NODE_SWITCH);
}

bool smp_port_info(const uint8_t *data, struct port_info *info)
{
    const uint32_t lid = field(data, IB_PORT_LID_F);

    *info = (struct port_info){
        .capabilities = field(data, IB_PORT_CAPMASK_F),
        .capabilities2 = (uint16_t)field(data, IB_PORT_CAPMASK2_F),
        .lid = lid < LID_LIMIT ? (uint16_t)lid : 0,
        .sm_lid = (uint16_t)field(data, IB_PORT_SMLID_F),
        .state = (uint8_t)MAX(field(data, IB_PORT_STATE_F), LINK_DOWN),
    };
    /* A down port's width and speed are leftovers. */
    if (info->state == LINK_DOWN)
        return true;
    info->width = (uint8_t)field(data, IB_PORT_LINK_WIDTH_ACTIVE_F);
    info->speed = (uint8_t)field(data, IB_PORT_LINK_SPEED_ACTIVE_F);
    info->extended_speed = (uint8_t)field(data, IB_PORT_LINK_SPEED_EXT_ACTIVE_F);
    /* LinkSpeedExtActive2, bits 449 and 450, is newer than Debian's libibmad. */
    info->extended_speed2 = (data[56] >> 5) & 3;
    info->mtu = (uint8_t)field(data, IB_PORT_NEIGHBOR_MTU_F);
    info->operational_vls = (uint8_t)field(data, IB_PORT_OPER_VLS_F);
    return info->state <= LINK_ACTIVE;
}

struct sm_info smp_sm_info(const uint8_t *data)
{
    return (struct sm_info){
        .activity = field(data, IB_SMINFO_ACT_F),
        .priority = (uint8_t)field(data, IB_SMINFO_PRIO_F),
        .state = (uint8_t)field(data, IB_SMINFO_STATE_F),
    };
}

enum fec_mode smp_fec_mode(const uint8_t *port_info_extended)
{
    /* 1 is the Fire code and 3 low-latency Reed-Solomon, which perfquery also reads in the plain layout. */
    const uint32_t mode = field(port_info_extended, IB_PORT_EXT_FEC_MODE_ACTIVE_F);

    if ((field(port_info_extended, IB_PORT_EXT_CAPMASK_F) & 1) == 0)
        return FEC_UNTOLD;
    if (mode == 0)
        return FEC_NONE;
    return mode == 2 || mode == 4 ? FEC_REED_SOLOMON : FEC_OTHER;
}

bool smp_may_be_fdr10(const struct node_info *node, const struct port_info *port)
{
    /* Mellanox's chips from ConnectX-3 and SwitchX to ConnectX-6 and Quantum, under any vendor's id. */
    static const struct {
        uint16_t first, last;
    } chips[] = {{0x1003, 0x101b}, {0xa2d2, 0xa2d2}, {0xc738, 0xc73b}, {0xc839, 0xc839},
                 {0xcb20, 0xcb20}, {0xcf08, 0xcf09}, {0xd2f0, 0xd2f0}};

    if (port->speed != SPEED_CODE_QDR || port->extended_speed != 0)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(chips); i++)
        if (node->device >= chips[i].first && node->device <= chips[i].last)
            return true;
    return node->vendor == VENDOR_BULL && node->device >> 8 == 0x1b;
}

bool smp_is_fdr10(const uint8_t *mellanox_port_info)
{
    return (field(mellanox_port_info, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F) & 1) != 0;
}

const char *node_type_name(enum node_type type)
{
    static const char *const names[] = {"unknown", "adapter", "switch", "router"};

    return names[type];
}

const char *link_state_name(enum link_state state)
{
    static const char *const names[] = {"unknown", "down", "init", "armed", "active"};

    return names[state];
}

const char *manager_state_name(enum manager_state state)
{
    static const char *const names[] = {"inactive", "discovering", "standby", "master"};

    return state <= MANAGER_MASTER ? names[state] : "unknown";
}

uint8_t smp_data_vls(uint32_t code)
{
    static const uint8_t counts[] = {0, 1, 2, 4, 8, 15};

    return code < G_N_ELEMENTS(counts) ? counts[code] : 0;
}
