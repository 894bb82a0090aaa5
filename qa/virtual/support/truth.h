/* The simulator's answers, parsed. A port is spelled as in its commands, such as "leaf01:1". */
#pragma once

#include "pm/counters.h"
#include "qa/unit/support/unit.h"
#include "qa/virtual/support/virtual.h"

/* Each leaf has hosts on ports 1 to 4, spines on 5 and 6, and nothing on 7 and 8. The agent is on node001. */
#define SMALL_TREE "fattree leaves=2 spines=2 hosts=4 spare=2"
#define SMALL_TREE_LINKS 12

#define ANY (-1)

/* The number after " NAME=" in an answer. */
uint64_t answer_number(const char *answer, const char *name);

/* All that the port has really counted. */
uint64_t true_total(const char *port, enum counter counter);

uint64_t true_lid(const char *port);

/* Packets since the last `sent reset`. Each argument may be ANY. */
uint64_t packets_sent(int class, int method, int attribute);
