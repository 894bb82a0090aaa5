/* A port's counters, and clearing them. */
#include "fe/paquery/places.h"
#include "fe/paquery/readings.h"

static void put_reading(const struct query *query, const struct pa_counters *reading, bool is_growth)
{
    struct sheet *sheet = query->sheet;

    put_whole(sheet, "image", UNIT_ID, reading->image.number);
    put_nonzero(sheet, "time", UNIT_TIME, reading->read_at);
    put_whole(sheet, "unexpected_clear", UNIT_FLAG, reading->flags & PA_UNEXPECTED_CLEAR);
    if (query->operation == PA_PORT_COUNTERS) {
        put_if(sheet, reading->quality != PA_QUALITY_UNKNOWN, "quality", UNIT_NONE, reading->quality);
        put_if(sheet, reading->quality != PA_QUALITY_UNKNOWN, "lanes_down", UNIT_NONE, reading->lanes_down);
    }
    put_counter_names(sheet, "saturated", reading->saturated);
    if (is_growth)
        put_rates(sheet, reading);
    sheet_section(sheet, "counters");
    put_counts(query, reading, UNIT_NONE);
}

/* A standard reply has only its image's time. */
static bool take_timed(const struct query *query, struct pa_image image, struct pa_counters *reading,
                       GError **error)
{
    if (!reading_take(query, image, reading_flags(query->options), reading, error))
        return false;
    struct pa_image_info info = {.image.number = reading->image.number};

    if (query->client->extended)
        return true;
    if (!client_ask_one(query->client, PA_IMAGE_INFO, &info, &info, error))
        return false;
    reading->read_at = info.started;
    return true;
}

static bool show_interval(const struct query *query, GError **error)
{
    struct pa_counters first;
    struct pa_counters last;

    if (!take_timed(query, query->options->begin, &first, error) ||
        !take_timed(query, query->options->end, &last, error))
        return false;
    if (first.read_at > last.read_at)
        return fail(error, ERROR_INVALID, "the interval ends before it begins");
    put_reading_port(query, &last);
    put_text(query->sheet, "kind", "interval");
    put_whole(query->sheet, "begin_image", UNIT_ID, first.image.number);
    put_nonzero(query->sheet, "begin_time", UNIT_TIME, first.read_at);
    put_counter_names(query->sheet, "reset", reading_subtract(&last, &first));
    put_reading(query, &last, true);
    return true;
}

bool show_counters(const struct query *query, GError **error)
{
    const struct options *options = query->options;
    struct pa_counters reading;

    if (options->given['j'])
        return show_interval(query, error);
    if (!reading_take(query, options->end, options->delta != 0 ? PA_DELTA : reading_flags(options), &reading,
                      error))
        return false;
    const bool is_delta = (reading.flags & PA_DELTA) != 0;
    const char *otherwise = (reading.flags & PA_USER_COUNTERS) != 0 ? "user" : "total";

    put_reading_port(query, &reading);
    put_text(query->sheet, "kind", is_delta ? "delta" : otherwise);
    put_reading(query, &reading, is_delta);
    return true;
}

bool show_clear(const struct query *query, GError **error)
{
    const bool of_port = query->operation != PA_CLEAR_ALL;
    const bool of_vf = query->operation == PA_CLEAR_VF;
    struct pa_place place = {0};

    if (of_port && !place_find(query, PLACE_PORT, (struct pa_image){0}, &place, error))
        return false;
    struct pa_clear clear = {.lid = place.lid, .port = place.port, .select = query->options->select};

    g_strlcpy(clear.vf, query->options->vf, sizeof clear.vf);
    if (!client_ask_one(query->client, query->operation, &clear, &clear, error))
        return false;
    if (of_port) {
        put_whole(query->sheet, "lid", UNIT_NONE, clear.lid);
        put_whole(query->sheet, "port", UNIT_NONE, clear.port);
    }
    if (of_vf)
        put_text(query->sheet, "vf", clear.vf);
    put_counter_names(query->sheet, "cleared", counters_selected((uint32_t)clear.select, of_vf));
    return true;
}
