/* The stand-in's way to a fabricsim process. A send costs one system call, and a receive a poll and a read.
 */
#include "sim/umad/transport.h"
#include "sim/wire.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MAX_DESCRIPTORS = 65536,
    BUCKET_BITS = 16
};

struct device {
    _Atomic int handle;      /* the server's name for it; negative once closed */
    _Atomic uint32_t agents; /* a bit for each registered id */
    _Atomic bool hung_up;
    /*
     * Requests whose outcome is not read yet, counted by a hash of their transaction. A request that
     * finds its bucket empty is no duplicate, so it need not wait for the server's verdict.
     */
    _Atomic uint32_t unanswered[1 << BUCKET_BITS];
    pthread_mutex_t reading;
    _Atomic bool holding; /* `held` is read from the socket, but not yet by the program */
    struct wire_datagram held;
};

/* By descriptor. Never freed, since a program may close a port while another thread reads it. */
static struct device *_Atomic devices[MAX_DESCRIPTORS];

static struct device *device_of(int descriptor)
{
    struct device *device = descriptor >= 0 && descriptor < MAX_DESCRIPTORS ? devices[descriptor] : NULL;

    return device != NULL && device->handle >= 0 ? device : NULL;
}

static int connect_to_server(void)
{
    return wire_connect(getenv(WIRE_SOCKET_VARIABLE));
}

static int call_about(int descriptor, enum wire_operation operation, const void *body, size_t length)
{
    const struct device *device = device_of(descriptor);

    if (device == NULL)
        return -EBADF;

    const struct wire_header header = {operation, (uint32_t)length, device->handle};
    const int connection = connect_to_server();
    if (connection < 0)
        return -EIO;

    const int result = wire_call(connection, &header, body, NULL);
    close(connection);
    return result;
}

/* Leaves the connection open, unless the call failed. */
static int call_host(enum wire_operation operation, struct wire_device *device, int *connection,
                     struct wire_answer *answer)
{
    const struct wire_header header = {.operation = operation, .length = sizeof *device};
    const char *host = getenv(WIRE_HOST_VARIABLE);

    snprintf(device->client, sizeof device->client, "%.40s:%d", program_invocation_short_name, getpid());
    snprintf(device->host, sizeof device->host, "%s", host != NULL ? host : "");
    *connection = connect_to_server();
    if (*connection < 0)
        return *connection;

    const int result = wire_call(*connection, &header, device, answer);
    if (result < 0)
        close(*connection);
    return result;
}

/* To the program the host merely has no adapter, which would leave its user guessing. */
static void explain_once(int failure, const char *reason)
{
    static atomic_flag explained = ATOMIC_FLAG_INIT;

    if (atomic_flag_test_and_set(&explained))
        return;
    if (reason != NULL)
        fprintf(stderr, "libfabricsim: %s\n", reason);
    else
        fprintf(stderr, "libfabricsim: no fabricsim at $" WIRE_SOCKET_VARIABLE ": %s\n", strerror(-failure));
}

/* The ports' pointers only say whether they are NULL. */
size_t transport_ports(struct sim_local_port **ports)
{
    struct wire_device device = {0};
    struct wire_answer answer = {0};
    int connection = -1;
    const int result = call_host(WIRE_PORTS, &device, &connection, &answer);

    if (result < 0) {
        explain_once(result, answer.body);
        free(answer.body);
        return 0;
    }
    close(connection);
    *ports = answer.body;
    return answer.length / sizeof **ports;
}

void transport_private_file(char *path, size_t size)
{
    const char *socket_path = getenv(WIRE_SOCKET_VARIABLE);

    snprintf(path, size, "%s" WIRE_PRIVATE_SUFFIX, socket_path != NULL ? socket_path : "");
}

static int open_device(const struct sim_local_port *port, struct wire_device *wanted, int *descriptor)
{
    wanted->number = port->number;
    memcpy(wanted->adapter, port->adapter, sizeof wanted->adapter);
    return call_host(WIRE_OPEN, wanted, descriptor, NULL);
}

int transport_open(const struct sim_local_port *port)
{
    struct wire_device wanted = {0};
    int descriptor = -1;
    const int handle = open_device(port, &wanted, &descriptor);

    if (handle < 0)
        return handle;
    if (descriptor < MAX_DESCRIPTORS && devices[descriptor] == NULL)
        devices[descriptor] = malloc(sizeof(struct device));
    if (descriptor >= MAX_DESCRIPTORS || devices[descriptor] == NULL) {
        close(descriptor);
        return -EMFILE;
    }

    struct device *device = memset(devices[descriptor], 0, sizeof *device);
    pthread_mutex_init(&device->reading, NULL);
    device->handle = handle;
    fcntl(descriptor, F_SETFL, O_NONBLOCK);
    return descriptor;
}

