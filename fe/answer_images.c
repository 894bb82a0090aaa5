/* Image ids, holds, and what each image is. */
#include "fe/answer.h"
#include "pa/places.h"

#include <inttypes.h>

/* A hold's id has the hold's number above the image's. */
#define HOLD_SHIFT 48
#define IMAGE_MASK ((UINT64_C(1) << HOLD_SHIFT) - 1)

static unsigned hold_number(uint64_t id)
{
    return (unsigned)(id >> HOLD_SHIFT);
}

/* NULL, with a refusal, unless the hold is there and still on that image. */
static const struct holding *find_hold(struct inquiry *inquiry, uint64_t id)
{
    char name[HOLDING_NAME_LENGTH + 1];

    holdings_name_number(hold_number(id), name);
    const struct holding *hold = holdings_find(inquiry->snapshot.holdings, name);

    if (hold_number(id) != 0 && hold != NULL && hold->report != NULL &&
        report_extent(hold->report)->to == (id & IMAGE_MASK))
        return hold;
    refuse(inquiry, PA_NO_IMAGE, "no hold has the id 0x%" PRIx64 "; it may be released, moved or expired",
           id);
    return NULL;
}

static bool use_hold(struct inquiry *inquiry, const struct pa_image *image)
{
    const struct caller *caller = inquiry->caller;
    const struct holding *hold = find_hold(inquiry, image->number);

    if (hold == NULL)
        return false;
    if (caller->identified && caller->owner.uid == hold->owner)
        admin_renew(inquiry->service->admin, &caller->owner, hold->name, NULL);
    if (image->offset == 0) {
        inquiry->subject.hold = hold;
        inquiry->subject.report = report_ref(hold->report);
    }
    return true;
}

static struct moment moment_of(const struct pa_image *image)
{
    /* Replies cut times to whole seconds. From the middle of one, the nearest image is the one that gave it.
     */
    if (image->number == PA_IMAGE_BY_TIME)
        return (struct moment){MOMENT_TIME, (usec_t)image->time * USEC_PER_SEC + USEC_PER_SEC / 2};
    if (image->offset != 0)
        return (struct moment){MOMENT_OFFSET, image->offset};
    return (struct moment){image->number != 0 ? MOMENT_NUMBER : MOMENT_NEWEST, (int64_t)image->number};
}

static bool find_report(struct inquiry *inquiry, const struct pa_image *image)
{
    const struct snapshot *snapshot = &inquiry->snapshot;
    struct subject *subject = &inquiry->subject;
    g_autoptr(GError) error = NULL;

    if (snapshot->report == NULL)
        return refuse(inquiry, PA_UNAVAILABLE, "there is no image yet: %s", snapshot->status.state);
    if (image->number != PA_IMAGE_BY_TIME && hold_number(image->number) != 0 && !use_hold(inquiry, image))
        return false;
    const uint64_t origin =
        image->number != 0 ? image->number & IMAGE_MASK : report_extent(snapshot->report)->to;

    if (subject->hold == NULL)
        subject->report = recent_report(inquiry->service->recent, snapshot, moment_of(image), origin, &error);
    return subject->report != NULL || refuse_for(inquiry, error, PA_NO_IMAGE);
}

static struct pa_image id_of(const struct subject *subject, unsigned hold)
{
    return (struct pa_image){.number = (uint64_t)hold << HOLD_SHIFT | subject->interval.to->number,
                             .time = (uint64_t)(subject->interval.to->wall_time / USEC_PER_SEC)};
}

bool open_image(struct inquiry *inquiry, const struct pa_image *image)
{
    struct subject *subject = &inquiry->subject;

    if (!find_report(inquiry, image))
        return false;
    if (!report_load(subject->report, inquiry->snapshot.report, admin_history(inquiry->service->admin)))
        return refuse(inquiry, PA_NO_IMAGE, "image 0x%" PRIx64 " cannot be read from the disk",
                      report_extent(subject->report)->to);
    subject->interval = report_extent(subject->report)->images;
    subject->topology = subject->interval.to->topology;
    subject->id = id_of(subject, subject->hold != NULL ? hold_number(image->number) : 0);
    return true;
}

