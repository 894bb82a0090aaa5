/* MultiPathRecord: a path query for each pair from a list of sources and a list of destinations. */
#include "sm/sa_paths.h"

#define FIXED_SIZE 24 /* the GIDs follow */

/* The components before these are a PathRecord's from PATH_RAW to PATH_LIFE, laid out alike. */
enum multipath_component {
    MULTI_SERVICE_HIGH = PATH_LIFE - PATH_RAW + 1,
    MULTI_INDEPENDENCE,
    MULTI_RESERVED,
    MULTI_SOURCES,
    MULTI_DESTINATIONS,
    MULTI_SERVICE_LOW
};

/* Turns the query into one for paths between two GIDs, which the caller writes into `path`. */
static void restate(struct sa_query *query, uint8_t *path)
{
    const bool has_service = sa_given(query, MULTI_SERVICE_HIGH) && sa_given(query, MULTI_SERVICE_LOW);

    memcpy(path + sa_offset(&sa_paths, PATH_RAW), query->wanted, sa_offset(query->type, MULTI_SERVICE_HIGH));
    path[0] = (uint8_t)sa_wanted(query, MULTI_SERVICE_HIGH);
    memcpy(path + 1, sa_wanted_bytes(query, MULTI_SERVICE_LOW), sizeof(uint64_t) - 1);
    query->mask = (query->mask & (COMPONENT(MULTI_SERVICE_HIGH) - 1)) << PATH_RAW | COMPONENT(PATH_SGID) |
                  COMPONENT(PATH_DGID) |
                  (has_service ? COMPONENT(PATH_SERVICE_HIGH) | COMPONENT(PATH_SERVICE_LOW) : 0);
    query->type = &sa_paths;
    query->wanted = path;
}

static uint16_t list_pairs(struct sa_query *query)
{
    const size_t sources = sa_wanted(query, MULTI_SOURCES);
    const size_t ends = sources + sa_wanted(query, MULTI_DESTINATIONS);
    const bool counted = sa_given(query, MULTI_SOURCES) && sa_given(query, MULTI_DESTINATIONS);
    const uint8_t *gids = query->wanted + FIXED_SIZE;
    uint8_t path[PATH_RECORD_SIZE] = {0};
    uint16_t status = 0;

    if (!counted)
        return SA_STATUS(INSUF_COMPS);
    if (FIXED_SIZE + ends * GID_SIZE > query->wanted_size)
        return SA_STATUS(REQ_INVALID);
    for (size_t i = 0; i < ends; i++)
        if (gids[i * GID_SIZE] == MULTICAST_GID)
            return SA_STATUS(INVALID_GID);
    struct sa_query each = *query;

    restate(&each, path);
    each.room = sa_given(&each, PATH_COUNT) ? sa_wanted(&each, PATH_COUNT) : ends * ends;
    for (size_t from = 0; from < sources; from++) {
        for (size_t to = sources; to < ends && each.count < each.room && status == 0; to++) {
            memcpy(path + sa_offset(&sa_paths, PATH_SGID), gids + from * GID_SIZE, GID_SIZE);
            memcpy(path + sa_offset(&sa_paths, PATH_DGID), gids + to * GID_SIZE, GID_SIZE);
            status = sa_paths.list(&each);
        }
    }
    query->type = &sa_paths;
    return status;
}

const struct sa_type sa_multipaths = {
    .attribute = UMAD_SA_ATTR_MULTI_PATH_REC,
    .size = FIXED_SIZE,
    .starts = {0,  1,  4,  24, 32,  40,  41,  48,  64,  76,  80, 82,
               88, 90, 96, 98, 104, 112, 114, 120, 128, 136, 192},
    .get_multi = list_pairs,
};
