/* Multicast groups: sa_groups.c keeps them, and sa_joins.c answers requests about them. */
#pragma once

#include "sm/sa_records.h"

#define MEMBER_RECORD_SIZE 56

enum member_component {
    MC_MGID,
    MC_PORT_GID,
    MC_QKEY,
    MC_MLID,
    MC_MTU_SELECTOR,
    MC_MTU,
    MC_TRAFFIC_CLASS,
    MC_PKEY,
    MC_RATE_SELECTOR,
    MC_RATE,
    MC_LIFE_SELECTOR,
    MC_LIFE,
    MC_SL,
    MC_FLOW_LABEL,
    MC_HOP_LIMIT,
    MC_SCOPE,
    MC_JOIN_STATE,
    MC_PROXY
};

/* A full member, or a send-only full member: those who may create a group, and who keep it alive. */
#define JOIN_SUSTAINS 0x9

struct sa_member {
    uint64_t guid;
    uint64_t owner; /* the port that asked for it */
    uint8_t state;
};

struct sa_group {
    uint8_t record[MEMBER_RECORD_SIZE]; /* without a member */
    GHashTable *members;                /* by GUID */
    uint32_t sustainers;
    bool configured;
};

extern const struct sa_type sa_members;

static inline uint64_t sa_group_get(const struct sa_group *group, enum member_component component)
{
    return sa_get(&sa_members, group->record, component);
}

void sa_groups_open(struct sa *sa);
void sa_groups_close(struct sa *sa);
void sa_groups_drop(struct sa *sa, uint64_t guid);

/* These return NULL if there is none. Groups are numbered from 0, by MLID, up to sa_group_slots(). */
struct sa_group *sa_group_named(const struct sa *sa, const uint8_t *mgid);
struct sa_group *sa_group_at(const struct sa *sa, size_t slot);
size_t sa_group_slots(const struct sa *sa);

/* Gives it an MLID, and an MGID if that is zero. NULL if the switches' tables are full. */
struct sa_group *sa_group_add(struct sa *sa, const uint8_t *record);

/*
 * Adds or changes a member, or removes one whose state is 0. That may end the group, and free it.
 * The caller has charged a new owner; an old one is refunded here.
 */
void sa_group_update(struct sa *sa, struct sa_group *group, struct sa_member member);
