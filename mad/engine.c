#include "mad/engine.h"

#include "mad/packet.h"

#include <errno.h>
#include <infiniband/umad.h>

/* All windows together stay below the kernel's receive ring (512) and ibsim's deadlock (over 300). */
#define SLOTS 256
#define PROBE_WINDOW 64
#define RELAY_WINDOW 4
#define JOBS_PER_SLAB 1024
#define MAX_REDIRECTIONS 3
/* The kernel reports timeouts, but not every failure. We give up on our own this much later. */
#define DEADLINE_GRACE (500 * USEC_PER_MSEC)
#define DEADLINE_CHECK_PERIOD (100 * USEC_PER_MSEC)

enum lane {
    LANE_FIRST,
    LANE_RETRY,
    LANE_PROBE,
    LANE_COUNT
};

struct mad_job {
    struct mad_request request;
    struct mad_job *next;
    uint8_t attempts_made, redirections;
    bool holds_window; /* counts in its target's in_flight */
};

struct job_queue {
    struct mad_job *first, *last;
};

struct slot {
    struct mad_job *job;
    usec_t sent, deadline;
    uint32_t transaction; /* its low byte is the slot's index */
    enum lane lane;
};

struct engine {
    const struct clock *clock;
    const struct config *config;
    struct local_port *port;
    struct engine_counts counts;
    engine_listener *listener;
    void *listener_context;

    struct mad_target *first_ready, *last_ready;
    struct job_queue retries, probes;
    uint32_t window[LANE_COUNT], in_flight[LANE_COUNT];
    size_t foreground, background; /* submitted and not yet done */
    usec_t now, next_deadline_check;

    struct slot slots[SLOTS];
    uint8_t free_slots[SLOTS];
    size_t free_slot_count;
    struct mad_job *free_jobs;
    GPtrArray *slabs;
    size_t jobs_used;
};

static void append_job(struct mad_job **first, struct mad_job **last, struct mad_job *job)
{
    job->next = NULL;
    if (*first == NULL)
        *first = job;
    else
        (*last)->next = job;
    *last = job;
}

static struct mad_job *take_job(struct mad_job **first)
{
    struct mad_job *job = *first;

    if (job != NULL)
        *first = job->next;
    return job;
}

/* Whenever all are free, jobs are handed out in address order again, which keeps a device's together. */
static struct mad_job *new_job(struct engine *engine)
{
    if (engine->foreground + engine->background == 0) {
        engine->free_jobs = NULL;
        engine->jobs_used = 0;
    }
    if (engine->free_jobs != NULL)
        return take_job(&engine->free_jobs);
    if (engine->jobs_used == (size_t)engine->slabs->len * JOBS_PER_SLAB)
        g_ptr_array_add(engine->slabs, g_new(struct mad_job, JOBS_PER_SLAB));
    struct mad_job *slab = engine->slabs->pdata[engine->jobs_used / JOBS_PER_SLAB];

    return &slab[engine->jobs_used++ % JOBS_PER_SLAB];
}

/* Puts the target at the back of the line, if it has work and room for it. */
static void offer_turn(struct engine *engine, struct mad_target *target)
{
    const uint32_t window = target->relays ? RELAY_WINDOW : engine->config->device_window;

    if (target->ready || target->first == NULL || target->in_flight >= window)
        return;
    target->ready = true;
    target->next_ready = NULL;
    if (engine->first_ready == NULL)
        engine->first_ready = target;
    else
        engine->last_ready->next_ready = target;
    engine->last_ready = target;
}

static struct mad_job *next_first_attempt(struct engine *engine)
{
    while (engine->first_ready != NULL) {
        struct mad_target *target = engine->first_ready;
        struct mad_job *job = take_job(&target->first);

        engine->first_ready = target->next_ready;
        target->ready = false;
        if (job != NULL) {
            job->holds_window = true;
            target->in_flight++;
            offer_turn(engine, target);
            return job;
        }
    }
    return NULL;
}

static struct mad_job *next_job(struct engine *engine, enum lane lane)
{
    if (lane == LANE_FIRST)
        return next_first_attempt(engine);
    return take_job(lane == LANE_RETRY ? &engine->retries.first : &engine->probes.first);
}

static void leave_window(struct engine *engine, struct mad_job *job)
{
    if (!job->holds_window)
        return;
    job->holds_window = false;
    job->request.target->in_flight--;
    offer_turn(engine, job->request.target);
}

static void complete(struct engine *engine, struct mad_job *job, const struct mad_reply *reply)
{
    leave_window(engine, job);
    job->request.target->pending--;
    job->request.operation->done(&job->request, reply);
    *(job->request.background ? &engine->background : &engine->foreground) -= 1;
    job->next = engine->free_jobs;
    engine->free_jobs = job;
}

