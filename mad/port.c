#include "mad/port.h"

#include "base/privilege.h"

#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <infiniband/umad_types.h>
#include <poll.h>
#include <unistd.h>

#define FULL_MEMBER 0x8000
#define MANAGEMENT_PARTITION 0x7fff

static bool open_channel(struct local_channel *channel, const struct local_name *name, GError **error)
{
    privilege_raise();
    errno = 0;
    channel->descriptor = umad_open_port(name->adapter, name->number);
    const int cause = errno != 0 ? errno : -channel->descriptor;
    privilege_lower();

    if (channel->descriptor >= 0) {
        const int flags = fcntl(umad_get_fd(channel->descriptor), F_GETFL);

        channel->never_blocks = flags >= 0 && (flags & O_NONBLOCK) != 0;
        return true;
    }
    if (cause == EACCES || cause == EPERM)
        return fail(error, ERROR_PERMISSION,
                    "no permission: cannot open the umad device of %s port %d; start as root", name->adapter,
                    name->number);
    return fail(error, ERROR_SYSTEM, "no device: cannot open %s port %d: %s; is the ib_umad module loaded?",
                name->adapter, name->number, g_strerror(cause));
}

static bool register_class(struct local_channel *channel, const struct local_name *name, int class,
                           GError **error)
{
    channel->agent = umad_register(channel->descriptor, class, 1, 0, NULL);
    return channel->agent >= 0 ||
           fail(error, ERROR_SYSTEM,
                "no device: %s port %d takes no management packets; is it a virtual function?", name->adapter,
                name->number);
}

static bool open_channels(struct local_port *port, GError **error)
{
    const struct local_choice *choice = &port->choice;

    if (!open_channel(&port->perf, &choice->perf, error))
        return false;
    if (strcmp(choice->perf.adapter, choice->smp.adapter) == 0)
        port->smp = port->perf;
    else if (!open_channel(&port->smp, &choice->smp, error))
        return false;
    return register_class(&port->smp, &choice->smp, UMAD_CLASS_SUBN_DIRECTED_ROUTE, error) &&
           register_class(&port->perf, &choice->perf, UMAD_CLASS_PERF_MGMT, error);
}

struct local_port *local_port_open(const struct local_choice *choice, GError **error)
{
    struct local_port *port = g_new0(struct local_port, 1);

    port->choice = *choice;
    port->issm = port->perf.descriptor = port->smp.descriptor = -1;
    if (!open_channels(port, error)) {
        local_port_close(port);
        return NULL;
    }
    local_port_refresh(port);
    return port;
}

void local_port_close(struct local_port *port)
{
    if (port == NULL)
        return;
    if (port->issm >= 0)
        close(port->issm);
    if (port->smp.descriptor >= 0 && port->smp.descriptor != port->perf.descriptor)
        umad_close_port(port->smp.descriptor);
    if (port->perf.descriptor >= 0)
        umad_close_port(port->perf.descriptor);
    g_free(port);
}

int local_port_find_pkey(const struct local_port *port, uint16_t pkey)
{
    int limited = -1;

    for (int i = 0; i < MAX_PKEYS; i++) {
        if (port->pkeys[i] == (pkey | FULL_MEMBER))
            return i;
        if (port->pkeys[i] == (pkey & ~FULL_MEMBER) && limited < 0)
            limited = i;
    }
    return limited;
}

bool local_port_refresh(struct local_port *port)
{
    uint16_t pkeys[MAX_PKEYS] = {0};
    umad_port_t current;

    if (umad_get_port(port->choice.perf.adapter, port->choice.perf.number, &current) < 0)
        return false;
    for (unsigned i = 0; i < MIN(current.pkeys_size, MAX_PKEYS); i++)
        pkeys[i] = current.pkeys[i];
    umad_release_port(&current);
    if (memcmp(port->pkeys, pkeys, sizeof pkeys) == 0)
        return false;
    memcpy(port->pkeys, pkeys, sizeof pkeys);
    port->pkey_index = (uint16_t)MAX(local_port_find_pkey(port, MANAGEMENT_PARTITION), 0);
    return true;
}

static int receive_on_either(const struct local_port *port, void *buffer, int *length, int timeout_ms)
{
    struct pollfd watched[] = {{.fd = umad_get_fd(port->smp.descriptor), .events = POLLIN},
                               {.fd = umad_get_fd(port->perf.descriptor), .events = POLLIN}};
    const int ready = poll(watched, G_N_ELEMENTS(watched), timeout_ms);

    if (ready <= 0)
        return ready == 0 ? -ETIMEDOUT : -EIO;
    return umad_recv(watched[0].revents != 0 ? port->smp.descriptor : port->perf.descriptor, buffer, length,
                     0);
}

int local_port_receive(const struct local_port *port, void *buffer, int *length, int timeout_ms)
{
    const int room = *length;

    if (port->smp.descriptor != port->perf.descriptor)
        return receive_on_either(port, buffer, length, timeout_ms);
    /* During a sweep a reply is usually waiting, and polling first would be a third of the system calls. */
    if (port->perf.never_blocks) {
        const int result = umad_recv(port->perf.descriptor, buffer, length, 0);

        if (result >= 0 || errno != EAGAIN)
            return result;
        *length = room;
    }
    return umad_recv(port->perf.descriptor, buffer, length, timeout_ms);
}