bool open_summary(struct inquiry *inquiry, const struct pa_image *image)
{
    struct subject *subject = &inquiry->subject;

    if (!open_image(inquiry, image))
        return false;
    report_summarize(subject->report, inquiry->snapshot.report, admin_history(inquiry->service->admin));
    subject->summary = report_summary(subject->report, 0);
    return true;
}

bool answer_freeze(struct inquiry *inquiry)
{
    g_autoptr(GError) error = NULL;
    unsigned number = 0;

    if (!open_image(inquiry, &inquiry->request.image))
        return false;
    if (!admin_freeze_report(inquiry->service->admin, &inquiry->caller->owner, inquiry->subject.report,
                             &number, &error))
        return refuse_for(inquiry, error, PA_NO_IMAGE);
    const struct pa_image id = id_of(&inquiry->subject, number);

    reply_add(&inquiry->reply, &id);
    return true;
}

static const struct holding *find_exact_hold(struct inquiry *inquiry, const struct pa_image *image)
{
    if (image->offset == 0)
        return find_hold(inquiry, image->number);
    refuse(inquiry, PA_BAD_PARAMETER, "a hold is named by its id alone, without an offset");
    return NULL;
}

static bool change_hold(struct inquiry *inquiry,
                        bool (*change)(struct admin *, const struct owner *, const char *, GError **))
{
    const struct holding *hold = find_exact_hold(inquiry, &inquiry->request.image);
    g_autoptr(GError) error = NULL;

    if (hold == NULL)
        return false;
    if (!change(inquiry->service->admin, &inquiry->caller->owner, hold->name, &error))
        return refuse_for(inquiry, error, PA_NO_IMAGE);
    reply_add(&inquiry->reply, &inquiry->request.image);
    return true;
}

bool answer_release(struct inquiry *inquiry)
{
    return change_hold(inquiry, admin_release);
}

bool answer_renew(struct inquiry *inquiry)
{
    return change_hold(inquiry, admin_renew);
}

bool answer_move(struct inquiry *inquiry)
{
    const struct pa_move *request = &inquiry->request.move;
    const struct holding *hold = find_exact_hold(inquiry, &request->from);
    g_autoptr(GError) error = NULL;

    if (hold == NULL || !open_image(inquiry, &request->to))
        return false;
    if (!admin_move_to_report(inquiry->service->admin, &inquiry->caller->owner, hold->name,
                              inquiry->subject.report, &error))
        return refuse_for(inquiry, error, PA_NO_IMAGE);
    /* The request's own time field may hold junk. */
    reply_add(&inquiry->reply,
              &(struct pa_move){.from.number = request->from.number,
                                .to = id_of(&inquiry->subject, hold_number(request->from.number))});
    return true;
}

static struct pa_manager describe_manager(const struct topology *topology, bool standby)
{
    const struct topo_manager *manager = places_manager(topology, standby);

    if (manager == NULL)
        return (struct pa_manager){0};
    struct pa_manager record = {place_of(topology, manager->port), manager->priority, manager->state};

    record.place.guid = topology->ports[manager->port].guid;
    if (topology_node_of(topology, manager->port)->type == NODE_SWITCH)
        record.place.port = 0;
    return record;
}

bool answer_image_info(struct inquiry *inquiry)
{
    if (!open_image(inquiry, &inquiry->request.image_info.image))
        return false;
    const struct image *image = inquiry->subject.interval.to;
    const struct image *before = inquiry->subject.interval.from;
    const struct topology *topology = image->topology;
    struct pa_image_info info = {
        .image = inquiry->subject.id,
        .started = (uint64_t)image->wall_time,
        .duration = (uint64_t)(image->finished - image->started),
        .interval = before != NULL ? (uint64_t)(image->started - before->started) : 0,
        .adapter_ports = image->census.adapter_ports,
        .switches = topology->connected[NODE_SWITCH],
        .switch_ports = image->census.switch_ports,
        .links = topology->links,
        .manager_count = topology->manager_count,
        .silent_nodes = image->census.silent_nodes,
        .silent_ports = image->census.silent_ports,
        .skipped_nodes = image->census.skipped_nodes,
        .skipped_ports = image->census.skipped_ports,
        .cleared_ports = image->census.cleared_ports,
        .managers = {describe_manager(topology, false), describe_manager(topology, true)},
        .number = image->number,
    };

    g_strlcpy(info.subnet, topology->subnet, sizeof info.subnet);
    reply_add(&inquiry->reply, &info);
    return true;
}
