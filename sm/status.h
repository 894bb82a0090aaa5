/* What the embedded subnet manager tells of its work. */
#pragma once

#include "sm/topology.h"

#define STUCK_PORTS_LISTED 20
#define SM_PROBLEM_SIZE 200

enum port_problem {
    PROBLEM_NONE,
    PROBLEM_NO_ANSWER,
    PROBLEM_REFUSED,
    PROBLEM_NO_LID,
    PROBLEM_SILENT_NEIGHBOUR,
    PROBLEM_DUPLICATE_GUID,
    PROBLEM_NEIGHBOUR,
};

struct stuck_port {
    uint64_t node_guid;
    uint8_t number, problem;
    char description[NODE_NAME_SIZE];
};

/* All zeros in observe mode. */
struct sm_status {
    bool managing;
    bool paused; /* it is master, but so is another */
    enum manager_state state;
    char problem[SM_PROBLEM_SIZE]; /* why it cannot act as a manager at all, or "" */
    uint64_t sweeps, duration, reroutes, writes, traps, sa_requests, multicast_groups;
    uint64_t stuck_ports;
    struct stuck_port stuck[STUCK_PORTS_LISTED]; /* the first of them */
};

static inline const char *port_problem_text(enum port_problem problem)
{
    static const char *const texts[] = {
        [PROBLEM_NONE] = "none",
        [PROBLEM_NO_ANSWER] = "it does not answer",
        [PROBLEM_REFUSED] = "it refuses its settings",
        [PROBLEM_NO_LID] = "no LID is left for it",
        [PROBLEM_SILENT_NEIGHBOUR] = "its neighbour does not answer",
        [PROBLEM_DUPLICATE_GUID] = "its neighbour has the GUID of another node",
        [PROBLEM_NEIGHBOUR] = "its neighbour, or its switch, would not come up",
    };

    return texts[problem];
}
