/* The records that describe the fabric itself. Each starts with the LID of an end port. */
#include "sm/sa_records.h"

#include <infiniband/mad.h>

#define BLOCK_RECORD_SIZE 72 /* 8 bytes that say which block, and an SMP's data */
#define BLOCK_DATA 8
#define INFO_DATA 4 /* where the attribute starts in the other records */
#define NODE_RECORD_SIZE 112
#define NODE_DESCRIPTION 14
#define SWITCH_RECORD_SIZE 24
#define MANAGER_RECORD_SIZE 32
#define LINK_RECORD_SIZE 8
#define LANE_MAP_RECORD_SIZE 16
#define LOW_PRIORITY_BLOCK 1
#define PORT_CAPABILITIES 7
#define MLIDS_IN_RECORD 32
#define MASKS_PER_MLID 16
#define PORTS_IN_MASK 16

static uint16_t list_by_port(struct sa_query *query)
{
    const struct sm *sm = query->sa->sm;
    const uint32_t first = sa_given(query, 0) ? (uint32_t)sa_wanted(query, 0) : 1;
    const uint32_t last = sa_given(query, 0) ? first : sm->top;

    for (uint32_t lid = first; lid <= last && query->count <= query->room; lid++) {
        const struct port *holder = sm_port_at(sm, lid);

        if (holder != NULL && sa_sees(query, holder))
            query->type->list_port(query, holder);
    }
    return 0;
}

/* Fills in the first components of the record, and offers it. */
static void offer_with(struct sa_query *query, uint8_t *record, const uint64_t *values, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        sa_put(query->type, record, i, values[i]);
    sa_offer(query, record);
}

