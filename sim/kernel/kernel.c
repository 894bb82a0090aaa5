/* The life of descriptors, the passing of time, and commands. */
#include "sim/kernel/state.h"

#include <errno.h>

struct kernel *kernel_new(uint32_t seed, usec_t now)
{
    struct kernel *kernel = g_new0(struct kernel, 1);

    kernel->fabric = sim_fabric_new(seed);
    kernel->now = now;
    kernel->descriptors = g_ptr_array_new();
    kernel->tally = tally_new();
    transactions_start(kernel);
    return kernel;
}

void kernel_free(struct kernel *kernel)
{
    transactions_stop(kernel);
    tally_free(kernel->tally);
    g_ptr_array_unref(kernel->descriptors);
    sim_fabric_free(kernel->fabric);
    g_free(kernel);
}

GArray *kernel_ports(struct kernel *kernel, const char *host, GError **error)
{
    return sim_fabric_local_ports(kernel->fabric, host, error);
}

static bool find_port(struct kernel *kernel, const struct opening *opening, struct sim_local_port *found)
{
    g_autoptr(GArray) ports = kernel_ports(kernel, opening->host, NULL);

    for (guint i = 0; ports != NULL && i < ports->len; i++) {
        *found = g_array_index(ports, struct sim_local_port, i);
        if (found->number == opening->number && strcmp(found->adapter, opening->adapter) == 0)
            return true;
    }
    return false;
}

static bool issm_is_open(const struct kernel *kernel, const struct sim_port *port)
{
    for (guint i = 0; i < kernel->descriptors->len; i++) {
        const struct descriptor *descriptor = kernel->descriptors->pdata[i];

        if (descriptor->issm && descriptor->local.port == port)
            return true;
    }
    return false;
}

int descriptor_open(struct kernel *kernel, const struct opening *opening, struct descriptor **opened)
{
    struct descriptor descriptor = {
        .kernel = kernel, .issm = opening->issm, .reader = opening->reader, .owner = opening->owner};

    if (!find_port(kernel, opening, &descriptor.local))
        return -ENODEV;
    if (opening->issm) {
        if (descriptor.local.port == NULL || !descriptor.local.has_smi)
            return -ENOENT;
        if (issm_is_open(kernel, descriptor.local.port))
            return -EAGAIN;
        sim_port_set_is_sm(kernel->fabric, descriptor.local.port, true, kernel->now);
    }
    descriptor.tally = tally_client(kernel->tally, opening->client);
    *opened = g_memdup2(&descriptor, sizeof descriptor);
    g_ptr_array_add(kernel->descriptors, *opened);
    return 0;
}

static void end_life(struct descriptor *descriptor)
{
    struct kernel *kernel = descriptor->kernel;

    agents_drop_all(descriptor);
    if (descriptor->issm)
        sim_port_set_is_sm(kernel->fabric, descriptor->local.port, false, kernel->now);
    g_ptr_array_remove(kernel->descriptors, descriptor);
    descriptor->dead = true;
}

void descriptor_close(struct descriptor *descriptor)
{
    if (!descriptor->dead)
        end_life(descriptor);
    g_free(descriptor);
}

static bool notice_vanished_adapters(const struct kernel *kernel)
{
    const guint before = kernel->descriptors->len;

    for (guint i = before; i-- > 0;) {
        struct descriptor *descriptor = kernel->descriptors->pdata[i];
        const struct sim_local_port *local = &descriptor->local;

        if (local->port != NULL && sim_port_generation(local->port) != local->generation) {
            end_life(descriptor);
            descriptor->reader(descriptor->owner, NULL);
        }
    }
    return kernel->descriptors->len < before;
}

/* The fabric is stopped at each deadline on the way, so that a reply is late only if it really is. */
usec_t kernel_advance(struct kernel *kernel, usec_t now)
{
    now = MAX(now, kernel->now);
    for (;;) {
        const usec_t deadline = transactions_next_deadline(kernel);

        kernel->now = MIN(now, deadline);

        const usec_t due = sim_fabric_advance(kernel->fabric, kernel->now);
        if (notice_vanished_adapters(kernel) || transactions_catch_up(kernel) || kernel->now < now)
            continue;

        const usec_t next_deadline = transactions_next_deadline(kernel);
        return MIN(due, next_deadline);
    }
}

static bool matches(const char *pattern, const char *line)
{
    return g_regex_match_simple(pattern, line, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

bool kernel_command(struct kernel *kernel, const char *line, GString *answer, GError **error)
{
    if (g_ascii_strncasecmp(line + strspn(line, " \t"), "sent", strlen("sent")) != 0) {
        const bool done = sim_fabric_command(kernel->fabric, line, kernel->now, answer, error);

        notice_vanished_adapters(kernel);
        return done;
    }
    if (!matches("^\\s*sent(\\s+reset)?\\s*(#.*)?$", line))
        return fail(error, ERROR_INVALID, "usage: sent [reset]");
    tally_print(kernel->tally, answer);
    if (matches("^\\s*sent\\s+reset", line))
        tally_reset(kernel->tally);
    return true;
}
