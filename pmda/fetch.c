/*
 * Builds results by hand, so that a fetch costs what it returns. pmdaFetch() would walk the whole
 * instance domain twice for each metric, and allocate each 64-bit value on its own.
 */
#include "pmda/catalog.h"

#include <stdlib.h>

#define WIDE_BLOCK_SIZE (PM_VAL_HDR_SIZE + sizeof(uint64_t))

struct fetch {
    pmdaExt *pmda;
    struct snapshot snapshot;

    GString *list;
    /* Kept for as long as the metrics stay in one scope, and in one domain. */
    struct view view;
    pmInDom indom;
    GArray *ids;
};

static pmInDomProfile profile_for(const pmProfile *profile, pmInDom indom)
{
    for (int i = 0; profile != NULL && i < profile->profile_len; i++)
        if (profile->profile[i].indom == indom)
            return profile->profile[i];
    return (pmInDomProfile){.state = profile != NULL ? profile->state : PM_PROFILE_INCLUDE};
}

/* The profile's exceptions that exist, rising, each once. */
static GArray *exceptions_of(const pmInDomProfile *profile, const struct indom *indom,
                             const struct view *view)
{
    GArray *ids = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), (guint)profile->instances_len);
    guint kept = 0;

    g_array_append_vals(ids, profile->instances, (guint)profile->instances_len);
    g_array_sort(ids, compare_ids);
    for (guint i = 0; i < ids->len; i++) {
        const uint32_t id = g_array_index(ids, uint32_t, i);

        if (indom_has(indom, view, (int)id) && (kept == 0 || id != g_array_index(ids, uint32_t, kept - 1)))
            g_array_index(ids, uint32_t, kept++) = id;
    }
    return g_array_set_size(ids, kept);
}

static GArray *select_instances(pmInDomProfile profile, const struct indom *indom, const struct view *view)
{
    g_autoptr(GArray) exceptions = exceptions_of(&profile, indom, view);

    if (profile.state == PM_PROFILE_EXCLUDE)
        return g_steal_pointer(&exceptions);
    GArray *ids = indom_list(indom, view);
    guint kept = 0;

    if (exceptions->len == 0)
        return ids;
    for (guint i = 0; i < ids->len; i++)
        if (!g_array_binary_search(exceptions, &g_array_index(ids, uint32_t, i), compare_ids, NULL))
            g_array_index(ids, uint32_t, kept++) = g_array_index(ids, uint32_t, i);
    return g_array_set_size(ids, kept);
}

static pmValueBlock *fill_block(void *memory, int type, const void *value, size_t length)
{
    const pmValueBlock header = {.vtype = (uint8_t)type,
                                 .vlen = (PM_VAL_HDR_SIZE + length) & PM_VAL_VLEN_MAX};

    memcpy(memory, &header, PM_VAL_HDR_SIZE);
    memcpy((char *)memory + PM_VAL_HDR_SIZE, value, length);
    return memory;
}

static pmValueBlock *string_block(const char *text)
{
    const size_t length = strlen(text) + 1;

    return fill_block(g_malloc(sizeof(pmValueBlock) + length), PM_TYPE_STRING, text, length);
}

/* One allocation holds the values and, after them, their 64-bit blocks. libpcp frees it, and any strings. */
static pmValueSet *collect(const struct metric *metric, const struct fetch *fetch, const uint32_t *ids,
                           size_t count)
{
    const int type = metric->row->shape.type;
    const bool wide = type == PM_TYPE_U64 || type == PM_TYPE_DOUBLE;
    metric_getter *const get = metric->row->get;
    pmValueSet *set = g_malloc(sizeof *set + count * (sizeof(pmValue) + (wide ? WIDE_BLOCK_SIZE : 0)));
    pmValue *const values = (pmValue *)((char *)set + offsetof(pmValueSet, vlist));
    pmValue *value = values;
    char *block = (char *)(values + count);
    struct question question = {.view = &fetch->view,
                                .list = fetch->list,
                                .indom = metric->family->indom,
                                .variant = metric->variant,
                                .argument = metric->row->argument};

    for (size_t i = 0; i < count; i++) {
        question.instance = ids[i];
        if (!get(&question))
            continue;
        value->inst = (int)ids[i];
        if (wide) {
            value->value.pval = fill_block(block, type, &question.value, sizeof(uint64_t));
            block += WIDE_BLOCK_SIZE;
        } else if (type == PM_TYPE_STRING) {
            value->value.pval = string_block(question.value.cp);
        } else {
            value->value.lval = (int)question.value.ull;
        }
        value++;
    }
    set->numval = (int)(value - values);
    set->valfmt = type == PM_TYPE_STRING ? PM_VAL_DPTR : PM_VAL_INSITU;
    if (wide)
        set->valfmt = PM_VAL_SPTR;
    return set;
}

