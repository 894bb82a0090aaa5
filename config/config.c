#include "config/config.h"

#include "base/guid.h"
#include "base/shared.h"
#include "config/partitions.h"
#include "config/rules.h"

const char *const integrity_weight_names[INTEGRITY_WEIGHT_COUNT] = {
    "local_link_integrity_errors",
    "rcv_errors",
    "excessive_buffer_overruns",
    "link_error_recovery",
    "link_downed",
    "uncorrectable_errors",
    "fm_config_errors",
    "link_quality",
    "lanes_down",
    "symbol_errors",
};

const char *const congestion_weight_names[CONGESTION_WEIGHT_COUNT] = {
    "xmit_wait", "cong_discards", "rcv_fecn", "rcv_becn", "xmit_time_cong", "mark_fecn", "stall",
};

static const struct config defaults = {
    .sweep_interval = 10 * USEC_PER_SEC,
    .port_expiry = USEC_PER_SEC * 7 * 24 * 3600,
    .total_images = 30,
    .max_attempts = 4,
    .min_response_ms = 35,
    .response_ms = 250,
    .window = 64,
    .device_window = 2,
    .read_adapters = true,
    .auto_enable = 120 * USEC_PER_SEC,
    .scoring.period = 10 * USEC_PER_SEC,
    .scoring.thresholds = {[CATEGORY_INTEGRITY] = 100,
                           [CATEGORY_CONGESTION] = 100,
                           [CATEGORY_SMA_CONGESTION] = 100,
                           [CATEGORY_BUBBLE] = 100,
                           [CATEGORY_SECURITY] = 10,
                           [CATEGORY_ROUTING] = 100},
    .scoring.integrity = {[WEIGHT_RCV_ERRORS] = 100,
                          [WEIGHT_BUFFER_OVERRUNS] = 100,
                          [WEIGHT_LINK_DOWNED] = 25,
                          [WEIGHT_UNCORRECTABLE_ERRORS] = 100,
                          [WEIGHT_FM_CONFIG_ERRORS] = 100,
                          [WEIGHT_LINK_QUALITY] = 40,
                          [WEIGHT_LANES_DOWN] = 100,
                          [WEIGHT_SYMBOL_ERRORS] = 10},
    .scoring.congestion = {[WEIGHT_CONG_DISCARDS] = 100,
                           [WEIGHT_RCV_FECN] = 5,
                           [WEIGHT_RCV_BECN] = 1,
                           [WEIGHT_XMIT_TIME_CONG] = 25,
                           [WEIGHT_MARK_FECN] = 25,
                           [WEIGHT_STALL] = 10},
    .history = {.enabled = true,
                .max_mebibytes = 2048,
                .every_sweep = 3600 * USEC_PER_SEC,
                .every_minute = USEC_PER_SEC * 24 * 3600,
                .total = USEC_PER_SEC * 31 * 24 * 3600},
    .fe = {.idle_timeout = 300 * USEC_PER_SEC, .frame_timeout = 10 * USEC_PER_SEC},
    .manager = {.m_key_protection = 2,
                .m_key_lease = 60,
                .sm_key = 1,
                .sa_key = 1,
                .prefix = UINT64_C(0xfe80) << 48,
                .light_sweep_interval = 2 * USEC_PER_SEC},
    .focus_ranks = 20,
    .lease = 3600 * USEC_PER_SEC,
    .max_holds = 16,
    .max_queries = 64,
    .max_holds_per_user = 4,
    .max_queries_per_user = 8,
};

static void clear_group(void *data)
{
    const struct group_spec *group = data;

    g_free(group->name);
    rules_free(group->rules);
    g_array_unref(group->includes);
}

struct config *config_new(void)
{
    struct config *config = g_atomic_rc_box_new(struct config);

    *config = defaults;
    config->admin_uids = g_array_new(false, false, sizeof(uid_t));
    config->admin_gids = g_array_new(false, false, sizeof(gid_t));
    config->fe.administrators = g_ptr_array_new_with_free_func(g_free);
    config->manager.guid2lid = g_strdup("/var/cache/opensm/guid2lid");
    config->manager.partitions = partitions_load(NULL, NULL);
    config->subnet_name = g_strdup("ib0");
    config->node_names = g_hash_table_new_full(guid_hash, g_int64_equal, g_free, g_free);
    config->m_keys = g_hash_table_new_full(guid_hash, g_int64_equal, g_free, g_free);
    config->neighbours = g_hash_table_new_full(guid_hash, g_int64_equal, g_free, g_free);
    config->distinct_keys = g_array_new(false, false, sizeof(uint64_t));
    config->groups = g_array_new(false, false, sizeof(struct group_spec));
    g_array_set_clear_func(config->groups, clear_group);
    config->virtual_fabrics = g_array_new(false, false, sizeof(struct vf_spec));
    config->group_numbers = g_hash_table_new(g_str_hash, g_str_equal);
    return config;
}

static void clear_config(void *data)
{
    const struct config *config = data;

    g_free(config->path);
    g_array_unref(config->admin_uids);
    g_array_unref(config->admin_gids);
    g_free(config->fe.listen);
    g_free(config->fe.certificate);
    g_free(config->fe.private_key);
    g_free(config->fe.ca_certificate);
    g_free(config->fe.crl);
    g_ptr_array_unref(config->fe.administrators);
    g_free(config->manager.guid2lid);
    partitions_free(config->manager.partitions);
    g_free(config->subnet_name);
    g_free(config->ports);
    g_free(config->excluded_ports);
    g_hash_table_unref(config->node_names);
    g_hash_table_unref(config->m_keys);
    g_hash_table_unref(config->neighbours);
    g_array_unref(config->distinct_keys);
    g_hash_table_unref(config->group_numbers);
    g_array_unref(config->groups);
    g_array_unref(config->virtual_fabrics);
}

DEFINE_SHARED(config, clear_config)

const char *config_group_name(const struct config *config, uint32_t group)
{
    static const char *const fixed[] = {[GROUP_ALL] = "All", [GROUP_HFIS] = "HFIs", [GROUP_SWS] = "SWs"};

    if (group >= BUILT_IN_GROUPS)
        return g_array_index(config->groups, struct group_spec, group - BUILT_IN_GROUPS).name;
    return group == GROUP_SUBNET ? config->subnet_name : fixed[group];
}

int config_find_group(const struct config *config, const char *name)
{
    void *number = NULL;

    for (uint32_t group = 0; group < BUILT_IN_GROUPS; group++)
        if (strcmp(name, config_group_name(config, group)) == 0)
            return (int)group;
    return g_hash_table_lookup_extended(config->group_numbers, name, NULL, &number) ? GPOINTER_TO_INT(number)
                                                                                    : -1;
}
