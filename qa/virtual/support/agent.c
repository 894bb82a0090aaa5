#include "qa/virtual/support/agent.h"

#include "sm/names.h"

#include <inttypes.h>
#include <time.h>

#define MANAGER_SLICE (100 * USEC_PER_MSEC)

struct test_agent agent;
static char variant[200];

/* The fabric goes by test_now, but the host's steady clock starts again when it boots. */
static _Atomic usec_t booted;

static usec_t uptime(void)
{
    return test_now - booted;
}

static struct clock host_clock;

/* The history's and the admin's threads log too. */
G_LOCK_DEFINE_STATIC(log);

static void keep_message(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED,
                         const char *message, void *log)
{
    G_LOCK(log);
    g_string_append_printf(log, "%s\n", message);
    G_UNLOCK(log);
}

void agent_stop(void)
{
    if (agent.sweeper == NULL)
        return;
    snapshot_release(&agent.snapshot);
    g_clear_pointer(&agent.admin, admin_free);
    g_clear_pointer(&agent.sweeper, sweeper_free);
    agent.image = NULL;
}

static void stop(void)
{
    if (agent.config == NULL)
        return;
    agent_stop();
    if (agent.directory != NULL)
        remove_directory(agent.directory);
    g_free(agent.directory);
    virtual_stop();
    g_log_set_default_handler(g_log_default_handler, NULL);
    g_string_free(agent.log, TRUE);
    g_clear_pointer(&agent.orders.clears, g_array_unref);
    config_unref(agent.config);
    agent = (struct test_agent){0};
}

void agent_reset(uint32_t seed)
{
    stop();
    booted = test_wall_step = 0;
    test_boot = "first";
    host_clock = (struct clock){.steady = uptime, .wall = test_clock.wall, .boot = test_clock.boot};
    agent.config = config_new();
    agent.log = g_string_new(NULL);
    g_log_set_default_handler(keep_message, agent.log);
    virtual_start(seed);
    virtual_command("overhead off");
}

void agent_reset_to_midnight(void)
{
    stop();
    g_setenv("TZ", "UTC", TRUE);
    tzset();
    test_now = USEC_PER_SEC;
    agent_reset(1);
    agent.directory = scratch_directory();
}

void agent_describe(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_vsnprintf(variant, sizeof variant, format, arguments);
    va_end(arguments);
}

void agent_run_test(void **state)
{
    const CMUnitTestFunction test = *state;

    variant[0] = '\0';
    agent_reset(1);
    test(state);
    stop();
}

/* Only a failure leaves the agent running. */
int agent_teardown(void **state G_GNUC_UNUSED)
{
    if (agent.config != NULL)
        print_message("Failed in sweep %" PRIu64 ". %s\nThe agent's log:\n%s", agent.snapshot.status.count,
                      variant, agent.log->str);
    stop();
    return 0;
}

void agent_launch(void)
{
    agent.sweeper = sweeper_new(&host_clock, agent.config, agent.directory);
    agent.admin = admin_new(&host_clock, agent.config, agent.directory);
    const struct image *earlier = admin_resume(agent.admin);

    if (earlier != NULL)
        sweeper_resume(agent.sweeper, earlier);
    image_unref(earlier);
    agent.orders.interval = agent.config->sweep_interval;
    agent.next_start = test_now;
    agent_sweep(1);
}

void agent_start(void)
{
    agent_launch();
    agent_sweep(1);
}

void agent_restart(usec_t pause)
{
    agent_stop();
    virtual_wait(pause);
    agent_launch();
}

void agent_reboot_host(void)
{
    agent_stop();
    booted = test_now - USEC_PER_MSEC;
    g_autofree char *next = g_strconcat("after ", test_boot, NULL);

    test_boot = g_intern_string(next);
}

/* A manager does its work between the slices of the wait. */
static void idle_until(usec_t end)
{
    const usec_t slice = agent.config->manager.enabled ? MANAGER_SLICE : INT64_MAX;

    while (test_now < end && sweeper_idle(agent.sweeper, MIN(slice, end - test_now)))
        continue;
    if (test_now < end)
        virtual_wait(end - test_now);
}

static void wait_for_turn(void)
{
    idle_until(agent.next_start);
    agent.next_start = test_now + agent.orders.interval;
}

void agent_sweep(unsigned times)
{
    for (; times > 0; times--) {
        wait_for_turn();
        agent.image = sweeper_sweep(agent.sweeper, &agent.orders);
        agent.orders.forget_refusals = false;
        g_clear_pointer(&agent.orders.clears, g_array_unref);
        admin_publish(agent.admin, agent.image, sweeper_status(agent.sweeper));
        history_flush(admin_history(agent.admin));
        snapshot_release(&agent.snapshot);
        agent.snapshot = admin_snapshot(agent.admin);
    }
}

