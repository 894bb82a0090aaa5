/* The agent's settings: plain, immutable once shared, and reference-counted. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

#include <sys/socket.h>
#include <sys/types.h>

#define SWEEP_INTERVAL_MIN (USEC_PER_SEC / 10)
#define SWEEP_INTERVAL_MAX (43200 * USEC_PER_SEC)
#define MAX_GROUPS 1024 /* with the built-in ones */
#define MAX_FOCUS_RANKS 1000
#define MAX_HOLDS 100
#define MAX_QUERIES 1000
#define GROUP_NAME_LENGTH 63

/* The PA's six scores, in the order of its protocol. */
enum category {
    CATEGORY_INTEGRITY,
    CATEGORY_CONGESTION,
    CATEGORY_SMA_CONGESTION,
    CATEGORY_BUBBLE,
    CATEGORY_SECURITY,
    CATEGORY_ROUTING,
    CATEGORY_COUNT
};

/* Intel's, in the order of its protocol, and then InfiniBand's. */
enum integrity_weight {
    WEIGHT_LOCAL_LINK_INTEGRITY,
    WEIGHT_RCV_ERRORS,
    WEIGHT_BUFFER_OVERRUNS,
    WEIGHT_LINK_ERROR_RECOVERY,
    WEIGHT_LINK_DOWNED,
    WEIGHT_UNCORRECTABLE_ERRORS,
    WEIGHT_FM_CONFIG_ERRORS,
    WEIGHT_LINK_QUALITY,
    WEIGHT_LANES_DOWN,
    WEIGHT_SYMBOL_ERRORS,
    INTEGRITY_WEIGHT_COUNT
};

enum congestion_weight {
    WEIGHT_XMIT_WAIT,
    WEIGHT_CONG_DISCARDS,
    WEIGHT_RCV_FECN,
    WEIGHT_RCV_BECN,
    WEIGHT_XMIT_TIME_CONG,
    WEIGHT_MARK_FECN,
    WEIGHT_STALL,
    CONGESTION_WEIGHT_COUNT
};

extern const char *const integrity_weight_names[INTEGRITY_WEIGHT_COUNT];
extern const char *const congestion_weight_names[CONGESTION_WEIGHT_COUNT];

struct scoring {
    usec_t period; /* counts of events are scaled to this long */
    uint32_t thresholds[CATEGORY_COUNT];
    uint32_t integrity[INTEGRITY_WEIGHT_COUNT];
    uint32_t congestion[CONGESTION_WEIGHT_COUNT];
};

/* Images are kept at every sweep, then one a minute, then one an hour, until they are this old. */
struct history_settings {
    bool enabled;
    uint32_t max_mebibytes;
    usec_t every_sweep, every_minute, total;
};

struct manager_settings {
    bool enabled; /* by the command line alone */
    uint32_t priority;
    uint32_t m_key_protection, m_key_lease; /* the lease is in seconds */
    uint64_t sm_key, sa_key, prefix;
    usec_t light_sweep_interval;
    char *guid2lid; /* OpenSM's, to start from */
    struct partitions *partitions;
    bool has_sl_to_vl;
    uint8_t sl_to_vl[16];
};

/* Groups are numbered: these first, then the site's in the order of the file. */
enum built_in_group {
    GROUP_ALL,
    GROUP_HFIS,
    GROUP_SWS,
    GROUP_SUBNET,
    BUILT_IN_GROUPS
};

#define MAX_VIRTUAL_FABRICS 64
#define DEFAULT_PKEY 0x7fff
#define DEFAULT_VF "Default"
#define UNNAMED_VF_PREFIX "pkey_"
#define MANAGEMENT_VF "HIDDEN_VL15_VF" /* opapaquery's name for VL 15 */

struct vf_spec {
    char name[GROUP_NAME_LENGTH + 1];
    uint16_t pkey; /* without its membership bit */
    uint8_t sl;
};

struct group_spec {
    char *name;
    struct group_rules *rules; /* see config/group.h */
    GArray *includes;          /* of uint32_t: the numbers of other groups. They form no cycle. */
};

/* The PA's server. */
struct fe_settings {
    unsigned line; /* of <Fe> */
    char *listen;  /* ADDRESS:PORT; NULL for no TCP */
    struct sockaddr_storage address;
    socklen_t address_length;
    char *certificate, *private_key, *ca_certificate, *crl; /* paths; NULL for plain TCP */
    GPtrArray *administrators;                              /* of subjects */
    usec_t idle_timeout, frame_timeout;
};

struct config {
    char *path; /* NULL for the defaults */

    usec_t sweep_interval;
    usec_t port_expiry; /* how long a port that went down stays listed */
    uint32_t total_images;
    uint32_t max_attempts;
    uint32_t min_response_ms;              /* the first attempt's timeout; each retry doubles it */
    uint32_t response_ms;                  /* up to this */
    uint32_t window;                       /* first attempts in flight, in all */
    uint32_t device_window;                /* requests in flight to one device */
    bool read_adapters;                    /* or skip their ports */
    bool read_vls, read_details, read_fec; /* the costly sets that start enabled */
    usec_t auto_enable;
    uint32_t error_clear; /* clear narrow counters in the device past this many eighths; 0 for never */

    struct manager_settings manager;
    struct history_settings history;
    struct scoring scoring;
    uint32_t focus_ranks;
    usec_t lease;
    uint32_t max_holds, max_queries;                   /* in all */
    uint32_t max_holds_per_user, max_queries_per_user; /* for those who are not administrators */
    GArray *admin_uids, *admin_gids; /* of uid_t and gid_t; a group's listed members are among the uids */
    struct fe_settings fe;

    char *subnet_name;
    char *ports, *excluded_ports; /* lists of patterns for local ports; NULL if not given */
    uint64_t m_key;               /* for ports that m_keys lacks; see config/keys.h */
    GHashTable *m_keys, *neighbours;
    GArray *distinct_keys;     /* of uint64_t; empty if there are too many to try */
    GHashTable *node_names;    /* from a pointer to a node's uint64_t GUID to plain ASCII */
    GArray *groups;            /* of struct group_spec: the site's */
    GArray *virtual_fabrics;   /* of struct vf_spec: those that the site names */
    GHashTable *group_numbers; /* from the name of a site's group to its number */
};

/* The defaults. */
struct config *config_new(void);

/* Reads a file and those that it names. An error starts with "FILE:LINE: ". */
struct config *config_load(const char *path, GError **error);

const struct config *config_ref(const struct config *config);
void config_unref(const struct config *config);

static inline uint32_t config_group_count(const struct config *config)
{
    return BUILT_IN_GROUPS + config->groups->len;
}

const char *config_group_name(const struct config *config, uint32_t group);

/* The group's number, or -1. It takes constant time. */
int config_find_group(const struct config *config, const char *name);
