/* What the history on disk really holds. */
#include "pmda/metric.h"

enum fact {
    OK,
    STATE,
    IMAGES,
    BYTES,
    WRITTEN,
    SKIPPED,
    OLDEST_NUMBER,
    OLDEST,
    NEWEST,
    SPAN,
    LONGEST_GAP
};

static bool get_fact(struct question *q)
{
    const struct history_status status = history_status(admin_history(q->view->agent->admin));
    const uint64_t counts[] = {[OK] = strcmp(status.state, "ok") == 0,
                               [IMAGES] = status.images,
                               [BYTES] = status.bytes,
                               [WRITTEN] = status.written,
                               [SKIPPED] = status.skipped,
                               [OLDEST_NUMBER] = status.oldest_number};
    const usec_t times[] = {[OLDEST] = status.oldest_time,
                            [NEWEST] = status.newest_time,
                            [SPAN] = status.newest_time - status.oldest_time,
                            [LONGEST_GAP] = status.longest_gap};

    if (q->argument == STATE)
        return answer_text(q, g_string_assign(q->list, status.state)->str);
    if (q->argument >= OLDEST_NUMBER && status.images == 0)
        return false;
    return q->argument >= OLDEST ? answer_real(q, usec_to_seconds(times[q->argument]))
                                 : answer_number(q, counts[q->argument]);
}

static bool get_limit(struct question *q)
{
    return answer_number(q, (uint64_t)q->view->snapshot->config->history.max_mebibytes << 20);
}

static const struct metric_row rows[] = {
    {0, "history.ok", U32(NONE), get_fact, OK,
     .summary = "1 if images are being written to disk, otherwise 0"},
    {1, "history.state", STRING, get_fact, STATE,
     .summary = "\"ok\", \"off\", or in plain words what is wrong with the history"},
    {2, "history.images", U64(COUNT), get_fact, IMAGES, .summary = "images on disk"},
    {3, "history.bytes", U64(BYTES), get_fact, BYTES, .summary = "the disk space that they use"},
    {4, "history.limit", U64(BYTES), get_limit, .summary = "the most disk space that they may use"},
    {5, "history.written", COUNTER(COUNT), get_fact, WRITTEN,
     .summary = "images written since the agent started"},
    {6, "history.skipped", COUNTER(COUNT), get_fact, SKIPPED,
     .summary = "images not written because the disk was slow or failed",
     .help = "That costs resolution, and no count."},
    {7, "history.oldest_number", U64(NONE), get_fact, OLDEST_NUMBER,
     .summary = "the number of the oldest image on disk"},
    {8, "history.oldest_time", REAL(SEC), get_fact, OLDEST,
     .summary = "when the oldest image on disk was swept, as Unix time"},
    {9, "history.newest_time", REAL(SEC), get_fact, NEWEST,
     .summary = "when the newest image on disk was swept, as Unix time"},
    {10, "history.span", REAL(SEC), get_fact, SPAN,
     .summary = "the time from the oldest image on disk to the newest"},
    {11, "history.longest_gap", REAL(SEC), get_fact, LONGEST_GAP,
     .summary = "the longest time between two images on disk",
     .help = "It shows how coarse thinning has made the oldest part, or how long the agent was stopped."},
};

const struct family history_family = {INDOM_NONE, ROWS(rows)};
