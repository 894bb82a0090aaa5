/* The arithmetic that turns hardware readings into totals that never fall. */
#pragma once

#include "pm/image.h"
#include "pm/plan.h"

/* What a reading suggests. */
enum evidence {
    EVIDENCE_FELL = 1 << 0,       /* a clear, a reboot, or another device's answer */
    EVIDENCE_TOO_FAST = 1 << 1,   /* more than the link can carry, or otherwise hard to believe */
    EVIDENCE_NEW_ERRORS = 1 << 2, /* worth being sure whose they are */
    EVIDENCE_RECEIVED = 1 << 3,
    EVIDENCE_BOUNCED = 1 << 4,
    EVIDENCE_BLIND_TO_BOUNCES = 1 << 5, /* link_downed is stuck */
    EVIDENCE_WAITED = 1 << 6,
};

struct reading {
    const struct step *step;
    const uint8_t *data;
    unsigned vl;
    usec_t time;
    uint64_t capacity; /* of the link, in bytes a second */
    uint64_t source;   /* see ledger_close() */
};

/* Adds one answer to the port's row. Returns enum evidence bits. */
unsigned ledger_record(struct table *bank, uint32_t port, const struct reading *reading);

/*
 * Completes the row once all its answers are in. `source` is not 0 and changes when counters come from
 * other registers, say after a firmware upgrade; then the totals go on from there without a jump.
 */
void ledger_close(struct table *bank, uint32_t port, counter_mask offered, usec_t time, uint64_t source);
