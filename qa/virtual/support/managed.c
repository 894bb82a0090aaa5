#include "qa/virtual/support/managed.h"

#include "config/partitions.h"

#include <infiniband/umad_types.h>
#include <inttypes.h>

#define MAX_PORTS 512
#define KEY_SIZE sizeof "0x0123456789abcdef:255"
#define LOOK_EVERY (250 * USEC_PER_MSEC)

struct true_port {
    char key[KEY_SIZE];
    uint64_t node, peer_node, lid;
    bool up, active, on_switch, joined;
};

struct true_fabric {
    struct true_port ports[MAX_PORTS];
    size_t count;
};

/* The LID that each node had when it was first seen up. */
static struct {
    uint64_t node, lid;
} first_lids[MAX_PORTS];
static size_t first_lid_count;

void managed_start(void)
{
    first_lid_count = 0;
    agent.config->manager.enabled = true;
    agent_start();
}

void managed_use_partitions(void)
{
    g_autofree char *directory = scratch_directory();
    g_autofree char *path = g_build_filename(directory, "partitions.conf", NULL);

    assert_true(
        g_file_set_contents(path, "Default=0x7fff : ALL=full;\nstorage=0x12 : ALL=full;\n", -1, NULL));
    partitions_free(agent.config->manager.partitions);
    agent.config->manager.partitions = partitions_load(path, NULL);
    remove_directory(directory);
    assert_non_null(agent.config->manager.partitions);
}

const struct sm_status *managed_status(void)
{
    return &sweeper_status(agent.sweeper)->manager;
}

enum port_problem managed_problem(const char *port)
{
    const struct sm_status *status = managed_status();
    char *end = NULL;
    const uint64_t guid = g_ascii_strtoull(virtual_command("show %s", port), &end, 16);
    const uint64_t number = g_ascii_strtoull(end + 1, NULL, 10);

    for (size_t i = 0; i < MIN(status->stuck_ports, STUCK_PORTS_LISTED); i++)
        if (status->stuck[i].node_guid == guid && status->stuck[i].number == number)
            return status->stuck[i].problem;
    return PROBLEM_NONE;
}

bool truly_active(const char *port)
{
    return strstr(virtual_command("show %s", port), "state=active") != NULL;
}

bool truly_routed(const char *from, const char *to)
{
    g_autofree char *command = g_strdup_printf("route %s %s", from, to);

    return virtual_accepts(command);
}

uint64_t writes_sent(int attribute)
{
    return packets_sent(UMAD_CLASS_SUBN_DIRECTED_ROUTE, UMAD_METHOD_SET, attribute);
}

static void read_ports(struct true_fabric *fabric, bool of_switches)
{
    if (!virtual_accepts(of_switches ? "show switches" : "show adapters"))
        return;
    g_auto(GStrv) lines =
        g_strsplit(virtual_command("show %s", of_switches ? "switches" : "adapters"), "\n", -1);

    for (char **line = lines; *line != NULL && **line != '\0'; line++) {
        assert_true(fabric->count < MAX_PORTS);
        struct true_port *port = &fabric->ports[fabric->count++];

        *port = (struct true_port){.node = g_ascii_strtoull(*line, NULL, 16),
                                   .peer_node =
                                       g_ascii_strtoull(strstr(*line, "peer=") + strlen("peer="), NULL, 16),
                                   .lid = answer_number(*line, "lid"),
                                   .up = strstr(*line, "state=down") == NULL,
                                   .active = strstr(*line, "state=active") != NULL,
                                   .on_switch = of_switches};
        g_strlcpy(port->key, *line, strcspn(*line, " ") + 1);
    }
}

static void join(struct true_fabric *fabric, uint64_t node) // NOLINT(misc-no-recursion)
{
    for (struct true_port *port = fabric->ports; port < fabric->ports + fabric->count; port++)
        if (port->node == node && port->up && !port->joined) {
            port->joined = true;
            join(fabric, port->peer_node);
        }
}

/* Returns the first fault, to be freed, or NULL. */
static char *find_fault(const struct true_fabric *fabric)
{
    const struct true_port *ends[MAX_PORTS];
    size_t count = 0;

    for (const struct true_port *port = fabric->ports; port < fabric->ports + fabric->count; port++) {
        if (port->joined && (!port->active || port->lid == 0))
            return g_strdup_printf("%s is not active with a LID", port->key);
        if (port->joined && (count == 0 || ends[count - 1]->node != port->node))
            ends[count++] = port;
    }
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count; j++) {
            if (i != j && ends[i]->lid == ends[j]->lid)
                return g_strdup_printf("%s has the LID of %s", ends[i]->key, ends[j]->key);
            if (i != j && !truly_routed(ends[i]->key, ends[j]->key))
                return g_strdup_printf("no route leads from %s to %s", ends[i]->key, ends[j]->key);
        }
    return count > 0 ? NULL : g_strdup("the agent's own link is down");
}

static void check_lid_is_kept(const struct true_port *port)
{
    size_t i = 0;

    while (i < first_lid_count && first_lids[i].node != port->node)
        i++;
    if (i == first_lid_count) {
        first_lids[first_lid_count].node = port->node;
        first_lids[first_lid_count++].lid = port->lid;
    }
    if (first_lids[i].lid != port->lid)
        fail_msg("%s went from LID %" PRIu64 " to %" PRIu64 "\n", port->key, first_lids[i].lid, port->lid);
}

void check_up_within(usec_t span, const char *file, int line)
{
    const usec_t deadline = test_now + span;
    struct true_fabric fabric = {0};

    for (;; agent_run(LOOK_EVERY)) {
        fabric.count = 0;
        read_ports(&fabric, false);
        read_ports(&fabric, true);
        join(&fabric, fabric.ports[0].node);
        g_autofree char *fault = find_fault(&fabric);

        if (fault == NULL)
            break;
        if (test_now >= deadline) {
            print_error("%s\n", fault);
            _fail(file, line);
        }
    }
    for (size_t i = 0; i < fabric.count; i++)
        if (fabric.ports[i].joined)
            check_lid_is_kept(&fabric.ports[i]);
}

void check_at_rest(const char *file, int line)
{
    agent_sweep(PROMPTLY);
    const uint64_t reroutes = managed_status()->reroutes;
    const size_t logged = agent.log->len;

    virtual_command("sent reset");
    agent_sweep(EVENTUALLY);
    if (writes_sent(ANY) == 0 && managed_status()->reroutes == reroutes && agent.log->len == logged)
        return;
    print_error("%" PRIu64 " reroutes; logged:\n%ssent:\n%s", managed_status()->reroutes - reroutes,
                agent.log->str + logged, virtual_command("sent"));
    _fail(file, line);
}
