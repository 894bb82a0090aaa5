/* The state behind pmcd's requests, and their handlers. All run on the main thread. */
#pragma once

#include "fe/server.h"
#include "pa/admin.h"
#include "pm/monitor.h"
#include "pmda/callers.h"
#include "pmda/options.h"
#include "pmda/roster.h"
#include "sm/names.h"

/*
 * A scope is the live metrics (0) or one hold's (its roster number plus 1). Clusters and the serial
 * numbers of instance domains are both scope * SCOPE_STRIDE + kind.
 */
#define SCOPE_STRIDE 32
#define SCOPE_COUNT 128

struct agent {
    int domain;
    const struct options *options;
    struct admin *admin;
    struct monitor *monitor;
    struct service *service;
    struct server *server;
    struct callers *callers;
    struct roster *holds, *queries, *groups, *vfs;

    /* What the rosters and the dynamic names were last brought up to date with. */
    const struct config *enrolled_config;
    uint64_t enrolled_version;

    pmdaNameSpace *frozen_names; /* NULL until asked for */
    bool names_changed;          /* and pmcd has not been told */

    struct name_index *names; /* of the topology last asked about */
    pmdaResult *result;
};

struct agent *agent_new(int domain, const struct options *options, const struct config *config);
void agent_free(struct agent *agent);

/* A snapshot in which every hold, query and group has its number. */
struct snapshot agent_snapshot(struct agent *agent);

/* Gives the virtual fabrics of any report their numbers. */
void agent_enrol_vfs(struct agent *agent, const struct groups *groups);

const struct name_index *agent_names(struct agent *agent, const struct topology *topology);

static inline struct agent *agent_of(pmdaExt *pmda)
{
    return pmdaExtGetData(pmda);
}

/* fetch.c */
int agent_fetch(int count, pmID *pmids, pmdaResult **result, pmdaExt *pmda);

/* store.c */
int agent_store(pmdaResult *result, pmdaExt *pmda);

/* metadata.c */
int agent_describe(pmID pmid, pmDesc *description, pmdaExt *pmda);
int agent_text(int ident, int type, char **text, pmdaExt *pmda);
int agent_instance(pmInDom number, int id, char *name, pmInResult **result, pmdaExt *pmda);
int agent_label(int ident, int type, pmLabelSet **sets, pmdaExt *pmda);

/* frozen_names.c */
int agent_pmid(const char *name, pmID *pmid, pmdaExt *pmda);
int agent_name(pmID pmid, char ***names, pmdaExt *pmda);
int agent_children(const char *name, int traverse, char ***children, int **status, pmdaExt *pmda);
