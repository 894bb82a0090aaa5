#include "mad/port.h"

#include "base/privilege.h"

#include <errno.h>
#include <infiniband/umad.h>
#include <infiniband/umad_types.h>

#define MAX_ADAPTERS 256
#define PKEY_FULL 0xffff
#define PKEY_LIMITED 0x7fff

enum fitness {
    UNFIT,
    LINKED,
    ACTIVE
};

struct search {
    struct local_choice best;
    enum fitness fitness;
    GString *passed_over; /* why each port would not do */
};

static uint16_t management_pkey_index(const umad_port_t *port)
{
    uint16_t limited = 0;

    for (unsigned i = port->pkeys_size; i-- > 0;)
        if (port->pkeys[i] == PKEY_LIMITED)
            limited = (uint16_t)i;
    for (unsigned i = 0; i < port->pkeys_size; i++)
        if (port->pkeys[i] == PKEY_FULL)
            return (uint16_t)i;
    return limited;
}

/* NULL if the port can be used. libibumad says "IB" where the kernel names no link layer. */
static const char *objection(const umad_port_t *port)
{
    if (g_str_has_prefix(port->ca_name, "hfi1"))
        return "Omni-Path, which is not supported";
    if (strcmp(port->link_layer, "InfiniBand") != 0 && strcmp(port->link_layer, "IB") != 0)
        return port->link_layer;
    return port->state < 2 ? "down" : NULL;
}

static void consider(struct search *search, const umad_port_t *port)
{
    const char *reason = objection(port);
    const enum fitness fitness = port->state == 4 ? ACTIVE : LINKED;

    if (reason != NULL) {
        g_string_append_printf(search->passed_over, "%s%s port %d is %s",
                               search->passed_over->len > 0 ? ", " : "", port->ca_name, port->portnum,
                               reason);
    } else if (fitness > search->fitness) {
        search->fitness = fitness;
        g_strlcpy(search->best.adapter, port->ca_name, sizeof search->best.adapter);
        search->best.number = port->portnum;
        search->best.pkey_index = management_pkey_index(port);
    }
}

bool local_port_choose(struct local_choice *choice, GError **error)
{
    char names[MAX_ADAPTERS][UMAD_CA_NAME_LEN];
    g_autoptr(GString) passed_over = g_string_new(NULL);
    struct search search = {.passed_over = passed_over};
    const int count = umad_get_cas_names(names, MAX_ADAPTERS);

    for (int i = 0; i < count && search.fitness != ACTIVE; i++) {
        umad_ca_t adapter;

        if (umad_get_ca(names[i], &adapter) < 0)
            continue;
        for (int number = 0; number < UMAD_CA_MAX_PORTS; number++)
            if (adapter.ports[number] != NULL)
                consider(&search, adapter.ports[number]);
        umad_release_ca(&adapter);
    }
    *choice = search.best;
    if (search.fitness != UNFIT)
        return true;
    return fail(error, ERROR_NOT_FOUND, "no device: %s",
                passed_over->len > 0 ? passed_over->str : "this host has no InfiniBand adapter");
}

static int open_device(const struct local_choice *choice, GError **error)
{
    privilege_raise();
    errno = 0;
    const int descriptor = umad_open_port(choice->adapter, choice->number);
    const int cause = errno != 0 ? errno : -descriptor;
    privilege_lower();

    if (descriptor >= 0)
        return descriptor;
    if (cause == EACCES || cause == EPERM)
        fail(error, ERROR_PERMISSION,
             "no permission: cannot open the umad device of %s port %d; start as root", choice->adapter,
             choice->number);
    else
        fail(error, ERROR_SYSTEM, "no device: cannot open %s port %d: %s; is the ib_umad module loaded?",
             choice->adapter, choice->number, g_strerror(cause));
    return -1;
}

struct local_port *local_port_open(const struct local_choice *choice, GError **error)
{
    struct local_port port = {.choice = *choice, .descriptor = open_device(choice, error)};

    if (port.descriptor < 0)
        return NULL;
    port.smp_agent = umad_register(port.descriptor, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, 0, NULL);
    port.perf_agent = umad_register(port.descriptor, UMAD_CLASS_PERF_MGMT, 1, 0, NULL);
    if (port.smp_agent >= 0 && port.perf_agent >= 0)
        return g_memdup2(&port, sizeof port);
    fail(error, ERROR_SYSTEM, "no device: %s port %d takes no management packets; is it a virtual function?",
         choice->adapter, choice->number);
    umad_close_port(port.descriptor);
    return NULL;
}

void local_port_close(struct local_port *port)
{
    if (port != NULL)
        umad_close_port(port->descriptor);
    g_free(port);
}
