/* Descriptors, help, instance names and labels. */
#include "pmda/catalog.h"

static const struct indom *indom_of(pmInDom indom)
{
    const unsigned kind = pmInDom_serial(indom) % SCOPE_STRIDE;

    return kind < INDOM_COUNT && pmInDom_serial(indom) < SCOPE_COUNT * SCOPE_STRIDE ? &indoms[kind] : NULL;
}

int agent_describe(pmID pmid, pmDesc *description, pmdaExt *pmda)
{
    const struct metric *metric = catalog_find(pmid);

    if (metric == NULL)
        return PM_ERR_PMID;
    *description = (pmDesc){.pmid = pmid,
                            .type = metric->row->shape.type,
                            .indom = indom_id(agent_of(pmda)->domain, scope_of(pmid), metric->family->indom),
                            /* A held total stands still, and falls when the hold moves back. */
                            .sem = scope_of(pmid) != 0 ? PM_SEM_INSTANT : metric->row->shape.semantics,
                            .units = metric->units};
    return 0;
}

int agent_text(int ident, int type, char **text, pmdaExt *pmda)
{
    const bool brief = (type & PM_TEXT_ONELINE) != 0;

    (void)pmda;
    if (type & PM_TEXT_PMID) {
        const struct metric *metric = catalog_find((pmID)ident);

        if (metric == NULL)
            return PM_ERR_PMID;
        *text = brief ? metric->summary : metric->help;
        return 0;
    }
    const struct indom *indom = indom_of((pmInDom)ident);

    if (indom == NULL)
        return PM_ERR_INDOM;
    *text = unconst(brief ? indom->summary : indom->help);
    return 0;
}

static char *copy_name(const struct indom *indom, const struct view *view, uint32_t id)
{
    char name[INSTANCE_NAME_SIZE];

    indom->name(view, id, name);
    return g_strdup(name);
}

static void list_instances(const struct indom *indom, const struct view *view, pmInResult *result)
{
    GArray *ids = indom_list(indom, view);

    result->numinst = (int)ids->len;
    result->namelist = g_new(char *, ids->len);
    for (guint i = 0; i < ids->len; i++)
        result->namelist[i] = copy_name(indom, view, g_array_index(ids, uint32_t, i));
    result->instlist = (void *)g_array_free(ids, FALSE);
}

int agent_instance(pmInDom number, int id, char *name, pmInResult **result, pmdaExt *pmda)
{
    const struct indom *indom = indom_of(number);
    AUTO_SNAPSHOT snapshot = agent_snapshot(agent_of(pmda));
    const struct view view = view_of(pmda, &snapshot, pmInDom_serial(number) / SCOPE_STRIDE);
    pmInResult found = {.indom = number, .numinst = 1};

    if (indom == NULL)
        return PM_ERR_INDOM;
    if (view.problem != 0)
        return view.problem;
    if (name != NULL) {
        id = (int)indom_find(indom, &view, name);
        if (id == (int)NO_ID)
            return PM_ERR_INST;
        found.instlist = g_memdup2(&id, sizeof id);
    } else if (id == (int)PM_IN_NULL) {
        list_instances(indom, &view, &found);
    } else if (indom_has(indom, &view, id)) {
        char *copy = copy_name(indom, &view, (uint32_t)id);

        found.namelist = g_memdup2(&copy, sizeof copy);
    } else {
        return PM_ERR_INST;
    }
    *result = g_memdup2(&found, sizeof found);
    return 0;
}

int agent_label(int ident, int type, pmLabelSet **sets, pmdaExt *pmda)
{
    if (type != PM_LABEL_INSTANCES)
        return pmdaLabel(ident, type, sets, pmda);
    const struct indom *indom = indom_of((pmInDom)ident);

    if (indom == NULL || indom->label == NULL)
        return 0;
    AUTO_SNAPSHOT snapshot = agent_snapshot(agent_of(pmda));
    const struct view view = view_of(pmda, &snapshot, pmInDom_serial((pmInDom)ident) / SCOPE_STRIDE);
    g_autoptr(GArray) ids = indom_list(indom, &view);
    g_autoptr(GString) json = g_string_new(NULL);
    struct labels labels = {.json = json};

    *sets = g_new(pmLabelSet, ids->len);
    for (guint i = 0; i < ids->len; i++) {
        indom->label(&view, g_array_index(ids, uint32_t, i), &labels);
        (*sets)[i] = labels_take(&labels, g_array_index(ids, uint32_t, i));
    }
    return (int)ids->len;
}