static void give_up(struct engine *engine, struct mad_job *job, enum mad_outcome outcome)
{
    complete(engine, job, &(struct mad_reply){.outcome = outcome, .time = engine->now});
}

static struct mad_job *vacate(struct engine *engine, struct slot *slot)
{
    engine->in_flight[slot->lane]--;
    engine->free_slots[engine->free_slot_count++] = (uint8_t)(slot - engine->slots);
    return g_steal_pointer(&slot->job);
}

static uint32_t timeout_ms(const struct config *config, unsigned attempts_made)
{
    return MIN(config->min_response_ms << attempts_made, config->response_ms);
}

/*
 * We retry ourselves, because ibsim ignores the kernel's retry count, and so that a retry can
 * wait longer and leave the main window.
 */
static void transmit(struct engine *engine, struct mad_job *job, enum lane lane)
{
    struct slot *slot = &engine->slots[engine->free_slots[--engine->free_slot_count]];
    const bool patient = lane == LANE_PROBE || job->request.target->slow;
    const uint32_t timeout =
        patient ? engine->config->response_ms : timeout_ms(engine->config, job->attempts_made);
    struct mad_buffer buffer;

    slot->job = job;
    slot->lane = lane;
    slot->transaction += SLOTS;
    slot->sent = engine->clock->steady();
    slot->deadline = slot->sent + timeout * USEC_PER_MSEC + DEADLINE_GRACE;
    job->attempts_made++;
    engine->in_flight[lane]++;
    engine->counts.sent++;

    const struct local_channel *channel =
        packet_encode(&buffer, engine->port, &job->request, slot->transaction);
    if (umad_send(channel->descriptor, channel->agent, &buffer, MAD_PACKET_SIZE, (int)timeout, 0) < 0)
        engine_attach(engine, NULL);
}

static void fill_windows(struct engine *engine)
{
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        struct mad_job *job = NULL;

        while (engine->in_flight[lane] < engine->window[lane] && engine->free_slot_count > 0 &&
               (job = next_job(engine, lane)) != NULL) {
            if (engine->port != NULL)
                transmit(engine, job, lane);
            else
                give_up(engine, job, MAD_CANCELLED);
        }
    }
}

static void attempt_lost(struct engine *engine, struct mad_job *job)
{
    struct mad_target *target = job->request.target;
    const uint32_t allowed =
        job->request.attempts != 0 ? job->request.attempts : engine->config->max_attempts;

    engine->counts.timeouts++;
    /* One lost packet is no reason to ask for the way again, but two are. */
    if (job->attempts_made > 1 || job->request.background)
        target->redirection.lid = 0;
    if (!job->request.background && job->attempts_made < allowed) {
        if (target->relays)
            leave_window(engine, job);
        append_job(&engine->retries.first, &engine->retries.last, job);
        return;
    }
    struct mad_job *doomed =
        target->relays || job->request.background ? NULL : g_steal_pointer(&target->first);

    give_up(engine, job, MAD_TIMED_OUT);
    while ((job = take_job(&doomed)) != NULL)
        give_up(engine, job, MAD_CANCELLED);
}

static void follow_redirection(struct engine *engine, struct mad_job *job)
{
    struct job_queue *queue = job->request.background ? &engine->probes : &engine->retries;

    if (++job->redirections > MAX_REDIRECTIONS) {
        attempt_lost(engine, job);
        return;
    }
    job->attempts_made--;
    append_job(&queue->first, &queue->last, job);
}

static void dispatch(struct engine *engine, struct mad_buffer *buffer, int length)
{
    const uint32_t transaction = packet_transaction(buffer);
    struct slot *slot = &engine->slots[transaction % SLOTS];
    struct mad_reply reply;
    struct mad_incoming incoming;

    if (engine->listener != NULL && packet_incoming(buffer, length, &incoming)) {
        engine->listener(engine->listener_context, &incoming);
        return;
    }
    if (slot->job == NULL || slot->transaction != transaction)
        return;
    const enum packet_verdict verdict = packet_decode(buffer, length, &slot->job->request, &reply);
    const usec_t latency = engine->now - slot->sent;

    if (verdict == PACKET_LOST) {
        attempt_lost(engine, vacate(engine, slot));
    } else if (verdict == PACKET_REDIRECT) {
        follow_redirection(engine, vacate(engine, slot));
    } else if (verdict == PACKET_REPLY) {
        /* A slow device would otherwise get every request twice. */
        slot->job->request.target->slow = latency > engine->config->min_response_ms * USEC_PER_MSEC / 2;
        reply.time = slot->sent + latency / 2;
        complete(engine, vacate(engine, slot), &reply);
    }
}

static void enforce_deadlines(struct engine *engine)
{
    engine->next_deadline_check = engine->now + DEADLINE_CHECK_PERIOD;
    for (size_t i = 0; i < SLOTS; i++)
        if (engine->slots[i].job != NULL && engine->slots[i].deadline <= engine->now)
            attempt_lost(engine, vacate(engine, &engine->slots[i]));
}

