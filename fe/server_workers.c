/* Answering, away from the thread that does the I/O and below the priority of sweeps and fetches. */
#include "fe/server_parts.h"

#include <sys/resource.h>
#include <unistd.h>

#define WORKERS 3
#define WORKERS_PER_CALLER (WORKERS - 1)
#define NICENESS 15

/* Past this, a caller who has a reply under way gets no other until there is room. */
#define REPLY_BUDGET ((size_t)128 << 20)

/* On Linux a priority belongs to one thread. */
void thread_give_way(void)
{
    setpriority(PRIO_PROCESS, (id_t)gettid(), NICENESS);
}

static void answer(void *data, void *service)
{
    struct client *client = data;

    thread_give_way();
    client->reply = service_answer(service, &client->asker, &client->request);
    event_active(client->answered, 0, 0);
}

void workers_start(struct server *server)
{
    server->workers = g_thread_pool_new(answer, server->service, WORKERS, true, NULL);
}

void workers_stop(struct server *server)
{
    g_queue_clear(&server->waiting);
    g_thread_pool_free(server->workers, false, true);
}

static bool may_start(const struct server *server, uid_t uid)
{
    size_t reply_bytes = 0;
    unsigned answering = 0;
    unsigned sending = 0;

    for (const GList *link = server->clients.head; link != NULL; link = link->next) {
        const struct client *other = link->data;

        reply_bytes += other->phase == PHASE_SENDING ? other->reply->len : 0;
        answering += other->peer.uid == uid && other->phase == PHASE_ANSWERING;
        sending += other->peer.uid == uid && other->phase == PHASE_SENDING;
    }
    return reply_bytes < REPLY_BUDGET ? answering < WORKERS_PER_CALLER : answering + sending == 0;
}

void workers_dispatch(struct server *server)
{
    for (GList *link = server->waiting.head; link != NULL && server->busy_workers < WORKERS;) {
        struct client *client = link->data;

        link = link->next;
        if (!may_start(server, client->peer.uid))
            continue;
        g_queue_remove(&server->waiting, client);
        client->phase = PHASE_ANSWERING;
        client->asker = client->caller; /* a reload may change the latter meanwhile */
        server->busy_workers++;
        g_thread_pool_push(server->workers, client, NULL);
    }
}
