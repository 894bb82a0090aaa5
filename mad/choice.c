/* Picks the local port to work through. */
#include "mad/port.h"

#include <infiniband/umad.h>

#define MAX_ADAPTERS 256
#define CAP_SM_DISABLED 0x0400
#define STATE_INIT 2
#define STATE_ACTIVE 4

static GArray *list_ports(void)
{
    char names[MAX_ADAPTERS][UMAD_CA_NAME_LEN];
    const int count = umad_get_cas_names(names, MAX_ADAPTERS);
    GArray *ports = g_array_new(FALSE, FALSE, sizeof(umad_port_t));

    for (int i = 0; i < count; i++) {
        umad_ca_t adapter;

        if (umad_get_ca(names[i], &adapter) < 0)
            continue;
        /* The copies outlive their P_Key tables, which are not used. */
        for (int number = 0; number < UMAD_CA_MAX_PORTS; number++)
            if (adapter.ports[number] != NULL)
                g_array_append_vals(ports, adapter.ports[number], 1);
        umad_release_ca(&adapter);
    }
    return ports;
}

static bool takes_smps(const umad_port_t *port)
{
    return (be32toh(port->capmask) & CAP_SM_DISABLED) == 0;
}

/* A multi-plane adapter shows one port GUID on two devices, of which only one takes SMPs. */
static const umad_port_t *other_half(const GArray *ports, const umad_port_t *port)
{
    for (guint i = 0; i < ports->len; i++) {
        const umad_port_t *other = &g_array_index(ports, umad_port_t, i);

        if (other->port_guid == port->port_guid && takes_smps(other) != takes_smps(port))
            return other;
    }
    return NULL;
}

/* NULL if the port can be used. libibumad says "IB" where the kernel names no link layer. */
static const char *objection(const umad_port_t *port, const umad_port_t *half)
{
    if (g_str_has_prefix(port->ca_name, "hfi1"))
        return "Omni-Path, which is not supported";
    if (strcmp(port->link_layer, "InfiniBand") != 0 && strcmp(port->link_layer, "IB") != 0)
        return port->link_layer;
    if (port->state < STATE_INIT)
        return "down";
    return takes_smps(port) || half != NULL ? NULL
                                            : "barred from subnet management, as virtual functions are";
}

static bool is_listed(const char *list, const umad_port_t *port)
{
    g_auto(GStrv) patterns = g_strsplit_set(list, " ,\t\n", -1);
    g_autofree char *name = g_strdup_printf("%s:%d", port->ca_name, port->portnum);

    for (char **pattern = patterns; *pattern != NULL; pattern++)
        if (g_pattern_match_simple(*pattern, name) || g_pattern_match_simple(*pattern, port->ca_name))
            return true;
    return false;
}

static bool is_allowed(const struct config *config, const umad_port_t *port)
{
    return (config->ports == NULL || is_listed(config->ports, port)) &&
           (config->excluded_ports == NULL || !is_listed(config->excluded_ports, port));
}

static struct local_name name_of(const umad_port_t *port)
{
    struct local_name name = {.number = port->portnum};

    g_strlcpy(name.adapter, port->ca_name, sizeof name.adapter);
    return name;
}

bool local_port_choose(const struct config *config, struct local_choice *choice, GError **error)
{
    g_autoptr(GArray) ports = list_ports();
    g_autoptr(GString) passed_over = g_string_new(NULL);
    const umad_port_t *best = NULL;

    for (guint i = 0; i < ports->len && (best == NULL || best->state != STATE_ACTIVE); i++) {
        const umad_port_t *port = &g_array_index(ports, umad_port_t, i);
        const umad_port_t *half = other_half(ports, port);
        const char *reason =
            is_allowed(config, port) ? objection(port, half) : "ruled out by the configuration";

        if (half != NULL && takes_smps(port))
            continue;
        if (reason != NULL) {
            g_string_append_printf(passed_over, "%s%s port %d is %s", passed_over->len > 0 ? ", " : "",
                                   port->ca_name, port->portnum, reason);
        } else if (best == NULL || port->state == STATE_ACTIVE) {
            best = port;
            *choice = (struct local_choice){name_of(port), name_of(half != NULL ? half : port),
                                            be64toh(port->port_guid)};
        }
    }
    return best != NULL ||
           fail(error, ERROR_NOT_FOUND, "no device: %s",
                passed_over->len > 0 ? passed_over->str : "this host has no InfiniBand adapter");
}
