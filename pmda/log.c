#include "pmda/log.h"

#include "base/shared.h"
#include "pmda/pcp.h"

/* Up to BURST lines at once; after that, one every REFILL. */
#define BURST 50
#define REFILL (10 * USEC_PER_SEC)

struct limiter {
    GMutex lock;
    const struct clock *clock;
    usec_t paid_until; /* each line adds REFILL */
    unsigned long left_out;
};

static void write_line(const char *domain, GLogLevelFlags level, const char *message, void *context)
{
    struct limiter *limiter = context;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&limiter->lock);
    const usec_t now = limiter->clock->steady();
    const bool routine = (level & G_LOG_LEVEL_MESSAGE) != 0;

    (void)domain;
    if (level & (G_LOG_LEVEL_DEBUG | G_LOG_LEVEL_INFO))
        return;
    /* Warnings have a burst of their own on top, so that a rack going silent cannot hide them. */
    if (limiter->paid_until - now > (routine ? 1 : 2) * (BURST * REFILL) && (level & G_LOG_FLAG_FATAL) == 0) {
        if (limiter->left_out++ == 0)
            pmNotifyErr(LOG_INFO, "too many messages; leaving some out");
        return;
    }
    limiter->paid_until = MAX(limiter->paid_until, now) + REFILL;
    if (limiter->left_out > 0)
        pmNotifyErr(LOG_INFO, "left out %lu messages", limiter->left_out);
    limiter->left_out = 0;
    pmNotifyErr(routine ? LOG_INFO : LOG_WARNING, "%s", message);
}

void log_start(const struct clock *clock)
{
    static struct limiter limiter;

    limiter.clock = clock;
    g_log_set_default_handler(write_line, &limiter);
}
