/* A port's growth over an interval, image by image or in steps. */
#include "fe/paquery/readings.h"

#define MAX_POINTS 10000

struct point {
    uint64_t image;
    usec_t time;
};

static bool find_point(const struct query *query, struct pa_image image, struct point *point, GError **error)
{
    struct pa_image_info info = {.image = image};

    if (!client_ask_one(query->client, PA_IMAGE_INFO, &info, &info, error))
        return false;
    *point = (struct point){info.image.number, (usec_t)MIN(info.started, INT64_MAX)};
    return true;
}

/* A gap in the history or in the port's readings is no failure: the next row spans it. */
static bool is_gap(const struct query *query)
{
    const uint64_t refusal = query->client->refusal;

    return refusal == PA_NO_IMAGE || refusal == PA_NO_PORT || refusal == PA_NO_DATA || refusal == PA_BAD_DATA;
}

static bool too_long(GError **error)
{
    return fail(error, ERROR_FULL, "a series has at most %d rows; give a longer --step", MAX_POINTS);
}

static struct point oldest(const GArray *points)
{
    return g_array_index(points, struct point, points->len - 1);
}

/* Adds the image if it exists and is not there yet. */
static bool add_point(const struct query *query, struct pa_image image, GArray *points, GError **error)
{
    g_autoptr(GError) problem = NULL;
    struct point point;

    if (!find_point(query, image, &point, &problem)) {
        if (!is_gap(query))
            g_propagate_error(error, g_steal_pointer(&problem));
        return is_gap(query);
    }
    if (point.image != oldest(points).image && point.time <= oldest(points).time)
        g_array_append_val(points, point);
    return true;
}

static bool walk_images(const struct query *query, usec_t begin, GArray *points, GError **error)
{
    for (guint before = 0; points->len > before && oldest(points).time > begin;) {
        before = points->len;
        if (before > MAX_POINTS)
            return too_long(error);
        if (!add_point(query, (struct pa_image){.number = oldest(points).image, .offset = -1}, points, error))
            return false;
    }
    return true;
}

static bool walk_steps(const struct query *query, usec_t begin, GArray *points, GError **error)
{
    const usec_t step = query->options->step;
    const usec_t end = oldest(points).time;

    if ((end - begin) / step >= MAX_POINTS)
        return too_long(error);
    for (usec_t time = end - step; time > begin; time -= step)
        if (!add_point(query, image_at(time), points, error))
            return false;
    /* A time may find an image from before the start. */
    while (points->len > 1 && oldest(points).time < begin)
        g_array_set_size(points, points->len - 1);
    return add_point(query, query->options->begin, points, error);
}

/* The newest first, since the history may not reach back to the start. */
static bool find_points(const struct query *query, GArray *points, GError **error)
{
    const struct options *options = query->options;
    struct point first = {.time = (usec_t)options->begin.time * USEC_PER_SEC};
    struct point last;

    if (!find_point(query, options->end, &last, error) ||
        (options->begin.number != PA_IMAGE_BY_TIME && !find_point(query, options->begin, &first, error)))
        return false;
    if (options->begin.number != PA_IMAGE_BY_TIME && first.time > last.time)
        return fail(error, ERROR_INVALID, "the interval ends before it begins");
    g_array_append_val(points, last);
    return (options->step != 0 ? walk_steps : walk_images)(query, first.time, points, error);
}

static bool take_readings(const struct query *query, const GArray *points, GArray *readings, GError **error)
{
    g_autoptr(GError) problem = NULL;

    for (guint i = points->len; i-- > 0;) {
        const struct point point = g_array_index(points, struct point, i);
        struct pa_counters reading;

        g_clear_error(&problem);
        if (reading_take(query, (struct pa_image){.number = point.image}, reading_flags(query->options),
                         &reading, &problem)) {
            reading.read_at = reading.read_at != 0 ? reading.read_at : (uint64_t)point.time;
            g_array_append_val(readings, reading);
        } else if (!is_gap(query)) {
            break;
        }
    }
    if (problem == NULL || (readings->len > 0 && is_gap(query)))
        return true;
    g_propagate_error(error, g_steal_pointer(&problem));
    return false;
}

bool show_series(const struct query *query, GError **error)
{
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(struct point));
    g_autoptr(GArray) readings = g_array_new(FALSE, FALSE, sizeof(struct pa_counters));

    if (!find_points(query, points, error) || !take_readings(query, points, readings, error))
        return false;
    const struct pa_counters *reading = &g_array_index(readings, struct pa_counters, 0);

    put_reading_port(query, &reading[readings->len - 1]);
    put_whole(query->sheet, "begin_time", UNIT_TIME, reading[0].read_at);
    sheet_table(query->sheet, "series");
    for (guint i = 1; i < readings->len; i++) {
        struct pa_counters growth = reading[i];

        reading_subtract(&growth, &reading[i - 1]);
        sheet_row(query->sheet);
        put_whole(query->sheet, "time", UNIT_TIME, growth.read_at);
        put_whole(query->sheet, "image", UNIT_ID, growth.image.number);
        put_rates(query->sheet, &growth);
        put_counts(query, &growth, UNIT_EVENTS);
    }
    return true;
}
