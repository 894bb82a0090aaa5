/* The subnet administrator: answers hosts from the manager's model, and keeps what they register. */
#pragma once

#include "sm/model.h"

#define FIRST_MLID 0xc000

struct sm;
struct sa;

/* It exists only while the agent is master. */
struct sa *sa_new(struct sm *sm);
void sa_free(struct sa *sa);

/* Creates the groups that the partitions call for. Called at the start, and after each reload. */
void sa_configure(struct sa *sa);

/* Answers one request of the SA's class, with engine_send(). It never runs the engine. */
void sa_answer(struct sa *sa, const struct mad_incoming *request);

/* An end port came into service, or left it. One that left loses all that it had registered. */
void sa_port_arrived(struct sa *sa, const struct port *holder);
void sa_port_left(struct sa *sa, const struct port *holder);

/* Passes a trap's Notice on to its subscribers. */
void sa_forward_notice(struct sa *sa, const uint8_t *notice, const struct port *issuer);

/*
 * Calls `program` for each MLID whose members changed since the last call, or with `all` for every MLID
 * in use too. `members` is an array of struct port, the holders of LIDs; it is empty for a deleted group.
 */
void sa_take_groups(struct sa *sa, bool all,
                    void (*program)(void *context, uint16_t mlid, const GPtrArray *members), void *context);
bool sa_groups_changed(const struct sa *sa);
uint32_t sa_group_count(const struct sa *sa);
