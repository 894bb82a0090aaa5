/* The state behind pmcd's requests, and their handlers. All run on the main thread. */
#pragma once

#include "pmda/catalog.h"

struct agent {
    int domain;
    struct admin *admin;
    struct name_index *names; /* of the topology last asked about */
    pmdaResult *result;
};

static inline struct agent *agent_of(pmdaExt *pmda)
{
    return pmdaExtGetData(pmda);
}

static inline pmInDom agent_indom(const struct agent *agent, enum indom_kind kind)
{
    return kind == INDOM_NONE ? PM_INDOM_NULL : pmInDom_build((unsigned)agent->domain, (unsigned)kind);
}

/* fetch.c */
int agent_fetch(int count, pmID *pmids, pmdaResult **result, pmdaExt *pmda);

/* metadata.c */
int agent_describe(pmID pmid, pmDesc *description, pmdaExt *pmda);
int agent_text(int ident, int type, char **text, pmdaExt *pmda);
int agent_instance(pmInDom indom, int id, char *name, pmInResult **result, pmdaExt *pmda);
int agent_label(int ident, int type, pmLabelSet **sets, pmdaExt *pmda);
