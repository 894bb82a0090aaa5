/* Reads what ibnetdiscover prints. It knows nothing of the simulator. */
#pragma once

#include "base/error.h"

#include <stdint.h>

#define TOPOFILE_MAX_PORTS 254

/* As in NodeInfo. */
enum topofile_type {
    TOPOFILE_ADAPTER = 1,
    TOPOFILE_SWITCH,
    TOPOFILE_ROUTER
};

/* What the file leaves out is 0. */
struct topofile_node {
    uint64_t guid, system_guid;
    uint32_t vendor;
    uint16_t device;
    uint16_t lid; /* of a switch */
    enum topofile_type type;
    uint8_t port_count;
    bool enhanced_port0;
    char description[65];
};

struct topofile_end {
    unsigned node; /* index */
    uint8_t port;
    uint16_t lid;       /* of an adapter's or router's port */
    uint64_t port_guid; /* likewise */
};

struct topofile_cable {
    struct topofile_end ends[2];
    char rate[12]; /* "4xHDR", or empty */
    unsigned line;
};

struct topofile {
    GArray *nodes;   /* struct topofile_node */
    GArray *cables;  /* struct topofile_cable; each once, though files list both ends */
    uint64_t origin; /* GUID of the node that ran the discovery */
};

/* Errors name the file and line. */
struct topofile *topofile_read(const char *path, GError **error);
struct topofile *topofile_parse(const char *name, const char *text, GError **error);
void topofile_free(struct topofile *file);
