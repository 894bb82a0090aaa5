/* The agent's PCP domain number. Install, Remove and the namespace all read it from here. */
#define FABRIC 450
