/* The dynamic names below fabric.frozen. */
#include "pmda/catalog.h"

static void insert(const struct agent *agent, const char *prefix, unsigned scope, const struct metric *metric)
{
    g_autofree char *name = g_strconcat(prefix, metric->name, NULL);

    pmdaTreeInsert(agent->frozen_names,
                   pmID_build((unsigned)agent->domain, scope * SCOPE_STRIDE + metric->cluster, metric->item),
                   name);
}

static void insert_scope(const struct agent *agent, const char *prefix, unsigned scope)
{
    /* Backwards, because each name goes in front of its siblings. */
    for (guint i = catalog_all()->len; i-- > 0;) {
        const struct metric *metric = catalog_all()->pdata[i];

        if (scope != 0 ? metric->family->freezes : metric_is_dynamic(metric))
            insert(agent, prefix, scope, metric);
    }
}

static pmdaNameSpace *names_of(pmdaExt *pmda)
{
    struct agent *agent = agent_of(pmda);
    AUTO_SNAPSHOT snapshot = agent_snapshot(agent);

    if (agent->frozen_names != NULL || pmdaTreeCreate(&agent->frozen_names) < 0)
        return agent->frozen_names;
    for (unsigned scope = SCOPE_COUNT - 1; scope > 0; scope--) {
        const char *name = roster_name(agent->holds, scope - 1);
        const struct holding *hold = name != NULL ? holdings_find(snapshot.holdings, name) : NULL;

        if (hold != NULL && hold->report != NULL) {
            g_autofree char *prefix = g_strconcat("fabric." DYNAMIC_PREFIX, name, ".", NULL);

            insert_scope(agent, prefix, scope);
        }
    }
    insert_scope(agent, "fabric.", 0);
    pmdaTreeRebuildHash(agent->frozen_names, pmdaTreeSize(agent->frozen_names));
    return agent->frozen_names;
}

int agent_pmid(const char *name, pmID *pmid, pmdaExt *pmda)
{
    return pmdaTreePMID(names_of(pmda), name, pmid);
}

int agent_name(pmID pmid, char ***names, pmdaExt *pmda)
{
    return pmdaTreeName(names_of(pmda), pmid, names);
}

int agent_children(const char *name, int traverse, char ***children, int **status, pmdaExt *pmda)
{
    return pmdaTreeChildren(names_of(pmda), name, traverse, children, status);
}
