/* Counters of ports and of their VLs, and user clears. */
#include "fe/answer.h"
#include "pa/places.h"
#include "pa/virtual_fabrics.h"

#include <inttypes.h>

/* Ids of the one port, or with PA_ALL_PORTS perhaps of all of a switch's. NULL after a refusal. */
static GArray *find_ports(struct inquiry *inquiry, uint64_t lid, uint64_t number, bool allow_all)
{
    const struct topology *topology = inquiry->subject.topology;
    g_autoptr(GArray) ids = places_at_lid(topology, lid);

    for (guint i = ids->len; i-- > 0;) {
        const uint32_t id = g_array_index(ids, uint32_t, i);
        const bool all =
            allow_all && number == PA_ALL_PORTS && topology_node_of(topology, id)->type == NODE_SWITCH;

        if (!all && topology->ports[id].number != number)
            g_array_remove_index(ids, i);
    }
    if (ids->len > 0)
        return g_steal_pointer(&ids);
    refuse(inquiry, lid != 0 ? PA_NO_PORT : PA_BAD_PARAMETER,
           "no cabled port has LID 0x%" PRIx64 " and number %" PRIu64, lid, number);
    return NULL;
}

static bool check_view(struct inquiry *inquiry)
{
    const uint64_t flags = inquiry->request.counters.flags;
    const struct subject *subject = &inquiry->subject;

    if ((flags & PA_USER_COUNTERS) == 0)
        return true;
    if ((flags & PA_DELTA) != 0)
        return refuse(inquiry, PA_BAD_PARAMETER, "user counters have no deltas");
    return subject->hold != NULL || subject->report == inquiry->snapshot.report ||
           refuse(inquiry, PA_BAD_PARAMETER, "only the newest image and holds have user counters");
}

static bool check_answered(struct inquiry *inquiry, uint32_t port, const char *name)
{
    const struct image *image = inquiry->subject.interval.to;
    const enum port_status status = image_port_status(image, port);

    return image_port_answered(image, port) ||
           refuse(inquiry, status == PORT_SKIPPED ? PA_NO_DATA : PA_BAD_DATA, "%s is %s", name,
                  port_status_name(status));
}

static void read_bank(const struct inquiry *inquiry, enum bank bank, uint32_t port,
                      struct pa_counters *record)
{
    const struct subject *subject = &inquiry->subject;
    const struct span span = interval_span(&subject->interval, bank, port);
    const struct baselines *baselines =
        subject->hold != NULL ? subject->hold->baselines : inquiry->snapshot.baselines;
    const bool is_delta = (record->flags & PA_DELTA) != 0;

    for (counter_mask left = is_delta ? span.grown : row_get(span.to, COLUMN_OFFERED); left != 0;) {
        const enum counter counter = counter_take(&left);
        uint64_t count = 0;
        const bool exact =
            is_delta ? span_delta(&span, counter, &count)
                     : baselines_user_count((record->flags & PA_USER_COUNTERS) != 0 ? baselines : NULL,
                                            subject->interval.to, bank, counter, port, &count);

        if (exact) {
            record->known |= COUNTER_BIT(counter);
            record->counts[counter] = count;
        } else if (!row_usable(span.to, counter)) {
            /* The standard record has no flag for it, and a count would pass for a reading. */
            record->saturated |= COUNTER_BIT(counter);
            record->counts[counter] = inquiry->extended ? count : UINT64_MAX;
        }
    }
}

static void read_times(const struct interval *interval, enum bank bank, uint32_t port,
                       struct pa_counters *record)
{
    const struct span span = interval_span(interval, bank, port);

    record->read_at = (uint64_t)(interval->to->wall_time + row_time(span.to) - interval->to->started);
    record->duration = (record->flags & PA_DELTA) != 0 ? (uint64_t)MAX(span.duration, 0) : 0;
}

static bool read_port(struct inquiry *inquiry, uint32_t port, struct pa_counters *record)
{
    for (enum bank bank = BANK_MAIN; bank < BANK_VL0; bank++)
        read_bank(inquiry, bank, port, record);
    read_times(&inquiry->subject.interval, BANK_MAIN, port, record);
    return (record->known | record->saturated) != 0 ||
           refuse(inquiry, PA_NO_DATA, "%s has not been read often enough yet", record->name);
}

