/* The part of libibumad that reads sysfs. */
#include "sim/umad/adapters.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
    NODE_SWITCH = 2,
    STATE_ACTIVE = 4,
    PHYSICAL_DISABLED = 3,
    PHYSICAL_LINK_UP = 5
};

static int fitness(const struct sim_local_port *port)
{
    if (port->port == NULL)
        return 0;
    if (port->state == STATE_ACTIVE)
        return 4;
    if (port->physical_state == PHYSICAL_LINK_UP)
        return 3;
    return port->physical_state != PHYSICAL_DISABLED ? 2 : 1;
}

bool choose_port(const char *adapter, int number, struct sim_local_port *chosen)
{
    struct sim_local_port *ports = NULL;
    const size_t count = transport_ports(&ports);
    int best = -1;

    for (size_t i = 0; i < count; i++) {
        const struct sim_local_port *port = &ports[i];

        if ((adapter == NULL || strcmp(adapter, port->adapter) == 0) &&
            (number == UMAD_ANY_PORT || number == port->number || port->node_type == NODE_SWITCH) &&
            fitness(port) > best) {
            best = fitness(port);
            *chosen = *port;
        }
    }
    free(ports);
    return best >= 0;
}

bool may_open(const struct sim_local_port *port)
{
    char path[PATH_MAX];

    if (!port->root_only)
        return true;
    transport_private_file(path, sizeof path);

    const int descriptor = openat(AT_FDCWD, path, O_RDWR | O_CLOEXEC);
    return descriptor >= 0 && close(descriptor) == 0;
}

int umad_get_cas_names(char cas[][UMAD_CA_NAME_LEN], int max)
{
    struct sim_local_port *ports = NULL;
    const size_t count = transport_ports(&ports);
    int named = 0;

    for (size_t i = 0; i < count && named < max; i++)
        if (named == 0 || strcmp(cas[named - 1], ports[i].adapter) != 0)
            memcpy(cas[named++], ports[i].adapter, UMAD_CA_NAME_LEN);
    free(ports);
    return named;
}

struct umad_device_node *umad_get_ca_device_list(void)
{
    char names[UMAD_MAX_DEVICES][UMAD_CA_NAME_LEN];
    struct umad_device_node *head = NULL;

    for (int i = umad_get_cas_names(names, UMAD_MAX_DEVICES); i-- > 0;) {
        struct umad_device_node *node = malloc(sizeof *node + UMAD_CA_NAME_LEN);

        if (node == NULL) {
            umad_free_ca_device_list(head);
            return NULL;
        }
        *node = (struct umad_device_node){head, memcpy(node + 1, names[i], UMAD_CA_NAME_LEN)};
        head = node;
    }
    errno = 0;
    return head;
}

void umad_free_ca_device_list(struct umad_device_node *head)
{
    while (head != NULL) {
        struct umad_device_node *next = head->next;

        free(head);
        head = next;
    }
}

static int describe_port(const struct sim_local_port *local, umad_port_t *port)
{
    *port = (umad_port_t){
        .portnum = local->number,
        .base_lid = local->lid,
        .lmc = local->lmc,
        .sm_lid = local->sm_lid,
        .sm_sl = local->sm_sl,
        .state = local->state,
        .phys_state = local->physical_state,
        .rate = local->rate,
        .capmask = htobe32(local->capabilities),
        .gid_prefix = htobe64(local->prefix),
        .port_guid = htobe64(local->port_guid),
        .pkeys_size = local->pkey_count,
        .pkeys = malloc(sizeof local->pkeys),
    };
    if (port->pkeys == NULL)
        return -ENOMEM;
    memcpy(port->pkeys, local->pkeys, sizeof local->pkeys);
    memcpy(port->ca_name, local->adapter, sizeof port->ca_name);
    snprintf(port->link_layer, sizeof port->link_layer, "%s", local->link_layer);
    return 0;
}

int umad_get_port(const char *ca_name, int portnum, umad_port_t *port)
{
    struct sim_local_port local;

    return choose_port(ca_name, portnum, &local) ? describe_port(&local, port) : -ENODEV;
}

int umad_release_port(umad_port_t *port)
{
    if (port == NULL)
        return -ENODEV;
    free(port->pkeys);
    port->pkeys = NULL;
    return 0;
}

static int add_port(umad_ca_t *ca, const struct sim_local_port *local)
{
    if (local->number >= UMAD_CA_MAX_PORTS)
        return -EIO;
    ca->numports = MAX(ca->numports, local->number);
    ca->ports[local->number] = malloc(sizeof(umad_port_t));
    return ca->ports[local->number] != NULL ? describe_port(local, ca->ports[local->number]) : -ENOMEM;
}

int umad_get_ca(const char *ca_name, umad_ca_t *ca)
{
    struct sim_local_port chosen;
    struct sim_local_port *ports = NULL;
    int result = 0;

    if (!choose_port(ca_name, UMAD_ANY_PORT, &chosen))
        return -ENODEV;
    *ca = (umad_ca_t){
        .node_type = chosen.node_type,
        .fw_ver = "1.0.0",
        .ca_type = "fabricsim",
        .hw_ver = "0",
        .node_guid = htobe64(chosen.node_guid),
        .system_guid = htobe64(chosen.system_guid),
    };
    memcpy(ca->ca_name, chosen.adapter, sizeof ca->ca_name);

    const size_t count = transport_ports(&ports);
    for (size_t i = 0; i < count && result == 0; i++)
        if (strcmp(ports[i].adapter, chosen.adapter) == 0)
            result = add_port(ca, &ports[i]);
    free(ports);
    if (result < 0)
        umad_release_ca(ca);
    return result;
}

int umad_release_ca(umad_ca_t *ca)
{
    if (ca == NULL)
        return -ENODEV;
    for (int number = 0; number <= ca->numports; number++) {
        umad_release_port(ca->ports[number]);
        free(ca->ports[number]);
        ca->ports[number] = NULL;
    }
    return 0;
}

int umad_get_ca_portguids(const char *ca_name, __be64 *portguids, int max)
{
    umad_ca_t ca;
    int result = umad_get_ca(ca_name, &ca);

    if (result < 0)
        return result;
    if (portguids != NULL)
        result = ca.numports < max ? ca.numports + 1 : -ENOMEM;
    for (int number = 0; portguids != NULL && number < result; number++)
        portguids[number] = ca.ports[number] != NULL ? ca.ports[number]->port_guid : 0;
    umad_release_ca(&ca);
    return result;
}