void transport_close(int descriptor)
{
    struct device *device = device_of(descriptor);

    if (device != NULL)
        device->handle = -1;
    close(descriptor);
}

int transport_open_issm(const struct sim_local_port *port, int flags)
{
    struct wire_device wanted = {.issm = true, .wait = (flags & O_NONBLOCK) == 0};
    int descriptor = -1;
    const int result = open_device(port, &wanted, &descriptor);

    if (result < 0)
        return result;
    if ((flags & O_CLOEXEC) == 0)
        fcntl(descriptor, F_SETFD, 0);
    return descriptor;
}

int transport_register(int descriptor, const struct registration *wanted)
{
    struct device *device = device_of(descriptor);
    const int agent = call_about(descriptor, WIRE_REGISTER, wanted, sizeof *wanted);

    if (device != NULL && agent >= 0)
        device->agents |= UINT32_C(1) << agent;
    return agent;
}

int transport_unregister(int descriptor, uint32_t agent_id)
{
    struct device *device = device_of(descriptor);
    const int result = call_about(descriptor, WIRE_UNREGISTER, &agent_id, sizeof agent_id);

    if (device != NULL && result == 0)
        device->agents &= ~(UINT32_C(1) << agent_id);
    return result;
}

static _Atomic uint32_t *bucket_of(struct device *device, const ib_user_mad_t *message)
{
    const uint64_t key = (uint64_t)message->agent_id << 32 | (uint32_t)be64toh(header_of(message)->tid);

    return &device->unanswered[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

int transport_write(int descriptor, const ib_user_mad_t *message, size_t size)
{
    struct device *device = device_of(descriptor);

    if (device == NULL)
        return -EBADF;
    if (size < sizeof *message + SHORTEST_MAD)
        return -EINVAL;

    _Atomic uint32_t *bucket = bucket_of(device, message);
    const uint32_t awaited = message->timeout_ms != 0;
    const bool surely_accepted = atomic_fetch_add(bucket, awaited) == 0 && size <= WIRE_FIRST_PART &&
                                 message->agent_id < UMAD_CA_MAX_AGENTS &&
                                 (device->agents >> message->agent_id & 1) != 0;
    const struct wire_header header = {WIRE_WRITE, (uint32_t)size, wire_now()};
    const int result = surely_accepted ? wire_send(descriptor, &header, message)
                                       : call_about(descriptor, WIRE_WRITE, message, size);

    if (result < 0)
        *bucket -= awaited;
    return result;
}

int transport_poll(int descriptor, int timeout_ms)
{
    struct device *device = device_of(descriptor);
    struct pollfd watched = {.fd = descriptor, .events = POLLIN};

    if (device == NULL || device->holding)
        return 0;

    const int ready = poll(&watched, 1, timeout_ms);
    if (ready <= 0)
        return ready == 0 ? -ETIMEDOUT : -errno;
    if ((watched.revents & POLLHUP) != 0)
        device->hung_up = true;
    return 0;
}

static int read_locked(struct device *device, int descriptor, ib_user_mad_t *message, size_t size)
{
    const ib_user_mad_t *held = (const void *)device->held.body;

    if (!device->holding) {
        const ssize_t received = recv(descriptor, &device->held, sizeof device->held, MSG_DONTWAIT);

        if (received <= 0)
            return received < 0 && errno == EAGAIN ? -EAGAIN : -EIO;
    }

    const int verdict = read_verdict(held, size);
    const size_t present = MIN(held->length, WIRE_FIRST_PART);
    atomic_store_explicit(&device->holding, verdict != 0, memory_order_relaxed);
    if (verdict != -EINVAL)
        memcpy(message, held, present);
    if (verdict != 0)
        return verdict;
    if (held->status != 0 || is_response(header_of(held)))
        --*bucket_of(device, held);
    return wire_receive_rest(descriptor, (uint8_t *)message + present, held->length - present);
}

int transport_read(int descriptor, ib_user_mad_t *message, size_t size)
{
    struct device *device = device_of(descriptor);
    int cancellation = 0;

    if (device == NULL)
        return -EBADF;
    if (device->hung_up)
        return -EIO;
    /* OpenSM cancels its reader, which must not leave the lock held. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    pthread_mutex_lock(&device->reading);

    const int result = read_locked(device, descriptor, message, size);
    pthread_mutex_unlock(&device->reading);
    pthread_setcancelstate(cancellation, NULL);
    return result;
}
