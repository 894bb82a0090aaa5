/*
 * The part of libibumad that uses umad devices. Results and errno are the real library's, odd as some are.
 * Its functions that only fill in or print a buffer need no stand-in.
 */
#include "sim/umad/adapters.h"

enum {
    OPENIB_OUI = 0x001405,
    OUI_LIMIT = 1 << 24
};

/* Sets errno from a transport's failure, and returns what libibumad reports for it. */
static int report(int failure, int reported)
{
    errno = -failure;
    return reported;
}

/* The real library learns from an open device that headers have a P_Key index; these four depend on it. */
size_t umad_size(void)
{
    return sizeof(ib_user_mad_t);
}

void *umad_get_mad(void *umad)
{
    return (ib_user_mad_t *)umad + 1;
}

int umad_set_pkey(void *umad, int pkey_index)
{
    ((ib_user_mad_t *)umad)->addr.pkey_index = (uint16_t)pkey_index;
    return 0;
}

int umad_get_pkey(void *umad)
{
    return ((const ib_user_mad_t *)umad)->addr.pkey_index;
}

int umad_open_port(const char *ca_name, int portnum)
{
    struct sim_local_port port;

    if (!choose_port(ca_name, portnum, &port))
        return report(-ENODEV, -ENODEV);
    if (!may_open(&port))
        return -EIO;

    const int descriptor = transport_open(&port);
    return descriptor >= 0 ? descriptor : report(descriptor, -EIO);
}

int umad_close_port(int portid)
{
    transport_close(portid);
    return 0;
}

static int register_agent(int portid, struct registration *wanted, const long *method_mask)
{
    if (method_mask != NULL)
        memcpy(wanted->methods, method_mask, sizeof wanted->methods);

    const int agent = transport_register(portid, wanted);
    return agent >= 0 ? agent : report(agent, -EPERM);
}

int umad_register(int portid, int mgmt_class, int mgmt_version, uint8_t rmpp_version,
                  long method_mask[16 / sizeof(long)])
{
    struct registration wanted = {.mgmt_class = (uint8_t)mgmt_class,
                                  .class_version = (uint8_t)mgmt_version,
                                  .rmpp_version = rmpp_version,
                                  .oui = OPENIB_OUI};

    return register_agent(portid, &wanted, method_mask);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the prototype is libibumad's
int umad_register_oui(int portid, int mgmt_class, uint8_t rmpp_version, uint8_t oui[3],
                      long method_mask[16 / sizeof(long)])
{
    struct registration wanted = {.mgmt_class = (uint8_t)mgmt_class,
                                  .class_version = 1,
                                  .rmpp_version = rmpp_version,
                                  .oui = (uint32_t)(oui[0] << 16 | oui[1] << 8 | oui[2])};

    return class_has_oui(mgmt_class) ? register_agent(portid, &wanted, method_mask) : -EINVAL;
}

int umad_register2(int port_fd, struct umad_reg_attr *attr, uint32_t *agent_id)
{
    if (attr == NULL || agent_id == NULL || attr->oui >= OUI_LIMIT)
        return EINVAL;
    /* The only flag asks for RMPP segments, and the simulator has none. */
    if (attr->flags != 0) {
        attr->flags = 0;
        return EINVAL;
    }

    const struct registration wanted = {.methods = {attr->method_mask[0], attr->method_mask[1]},
                                        .mgmt_class = attr->mgmt_class,
                                        .class_version = attr->mgmt_class_version,
                                        .rmpp_version = attr->rmpp_version,
                                        .oui = attr->oui};
    const int agent = transport_register(port_fd, &wanted);
    if (agent < 0)
        return report(agent, -agent);
    *agent_id = (uint32_t)agent;
    return 0;
}

int umad_unregister(int portid, int agentid)
{
    const int result = transport_unregister(portid, (uint32_t)agentid);

    return result == 0 ? 0 : report(result, -1);
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
    ib_user_mad_t *message = umad;

    message->agent_id = (uint32_t)agentid;
    message->timeout_ms = (uint32_t)timeout_ms;
    message->retries = (uint32_t)retries;

    const int result =
        length >= 0 ? transport_write(portid, message, sizeof *message + (size_t)length) : -EINVAL;
    return report(result, result == 0 ? 0 : -EIO);
}

int umad_poll(int portid, int timeout_ms)
{
    const int result = transport_poll(portid, timeout_ms);

    return report(result, result == 0 || result == -ETIMEDOUT ? result : -EIO);
}

int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
    ib_user_mad_t *message = umad;

    if (message == NULL || length == NULL || *length < 0)
        return report(-EINVAL, -EINVAL);

    int result = timeout_ms != 0 ? umad_poll(portid, timeout_ms) : 0;
    if (result < 0)
        return result;
    result = transport_read(portid, message, sizeof *message + (size_t)*length);
    /* After any failure the real library takes the length from the buffer, whatever that holds. */
    *length = (int)(message->length - sizeof *message);
    return report(result, result == 0 ? (int)message->agent_id : result);
}
