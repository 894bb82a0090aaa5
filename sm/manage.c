/* When the manager does what. */
#include "sm/manage.h"

#include <infiniband/umad_types.h>

#define POLL_PERIOD USEC_PER_SEC
#define LONGEST_BACKOFF_EXPONENT 9
#define BACKOFF_UNIT (125 * USEC_PER_MSEC)
/* A pass can uncover work for another: a Set whose answer was lost, or a link that would not activate. */
#define MAX_PASSES 3

void sm_submit(struct sm *sm, struct mad_request request)
{
    sm->activity++;
    sm->status.writes += request.operation->writes;
    engine_submit(sm->subnet->engine, &request);
}

bool backoff_due(struct sm *sm, const struct backoff *backoff)
{
    if (backoff->until <= sm_now(sm))
        return true;
    sm->next_retry = MIN(sm->next_retry, backoff->until);
    return false;
}

/* The first failure is retried at once, and a lasting one about once a minute. */
void backoff_fail(struct sm *sm, struct backoff *backoff)
{
    if (backoff->until > sm_now(sm))
        return;
    backoff->until = sm_now(sm) + (backoff->failures > 0 ? BACKOFF_UNIT << backoff->failures : 0);
    if (backoff->failures < LONGEST_BACKOFF_EXPONENT)
        backoff->failures++;
    sm->next_retry = MIN(sm->next_retry, backoff->until);
}

static void on_request(void *context, const struct mad_incoming *request)
{
    struct sm *sm = context;
    const struct umad_hdr *header = (const void *)request->mad;

    if (header->mgmt_class == UMAD_CLASS_SUBN_ADM) {
        sm->status.sa_requests++;
        if (sm->sa != NULL)
            sa_answer(sm->sa, request);
    } else if (request->length < MAD_PACKET_SIZE) {
        return;
    } else if (header->method == UMAD_METHOD_TRAP) {
        traps_answer(sm, request);
    } else if (be16toh(header->attr_id) == SMP_SM_INFO) {
        election_answer(sm, request);
    }
}

struct sm *sm_new(struct subnet *subnet, const char *state_directory)
{
    struct sm *sm = g_new0(struct sm, 1);
    g_autofree char *file =
        state_directory != NULL ? g_build_filename(state_directory, "guid2lid", NULL) : NULL;

    sm->subnet = subnet;
    sm->status.managing = true;
    sm->status.state = MANAGER_DISCOVERING;
    sm->book = lid_book_open(file, subnet->config->manager.guid2lid);
    sm->next_retry = INT64_MAX;
    engine_listen(subnet->engine, on_request, sm);
    return sm;
}

void sm_free(struct sm *sm)
{
    if (sm == NULL)
        return;
    g_clear_pointer(&sm->sa, sa_free);
    routes_forget(sm);
    lid_book_close(sm->book);
    g_free(sm);
}

void sm_free_switch_record(struct switch_record *record)
{
    if (record == NULL)
        return;
    g_free(record->table);
    g_free(record->masks);
    g_free(record->masks_written);
    g_free(record);
}

void sm_note_port_info(struct port *port, const uint8_t *data)
{
    if (port->record == NULL)
        port->record = g_new0(struct port_record, 1);
    memcpy(port->record->info, data, SMP_DATA_SIZE);
    /* A link that trained anew has forgotten its settings. */
    if (port->number != 0 && port->info.state < LINK_ARMED)
        port->record->addressed = port->record->has_qos = false;
}

void sm_forget_port(struct sm *sm, struct port *port)
{
    if (port->record == NULL)
        return;
    if (port->record->in_service && sm->sa != NULL)
        sa_port_left(sm->sa, port);
    if (sm_port_at(sm, port->record->lid) == port)
        sm->by_lid[port->record->lid] = NULL;
    port->record->in_service = port->record->addressed = false;
    port->record->backoff = (struct backoff){0};
}

void sm_forget_node(struct sm *sm, struct node *node)
{
    if (node->record != NULL && node->record->index != NO_SWITCH)
        routes_forget(sm);
    sm_free_switch_record(g_steal_pointer(&node->record));
    FOR_EACH_PORT (port, node)
        sm_forget_port(sm, port);
    sm->out_of_date = true;
}

