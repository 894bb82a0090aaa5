/* The load and health of a group or a virtual fabric. */
#include "fe/paquery/places.h"

static const char *const side_names[SIDE_COUNT] = {"internal", "external"};
static const char *const flow_names[FLOW_COUNT] = {"internal", "send", "recv"};

static bool flow_has_ports(const struct pa_group_info *info, size_t flow)
{
    return info->ports[flow == FLOW_INTERNAL ? SIDE_INTERNAL : SIDE_EXTERNAL] > 0;
}

static void put_spread(struct sheet *sheet, const struct pa_spread *spread, bool present, enum unit unit,
                       const char *const names[4])
{
    const double values[] = {spread->total, spread->mean, spread->min, spread->max};

    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        put_real(sheet, names[i], unit, present ? values[i] : NAN);
}

static void put_loads(struct sheet *sheet, const struct pa_group_info *info, size_t flows)
{
    static const char *const bytes[] = {"byte_rate", "mean_byte_rate", "min_byte_rate", "max_byte_rate"};
    static const char *const packets[] = {"pkt_rate", "mean_pkt_rate", "min_pkt_rate", "max_pkt_rate"};

    sheet_table(sheet, "load");
    for (size_t flow = 0; flow < flows; flow++) {
        sheet_row(sheet);
        put_text(sheet, "flow", flow_names[flow]);
        put_spread(sheet, &info->load[flow].bytes, flow_has_ports(info, flow), UNIT_BYTE_RATE, bytes);
        put_spread(sheet, &info->load[flow].packets, flow_has_ports(info, flow), UNIT_PACKET_RATE, packets);
        put_whole(sheet, "silent", UNIT_NONE, info->load[flow].silent);
        put_whole(sheet, "unplaced", UNIT_EVENTS, info->load[flow].unplaced);
    }
}

static void put_load_bands(struct sheet *sheet, const struct pa_group_info *info, size_t flows)
{
    static const char *const bands[LOAD_BANDS] = {"0%",  "10%", "20%", "30%", "40%",
                                                  "50%", "60%", "70%", "80%", "90%"};

    sheet_table(sheet, "ports_by_utilization");
    for (size_t flow = 0; flow < flows; flow++) {
        sheet_row(sheet);
        put_text(sheet, "flow", flow_names[flow]);
        for (size_t band = 0; band < LOAD_BANDS; band++)
            put_if(sheet, band < info->load[flow].band_count, bands[band], UNIT_NONE,
                   info->load[flow].bands[band]);
    }
}

static void put_sides(struct sheet *sheet, const struct pa_group_info *info, size_t sides)
{
    sheet_table(sheet, "sides");
    for (size_t side = 0; side < sides; side++) {
        const struct pa_health *health = &info->health[side];
        const bool present = info->ports[side] > 0;

        sheet_row(sheet);
        put_text(sheet, "side", side_names[side]);
        put_whole(sheet, "ports", UNIT_NONE, info->ports[side]);
        put_nonzero(sheet, "min_capacity", UNIT_CAPACITY, present ? health->min_capacity : 0);
        put_nonzero(sheet, "max_capacity", UNIT_CAPACITY, present ? health->max_capacity : 0);
        put_nonzero(sheet, "full_rate", UNIT_BYTE_RATE, health->full_rate);
        put_real(sheet, "max_utilization", UNIT_PERCENT, present ? health->max_utilization : NAN);
        put_real(sheet, "max_discards", UNIT_PERCENT, present ? health->max_discards : NAN);
    }
}

/* The bands count ports by their share of the category's threshold. */
static void put_scores(struct sheet *sheet, const struct pa_group_info *info, size_t sides)
{
    static const char *const bands[SCORE_BANDS] = {"0%", "25%", "50%", "75%", "100%"};

    sheet_table(sheet, "scores");
    for (size_t side = 0; side < sides; side++)
        for (unsigned category = 0; category < CATEGORY_COUNT; category++) {
            const struct pa_health *health = &info->health[side];
            const double max = info->ports[side] > 0 ? health->max[category] : NAN;

            sheet_row(sheet);
            put_text(sheet, "side", side_names[side]);
            put_text(sheet, "score", measure_name(category));
            put_real(sheet, "max", UNIT_NONE, max);
            for (size_t band = 0; band < SCORE_BANDS; band++)
                put_if(sheet, !isnan(max), bands[band], UNIT_NONE, health->bands[band].ports[category]);
        }
}

bool show_summary(const struct query *query, GError **error)
{
    const struct pa_name request = query_subject(query);
    const size_t flows = query->operation == PA_GROUP_INFO ? FLOW_COUNT : 1;
    const size_t sides = query->operation == PA_GROUP_INFO ? SIDE_COUNT : 1;
    struct pa_group_info info;

    if (!client_ask_one(query->client, query->operation, &request, &info, error))
        return false;
    put_subject(query, &info.image);
    put_sides(query->sheet, &info, sides);
    put_loads(query->sheet, &info, flows);
    put_load_bands(query->sheet, &info, flows);
    put_scores(query->sheet, &info, sides);
    return true;
}
