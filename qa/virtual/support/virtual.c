/* The stand-in's transport, as plain calls. Only one thread at a time may use it, as with test_now. */
#include "qa/virtual/support/virtual.h"

#include "sim/server/script.h"
#include "sim/umad/transport.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* The program holds one end of a pipe, so its number is a real one and a plain close() shows. */
struct device {
    int own_end;
    int given_end;
    bool issm;
    bool dead;
    struct descriptor *descriptor;
    GQueue unread;
};

static struct {
    struct kernel *kernel;
    GPtrArray *devices;
    GString *answer;
    char *host;
    int private_file;
} world;

static void device_free(void *data)
{
    struct device *device = data;

    if (device->descriptor != NULL)
        descriptor_close(device->descriptor);
    g_queue_clear_full(&device->unread, g_free);
    close(device->own_end);
    g_free(device);
}

static bool closed_by_program(const struct device *device)
{
    struct pollfd watched = {.fd = device->own_end};

    return poll(&watched, 1, 0) == 1;
}

/* Brings the fabric up to test_now, and returns when something is next due. */
static usec_t catch_up(void)
{
    for (guint i = world.devices->len; i-- > 0;) {
        const struct device *device = world.devices->pdata[i];

        if (device->issm && closed_by_program(device))
            g_ptr_array_remove_index(world.devices, i);
    }
    return kernel_advance(world.kernel, test_now);
}

void virtual_start(uint32_t seed)
{
    virtual_stop();
    world.kernel = kernel_new(seed, test_now);
    world.devices = g_ptr_array_new_with_free_func(device_free);
    world.answer = g_string_new(NULL);
    world.private_file = memfd_create("umad", MFD_CLOEXEC);
    assert_int_equal(fchmod(world.private_file, S_IRUSR | S_IWUSR), 0);
}

void virtual_stop(void)
{
    if (world.kernel == NULL)
        return;
    g_clear_pointer(&world.devices, g_ptr_array_unref);
    g_clear_pointer(&world.kernel, kernel_free);
    g_clear_pointer(&world.host, g_free);
    g_string_free(world.answer, TRUE);
    close(world.private_file);
}

const char *virtual_command(const char *format, ...)
{
    g_autoptr(GError) error = NULL;
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    catch_up();
    if (!script_run(world.kernel, text, text, g_string_truncate(world.answer, 0), &error))
        fail_msg("%s\n", error->message);
    return world.answer->str;
}

bool virtual_accepts(const char *command)
{
    g_autoptr(GError) error = NULL;

    catch_up();
    return script_run(world.kernel, command, command, g_string_truncate(world.answer, 0), &error);
}

/* Stops wherever something is due, so that what it causes happens on time. */
static void wait_until(usec_t end, const struct device *reader)
{
    for (;;) {
        const usec_t due = catch_up();

        if (test_now >= end || (reader != NULL && (reader->dead || reader->unread.length > 0)))
            return;
        if (MIN(due, end) == INT64_MAX)
            fail_msg("this wait for a packet would never end\n");
        test_now = MIN(due, end);
    }
}

void virtual_wait(usec_t span)
{
    wait_until(test_now + span, NULL);
}

void virtual_use_host(const char *host)
{
    g_free(world.host);
    world.host = g_strdup(host);
}

size_t transport_ports(struct sim_local_port **ports)
{
    g_autoptr(GError) error = NULL;
    gsize count = 0;

    if (world.kernel == NULL)
        return 0;
    catch_up();

    g_autoptr(GArray) found = kernel_ports(world.kernel, world.host, &error);
    if (found != NULL)
        *ports = g_array_steal(found, &count);
    else if (world.host != NULL)
        fail_msg("%s\n", error->message);
    return count;
}

void transport_private_file(char *path, size_t size)
{
    snprintf(path, size, "/proc/self/fd/%d", world.private_file);
}

static void keep(void *owner, const ib_user_mad_t *message)
{
    struct device *device = owner;

    if (message == NULL)
        device->dead = true;
    else
        g_queue_push_tail(&device->unread, g_memdup2(message, message->length));
}

static int open_device(const struct sim_local_port *port, bool issm)
{
    struct device *device = g_new0(struct device, 1);
    const struct opening opening = {"test", world.host, port->adapter, port->number, issm, keep, device};
    int ends[2];

    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    *device = (struct device){.own_end = ends[0], .given_end = ends[1], .issm = issm};

    const int result = descriptor_open(world.kernel, &opening, &device->descriptor);
    if (result < 0) {
        close(device->given_end);
        device_free(device);
        return result;
    }
    g_ptr_array_add(world.devices, device);
    return device->given_end;
}

int transport_open(const struct sim_local_port *port)
{
    return open_device(port, false);
}

int transport_open_issm(const struct sim_local_port *port, int flags)
{
    const int result = open_device(port, true);

    if (result == -EAGAIN && (flags & O_NONBLOCK) == 0)
        fail_msg("this wait for the issm device would never end\n");
    return result;
}

/* Also catches up with the test's clock. */
static struct device *device_of(int descriptor)
{
    if (world.kernel == NULL)
        return NULL;
    catch_up();
    for (guint i = 0; i < world.devices->len; i++) {
        struct device *device = world.devices->pdata[i];

        if (!device->issm && device->given_end == descriptor)
            return device;
    }
    return NULL;
}

void transport_close(int descriptor)
{
    struct device *device = device_of(descriptor);

    if (device != NULL)
        g_ptr_array_remove(world.devices, device);
    close(descriptor);
}

int transport_register(int descriptor, const struct registration *wanted)
{
    const struct device *device = device_of(descriptor);

    return device != NULL ? descriptor_register(device->descriptor, wanted) : -EBADF;
}

int transport_unregister(int descriptor, uint32_t agent_id)
{
    const struct device *device = device_of(descriptor);

    return device != NULL ? descriptor_unregister(device->descriptor, agent_id) : -EBADF;
}

int transport_write(int descriptor, const ib_user_mad_t *message, size_t size)
{
    const struct device *device = device_of(descriptor);

    return device != NULL ? descriptor_write(device->descriptor, message, size) : -EBADF;
}

int transport_poll(int descriptor, int timeout_ms)
{
    const struct device *device = device_of(descriptor);

    if (device == NULL)
        return 0;
    wait_until(timeout_ms < 0 ? INT64_MAX : test_now + timeout_ms * USEC_PER_MSEC, device);
    return device->dead || device->unread.length > 0 ? 0 : -ETIMEDOUT;
}

int transport_read(int descriptor, ib_user_mad_t *message, size_t size)
{
    struct device *device = device_of(descriptor);

    if (device == NULL)
        return -EBADF;
    if (device->dead)
        return -EIO;

    const ib_user_mad_t *first = g_queue_peek_head(&device->unread);
    if (first == NULL)
        return -EAGAIN;

    const int verdict = read_verdict(first, size);
    if (verdict != -EINVAL)
        memcpy(message, first, verdict == 0 ? first->length : sizeof *first + WHOLE_MAD);
    if (verdict == 0)
        g_free(g_queue_pop_head(&device->unread));
    return verdict;
}
