#include "pm/sweeper.h"

#include "pm/sweep.h"

/* Reading the P_Key table from sysfs would be a tenth of a small sweep. */
#define PKEY_REFRESH_PERIOD (5 * USEC_PER_SEC)

struct sweeper {
    const struct clock *clock;
    struct ids *ids;
    struct sweep sweep;
    struct sweep_status status;
    usec_t pkeys_read;
    bool ever_opened, must_choose;
};

struct sweeper *sweeper_new(const struct clock *clock, const struct config *config,
                            const char *state_directory)
{
    struct sweeper *sweeper = g_new0(struct sweeper, 1);
    struct sweep *sweep = &sweeper->sweep;
    g_autofree char *ids_path =
        state_directory != NULL ? g_build_filename(state_directory, "ids", NULL) : NULL;

    sweeper->clock = clock;
    sweeper->ids = ids_open(ids_path);
    sweep->config = config_ref(config);
    sweep->engine = engine_new(clock, config);
    sweep->subnet = subnet_new(sweep->engine, sweeper->ids, clock, config);
    if (config->manager.enabled)
        subnet_manage(sweep->subnet, state_directory);
    devices_init(sweep);
    return sweeper;
}

void sweeper_free(struct sweeper *sweeper)
{
    struct sweep *sweep = &sweeper->sweep;

    engine_free(sweep->engine);
    devices_clear(sweep);
    subnet_free(sweep->subnet);
    image_unref(sweep->previous);
    config_unref(sweep->config);
    ids_close(sweeper->ids);
    g_free(sweeper);
}

void sweeper_configure(struct sweeper *sweeper, const struct config *config)
{
    struct sweep *sweep = &sweeper->sweep;

    if (config == sweep->config)
        return;
    sweeper->must_choose |= g_strcmp0(config->ports, sweep->config->ports) != 0 ||
                            g_strcmp0(config->excluded_ports, sweep->config->excluded_ports) != 0;
    config_ref(config);
    config_unref(sweep->config);
    sweep->config = config;
    engine_configure(sweep->engine, config);
    subnet_configure(sweep->subnet, config);
}

void sweeper_resume(struct sweeper *sweeper, const struct image *image)
{
    sweeper->sweep.previous = image_ref(image);
    /* Whichever costly sets are off now must be withdrawn. */
    sweeper->sweep.sets_on = COSTLY_SETS;
    subnet_resume(sweeper->sweep.subnet, image->topology);
}

/* While the open port is of no use, a better one may have come up. */
static void keep_port_open(struct sweeper *sweeper, GError **error)
{
    struct sweep *sweep = &sweeper->sweep;
    const struct local_port *open = engine_port(sweep->engine);
    struct local_choice choice;

    if (open != NULL && subnet_can_be_read(sweep->subnet) && !sweeper->must_choose)
        return;
    sweeper->must_choose = false;
    const bool found = local_port_choose(sweep->config, &choice, error);

    if (found && open != NULL && memcmp(&choice, &open->choice, sizeof choice) == 0)
        return;
    /* A manager whose link is down keeps its port, and so its role, until a better one turns up. */
    if (!found && open != NULL && open->issm >= 0)
        return;
    engine_attach(sweep->engine, NULL);
    if (found)
        engine_attach(sweep->engine, local_port_open(&choice, error));
    subnet_distrust(sweep->subnet);
    sweeper->ever_opened |= engine_port(sweep->engine) != NULL;
}

static void follow_pkeys(struct sweeper *sweeper)
{
    struct sweep *sweep = &sweeper->sweep;
    struct local_port *port = engine_port(sweep->engine);
    const bool trouble = sweep->previous != NULL && sweep->previous->census.silent_ports > 0;

    if (port == NULL || (!trouble && sweep->draft->started - sweeper->pkeys_read < PKEY_REFRESH_PERIOD))
        return;
    sweeper->pkeys_read = sweep->draft->started;
    if (local_port_refresh(port))
        for (guint i = 0; i < sweep->devices->len; i++)
            sweep_device(sweep, i)->silent = false;
}

/* The host's own port answers even when no other can. */
static bool nobody_answers(const struct image *image)
{
    const struct census *census = &image->census;

    return census->silent_ports > 1 &&
           census->silent_ports + census->skipped_ports + 1 >= 2 * image->topology->links;
}