static pmValueSet *no_values(int reason)
{
    pmValueSet *set = g_new0(pmValueSet, 1);

    set->numval = reason;
    return set;
}

static bool identify(const struct fetch *fetch, struct owner *owner)
{
    return callers_identify(agent_of(fetch->pmda)->callers, fetch->pmda->e_context, fetch->snapshot.config,
                            owner);
}

static void enter_scope(struct fetch *fetch, unsigned scope)
{
    struct view *view = &fetch->view;
    struct owner owner;

    *view = view_of(fetch->pmda, &fetch->snapshot, scope);

    if (view->hold != NULL && identify(fetch, &owner) && owner.uid == view->hold->owner)
        admin_renew(view->agent->admin, &owner, view->hold->name, NULL);
}

static pmValueSet *fetch_one(struct fetch *fetch, pmID pmid)
{
    const struct metric *metric = catalog_find(pmid);
    const struct view *view = &fetch->view;
    struct owner owner;

    if (metric == NULL)
        return no_values(PM_ERR_PMID);
    if (view->agent == NULL || view->scope != scope_of(pmid))
        enter_scope(fetch, scope_of(pmid));
    if (metric->set != SET_MAIN && view->scope == 0 && identify(fetch, &owner))
        monitor_use_set(view->agent->monitor, metric->set);
    if (metric->family->needs_image && view->summary == NULL)
        return no_values(view->problem);
    const pmInDom indom = indom_id(view->agent->domain, view->scope, metric->family->indom);

    if (indom == PM_INDOM_NULL)
        return collect(metric, fetch, &(const uint32_t){PM_IN_NULL}, 1);
    if (fetch->indom != indom) {
        g_clear_pointer(&fetch->ids, g_array_unref);
        fetch->indom = indom;
        fetch->ids =
            select_instances(profile_for(fetch->pmda->e_prof, indom), &indoms[metric->family->indom], view);
    }
    return collect(metric, fetch, (const uint32_t *)(void *)fetch->ids->data, fetch->ids->len);
}

int agent_fetch(int count, pmID *pmids, pmdaResult **result, pmdaExt *pmda)
{
    struct agent *agent = agent_of(pmda);
    g_autoptr(GString) list = g_string_new(NULL);
    struct fetch fetch = {.pmda = pmda,
                          .snapshot = agent_snapshot(agent),

                          .list = list,
                          .indom = PM_INDOM_NULL};

    g_free(agent->result);
    *result = agent->result = g_malloc0(sizeof(pmdaResult) + (size_t)count * sizeof(pmValueSet *));
    agent->result->numpmid = count;
    /* pmcd reads flags from the timestamp. */
    agent->result->timestamp.tv_sec = agent->names_changed ? PMCD_NAMES_CHANGE : 0;
    agent->names_changed = false;
    pmValueSet **sets = (pmValueSet **)((char *)agent->result + offsetof(pmdaResult, vset));

    for (int i = 0; i < count; i++) {
        sets[i] = fetch_one(&fetch, pmids[i]);
        sets[i]->pmid = pmids[i];
    }
    g_clear_pointer(&fetch.ids, g_array_unref);
    snapshot_release(&fetch.snapshot);
    return 0;
}
