/* Making the local port a subnet manager's. */
#include "base/privilege.h"
#include "mad/port.h"

#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <limits.h>

#define BITS_PER_LONG (sizeof(long) * CHAR_BIT)

/* `methods` ends with 0. */
static bool claim(struct local_channel *channel, const struct local_channel *device, int class,
                  const uint8_t *methods)
{
    const bool is_sa = class == UMAD_CLASS_SUBN_ADM;
    long mask[16 / sizeof(long)] = {0};

    if (channel->serves)
        return true;
    for (; *methods != 0; methods++)
        mask[*methods / BITS_PER_LONG] |= 1L << *methods % BITS_PER_LONG;
    *channel = *device;
    channel->agent = umad_register(device->descriptor, class, is_sa ? UMAD_SA_CLASS_VERSION : 1,
                                   is_sa ? UMAD_RMPP_VERSION : 0, mask);
    channel->serves = channel->agent >= 0;
    return channel->serves;
}

bool local_port_serve(struct local_port *port, GError **error)
{
    static const uint8_t directed[] = {UMAD_METHOD_GET, UMAD_METHOD_SET, 0};
    static const uint8_t routed[] = {UMAD_METHOD_GET, UMAD_METHOD_SET, UMAD_METHOD_TRAP, 0};
    static const uint8_t administration[] = {UMAD_METHOD_GET,          UMAD_METHOD_SET,
                                             UMAD_SA_METHOD_GET_TABLE, UMAD_SA_METHOD_GET_MULTI,
                                             UMAD_SA_METHOD_DELETE,    0};
    const struct local_name *name = &port->choice.smp;
    char path[PATH_MAX];

    /* The classes come first, so that nobody who sees IsSM finds us deaf. */
    if (!claim(&port->served[SERVED_DIRECTED], &port->smp, UMAD_CLASS_SUBN_DIRECTED_ROUTE, directed) ||
        !claim(&port->served[SERVED_ROUTED], &port->smp, UMAD_CLASS_SUBN_LID_ROUTED, routed) ||
        !claim(&port->served[SERVED_SA], &port->perf, UMAD_CLASS_SUBN_ADM, administration))
        return fail(error, ERROR_SYSTEM, "cannot manage: another subnet manager uses %s port %d",
                    name->adapter, name->number);
    privilege_raise();
    if (umad_get_issm_path(name->adapter, name->number, path, sizeof path) >= 0)
        port->issm = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    privilege_lower();
    return port->issm >= 0 ||
           fail(error, ERROR_SYSTEM, "cannot manage: the issm device of %s port %d: %s", name->adapter,
                name->number, errno == EAGAIN ? "another subnet manager holds it" : g_strerror(errno));
}
