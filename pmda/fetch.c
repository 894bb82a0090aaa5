/*
 * Builds results by hand, so that a fetch costs what it returns. pmdaFetch() would walk the whole
 * instance domain twice for each metric, and allocate each 64-bit value on its own.
 */
#include "pmda/agent.h"

#include <stdlib.h>

#define WIDE_BLOCK_SIZE (PM_VAL_HDR_SIZE + sizeof(uint64_t))

/* The instances that the client's profile chose, worked out once for each domain in a fetch. */
struct selection {
    const struct indom *indom;
    GArray *ids;
};

static int compare_ids(const void *first, const void *second)
{
    const uint32_t a = *(const uint32_t *)first;
    const uint32_t b = *(const uint32_t *)second;

    return (a > b) - (a < b);
}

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
static pmValueSet *collect(const struct metric *metric, const struct view *view, const uint32_t *ids,
                           size_t count)
{
    const int type = metric->row->shape.type;
    const bool wide = type == PM_TYPE_U64 || type == PM_TYPE_DOUBLE;
    metric_getter *const get = metric->row->get;
    pmValueSet *set = g_malloc(sizeof *set + count * (sizeof(pmValue) + (wide ? WIDE_BLOCK_SIZE : 0)));
    pmValue *const values = (pmValue *)((char *)set + offsetof(pmValueSet, vlist));
    pmValue *value = values;
    char *block = (char *)(values + count);
    struct question question = {.view = view, .variant = metric->variant, .argument = metric->row->argument};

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

static pmValueSet *fetch_one(pmID pmid, const struct view *view, struct selection *selection, pmdaExt *pmda)
{
    const struct metric *metric = catalog_find(pmID_cluster(pmid), pmID_item(pmid));

    if (metric == NULL)
        return no_values(PM_ERR_PMID);
    const enum indom_kind kind = metric->family->indom;

    if (metric->family->needs_image && view->topology == NULL)
        return no_values(0);
    if (kind == INDOM_NONE)
        return collect(metric, view, &(const uint32_t){PM_IN_NULL}, 1);
    if (selection->indom != &indoms[kind]) {
        g_clear_pointer(&selection->ids, g_array_unref);
        selection->indom = &indoms[kind];
        selection->ids = select_instances(profile_for(pmda->e_prof, agent_indom(agent_of(pmda), kind)),
                                          &indoms[kind], view);
    }
    return collect(metric, view, (const uint32_t *)(void *)selection->ids->data, selection->ids->len);
}

int agent_fetch(int count, pmID *pmids, pmdaResult **result, pmdaExt *pmda)
{
    struct agent *agent = agent_of(pmda);
    AUTO_VIEW view = view_open(agent->admin);
    struct selection selection = {0};

    /* Zeroed, because pmcd reads flags from the timestamp. */
    g_free(agent->result);
    agent->result = g_malloc0(sizeof(pmdaResult) + (size_t)count * sizeof(pmValueSet *));
    agent->result->numpmid = count;
    pmValueSet **sets = (pmValueSet **)((char *)agent->result + offsetof(pmdaResult, vset));

    for (int i = 0; i < count; i++) {
        sets[i] = fetch_one(pmids[i], &view, &selection, pmda);
        sets[i]->pmid = pmids[i];
    }
    g_clear_pointer(&selection.ids, g_array_unref);
    *result = agent->result;
    return 0;
}
