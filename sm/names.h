/* What ports and nodes are called, and finding them by name. */
#pragma once

#include "base/error.h"
#include "sm/topology.h"

#define GUID_TEXT_SIZE (sizeof "0x0123456789abcdef")

/* Returns the end of the text. */
char *name_guid(uint64_t guid, char text[GUID_TEXT_SIZE]);

/* "0x0002c90400000010:17 leaf01" and "0x0002c90400000010 leaf01". */
void name_port(const struct topology *topology, uint32_t id, char name[PORT_NAME_SIZE]);
void name_node(const struct topology *topology, uint32_t id, char name[PORT_NAME_SIZE]);

/* The host in a node's name: "gpu01" of "gpu01 mlx5_0", and "leaf01" of "MF0;leaf01:MQM8700/U1". */
void name_host(const char *node_name, char host[NODE_NAME_SIZE]);

/* An index of one topology's names. It keeps a reference to the topology. */
struct name_index;

struct name_index *name_index_new(const struct topology *topology);
void name_index_free(struct name_index *index);
const struct topology *name_index_topology(const struct name_index *index);

/*
 * A node is found by its full name as above, its GUID, its own name or its host; a port by its full
 * name or by any of those followed by ":NUMBER". NO_ID unless exactly one fits.
 */
uint32_t name_find_node(const struct name_index *index, const char *text, GError **error);
uint32_t name_find_port(const struct name_index *index, const char *text, GError **error);
