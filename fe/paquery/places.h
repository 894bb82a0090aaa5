/* Ports and nodes: finding the one that the options name, and showing one. */
#pragma once

#include "fe/paquery/outputs.h"

enum place_kind {
    PLACE_PORT,
    PLACE_NODE,
    PLACE_EITHER,
};

/* From -l, -N and -P, as of that image. A whole node has the port PA_ALL_PORTS. */
bool place_find(const struct query *query, enum place_kind kind, struct pa_image image,
                struct pa_place *place, GError **error);

bool node_has_port(const struct pa_node *node, unsigned port);

void put_place(struct sheet *sheet, const struct pa_place *place, bool is_peer);
void put_end_status(struct sheet *sheet, uint64_t status, bool is_peer);
void put_mtu(struct sheet *sheet, uint64_t code);
/* Of the group or the virtual fabric that the query is about. */
struct pa_name query_subject(const struct query *query);
void put_subject(const struct query *query, const struct pa_image *image);
