/*
 * Discovers one subnet and follows its changes, with Gets only unless it is told to manage. One thread uses
 * it.
 *
 * Each sweep calls subnet_begin(), reads the counters, passes on what they suggest about links and
 * LIDs, and calls subnet_follow(). Ports are named by the ids of the latest subnet_topology().
 */
#pragma once

#include "mad/engine.h"
#include "sm/status.h"

struct subnet;

enum subnet_health {
    SUBNET_OK,
    SUBNET_NO_MANAGER, /* none answers, but the local port is still active */
    SUBNET_TOO_LARGE,  /* ids ran out; the ports that have one still work */
    SUBNET_INACTIVE,   /* no manager has activated the local port */
    SUBNET_NO_LINK,
    SUBNET_NO_NEIGHBOUR, /* the link is up, but nothing answers through it */
    SUBNET_NO_ADAPTER,   /* the local adapter does not answer */
};

struct subnet *subnet_new(struct engine *engine, struct ids *ids, const struct clock *clock,
                          const struct config *config);
void subnet_free(struct subnet *subnet);
void subnet_configure(struct subnet *subnet, const struct config *config);

/* Before the first sweep: makes the agent a subnet manager. `state_directory` may be NULL. */
void subnet_manage(struct subnet *subnet, const char *state_directory);
/* Does what the manager has to do by now. Call it every few tens of milliseconds between sweeps. */
void subnet_tend(struct subnet *subnet);
/* NULL when observing. */
const struct sm_status *subnet_manager_status(const struct subnet *subnet);

/* Carries on from the topology of an earlier run: ports keep their ids, and missing ones show as down. */
void subnet_resume(struct subnet *subnet, const struct topology *earlier);

/* Makes the next sweep look at everything, as the first does. For a newly opened local port. */
void subnet_distrust(struct subnet *subnet);

/* Checks the local port and starts the probes of silent neighbours. */
void subnet_begin(struct subnet *subnet);

/* The port received packets since the last sweep, so its link needs no check. */
void subnet_link_carried(struct subnet *subnet, uint32_t id);
/* The link went down and up, and may lead elsewhere or run at another rate. */
void subnet_link_bounced(struct subnet *subnet, uint32_t id);
/* A cheap look at whether the port still has its LID. */
void subnet_glance_at_lid(struct subnet *subnet, uint32_t id);
/* Establishes by directed route who the port is and which LID it has. `silent` expects no answer. */
void subnet_verify(struct subnet *subnet, uint32_t id, bool silent);

/* How the port's link corrects errors. FEC_UNASKED until asked, and again after the link retrains. */
enum fec_mode subnet_fec(const struct subnet *subnet, uint32_t id);
void subnet_ask_fec(struct subnet *subnet, uint32_t id);

/* Which VL the port sends each SL on: a nibble for each, SL 0 highest. It is due again once a rotation. */
uint64_t subnet_sl_to_vl(const struct subnet *subnet, uint32_t id);
bool subnet_sl_to_vl_due(const struct subnet *subnet, uint32_t id);
void subnet_ask_sl_to_vl(struct subnet *subnet, uint32_t id);

/* Makes this sweep's routine checks, then settles. */
void subnet_follow(struct subnet *subnet);
/* Does what was asked for above, and follows up every change that it finds. */
void subnet_settle(struct subnet *subnet);

/*
 * While LIDs may be changing hands, readings that look ordinary can be another port's too. Then only
 * those count whose port showed its LID when last asked.
 */
bool subnet_lids_in_doubt(const struct subnet *subnet);

bool subnet_confirmed(const struct subnet *subnet, uint32_t id);

/* Whether the last subnet_verify() of the port succeeded. */
bool subnet_verified(const struct subnet *subnet, uint32_t id);

/* Borrowed until the next call. The same pointer for as long as nothing changes. */
const struct topology *subnet_topology(struct subnet *subnet);

/* Whether PerfMgt requests can leave the host. */
bool subnet_can_be_read(const struct subnet *subnet);
enum subnet_health subnet_health(const struct subnet *subnet);