#define OFFER(query, record, ...)                                                                            \
    offer_with(query, record, (const uint64_t[]){__VA_ARGS__},                                               \
               sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

static void list_node(struct sa_query *query, const struct port *holder)
{
    const struct node *node = holder->node;
    const struct node_info *info = &node->info;
    uint8_t record[NODE_RECORD_SIZE] = {0};

    memcpy(record + sa_offset(query->type, NODE_DESCRIPTION), node->description,
           strnlen(node->description, NODE_DESCRIPTION_LENGTH));
    OFFER(query, record, holder->record->lid, 0, UMAD_BASE_VERSION, 1, info->type, info->port_count,
          info->system_guid, info->guid, holder->guid, info->partition_cap, info->device, info->revision,
          holder->number, info->vendor);
}

static void list_port_infos(struct sa_query *query, const struct port *holder)
{
    FOR_EACH_PORT (port, holder->node) {
        uint8_t record[BLOCK_RECORD_SIZE] = {0};

        if (holder_of(port) != holder || port->record == NULL)
            continue;
        memcpy(record + INFO_DATA, port->record->info, SMP_DATA_SIZE);
        /* Before matching, so that guesses are not confirmed either. */
        if (!query->trusted)
            mad_set_field64(record + INFO_DATA, 0, IB_PORT_MKEY_F, 0);
        OFFER(query, record, holder->record->lid, port->number);
    }
}

static void list_switch_info(struct sa_query *query, const struct port *holder)
{
    const struct switch_record *known = holder->node->record;
    uint8_t record[SWITCH_RECORD_SIZE] = {0};

    if (known == NULL || !known->info_known)
        return;
    memcpy(record + INFO_DATA, known->info, sizeof record - INFO_DATA);
    OFFER(query, record, holder->record->lid);
}

static void list_linear_table(struct sa_query *query, const struct port *holder)
{
    const struct switch_record *known = holder->node->record;
    const size_t size = known != NULL && known->table != NULL ? known->table_size : 0;

    for (size_t first = 0; first < size && first <= query->sa->sm->top; first += LIDS_PER_BLOCK) {
        uint8_t record[BLOCK_RECORD_SIZE] = {0};

        memset(record + BLOCK_DATA, UINT8_MAX, LIDS_PER_BLOCK);
        memcpy(record + BLOCK_DATA, known->table + first, MIN(size - first, LIDS_PER_BLOCK));
        OFFER(query, record, holder->record->lid, first / LIDS_PER_BLOCK);
    }
}

static void list_multicast_table(struct sa_query *query, const struct port *holder)
{
    const struct switch_record *known = holder->node->record;

    for (size_t block = 0; known != NULL && block < known->mask_blocks; block++) {
        for (size_t position = 0; position * PORTS_IN_MASK <= holder->node->info.port_count; position++) {
            uint16_t record[BLOCK_RECORD_SIZE / 2] = {0};

            for (size_t i = 0; i < MLIDS_IN_RECORD; i++)
                record[BLOCK_DATA / 2 + i] =
                    htobe16(known->masks[(block * MLIDS_IN_RECORD + i) * MASKS_PER_MLID + position]);
            OFFER(query, (uint8_t *)record, holder->record->lid, position, 0, block);
        }
    }
}

static void list_manager(struct sa_query *query, const struct port *holder)
{
    const struct sm_info *other = &holder->manager.info;
    uint8_t record[INFO_DATA + SMP_DATA_SIZE] = {0};

    if (holder == query->sa->sm->subnet->local) {
        election_describe(query->sa->sm, false, record + INFO_DATA);
        OFFER(query, record, holder->record->lid);
    } else if (manager_answers(holder)) {
        OFFER(query, record, holder->record->lid, 0, holder->guid, 0, other->activity, other->priority,
              other->state);
    }
}

static void list_links(struct sa_query *query, const struct port *holder)
{
    FOR_EACH_PORT (port, holder->node) {
        const struct port *far =
            holder_of(port) == holder && port->peer != NULL ? holder_of(port->peer) : NULL;

        if (far == NULL || far->record == NULL || !sa_sees(query, far))
            continue;
        uint8_t record[LINK_RECORD_SIZE] = {0};

        OFFER(query, record, holder->record->lid, port->number, port->peer->number, far->record->lid);
    }
}

static void list_guids(struct sa_query *query, const struct port *holder)
{
    uint8_t record[BLOCK_RECORD_SIZE] = {0};

    OFFER(query, record, holder->record->lid, 0, 0, 0, holder->guid);
}

static void list_pkey_tables(struct sa_query *query, const struct port *holder)
{
    FOR_EACH_PORT (port, holder->node) {
        for (size_t block = 0; holder_of(port) == holder && block < port->pkey_blocks; block++) {
            uint8_t record[BLOCK_RECORD_SIZE] = {0};

            memcpy(record + BLOCK_DATA, &port->pkeys[block * PKEYS_PER_BLOCK], PKEY_BLOCK_SIZE);
            OFFER(query, record, holder->record->lid, block, port->number);
        }
    }
}

/* The manager knows only the VL tables that it has set itself. */
static bool lanes_known(const struct port *port, const struct port *holder)
{
    return holder_of(port) == holder && port->record != NULL && port->record->has_qos &&
           !port->record->lacks_qos;
}

static void list_lane_maps(struct sa_query *query, const struct port *holder)
{
    const bool on_switch = is_switch(holder->node);
    const unsigned first = on_switch && !switch_field(holder->node, IB_SW_ENHANCED_PORT0_F);
    const unsigned last = on_switch ? holder->node->info.port_count : 0;

    FOR_EACH_PORT (port, holder->node) {
        for (unsigned input = first; input <= last && lanes_known(port, holder); input++) {
            uint8_t record[LANE_MAP_RECORD_SIZE] = {0};

            qos_describe_map(port, record + BLOCK_DATA);
            OFFER(query, record, holder->record->lid, input, on_switch ? port->number : 0);
        }
    }
}

static void list_arbitrations(struct sa_query *query, const struct port *holder)
{
    FOR_EACH_PORT (port, holder->node) {
        uint8_t record[BLOCK_RECORD_SIZE] = {0};

        if (!lanes_known(port, holder))
            continue;
        qos_describe_arbitration(port, record + BLOCK_DATA);
        OFFER(query, record, holder->record->lid, port->number, LOW_PRIORITY_BLOCK);
    }
}

const struct sa_type sa_nodes = {
    .attribute = UMAD_SA_ATTR_NODE_REC,
    .size = NODE_RECORD_SIZE,
    .starts = {0, 16, 32, 40, 48, 56, 64, 128, 192, 256, 272, 288, 320, 328, 352, 864},
    .list = list_by_port,
    .list_port = list_node,
};

const struct sa_type sa_port_infos = {
    .attribute = UMAD_SA_ATTR_PORT_INFO_REC,
    .size = BLOCK_RECORD_SIZE,
    .starts = {0,   16,  24,  32,  96,  160, 176, 192, 224, 240, 256, 264, 272, 280, 288,
               292, 296, 300, 304, 306, 309, 312, 316, 320, 324, 328, 332, 336, 344, 352,
               360, 364, 368, 371, 376, 380, 381, 382, 383, 384, 400, 416, 432, 440, 441,
               443, 448, 451, 456, 460, 464, 480, 488, 512, 528, 532, 536, 539, 544},
    .rules = {[2] = RULE_IGNORED /* options */, [PORT_CAPABILITIES] = RULE_CAPABILITIES},
    .list = list_by_port,
    .list_port = list_port_infos,
};

const struct sa_type sa_switch_infos = {
    .attribute = UMAD_SA_ATTR_SWITCH_INFO_REC,
    .size = SWITCH_RECORD_SIZE,
    .starts = {0, 16},
    .list = list_by_port,
    .list_port = list_switch_info,
};

const struct sa_type sa_linear_tables = {
    .attribute = UMAD_SA_ATTR_LINEAR_FT_REC,
    .size = BLOCK_RECORD_SIZE,
    .starts = {0, 16, 32},
    .list = list_by_port,
    .list_port = list_linear_table,
};

const struct sa_type sa_multicast_tables = {
    .attribute = UMAD_SA_ATTR_MCAST_FT_REC,
    .size = BLOCK_RECORD_SIZE,
    .starts = {0, 16, 20, 23, 32},
    .list = list_by_port,
    .list_port = list_multicast_table,
};

const struct sa_type sa_managers = {
    .attribute = UMAD_SA_ATTR_SM_INFO_REC,
    .size = MANAGER_RECORD_SIZE,
    .starts = {0, 16, 32, 96, 160, 192, 196, 200},
    .list = list_by_port,
    .list_port = list_manager,
};

const struct sa_type sa_links = {
    .attribute = UMAD_SA_ATTR_LINK_REC,
    .size = LINK_RECORD_SIZE,
    .starts = {0, 16, 24, 32, 48},
    .list = list_by_port,
    .list_port = list_links,
};

const struct sa_type sa_guids = {
    .attribute = UMAD_SA_ATTR_GUID_INFO_REC,
    .size = BLOCK_RECORD_SIZE,
    .starts = {0, 16, 24, 32, 64, 128, 192, 256, 320, 384, 448, 512, 576},
    .list = list_by_port,
    .list_port = list_guids,
};

const struct sa_type sa_pkey_tables = {
    .attribute = UMAD_SA_ATTR_PKEY_TABLE_REC,
    .size = BLOCK_RECORD_SIZE,
    .starts = {0, 16, 32, 40},
    .needs_key = true,
    .list = list_by_port,
    .list_port = list_pkey_tables,
};

const struct sa_type sa_lane_maps = {
    .attribute = UMAD_SA_ATTR_SLVL_REC,
    .size = LANE_MAP_RECORD_SIZE,
    .starts = {0, 16, 24, 32},
    .list = list_by_port,
    .list_port = list_lane_maps,
};

const struct sa_type sa_arbitrations = {
    .attribute = UMAD_SA_ATTR_VL_ARB_REC,
    .size = BLOCK_RECORD_SIZE,
    .starts = {0, 16, 24, 32},
    .list = list_by_port,
    .list_port = list_arbitrations,
};
