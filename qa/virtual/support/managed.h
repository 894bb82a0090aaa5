/* The agent as subnet manager, judged by what the simulated devices hold. */
#pragma once

#include "qa/virtual/support/user.h"

#define BARE_TREE SMALL_TREE " unconfigured"

/* A repair needs no more, even if every trap is lost. */
#define REPAIR_TIME (5 * SECONDS)

/* Starts the agent, on the first adapter that was made. */
void managed_start(void);

/* Before the start: a second partition, which the switches' ports must enforce. */
void managed_use_partitions(void);

const struct sm_status *managed_status(void);

/* Why the port is listed as stuck; PROBLEM_NONE if it is not. */
enum port_problem managed_problem(const char *port);

bool truly_active(const char *port);
bool truly_routed(const char *from, const char *to);

/* Sets sent by directed route since the last `sent reset`. The attribute may be ANY. */
uint64_t writes_sent(int attribute);

/*
 * Within the time, every link that cables join to the agent must be Active, every end port there must
 * have a LID of its own, the same as at each earlier check, and packets must get from each to each.
 */
#define assert_up_within(span) check_up_within(span, __FILE__, __LINE__)
void check_up_within(usec_t span, const char *file, int line);

/* Nothing is written, logged or rerouted while the agent looks over the whole fabric again. */
#define assert_at_rest() check_at_rest(__FILE__, __LINE__)
void check_at_rest(const char *file, int line);
