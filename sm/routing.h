/* Forwarding tables that are free of credit loops on any topology. Pure computation. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NO_SWITCH UINT32_MAX
#define NO_ROUTE 0xff

/* What lies beyond one port of a switch: another switch, an end port, or nothing usable. */
struct route_exit {
    uint32_t peer_switch; /* an index, or NO_SWITCH */
    uint8_t peer_port;
    uint16_t lid; /* of the end port, or 0 */
};

struct route_switch {
    uint64_t guid;
    uint16_t lid;
    uint8_t port_count;
    struct route_exit *exits; /* by port number, from 0 */
    const uint8_t *old_table; /* what it holds now, by LID; may be NULL */
    size_t old_size;
    uint8_t *table; /* the result, for LIDs 0 to `top`; the caller provides it */
};

/* The order of switches means nothing: the result depends on their GUIDs and cables alone. */
struct route_graph {
    struct route_switch *switches;
    uint32_t count;
    uint16_t top; /* the highest LID */
};

/* The up and down direction of every link. It borrows the graph. */
struct routing;

/*
 * Fills in every table. Entries of the old tables stay wherever they are still right, unless that would
 * leave a usable link idle; so a failed cable changes few, and a repaired one is used again.
 */
struct routing *routing_new(struct route_graph *graph);
void routing_free(struct routing *routing);

struct tree_member {
    uint32_t on_switch;
    uint8_t port; /* 0 for the switch itself */
};

/*
 * Calls `use` once for each switch port of a tree that joins the members, and adds no credit loop to the
 * unicast routes. `variety` spreads different groups over different links.
 */
void routing_tree(const struct routing *routing, const struct tree_member *members, size_t count,
                  unsigned variety, void (*use)(void *context, uint32_t on_switch, uint8_t port),
                  void *context);