static char *describe_state(const struct sweep *sweep, const GError *error)
{
    static const struct {
        const char *before, *after;
    } phrases[] = {
        [SUBNET_NO_MANAGER] = {"no subnet manager: none answers on the subnet of", ""},
        [SUBNET_TOO_LARGE] = {"too many ports: instance ids ran out on the subnet of", ""},
        [SUBNET_INACTIVE] = {"no subnet manager:", " has not been made active"},
        [SUBNET_NO_LINK] = {"no device:", " is down"},
        [SUBNET_NO_NEIGHBOUR] = {"no answer: the neighbour of",
                                 " ignores subnet management packets; does the fabric use an M_Key?"},
        [SUBNET_NO_ADAPTER] = {"no answer:",
                               " ignores subnet management packets; does the fabric use an M_Key?"},
    };
    const struct local_port *port = engine_port(sweep->engine);
    const enum subnet_health health = subnet_health(sweep->subnet);
    const struct sm_status *manager = subnet_manager_status(sweep->subnet);

    if (port == NULL)
        return g_strdup(error != NULL ? error->message : "no device: the adapter failed or was removed");
    if (manager != NULL && manager->problem[0] != '\0')
        return g_strdup(manager->problem);
    if (manager != NULL && manager->paused)
        return g_strdup("cannot manage: another subnet manager is master too, and does not give way");
    if (health == SUBNET_OK && nobody_answers(sweep->previous))
        return g_strdup_printf("no answer: no device answers counter requests from %s port %d; is it a full "
                               "member of the default partition?",
                               port->choice.perf.adapter, port->choice.perf.number);
    if (health == SUBNET_OK)
        return g_strdup("ok");
    return g_strdup_printf("%s %s port %d%s", phrases[health].before, port->choice.perf.adapter,
                           port->choice.perf.number, phrases[health].after);
}

static void copy_manager_status(struct sweeper *sweeper)
{
    const struct sm_status *status = subnet_manager_status(sweeper->sweep.subnet);

    if (status != NULL)
        sweeper->status.manager = *status;
}

static void update_state(struct sweeper *sweeper, const GError *error)
{
    g_autofree char *state = describe_state(&sweeper->sweep, error);

    if (strncmp(state, sweeper->status.state, STATE_SIZE - 1) != 0)
        g_message("state: %s", state);
    g_strlcpy(sweeper->status.state, state, STATE_SIZE);
}

static void begin_draft(struct sweeper *sweeper)
{
    struct sweep *sweep = &sweeper->sweep;
    const usec_t earliest = sweep->previous != NULL ? sweep->previous->finished + 1 : 1;

    sweep->draft = image_draft(sweep->previous);
    sweep->main = image_draft_bank(sweep->draft, sweep->previous, BANK_MAIN);
    sweep->draft->started = MAX(sweeper->clock->steady(), earliest);
    sweep->draft->wall_time = sweeper->clock->wall();
    sweep->draft->interval = sweep->orders->interval;
}

static void mark_skipped(struct sweep *sweep)
{
    for (guint i = 0; i < sweep->devices->len; i++) {
        const struct device *device = sweep_device(sweep, i);

        table_set(sweep->main, COLUMN_SKIPPED, device->ports[0], device->skipped);
    }
}

static void read_fabric(struct sweep *sweep)
{
    if (subnet_can_be_read(sweep->subnet)) {
        rounds_read_all(sweep);
        ticks_learn(sweep);
        clears_run(sweep);
    } else if (sweep->orders->clears != NULL) {
        g_warning("clear_hardware: the fabric cannot be reached, so nothing is cleared");
    }
    mark_skipped(sweep);
    costly_finish(sweep);
}

static void finish_draft(struct sweeper *sweeper, usec_t reading_began)
{
    struct sweep *sweep = &sweeper->sweep;
    struct image *image = g_steal_pointer(&sweep->draft);

    image->topology = topology_ref(sweep->topology);
    image->census = image_census(image, sweep->previous);
    image->finished = MAX(sweeper->clock->steady(), image->started);
    image->reading_span = image->finished - reading_began;
    image->requests = (uint32_t)(engine_counts(sweep->engine).sent - sweep->sent_before);
    sweep->sent_before = engine_counts(sweep->engine).sent;
    image_unref(sweep->previous);
    sweep->previous = image;
    sweep->orders = NULL;
    sweep->main = NULL;

    sweeper->status.count++;
    sweeper->status.timeouts = engine_counts(sweep->engine).timeouts;
    sweeper->status.overruns += image->finished - image->started > image->interval;
}

const struct image *sweeper_sweep(struct sweeper *sweeper, const struct sweep_orders *orders)
{
    struct sweep *sweep = &sweeper->sweep;
    g_autoptr(GError) error = NULL;

    keep_port_open(sweeper, &error);
    if (sweeper->ever_opened) {
        sweep->orders = orders;
        begin_draft(sweeper);
        follow_pkeys(sweeper);
        subnet_begin(sweep->subnet);
        devices_update(sweep);
        const usec_t reading_began = sweeper->clock->steady();

        read_fabric(sweep);
        finish_draft(sweeper, reading_began);
    }
    copy_manager_status(sweeper);
    update_state(sweeper, error);
    return sweeper->ever_opened ? sweep->previous : NULL;
}

const struct sweep_status *sweeper_status(const struct sweeper *sweeper)
{
    return &sweeper->status;
}

bool sweeper_idle(struct sweeper *sweeper, usec_t span)
{
    const bool more = engine_serve(sweeper->sweep.engine, span);

    subnet_tend(sweeper->sweep.subnet);
    copy_manager_status(sweeper);
    return more;
}