void sm_note_change(struct sm *sm)
{
    sm->out_of_date = true;
}

void sm_reconfigure(struct sm *sm)
{
    sm->out_of_date = true;
    if (sm->sa != NULL)
        sa_configure(sm->sa);
}

const struct sm_status *sm_status(const struct sm *sm)
{
    return &sm->status;
}

/* Links between switches come up before routes use them, and hosts' links only once they have routes. */
static void run_pass(struct sm *sm)
{
    switches_learn(sm);
    lids_assign(sm);
    partitions_apply(sm);
    ports_address(sm);
    qos_apply(sm);
    ports_activate(sm, BETWEEN_SWITCHES);
    multicast_apply(sm, routes_apply(sm));
    ports_activate(sm, TO_END_PORTS);
}

static bool has_work(struct sm *sm)
{
    subnet_note_changes(sm->subnet);
    return sm->out_of_date || sm->next_retry <= sm_now(sm);
}

static void configure(struct sm *sm)
{
    const usec_t started = sm_now(sm);

    for (int pass = 0; pass < MAX_PASSES && has_work(sm) && sm->sa != NULL && subnet_in_touch(sm->subnet);
         pass++) {
        sm->next_retry = INT64_MAX;
        run_pass(sm);
        /* Our own writes are no news, but what the survey of failed ports finds is. */
        subnet_note_changes(sm->subnet);
        sm->out_of_date = false;
        survey(sm->subnet);
    }
    ports_take_stock(sm);
    sm->status.sweeps++;
    sm->status.duration = (uint64_t)(sm_now(sm) - started);
}

/* Traps only hurry what the light sweep would find anyway, so any number of them, or none, does no harm. */
static void govern(struct sm *sm)
{
    if (sm->trapped || sm_now(sm) >= sm->next_light_sweep) {
        sm->trapped = false;
        sm->next_light_sweep = sm_now(sm) + sm_settings(sm)->light_sweep_interval;
        switches_light_sweep(sm);
        switches_acknowledge(sm);
    }
    survey(sm->subnet);
    /* A change may have joined us to a fabric that has its own master. */
    if (has_work(sm)) {
        managers_ask(sm->subnet);
        engine_finish(sm->subnet->engine);
        election_decide(sm);
    }
    if (sm->sa == NULL || sm->status.paused || !subnet_in_touch(sm->subnet))
        return;
    if (has_work(sm))
        configure(sm);
    else if (sa_groups_changed(sm->sa))
        multicast_apply(sm, false);
    if (sm->sa != NULL)
        sm->status.multicast_groups = sa_group_count(sm->sa);
}

/* A newly opened port has lost IsSM, and others may have taken over meanwhile. */
static bool serve(struct sm *sm)
{
    struct local_port *port = engine_port(sm->subnet->engine);
    g_autoptr(GError) error = NULL;

    if (port == NULL || port->issm >= 0)
        return port != NULL;
    g_clear_pointer(&sm->sa, sa_free);
    sm->status.state = MANAGER_DISCOVERING;
    const bool serving = local_port_serve(port, &error);

    g_strlcpy(sm->status.problem, serving ? "" : error->message, sizeof sm->status.problem);
    if (serving && sm->subnet->local != NULL)
        model_want(sm->subnet->local);
    return serving;
}

static void poll_managers(struct sm *sm)
{
    struct subnet *subnet = sm->subnet;

    sm->next_poll = sm_now(sm) + POLL_PERIOD;
    sm->activity++;
    if (serve(sm) && subnet_in_touch(subnet)) {
        glance_at_port(subnet->local);
        managers_ask(subnet);
        engine_finish(subnet->engine);
    }
    if (engine_port(subnet->engine) == NULL || sm->status.problem[0] != '\0')
        return;
    survey(subnet);
    if (subnet_in_touch(subnet))
        election_decide(sm);
}

void sm_tend(struct sm *sm)
{
    if (sm_now(sm) >= sm->next_poll || sm->handed_over_to_us)
        poll_managers(sm);
    if (sm->sa != NULL && !sm->status.paused && engine_port(sm->subnet->engine) != NULL &&
        subnet_in_touch(sm->subnet))
        govern(sm);
}
