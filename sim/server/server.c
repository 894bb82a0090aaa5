/* The socket, and the loop that keeps the fabric in step with real time. */
#include "sim/server/server.h"

#include "sim/server/clients.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_CLIENTS = 1000, /* within the usual limit on descriptors; more wait their turn */
    SOCKET_BUFFER = 4 << 20,
    MAX_BATCHES = 64, /* from one client in a row: more than its socket holds, yet a flood starves nobody */
    /* Waking the server costs a sender more than a real send does, so it does not listen while it naps. */
    LONGEST_NAP_USEC = 100,
    WAKING_USEC = 25, /* about what waking up takes: the last of each wait is spent awake instead */
};

enum {
    WATCH_SIGNALS,
    WATCH_LISTENER,
    WATCH_CLIENTS
};

struct server {
    struct kernel *kernel;
    GPtrArray *clients;
    int last_handle;
    struct pollfd watched[WATCH_CLIENTS + MAX_CLIENTS];
};

static void accept_client(struct server *server)
{
    // cppcheck-suppress nullPointer ; accept4 takes NULL for an unwanted address
    const int socket = accept4(server->watched[WATCH_LISTENER].fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    const int buffer = SOCKET_BUFFER;

    if (socket < 0)
        return;
    setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &buffer, sizeof buffer);
    server->last_handle = server->last_handle % INT_MAX + 1;
    g_ptr_array_add(server->clients, client_new(server->kernel, socket, server->last_handle));
}

static void drop_ended(const struct server *server)
{
    for (guint i = server->clients->len; i-- > 0;)
        if (((const struct client *)server->clients->pdata[i])->channel.ended)
            g_ptr_array_remove_index(server->clients, i);
}

static void drain(struct client *client)
{
    for (int batch = 0; batch < MAX_BATCHES && client_receive(client);)
        batch++;
}

static bool has_call(const struct client *client)
{
    return client->call_body != NULL;
}

/* A call comes after all that its caller sent or closed before, though that took other connections. */
static void answer_calls(const struct server *server)
{
    const GPtrArray *clients = server->clients;
    bool any = false;

    for (guint i = 0; i < clients->len; i++)
        any = any || has_call(clients->pdata[i]);
    if (!any)
        return;
    for (guint i = 0; i < clients->len; i++)
        if (((const struct client *)clients->pdata[i])->descriptor != NULL)
            drain(clients->pdata[i]);
    kernel_advance(server->kernel, wire_now());
    drop_ended(server);
    for (guint i = 0; i < clients->len; i++)
        if (has_call(clients->pdata[i]))
            client_answer(clients->pdata[i], clients);
}

static void wait_until(struct server *server, usec_t due)
{
    const GPtrArray *clients = server->clients;
    const usec_t now = wire_now();
    const usec_t span = MAX(due - now - WAKING_USEC, 0);
    struct timespec timeout = {span / USEC_PER_SEC, span % USEC_PER_SEC * 1000};

    server->watched[WATCH_LISTENER].events = clients->len < MAX_CLIENTS ? POLLIN : 0;
    for (guint i = 0; i < clients->len; i++) {
        const struct channel *channel = &((const struct client *)clients->pdata[i])->channel;

        server->watched[WATCH_CLIENTS + i] = (struct pollfd){
            .fd = channel->socket, .events = channel->outbox.length > 0 ? POLLIN | POLLOUT : POLLIN};
    }
    if (span > 0 && span <= LONGEST_NAP_USEC) {
        nanosleep(&timeout, NULL);
        timeout.tv_nsec = 0;
    }
    ppoll(server->watched, WATCH_CLIENTS + clients->len, due == INT64_MAX ? NULL : &timeout, NULL);
}

static void serve(struct server *server)
{
    const GPtrArray *clients = server->clients;

    /* By default Linux may let a timer run 50 microseconds late. */
    prctl(PR_SET_TIMERSLACK, 1L, 0L, 0L, 0L);
    while (server->watched[WATCH_SIGNALS].revents == 0) {
        const usec_t due = kernel_advance(server->kernel, wire_now());

        for (guint i = 0; i < clients->len; i++)
            channel_flush(&((struct client *)clients->pdata[i])->channel);
        wait_until(server, due);
        for (guint i = 0; i < clients->len; i++)
            if ((server->watched[WATCH_CLIENTS + i].revents & ~POLLOUT) != 0)
                drain(clients->pdata[i]);
        drop_ended(server);
        answer_calls(server);
        if (server->watched[WATCH_LISTENER].revents != 0)
            accept_client(server);
    }
}

static int catch_signals(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

/* Takes over a socket that a killed simulator left, but no live one and no other file. */
static void remove_if_stale(const char *path)
{
    struct stat status;
    const int connection = wire_connect(path);

    if (connection >= 0)
        close(connection);
    else if (connection == -ECONNREFUSED && lstat(path, &status) == 0 && S_ISSOCK(status.st_mode))
        unlink(path);
}

static int listen_on(const char *path)
{
    struct sockaddr_un address;
    int result = wire_address(path, &address);

    if (result < 0)
        return result;
    remove_if_stale(path);

    const int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return -errno;

    /* A client that has dropped root must still get in. */
    const mode_t mask = umask(S_IXUSR | S_IXGRP | S_IXOTH);
    const bool listening = bind(listener, (const struct sockaddr *)&address, sizeof address) == 0 &&
                           listen(listener, SOMAXCONN) == 0;
    result = listening ? listener : -errno;
    umask(mask);
    if (!listening)
        close(listener);
    return result;
}

static bool make_private_file(const char *path, GError **error)
{
    return g_file_set_contents_full(path, "", 0, G_FILE_SET_CONTENTS_CONSISTENT, S_IRUSR | S_IWUSR, error);
}

bool server_run(struct kernel *kernel, const char *path, GError **error)
{
    g_autofree char *private_file = g_strconcat(path, WIRE_PRIVATE_SUFFIX, NULL);
    struct server server = {.kernel = kernel, .watched[WATCH_SIGNALS] = {catch_signals(), POLLIN, 0}};
    const int listener = listen_on(path);

    if (listener < 0)
        return fail(error, ERROR_SYSTEM, "cannot listen on %s: %s", path, g_strerror(-listener));

    const bool ready = make_private_file(private_file, error);
    if (ready) {
        printf("listening on %s\n", path);
        fflush(stdout);
        server.watched[WATCH_LISTENER].fd = listener;
        server.clients = g_ptr_array_new_with_free_func(client_free);
        serve(&server);
        g_ptr_array_unref(server.clients);
        unlink(private_file);
    }
    unlink(path);
    close(listener);
    return ready;
}