static bool read_lane(struct inquiry *inquiry, uint32_t port, struct pa_counters *record)
{
    const struct groups *groups = inquiry->subject.summary->groups;
    const struct image *image = inquiry->subject.interval.to;
    const int vl = vf_lane_by_name(groups, image, port, record->vf);

    if (vl < 0)
        return refuse(inquiry, PA_NO_VF, "%s is in no virtual fabric called \"%s\"", record->name,
                      record->vf);
    use_lanes(inquiry);
    if (__builtin_popcountll(vf_on_lane(groups, image, port, (unsigned)vl)) > 1)
        record->flags |= PA_SHARED_VL;
    read_bank(inquiry, BANK_VL0 + vl, port, record);
    read_times(&inquiry->subject.interval, BANK_VL0 + vl, port, record);
    return (record->known | record->saturated) != 0 ||
           refuse(inquiry, PA_NO_DATA,
                  "the VLs of %s were not read: the vl set is off or only starting, or the device has none",
                  record->name);
}

static struct pa_counters start_record(const struct inquiry *inquiry, uint32_t port)
{
    const struct pa_counters *request = &inquiry->request.counters;
    const struct subject *subject = &inquiry->subject;
    const uint64_t quality = image_cell(subject->interval.to, BANK_MAIN, COLUMN_QUALITY, port);
    struct pa_counters record = {
        .lid = request->lid,
        .port = request->port,
        .flags = request->flags & (PA_DELTA | PA_USER_COUNTERS),
        .image = subject->id,
        .lanes_down = image_cell(subject->interval.to, BANK_MAIN, COLUMN_LANES_DOWN, port),
        .quality = quality != 0 ? quality - 1 : PA_QUALITY_UNKNOWN,
        .capacity = subject->topology->ports[port].capacity,
    };

    if (!subject->topology->ports[port].linked)
        record.quality = 0;
    if (image_cell(subject->interval.to, BANK_MAIN, COLUMN_OUTSIDE_CLEARS, port) !=
        image_cell(subject->interval.from, BANK_MAIN, COLUMN_OUTSIDE_CLEARS, port))
        record.flags |= PA_UNEXPECTED_CLEAR;
    g_strlcpy(record.vf, request->vf, sizeof record.vf);
    name_port(subject->topology, port, record.name);
    return record;
}

bool answer_counters(struct inquiry *inquiry)
{
    const struct pa_counters *request = &inquiry->request.counters;

    if (!(inquiry->of_vf ? open_summary : open_image)(inquiry, &request->image) || !check_view(inquiry))
        return false;
    g_autoptr(GArray) ports = find_ports(inquiry, request->lid, request->port, false);

    if (ports == NULL)
        return false;
    const uint32_t port = g_array_index(ports, uint32_t, 0);
    struct pa_counters record = start_record(inquiry, port);

    if (!check_answered(inquiry, port, record.name) ||
        !(inquiry->of_vf ? read_lane : read_port)(inquiry, port, &record))
        return false;
    reply_add(&inquiry->reply, &record);
    return true;
}

static bool clear_ports(struct inquiry *inquiry, const GArray *ports)
{
    const struct pa_clear *request = &inquiry->request.clear;
    const struct subject *subject = &inquiry->subject;
    const counter_mask chosen = counters_selected((uint32_t)request->select, inquiry->of_vf);
    g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(struct clear_target));
    g_autoptr(GError) error = NULL;

    if (chosen == 0)
        return refuse(inquiry, PA_BAD_PARAMETER, "the mask 0x%" PRIx64 " selects no counter",
                      request->select);
    if (!vf_clear_targets(subject->summary->groups, subject->interval.to, ports,
                          inquiry->of_vf ? request->vf : NULL, chosen, targets, &error))
        return error->code == ERROR_NOT_READY ? refuse(inquiry, PA_NO_DATA, "%s", error->message)
                                              : refuse_for(inquiry, error, PA_NO_VF);
    admin_clear(inquiry->service->admin, targets);
    reply_add(&inquiry->reply, request);
    return true;
}

bool answer_clear(struct inquiry *inquiry)
{
    if (!open_summary(inquiry, &(struct pa_image){0}))
        return false;
    g_autoptr(GArray) ports =
        find_ports(inquiry, inquiry->request.clear.lid, inquiry->request.clear.port, true);

    return ports != NULL && clear_ports(inquiry, ports);
}

bool answer_clear_all(struct inquiry *inquiry)
{
    if (!open_summary(inquiry, &(struct pa_image){0}))
        return false;
    const struct topology *topology = inquiry->subject.topology;
    g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    return clear_ports(inquiry, g_array_append_vals(ports, topology->port_ids, topology->port_count));
}
