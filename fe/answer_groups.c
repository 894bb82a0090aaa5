/* Groups and virtual fabrics: their names and their statistics. */
#include "fe/answer.h"
#include "pa/virtual_fabrics.h"

int open_group(struct inquiry *inquiry, const struct pa_image *image, const char *name)
{
    if (!open_summary(inquiry, image))
        return -1;
    const struct groups *groups = inquiry->subject.summary->groups;
    const int found = inquiry->of_vf ? vf_find(groups, name) : config_find_group(groups->config, name);

    if (found >= 0)
        return inquiry->of_vf ? (int)groups->count + found : found;
    refuse(inquiry, inquiry->of_vf ? PA_NO_VF : PA_NO_GROUP, "there is no %s called \"%s\"",
           inquiry->of_vf ? "virtual fabric" : "group", name);
    return -1;
}

/* The older request has no payload, which leaves its image zero: the newest. */
bool answer_names(struct inquiry *inquiry)
{
    if (!open_summary(inquiry, &inquiry->request.image))
        return false;
    const struct groups *groups = inquiry->subject.summary->groups;
    struct pa_name record = {.image = inquiry->subject.id};

    for (uint32_t i = 0; i < (inquiry->of_vf ? groups->vf_count : groups->count); i++) {
        g_strlcpy(record.name, inquiry->of_vf ? groups->vfs[i].name : config_group_name(groups->config, i),
                  sizeof record.name);
        reply_add(&inquiry->reply, &record);
    }
    return true;
}

static struct pa_spread describe_spread(const struct spread *spread)
{
    if (spread->count == 0)
        return (struct pa_spread){NAN, NAN, NAN, NAN};
    return (struct pa_spread){spread->total, spread->total / spread->count, spread->min, spread->max};
}

static struct pa_load describe_load(const struct load *load)
{
    struct pa_load record = {.bytes = describe_spread(&load->bytes),
                             .packets = describe_spread(&load->packets),
                             .band_count = LOAD_BANDS,
                             .silent = load->silent};

    for (size_t band = 0; band < LOAD_BANDS; band++)
        record.bands[band] = load->bands[band];
    return record;
}

static struct pa_health describe_health(const struct health *health)
{
    struct pa_health record = {.max_utilization = health->max[MEASURE_UTILIZATION],
                               .max_discards = health->max[MEASURE_DISCARDS],
                               .min_capacity = health->min_capacity,
                               .max_capacity = health->max_capacity,
                               .full_rate = health->max_capacity};

    for (size_t category = 0; category < CATEGORY_COUNT; category++) {
        record.max[category] = health->max[category];
        for (size_t band = 0; band < SCORE_BANDS; band++)
            record.bands[band].ports[category] = health->bands[category][band];
    }
    return record;
}

bool answer_group_info(struct inquiry *inquiry)
{
    const struct pa_name *request = &inquiry->request.name;
    const int number = open_group(inquiry, &request->image, request->name);

    if (number < 0)
        return false;
    const struct summary *summary = inquiry->subject.summary;
    const struct group *group = &summary->groups->all[number];
    const struct group_statistics *statistics = &summary->by_group[number]->statistics;
    struct pa_group_info info = {
        .image = inquiry->subject.id,
        .ports = {group->internal_count, group->member_count - group->internal_count}};

    g_strlcpy(info.name, request->name, sizeof info.name);
    for (size_t flow = 0; flow < FLOW_COUNT; flow++)
        info.load[flow] = describe_load(&statistics->load[flow]);
    for (size_t side = 0; side < SIDE_COUNT; side++)
        info.health[side] = describe_health(&statistics->health[side]);
    reply_add(&inquiry->reply, &info);
    return true;
}
