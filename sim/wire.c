#include "sim/wire.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

usec_t wire_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * USEC_PER_SEC + now.tv_nsec / 1000;
}

int wire_address(const char *path, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (path == NULL || *path == '\0')
        return -EDESTADDRREQ;
    if (strlen(path) >= sizeof address->sun_path)
        return -ENAMETOOLONG;
    memcpy(address->sun_path, path, strlen(path));
    return 0;
}

int wire_connect(const char *path)
{
    struct sockaddr_un address;
    const int result = wire_address(path, &address);

    if (result < 0)
        return result;

    const int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return -errno;
    if (TEMP_FAILURE_RETRY(connect(connection, (const struct sockaddr *)&address, sizeof address)) == 0)
        return connection;

    const int cause = errno;
    close(connection);
    return -cause;
}

/* After a failed send or receive: waits until another try may work, or returns false. */
static bool worth_retrying(int connection, short event)
{
    struct pollfd watched = {.fd = connection, .events = event};

    return errno == EINTR || (errno == EAGAIN && TEMP_FAILURE_RETRY(poll(&watched, 1, -1)) == 1);
}

static int send_datagram(int connection, const void *bytes, size_t size)
{
    while (send(connection, bytes, size, MSG_NOSIGNAL) < 0)
        if (!worth_retrying(connection, POLLOUT))
            return -EIO;
    return 0;
}

static ssize_t receive_datagram(int connection, void *bytes, size_t size)
{
    ssize_t received = 0;

    do
        received = recv(connection, bytes, size, 0);
    while (received < 0 && worth_retrying(connection, POLLIN));
    return received;
}

int wire_send(int connection, const struct wire_header *header, const void *body)
{
    struct wire_datagram first;
    size_t sent = MIN(header->length, sizeof first.body);

    if (header->length > WIRE_LONGEST_BODY)
        return -EMSGSIZE;
    first.header = *header;
    memcpy(first.body, body, sent);

    int result = send_datagram(connection, &first, sizeof *header + sent);
    for (; result == 0 && sent < header->length; sent += WIRE_LATER_PART)
        result = send_datagram(connection, (const uint8_t *)body + sent,
                               MIN(header->length - sent, WIRE_LATER_PART));
    return result;
}

int wire_receive_rest(int connection, uint8_t *rest, size_t length)
{
    for (size_t filled = 0; filled < length;) {
        const ssize_t received = receive_datagram(connection, rest + filled, length - filled);

        if (received <= 0)
            return -EIO;
        filled += (size_t)received;
    }
    return 0;
}

int wire_call(int connection, const struct wire_header *header, const void *body, struct wire_answer *answer)
{
    struct wire_datagram first;
    int result = wire_send(connection, header, body);

    if (result < 0)
        return result;
    if (receive_datagram(connection, &first, sizeof first) < (ssize_t)sizeof first.header)
        return -EIO;
    if (answer == NULL)
        return (int)first.header.value;

    const size_t length = first.header.length;
    const size_t present = MIN(length, sizeof first.body);
    uint8_t *whole = calloc(length + 1, 1);
    if (whole == NULL)
        return -ENOMEM;
    memcpy(whole, first.body, present);
    answer->length = length;
    answer->body = whole;
    result = wire_receive_rest(connection, whole + present, length - present);
    return result < 0 ? result : (int)first.header.value;
}
