#include "pa/holdings.h"

#include "base/shared.h"

/* Expired holds are remembered, to tell their owners what became of them. */
#define MAX_EXPIRED 64
#define NAME_LETTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"

static bool has_expired(const struct holding *holding)
{
    return holding->report == NULL && holding->query == NULL;
}

static bool is_kind(const struct holding *holding, bool hold)
{
    return hold ? holding->report != NULL : holding->query != NULL;
}

static void clear_holdings(void *object)
{
    const struct holdings *holdings = object;

    for (size_t i = 0; i < holdings->count; i++) {
        report_unref(holdings->all[i].report);
        baselines_unref(holdings->all[i].baselines);
        query_unref(holdings->all[i].query);
    }
}

DEFINE_SHARED(holdings, clear_holdings)

const struct holding *holdings_find(const struct holdings *holdings, const char *name)
{
    for (size_t i = 0; i < holdings_count(holdings); i++)
        if (strcmp(holdings->all[i].name, name) == 0)
            return &holdings->all[i];
    return NULL;
}

void holdings_name_number(unsigned number, char name[HOLDING_NAME_LENGTH + 1])
{
    g_snprintf(name, HOLDING_NAME_LENGTH + 1, "pa_%u", number);
}

unsigned holdings_free_number(const struct holdings *holdings, char name[HOLDING_NAME_LENGTH + 1])
{
    for (unsigned number = 1;; number++) {
        holdings_name_number(number, name);
        const struct holding *holding = holdings_find(holdings, name);

        if (holding == NULL || has_expired(holding))
            return number;
    }
}

bool holdings_check_name(const char *name, GError **error)
{
    if (g_ascii_isalpha(*name) && name[strspn(name, NAME_LETTERS)] == '\0' &&
        strlen(name) <= HOLDING_NAME_LENGTH)
        return true;
    return fail(error, ERROR_INVALID,
                "\"%s\" is no name: a name is a letter and up to %d letters, digits or _", name,
                HOLDING_NAME_LENGTH - 1);
}

const struct holding *holdings_find_own(const struct holdings *holdings, const char *name,
                                        const struct owner *owner, GError **error)
{
    const struct holding *holding = holdings_find(holdings, name);

    if (!holdings_check_name(name, error))
        return NULL;
    if (holding == NULL)
        fail(error, ERROR_NOT_FOUND, "there is no hold or query called %s", name);
    else if (has_expired(holding))
        fail(error, ERROR_NOT_FOUND, "the lease of the hold %s has expired", name);
    else if (holding->owner != owner->uid && !owner->is_administrator)
        fail(error, ERROR_PERMISSION, "%s belongs to uid %u", name, holding->owner);
    else
        return holding;
    return NULL;
}

size_t holdings_count_of(const struct holdings *holdings, bool holds)
{
    size_t count = 0;

    for (size_t i = 0; i < holdings_count(holdings); i++)
        count += is_kind(&holdings->all[i], holds);
    return count;
}

static bool check_quota(const struct holdings *holdings, bool for_hold, const struct owner *owner,
                        const struct config *config, GError **error)
{
    const char *kind = for_hold ? "holds" : "queries";
    const uint32_t limit = for_hold ? config->max_holds : config->max_queries;
    const uint32_t quota = for_hold ? config->max_holds_per_user : config->max_queries_per_user;
    size_t own = 0;

    for (size_t i = 0; i < holdings_count(holdings); i++)
        own += is_kind(&holdings->all[i], for_hold) && holdings->all[i].owner == owner->uid;
    if (own >= quota && !owner->is_administrator)
        return fail(error, ERROR_FULL, "the quota of %u %s for each user is full; release one", quota, kind);
    return holdings_count_of(holdings, for_hold) < limit ||
           fail(error, ERROR_FULL, "the quota of %u %s in all is full; release one", limit, kind);
}

bool holdings_have_room(const struct holdings *holdings, const char *name, bool for_hold,
                        const struct owner *owner, const struct config *config, GError **error)
{
    const struct holding *existing = holdings_find(holdings, name);

    if (!holdings_check_name(name, error))
        return false;
    if (for_hold && strcmp(name, "count") == 0)
        return fail(error, ERROR_INVALID, "a hold cannot be called count: fabric.frozen.count is a metric");
    if (existing == NULL || has_expired(existing))
        return check_quota(holdings, for_hold, owner, config, error);
    if (holdings_find_own(holdings, name, owner, error) == NULL)
        return false;
    /* A query may be rewritten. A hold may be all that is left of its image, so it is never replaced in
     * passing. */
    if (existing->query != NULL && !for_hold)
        return true;
    return fail(error, ERROR_INVALID, "a %s called %s already exists; %srelease it first",
                existing->query != NULL ? "query" : "hold", name,
                for_hold && existing->query == NULL ? "move it, or " : "");
}

static void keep(struct holdings *holdings, const struct holding *holding)
{
    holdings->all[holdings->count++] = *holding;
    report_ref(holding->report);
    baselines_ref(holding->baselines);
    query_ref(holding->query);
}

const struct holdings *holdings_with(const struct holdings *holdings, const char *name,
                                     const struct holding *holding)
{
    const size_t count = holdings_count(holdings);
    struct holdings *changed = g_atomic_rc_box_alloc0(sizeof *changed + (count + 1) * sizeof(struct holding));
    size_t expired = count - holdings_count_of(holdings, true) - holdings_count_of(holdings, false);

    for (size_t i = 0; i < count; i++) {
        if (has_expired(&holdings->all[i]) && expired > MAX_EXPIRED)
            expired--;
        else if (strcmp(holdings->all[i].name, name) != 0)
            keep(changed, &holdings->all[i]);
    }
    if (holding != NULL)
        keep(changed, holding);
    return changed;
}

const struct holding *holdings_overdue(const struct holdings *holdings, usec_t now)
{
    for (size_t i = 0; i < holdings_count(holdings); i++)
        if (holdings->all[i].report != NULL && holdings->all[i].expires <= now)
            return &holdings->all[i];
    return NULL;
}
