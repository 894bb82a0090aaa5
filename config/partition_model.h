/* What partitions.c looks up, and partitions_file.c fills in. */
#pragma once

#include "config/partitions.h"

#define FULL_MEMBER 0x8000
#define OPEN_RULE "Default=0x7fff, ipoib: ALL=full;"

enum membership {
    MEMBER_NONE,
    MEMBER_LIMITED = 1,
    MEMBER_FULL = 2,
    MEMBER_BOTH = MEMBER_LIMITED | MEMBER_FULL
};

enum port_class {
    PORTS_ADAPTERS,
    PORTS_SWITCHES,
    PORTS_ROUTERS,
    PORTS_SELF,
    PORT_CLASSES
};

/* Where two statements cover a port, the later one holds. */
struct grant {
    uint32_t order; /* 0 for none */
    enum membership membership;
    bool first; /* wants index 0 */
};

struct partition {
    char *name;
    uint16_t pkey; /* without its membership bit */
    uint8_t sl;
    bool generated; /* the file gave no key */
    struct grant by_class[PORT_CLASSES];
    GHashTable *by_guid; /* of struct grant */
};

struct partitions {
    GPtrArray *all; /* the default one first */
    GArray *groups;
    uint32_t grants;
};

/* Adds the rules in `text`, which it cuts up. */
bool partitions_parse(struct partitions *partitions, char *text, const char *path, GError **error);
struct partition *partition_add(struct partitions *partitions, const char *name, uint16_t pkey);
