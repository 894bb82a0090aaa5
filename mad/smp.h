/* Subnet management attributes, decoded. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NODE_DESCRIPTION_LENGTH 64
#define PKEYS_PER_BLOCK 32
#define PKEY_BLOCK_SIZE 64
#define LID_LIMIT 0xc000 /* unicast LIDs are below it */

enum smp_attribute {
    SMP_NODE_DESCRIPTION = 0x0010,
    SMP_NODE_INFO = 0x0011,
    SMP_SWITCH_INFO = 0x0012,
    SMP_PORT_INFO = 0x0015,
    SMP_PKEY_TABLE = 0x0016,
    SMP_SL_TO_VL = 0x0017,
    SMP_VL_ARBITRATION = 0x0018,
    SMP_LINEAR_TABLE = 0x0019,
    SMP_MULTICAST_TABLE = 0x001b,
    SMP_SM_INFO = 0x0020,
    SMP_PORT_INFO_EXTENDED = 0x0033,
    SMP_MELLANOX_PORT_INFO = 0xff90,
};

enum node_type {
    NODE_NONE,
    NODE_ADAPTER,
    NODE_SWITCH,
    NODE_ROUTER
};
enum link_state {
    LINK_DOWN = 1,
    LINK_INIT,
    LINK_ARMED,
    LINK_ACTIVE
};
enum manager_state {
    MANAGER_INACTIVE,
    MANAGER_DISCOVERING,
    MANAGER_STANDBY,
    MANAGER_MASTER
};

/* FEC_UNTOLD is a port that does not say, and FEC_OTHER any code that is not counted as Reed-Solomon. */
enum fec_mode {
    FEC_UNASKED,
    FEC_UNTOLD,
    FEC_NONE,
    FEC_OTHER,
    FEC_REED_SOLOMON
};

#define PORT_CAP_IS_SM 0x0002
#define PORT_CAP_EXTENDED_SPEEDS 0x4000
#define PORT_CAP_MASK2 0x8000
#define PORT_CAP2_PORT_INFO_EXTENDED 0x0002
#define PORT_CAP2_EXTENDED_SPEEDS2 0x0800

struct node_info {
    uint64_t guid, system_guid, port_guid;
    uint32_t vendor, revision;
    uint16_t device, partition_cap;
    uint8_t type, port_count, arrival_port;
};

/* The fields that the agent uses, as sent. It has no padding, so memcmp() compares two. */
struct port_info {
    uint32_t capabilities;
    uint16_t capabilities2, lid, sm_lid;
    uint8_t state, width, speed, extended_speed, extended_speed2, mtu, operational_vls;
    uint8_t unused[3];
};

struct sm_info {
    uint32_t activity;
    uint8_t priority, state;
};

/* These return false for a reply that cannot be true. */
bool smp_node_info(const uint8_t *data, struct node_info *info);
bool smp_port_info(const uint8_t *data, struct port_info *info);

struct sm_info smp_sm_info(const uint8_t *data);
enum fec_mode smp_fec_mode(const uint8_t *port_info_extended);

/* FDR10 shows as QDR in PortInfo. Only a vendor attribute, on some chips, tells them apart. */
bool smp_may_be_fdr10(const struct node_info *node, const struct port_info *port);
bool smp_is_fdr10(const uint8_t *mellanox_port_info);

/* "adapter", "switch" or "router"; "down", "init", "armed" or "active". */
const char *node_type_name(enum node_type type);
const char *link_state_name(enum link_state state);
const char *manager_state_name(enum manager_state state);

/* From the code in VLCap or OperationalVLs; 0 if it means nothing. */
uint8_t smp_data_vls(uint32_t code);
