/* Descriptors, help, instance names and labels. */
#include "pmda/agent.h"

static const struct indom *indom_of(pmInDom indom)
{
    return pmInDom_serial(indom) < INDOM_COUNT ? &indoms[pmInDom_serial(indom)] : NULL;
}

int agent_describe(pmID pmid, pmDesc *description, pmdaExt *pmda)
{
    const struct metric *metric = catalog_find(pmID_cluster(pmid), pmID_item(pmid));

    if (metric == NULL)
        return PM_ERR_PMID;
    *description = (pmDesc){.pmid = pmid,
                            .type = metric->row->shape.type,
                            .indom = agent_indom(agent_of(pmda), metric->family->indom),
                            .sem = metric->row->shape.semantics,
                            .units = metric->units};
    return 0;
}

int agent_text(int ident, int type, char **text, pmdaExt *pmda)
{
    const bool brief = (type & PM_TEXT_ONELINE) != 0;

    (void)pmda;
    if (type & PM_TEXT_PMID) {
        const struct metric *metric = catalog_find(pmID_cluster((pmID)ident), pmID_item((pmID)ident));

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

static int find_instance(struct agent *agent, const struct indom *indom, const struct view *view,
                         const char *name)
{
    if (view->topology == NULL)
        return PM_ERR_INST;
    if (agent->names == NULL || name_index_topology(agent->names) != view->topology) {
        name_index_free(agent->names);
        agent->names = name_index_new(view->topology);
    }
    const uint32_t id = indom->find(agent->names, name, NULL);

    return id != NO_ID ? (int)id : PM_ERR_INST;
}

int agent_instance(pmInDom indom_id, int id, char *name, pmInResult **result, pmdaExt *pmda)
{
    struct agent *agent = agent_of(pmda);
    const struct indom *indom = indom_of(indom_id);
    AUTO_VIEW view = view_open(agent->admin);
    pmInResult found = {.indom = indom_id, .numinst = 1};

    if (indom == NULL)
        return PM_ERR_INDOM;
    if (name != NULL) {
        id = find_instance(agent, indom, &view, name);
        if (id < 0)
            return id;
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
    AUTO_VIEW view = view_open(agent_of(pmda)->admin);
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
