/*
 * The agent without PCP: a sweeper and an admin on the simulated fabric, in virtual time.
 *
 * A test builds a fabric, may change agent.config, and calls agent_start(). Ports are spelled "leaf01:1".
 */
#pragma once

#include "pa/admin.h"
#include "qa/virtual/support/truth.h"

#define NO_VALUE UINT64_MAX

/* The sweeps within which a pulled cable or a new LID must show, and anything else. */
#define PROMPTLY 2
#define EVENTUALLY 30

extern struct test_agent {
    struct config *config;
    char *directory;            /* for its state; NULL for none. The end of the test removes it. */
    struct sweep_orders orders; /* for the next sweep */
    struct sweeper *sweeper;
    struct admin *admin;
    struct snapshot snapshot;  /* as of the last sweep */
    const struct image *image; /* the newest; NULL if there is none */
    usec_t next_start;
    GString *log;
} agent;

/* Starts afresh, with an empty fabric where management packets are no traffic, so that totals are exact. */
void agent_reset(uint32_t seed);

/* The same at 2027-01-01 00:00:01 UTC, with a state directory. Image 1 + 6 N is the first of minute N. */
void agent_reset_to_midnight(void);

/* Names the variant that a looping test is at. A failure prints it, with the agent's log. */
void agent_describe(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* In place of CASE(): the test starts after a reset. */
#define AGENT_CASE(name) ((struct CMUnitTest){#name, agent_run_test, NULL, agent_teardown, name})
void agent_run_test(void **state);
int agent_teardown(void **state);

/* Returns after two sweeps, so that there are deltas. */
void agent_start(void);

/* The fabric goes on while the agent is stopped. A launch or restart returns after one sweep. */
void agent_stop(void);
void agent_launch(void);
void agent_restart(usec_t pause);

/* Stops the agent, and starts its steady clock again. The fabric notices nothing. */
void agent_reboot_host(void);

/* Waits for each sweep's turn, as the monitor does, and returns when the last one is published and stored. */
void agent_sweep(unsigned times);
void agent_sweep_until(uint64_t number);

/* Lets at least that much time pass, with the sweeps that fall due in it. */
void agent_run(usec_t span);

/* Has the next sweep clear these counters in the device. */
void agent_order_clear(const char *port, counter_mask chosen);

const char *agent_state(void);
unsigned agent_logged(const char *text); /* how many times */

/* Of the newest image. All but agent_find() fail the test if the port is not listed. */
uint32_t agent_find(const char *port); /* its id, or NO_ID */
uint32_t agent_id(const char *port);
const struct topo_port *agent_port(const char *port);
enum port_status agent_status(const char *port);
uint64_t agent_cell(const char *port, enum column column);
uint64_t agent_total(const char *port, enum counter counter); /* these three may be NO_VALUE */
uint64_t agent_vl_total(const char *port, unsigned vl, enum counter counter);
uint64_t agent_delta(const char *port, enum counter counter);
double agent_measure(const char *port, unsigned measure);
const struct focus *agent_focus(enum select select); /* of the group All */

/* "0x0002c90400000010:17", which both the simulator and the calls above take. Free it. */
char *agent_key(uint32_t id);

/* The state is ok, there are that many links, and every linked port answered in the last sweep. */
#define assert_healthy(links) check_healthy(links, __FILE__, __LINE__)
void check_healthy(uint32_t links, const char *file, int line);

/* Ends all traffic and sweeps. Every linked port must then have totals, each equal to the truth. */
#define assert_totals_are_true() check_totals_are_true(__FILE__, __LINE__)
void check_totals_are_true(const char *file, int line);