void agent_sweep_until(uint64_t number)
{
    agent_sweep((unsigned)(number - agent.image->number));
}

void agent_run(usec_t span)
{
    const usec_t end = test_now + span;

    while (agent.next_start < end && test_now < end)
        agent_sweep(1);
    idle_until(end);
}

void agent_order_clear(const char *port, counter_mask chosen)
{
    const struct clear_target clear = {agent_id(port), ALL_BANKS, chosen};

    if (agent.orders.clears == NULL)
        agent.orders.clears = g_array_new(FALSE, FALSE, sizeof clear);
    g_array_append_val(agent.orders.clears, clear);
}

const char *agent_state(void)
{
    return agent.snapshot.status.state;
}

unsigned agent_logged(const char *text)
{
    unsigned count = 0;

    for (const char *at = strstr(agent.log->str, text); at != NULL; at = strstr(at + 1, text))
        count++;
    return count;
}

uint32_t agent_find(const char *port)
{
    if (agent.image == NULL)
        return NO_ID;
    struct name_index *index = name_index_new(agent.image->topology);
    const uint32_t id = name_find_port(index, port, NULL);

    name_index_free(index);
    return id;
}

uint32_t agent_id(const char *port)
{
    const uint32_t id = agent_find(port);

    if (id == NO_ID)
        fail_msg("%s is not listed\n", port);
    return id;
}

const struct topo_port *agent_port(const char *port)
{
    const uint32_t id = agent_id(port);

    return &agent.image->topology->ports[id];
}

enum port_status agent_status(const char *port)
{
    return image_port_status(agent.image, agent_id(port));
}

uint64_t agent_cell(const char *port, enum column column)
{
    return image_cell(agent.image, BANK_MAIN, column, agent_id(port));
}

static uint64_t total_in(enum bank bank, enum counter counter, uint32_t id)
{
    uint64_t total = 0;

    return image_total(agent.image, bank, counter, id, &total) ? total : NO_VALUE;
}

uint64_t agent_total(const char *port, enum counter counter)
{
    return total_in(bank_of(counter), counter, agent_id(port));
}

uint64_t agent_vl_total(const char *port, unsigned vl, enum counter counter)
{
    return total_in(BANK_VL0 + vl, counter, agent_id(port));
}

uint64_t agent_delta(const char *port, enum counter counter)
{
    const uint32_t id = agent_id(port);
    const struct span span =
        interval_span(&report_extent(agent.snapshot.report)->images, bank_of(counter), id);
    uint64_t delta = 0;

    return span_delta(&span, counter, &delta) ? delta : NO_VALUE;
}

double agent_measure(const char *port, unsigned measure)
{
    const uint32_t id = agent_id(port);

    return measure_port(&report_extent(agent.snapshot.report)->images, &agent.config->scoring, id)
        .of[measure];
}

const struct focus *agent_focus(enum select select)
{
    return &report_summary(agent.snapshot.report, 0)->by_group[GROUP_ALL]->lists[select];
}

char *agent_key(uint32_t id)
{
    char name[PORT_NAME_SIZE];

    name_port(agent.image->topology, id, name);
    return g_strndup(name, strcspn(name, " "));
}

void check_healthy(uint32_t links, const char *file, int line)
{
    if (agent.image == NULL)
        print_error("there is no image\n");
    else if (agent.image->topology->links != links || agent.image->census.silent_ports != 0)
        print_error("%u of %u links, %u silent ports\n", agent.image->topology->links, links,
                    agent.image->census.silent_ports);
    else if (strcmp(agent_state(), "ok") == 0)
        return;
    print_error("the state is \"%s\"\n", agent_state());
    _fail(file, line);
}

static bool port_is_true(uint32_t id)
{
    g_autofree char *key = agent_key(id);
    const char *truth = virtual_command("truth %s", key);

    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        const uint64_t total = total_in(bank_of(counter), counter, id);
        const char *name = counters[counter].name;

        if ((total != NO_VALUE || counter == XMIT_BYTES) && total != answer_number(truth, name)) {
            print_error("%s has %s=%" PRId64 ", but the truth is\n%s", key, name, (int64_t)total, truth);
            return false;
        }
    }
    return true;
}

void check_totals_are_true(const char *file, int line)
{
    virtual_command("quiet");
    virtual_command("overhead off");
    agent_sweep(1);
    const struct topology *topology = agent.image->topology;

    assert_int_not_equal(topology->links, 0);
    for (uint32_t i = 0; i < topology->port_count; i++)
        if (topology->ports[topology->port_ids[i]].linked && !port_is_true(topology->port_ids[i]))
            _fail(file, line);
}
