/* Holds and named queries: who owns which name, within which quota, and for how long. */
#pragma once

#include "pa/baselines.h"
#include "pa/report.h"

/* Somebody who is identified. */
struct owner {
    uid_t uid;
    bool is_administrator;
};

/* A hold has a report, and a query a query. With neither, it is a hold whose lease ran out. */
struct holding {
    char name[HOLDING_NAME_LENGTH + 1];
    uid_t owner;
    const struct report *report;
    const struct baselines *baselines; /* as they were when it was frozen */
    usec_t expires;
    const struct query *query;
};

/* Immutable and reference-counted: each change makes a new one. NULL stands for none. */
struct holdings {
    size_t count;
    struct holding all[]; /* the oldest first */
};

const struct holdings *holdings_ref(const struct holdings *holdings);
void holdings_unref(const struct holdings *holdings);

bool holdings_check_name(const char *name, GError **error);

/* NULL if there is none. It may be an expired hold. */
const struct holding *holdings_find(const struct holdings *holdings, const char *name);

/* Holds made through the PA protocol are numbered from 1, and called pa_1, pa_2... */
void holdings_name_number(unsigned number, char name[HOLDING_NAME_LENGTH + 1]);
/* The lowest that is free, and its name. */
unsigned holdings_free_number(const struct holdings *holdings, char name[HOLDING_NAME_LENGTH + 1]);

/* The hold or query, if `owner` may change it. */
const struct holding *holdings_find_own(const struct holdings *holdings, const char *name,
                                        const struct owner *owner, GError **error);

/* Whether `owner` may add one more under that name. */
bool holdings_have_room(const struct holdings *holdings, const char *name, bool for_hold,
                        const struct owner *owner, const struct config *config, GError **error);

/* Without what had that name, and with `holding` unless it is NULL. References are taken, not consumed. */
const struct holdings *holdings_with(const struct holdings *holdings, const char *name,
                                     const struct holding *holding);

/* The first hold whose lease has run out by `now`, or NULL. */
const struct holding *holdings_overdue(const struct holdings *holdings, usec_t now);

static inline size_t holdings_count(const struct holdings *holdings)
{
    return holdings != NULL ? holdings->count : 0;
}

size_t holdings_count_of(const struct holdings *holdings, bool holds);