/* Only a request to the SA can be long. It stays queued until it is read whole. */
static void receive_long(struct engine *engine, int length)
{
    g_autofree void *buffer = g_malloc0(sizeof(struct mad_buffer) + (size_t)length);

    if (umad_recv(engine->port->perf.descriptor, buffer, &length, 1) >= 0)
        dispatch(engine, buffer, length);
}

static bool listens(const struct engine *engine)
{
    return engine->listener != NULL && engine->port != NULL;
}

/* Sends what the windows allow, then handles one reply, waiting at most `patience` for it. */
static void step(struct engine *engine, usec_t patience)
{
    struct mad_buffer buffer;
    int length = MAD_PACKET_SIZE;

    fill_windows(engine);
    if (engine->free_slot_count == SLOTS && !listens(engine))
        return;
    const int result =
        local_port_receive(engine->port, &buffer, &length, (int)MAX(patience / USEC_PER_MSEC, 1));
    const bool failed =
        result < 0 && result != -ETIMEDOUT && result != -ENOSPC && errno != EINTR && errno != EAGAIN;

    engine->now = engine->clock->steady();
    if (failed)
        engine_attach(engine, NULL);
    else if (result >= 0)
        dispatch(engine, &buffer, length);
    else if (result == -ENOSPC)
        receive_long(engine, length);
    if (engine->now >= engine->next_deadline_check)
        enforce_deadlines(engine);
}

struct engine *engine_new(const struct clock *clock, const struct config *config)
{
    struct engine *engine = g_new0(struct engine, 1);

    engine->clock = clock;
    engine->slabs = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t i = 0; i < SLOTS; i++) {
        engine->slots[i].transaction = i;
        engine->free_slots[engine->free_slot_count++] = (uint8_t)i;
    }
    engine_configure(engine, config);
    return engine;
}

void engine_free(struct engine *engine)
{
    local_port_close(engine->port);
    config_unref(engine->config);
    g_ptr_array_unref(engine->slabs);
    g_free(engine);
}

void engine_configure(struct engine *engine, const struct config *config)
{
    config_ref(config);
    config_unref(engine->config);
    engine->config = config;
    engine->window[LANE_FIRST] = config->window;
    engine->window[LANE_PROBE] = PROBE_WINDOW;
    engine->window[LANE_RETRY] = SLOTS - PROBE_WINDOW - config->window;
}

void engine_attach(struct engine *engine, struct local_port *port)
{
    local_port_close(g_steal_pointer(&engine->port));
    for (size_t i = 0; i < SLOTS; i++)
        if (engine->slots[i].job != NULL)
            give_up(engine, vacate(engine, &engine->slots[i]), MAD_CANCELLED);
    while (engine->foreground + engine->background > 0)
        for (enum lane lane = 0; lane < LANE_COUNT; lane++)
            for (struct mad_job *job; (job = next_job(engine, lane)) != NULL;)
                give_up(engine, job, MAD_CANCELLED);
    engine->port = port;
}

struct local_port *engine_port(const struct engine *engine)
{
    return engine->port;
}

void engine_listen(struct engine *engine, engine_listener *listener, void *context)
{
    engine->listener = listener;
    engine->listener_context = context;
}

void engine_send(struct engine *engine, const struct mad_peer *to, const void *mad, size_t length,
                 bool expects_answer)
{
    if (engine->port != NULL)
        packet_send(engine->port, to, mad, length, expects_answer);
}

void engine_submit(struct engine *engine, const struct mad_request *request)
{
    struct mad_job *job = new_job(engine);
    struct mad_target *target = request->target;

    *job = (struct mad_job){.request = *request};
    target->pending++;
    if (request->background) {
        engine->background++;
        append_job(&engine->probes.first, &engine->probes.last, job);
    } else {
        engine->foreground++;
        append_job(&target->first, &target->last, job);
        offer_turn(engine, target);
    }
}

void engine_finish(struct engine *engine)
{
    while (engine->foreground > 0)
        step(engine, DEADLINE_CHECK_PERIOD);
    /* Targets whose work was cancelled may still stand in line, and their owners may now free them. */
    next_first_attempt(engine);
}

bool engine_serve(struct engine *engine, usec_t span)
{
    engine->now = engine->clock->steady();
    for (const usec_t end = engine->now + span;
         (engine->background > 0 || listens(engine)) && engine->now < end;)
        step(engine, end - engine->now);
    return engine->background > 0 || listens(engine);
}

struct engine_counts engine_counts(const struct engine *engine)
{
    return engine->counts;
}

usec_t engine_retry_budget(const struct config *config)
{
    usec_t budget = 0;

    for (unsigned attempt = 0; attempt < config->max_attempts; attempt++)
        budget += timeout_ms(config, attempt) * USEC_PER_MSEC;
    return budget;
}
