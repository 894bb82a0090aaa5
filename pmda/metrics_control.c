/* The controls as metrics, the settings in force, and the holds. */
#include "pmda/controls.h"
#include "pmda/metric.h"

static bool control_variants(unsigned index, struct variant *variant)
{
    if (index >= control_count)
        return false;
    *variant = (struct variant){controls[index].name, controls[index].summary, .note = controls[index].help};
    return true;
}

/* pmstore reads a metric before it stores, so each needs a value. */
static bool get_control(struct question *q)
{
    g_string_truncate(q->list, 0);
    if (controls[q->variant].show != NULL)
        controls[q->variant].show(q->view, q->list);
    return answer_text(q, q->list->str);
}

static const struct metric_row control_rows[] = {
    {0, "control.*", STRING, get_control, .variants = control_variants, .summary = "*"},
};

const struct family control_family = {INDOM_NONE, ROWS(control_rows)};

#define SETTING(field) (int)offsetof(struct config, field)

static const void *setting(const struct question *q)
{
    return (const char *)q->view->snapshot->config + q->argument;
}

static bool get_count(struct question *q)
{
    return answer_number(q, ((const uint32_t *)setting(q))[q->variant]);
}

static bool get_flag(struct question *q)
{
    return answer_number(q, *(const bool *)setting(q));
}

static bool get_span(struct question *q)
{
    return answer_number(q, (uint64_t)(*(const usec_t *)setting(q)));
}

static bool get_path(struct question *q)
{
    const char *path = q->view->snapshot->config->path;

    return answer_text(q, path != NULL ? path : "");
}

static bool get_frozen_count(struct question *q)
{
    return answer_number(q, holdings_count_of(q->view->snapshot->holdings, true));
}

static bool from_list(const char *const *names, size_t count, unsigned index, struct variant *variant)
{
    if (index < count)
        variant->name = variant->summary = names[index];
    return index < count;
}

static bool integrity_variants(unsigned index, struct variant *variant)
{
    return from_list(integrity_weight_names, INTEGRITY_WEIGHT_COUNT, index, variant);
}

static bool congestion_variants(unsigned index, struct variant *variant)
{
    return from_list(congestion_weight_names, CONGESTION_WEIGHT_COUNT, index, variant);
}

/* clang-format off */
#define MSEC {PM_TYPE_U32, PM_SEM_INSTANT, PMDA_PMUNITS(0, 1, 0, 0, PM_TIME_MSEC, 0)}
/* clang-format on */

static const struct metric_row config_rows[] = {
    {0, "config.file", STRING, get_path,
     .summary = "the configuration file in force; empty for the defaults"},
    {1, "config.sweep_interval", U64(USEC), get_span, SETTING(sweep_interval),
     .summary = "the configured interval; fabric.sweep.interval is the one in force"},
    {2, "config.total_images", U32(COUNT), get_count, SETTING(total_images),
     .summary = "images kept in memory"},
    {3, "config.port_expiry", U64(USEC), get_span, SETTING(port_expiry),
     .summary = "how long a port that went down stays listed"},
    {4, "config.max_attempts", U32(COUNT), get_count, SETTING(max_attempts),
     .summary = "attempts for each request"},
    {5, "config.min_resp_timeout", MSEC, get_count, SETTING(min_response_ms),
     .summary = "the first attempt's timeout"},
    {6, "config.resp_timeout", MSEC, get_count, SETTING(response_ms),
     .summary = "the longest attempt's timeout"},
    {7, "config.max_outstanding", U32(COUNT), get_count, SETTING(window),
     .summary = "first attempts in flight at once"},
    {8, "config.pma_batch_size", U32(COUNT), get_count, SETTING(device_window),
     .summary = "requests in flight to one device"},
    {9, "config.process_hfi_counters", U32(NONE), get_flag, SETTING(read_adapters),
     .summary = "1 if adapters' ports are read, 0 if they are skipped"},
    {10, "config.process_vl_counters", U32(NONE), get_flag, SETTING(read_vls),
     .summary = "1 if the vl set starts enabled"},
    {11, "config.process_error_details", U32(NONE), get_flag, SETTING(read_details),
     .summary = "1 if the detail set starts enabled"},
    {12, "config.process_fec_counters", U32(NONE), get_flag, SETTING(read_fec),
     .summary = "1 if the fec set starts enabled"},
    {13, "config.error_clear", U32(NONE), get_count, SETTING(error_clear),
     .summary = "the eighths of its range past which a narrow counter is cleared; 0 for never"},
    {14, "config.freeze_images", U32(COUNT), get_count, SETTING(max_holds),
     .summary = "the most holds in all"},
    {15, "config.freeze_lease", U64(USEC), get_span, SETTING(lease),
     .summary = "how long a hold lasts unread"},
    {16, "config.holds_per_user", U32(COUNT), get_count, SETTING(max_holds_per_user),
     .summary = "the most holds of one user who is no administrator"},
    {17, "config.max_queries", U32(COUNT), get_count, SETTING(max_queries),
     .summary = "the most queries in all"},
    {18, "config.queries_per_user", U32(COUNT), get_count, SETTING(max_queries_per_user),
     .summary = "the most queries of one user who is no administrator"},
    {19, "config.focus_ranks", U32(COUNT), get_count, SETTING(focus_ranks),
     .summary = "places in each focus list"},
    {20, "config.score_period", U64(USEC), get_span, SETTING(scoring.period),
     .summary = "the time that scores scale counts of events to"},
    {64, "config.threshold.*", U32(NONE), get_count, SETTING(scoring.thresholds), category_variants,
     .summary = "the * score at which a port falls in the last band"},
    {128, "config.integrity_weight.*", U32(NONE), get_count, SETTING(scoring.integrity), integrity_variants,
     .summary = "the weight of * in the integrity score"},
    {192, "config.congestion_weight.*", U32(NONE), get_count, SETTING(scoring.congestion),
     congestion_variants, .summary = "the weight of * in the congestion scores"},
    {256, DYNAMIC_PREFIX "count", U32(COUNT), get_frozen_count, .summary = "how many images are held",
     .help = "Each hold shows its image, port, node, group, vl and focus metrics as fabric.frozen.NAME."},
};

const struct family config_family = {INDOM_NONE, ROWS(config_rows)};

static bool get_owner(struct question *q)
{
    return answer_number(q, instance_hold(q->view, q->instance)->owner);
}

static bool get_lease_left(struct question *q)
{
    return answer_real(
        q, usec_to_seconds(instance_hold(q->view, q->instance)->expires - q->view->snapshot->now));
}

static bool get_held_image(struct question *q)
{
    return answer_number(q, report_extent(instance_hold(q->view, q->instance)->report)->to);
}

static const struct metric_row hold_rows[] = {
    {0, "hold.owner", U32(NONE), get_owner, .summary = "the uid that made the hold",
     .help =
         "Over TCP it is 4000000000, and with TLS a higher number for each subject, which the log gives."},
    {1, "hold.lease_left", REAL(SEC), get_lease_left,
     .summary = "how long the hold lasts unless it is read or renewed"},
    {2, "hold.image", U64(NONE), get_held_image,
     .summary = "the number of the held image, or of the interval's last"},
};

const struct family hold_family = {INDOM_HOLD, ROWS(hold_rows), .needs_image = true};
