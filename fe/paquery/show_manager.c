/* The performance manager itself: its capabilities, settings, images and holds. */
#include "fe/paquery/places.h"

bool show_class(const struct query *query, GError **error)
{
    const struct pa_class_info *info = &query->client->info;
    struct sheet *sheet = query->sheet;

    (void)error;
    put_whole(sheet, "base_version", UNIT_NONE, info->base_version);
    put_whole(sheet, "class_version", UNIT_NONE, info->class_version);
    put_whole(sheet, "capability_mask", UNIT_ID, info->capabilities);
    put_whole(sheet, "capability_mask2", UNIT_ID, info->capabilities2);
    put_whole(sheet, "response_time", UNIT_DURATION, (UINT64_C(4096) << info->response_time) / 1000);
    sheet_section(sheet, "capabilities");
    put_whole(sheet, "time_queries", UNIT_FLAG, info->capabilities & PA_HAS_TIME_QUERIES);
    put_whole(sheet, "tests", UNIT_FLAG, info->capabilities & PA_HAS_MORE_SELECTS);
    put_whole(sheet, "topology", UNIT_FLAG, info->capabilities & PA_HAS_TOPOLOGY);
    put_whole(sheet, "vf_selects", UNIT_FLAG, info->capabilities & PA_HAS_VF_SELECTS);
    put_whole(sheet, "lists_by_image", UNIT_FLAG, info->capabilities & PA_HAS_LISTS_BY_IMAGE);
    put_whole(sheet, "extension", UNIT_FLAG, query->client->extended);
    return true;
}

static void put_scoring(struct sheet *sheet, const struct pa_config *config, bool extended)
{
    sheet_section(sheet, "thresholds");
    for (unsigned i = 0; i < CATEGORY_COUNT; i++)
        put_whole(sheet, measure_name(i), UNIT_NONE, config->thresholds[i]);
    sheet_section(sheet, "integrity_weights");
    for (size_t i = 0; i < INTEGRITY_WEIGHT_COUNT; i++)
        put_if(sheet, extended || i < WEIGHT_SYMBOL_ERRORS, integrity_weight_names[i], UNIT_NONE,
               config->integrity[i]);
    sheet_section(sheet, "congestion_weights");
    for (size_t i = 0; i < CONGESTION_WEIGHT_COUNT; i++)
        put_if(sheet, extended || i < WEIGHT_STALL, congestion_weight_names[i], UNIT_NONE,
               config->congestion[i]);
}

bool show_config(const struct query *query, GError **error)
{
    struct pa_config config = {0};
    struct sheet *sheet = query->sheet;

    if (!client_ask_one(query->client, PA_CONFIG, &config, &config, error))
        return false;
    put_whole(sheet, "interval", UNIT_DURATION, config.interval);
    put_whole(sheet, "images", UNIT_NONE, config.images);
    put_whole(sheet, "max_clients", UNIT_NONE, config.max_clients);
    put_whole(sheet, "max_holds", UNIT_NONE, config.max_holds);
    put_whole(sheet, "lease", UNIT_DURATION, config.lease);
    put_whole(sheet, "flags", UNIT_ID, config.flags);
    put_whole(sheet, "reads_vls", UNIT_FLAG, config.flags & PA_READS_VLS);
    put_whole(sheet, "reads_adapters", UNIT_FLAG, config.flags & PA_READS_HFIS);
    put_nonzero(sheet, "memory", UNIT_BYTES, config.memory);
    put_whole(sheet, "attempts", UNIT_NONE, config.attempts);
    put_whole(sheet, "timeout", UNIT_DURATION, config.timeout);
    put_whole(sheet, "min_timeout", UNIT_DURATION, config.min_timeout);
    put_whole(sheet, "window", UNIT_NONE, config.window);
    put_whole(sheet, "device_window", UNIT_NONE, config.device_window);
    put_whole(sheet, "error_clear", UNIT_NONE, config.error_clear);
    put_scoring(sheet, &config, query->client->extended);
    return true;
}

static void put_managers(struct sheet *sheet, const struct pa_image_info *info)
{
    static const char *const states[] = {"inactive", "discovering", "standby", "master"};

    sheet_table(sheet, "managers");
    for (size_t i = 0; i < G_N_ELEMENTS(info->managers); i++) {
        if (info->managers[i].place.lid == 0)
            continue;
        sheet_row(sheet);
        put_place(sheet, &info->managers[i].place, false);
        put_whole(sheet, "priority", UNIT_NONE, info->managers[i].priority);
        PUT_WORD(sheet, "state", states, info->managers[i].state);
    }
}

bool show_image(const struct query *query, GError **error)
{
    struct pa_image_info info = {.image = query->options->image};
    struct sheet *sheet = query->sheet;

    if (!client_ask_one(query->client, PA_IMAGE_INFO, &info, &info, error))
        return false;
    put_whole(sheet, "image", UNIT_ID, info.image.number);
    put_if(sheet, query->client->extended, "number", UNIT_ID, info.number);
    put_text(sheet, "subnet", info.subnet);
    put_whole(sheet, "time", UNIT_TIME, info.started);
    put_whole(sheet, "duration", UNIT_DURATION, info.duration);
    put_nonzero(sheet, "interval", UNIT_DURATION, info.interval);
    put_whole(sheet, "adapter_ports", UNIT_NONE, info.adapter_ports);
    put_whole(sheet, "switches", UNIT_NONE, info.switches);
    put_whole(sheet, "switch_ports", UNIT_NONE, info.switch_ports);
    put_whole(sheet, "links", UNIT_NONE, info.links);
    put_whole(sheet, "silent_nodes", UNIT_NONE, info.silent_nodes);
    put_whole(sheet, "silent_ports", UNIT_NONE, info.silent_ports);
    put_whole(sheet, "skipped_nodes", UNIT_NONE, info.skipped_nodes);
    put_whole(sheet, "skipped_ports", UNIT_NONE, info.skipped_ports);
    put_whole(sheet, "cleared_ports", UNIT_NONE, info.cleared_ports);
    put_whole(sheet, "manager_count", UNIT_NONE, info.manager_count);
    put_managers(sheet, &info);
    return true;
}

bool show_hold(const struct query *query, GError **error)
{
    struct pa_image image;

    if (!client_ask_one(query->client, query->operation, &query->options->image, &image, error))
        return false;
    put_whole(query->sheet, "image", UNIT_ID, image.number);
    return true;
}

bool show_move(const struct query *query, GError **error)
{
    struct pa_move move = {query->options->image, query->options->move_to};

    if (!client_ask_one(query->client, PA_MOVE, &move, &move, error))
        return false;
    put_whole(query->sheet, "old_image", UNIT_ID, move.from.number);
    put_whole(query->sheet, "image", UNIT_ID, move.to.number);
    return true;
}
