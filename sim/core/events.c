#include "sim/core/events.h"

struct entry {
    usec_t due;
    uint64_t order;
    struct sim_event *event;
};

struct sim_events {
    struct entry *heap;
    size_t count, room;
    uint64_t posted;
    struct sim_event *spare;
};

struct sim_events *sim_events_new(void)
{
    return g_new0(struct sim_events, 1);
}

static void recycle(struct sim_events *events, struct sim_event *event)
{
    g_clear_pointer(&event->words, g_strfreev);
    g_clear_pointer(&event->long_message, g_free);
    event->next_spare = events->spare;
    events->spare = event;
}

void sim_events_free(struct sim_events *events)
{
    for (size_t i = 0; i < events->count; i++)
        recycle(events, events->heap[i].event);
    while (events->spare != NULL) {
        struct sim_event *event = events->spare;

        events->spare = event->next_spare;
        g_free(event);
    }
    g_free(events->heap);
    g_free(events);
}

static bool earlier(const struct entry *one, const struct entry *other)
{
    return one->due != other->due ? one->due < other->due : one->order < other->order;
}

struct sim_event *sim_events_post(struct sim_events *events, usec_t due, sim_action *action)
{
    struct sim_event *event = events->spare != NULL ? events->spare : g_new0(struct sim_event, 1);
    const struct entry entry = {due, events->posted++, event};
    size_t at = events->count++;

    events->spare = event->next_spare;
    event->action = action;
    event->due = due;
    if (events->count > events->room) {
        events->room = 2 * events->count;
        events->heap = g_renew(struct entry, events->heap, events->room);
    }
    for (; at > 0 && earlier(&entry, &events->heap[(at - 1) / 2]); at = (at - 1) / 2)
        events->heap[at] = events->heap[(at - 1) / 2];
    events->heap[at] = entry;
    return event;
}

static struct sim_event *take_first(struct sim_events *events)
{
    struct entry *heap = events->heap;
    struct sim_event *first = heap[0].event;
    const struct entry last = heap[--events->count];
    size_t at = 0;

    for (size_t child = 1; child < events->count; at = child, child = 2 * at + 1) {
        if (child + 1 < events->count && earlier(&heap[child + 1], &heap[child]))
            child++;
        if (!earlier(&heap[child], &last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

usec_t sim_events_run(struct sim_fabric *fabric, usec_t until)
{
    struct sim_events *events = fabric->events;

    while (events->count > 0 && events->heap[0].due <= until) {
        struct sim_event *event = take_first(events);

        fabric->now = MAX(fabric->now, event->due);
        event->action(fabric, event);
        recycle(events, event);
    }
    return events->count > 0 ? events->heap[0].due : INT64_MAX;
}
