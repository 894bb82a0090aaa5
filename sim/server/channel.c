#include "sim/server/channel.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    BATCH = 64
};

static void take_first(struct channel *channel, const uint8_t *bytes, size_t size, channel_handler *handler,
                       void *context)
{
    const struct wire_datagram *first = (const void *)bytes;

    if (size < sizeof first->header || first->header.length > WIRE_LONGEST_BODY ||
        size - sizeof first->header != MIN(first->header.length, sizeof first->body)) {
        channel->ended = true;
    } else if (first->header.length <= sizeof first->body) {
        handler(context, &first->header, first->body);
    } else {
        channel->pending = first->header;
        channel->partial = g_byte_array_append(g_byte_array_new(), first->body, sizeof first->body);
    }
}

static void take_later(struct channel *channel, const uint8_t *bytes, size_t size, channel_handler *handler,
                       void *context)
{
    g_byte_array_append(channel->partial, bytes, (guint)size);
    if (size == 0 || channel->partial->len > channel->pending.length) {
        channel->ended = true;
    } else if (channel->partial->len == channel->pending.length) {
        g_autoptr(GByteArray) body = g_steal_pointer(&channel->partial);

        handler(context, &channel->pending, body->data);
    }
}

bool channel_receive(struct channel *channel, channel_handler *handler, void *context)
{
    /* The odd size keeps the buffers' starts in different cache sets. */
    static _Alignas(64) uint8_t buffers[BATCH][WIRE_LATER_PART + 384];
    struct iovec parts[BATCH];
    struct mmsghdr batch[BATCH];

    for (size_t i = 0; i < BATCH; i++) {
        parts[i] = (struct iovec){buffers[i], WIRE_LATER_PART};
        batch[i].msg_hdr = (struct msghdr){.msg_iov = &parts[i], .msg_iovlen = 1};
    }

    const int count = recvmmsg(channel->socket, batch, BATCH, MSG_DONTWAIT, NULL);
    /* A peer that left replies unread is reported as a reset, ahead of what it sent last. */
    if (count < 0 && errno == ECONNRESET)
        return true;
    if (count < 0 && errno != EAGAIN)
        channel->ended = true;
    for (int i = 0; i < count && !channel->ended; i++)
        (channel->partial == NULL ? take_first : take_later)(channel, buffers[i], batch[i].msg_len, handler,
                                                             context);
    return count == BATCH && !channel->ended;
}

void channel_post(struct channel *channel, int result, const void *body, size_t length)
{
    struct wire_datagram first = {.header = {WIRE_ANSWER, (uint32_t)length, result}};
    size_t posted = MIN(length, sizeof first.body);

    if (posted > 0)
        memcpy(first.body, body, posted);
    g_queue_push_tail(&channel->outbox, g_bytes_new(&first, sizeof first.header + posted));
    for (; posted < length; posted += WIRE_LATER_PART)
        g_queue_push_tail(&channel->outbox,
                          g_bytes_new((const uint8_t *)body + posted, MIN(length - posted, WIRE_LATER_PART)));
}

static void discard_outbox(struct channel *channel)
{
    g_queue_clear_full(&channel->outbox, (GDestroyNotify)g_bytes_unref);
}

void channel_flush(struct channel *channel)
{
    for (int sent = BATCH; sent == BATCH && channel->outbox.length > 0;) {
        struct iovec parts[BATCH];
        struct mmsghdr batch[BATCH];
        unsigned count = 0;

        for (const GList *item = channel->outbox.head; item != NULL && count < BATCH; item = item->next) {
            parts[count].iov_base = (void *)g_bytes_get_data(item->data, &parts[count].iov_len);
            batch[count].msg_hdr = (struct msghdr){.msg_iov = &parts[count], .msg_iovlen = 1};
            count++;
        }
        sent = sendmmsg(channel->socket, batch, count, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && errno != EAGAIN)
            discard_outbox(channel);
        for (int i = 0; i < sent; i++)
            g_bytes_unref(g_queue_pop_head(&channel->outbox));
    }
}

void channel_close(struct channel *channel)
{
    if (channel->partial != NULL)
        g_byte_array_unref(channel->partial);
    discard_outbox(channel);
    close(channel->socket);
}
