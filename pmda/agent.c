#include "pmda/agent.h"

#define NAMES_REMEMBERED 4096 /* of groups, of queries, and of virtual fabrics */

_Static_assert(MAX_HOLDS < SCOPE_COUNT - 1, "every hold needs a scope");
_Static_assert(MAX_GROUPS < NAMES_REMEMBERED && MAX_QUERIES < NAMES_REMEMBERED, "every name needs a number");

struct agent *agent_new(int domain, const struct options *options, const struct config *config)
{
    struct agent *agent = g_new0(struct agent, 1);

    agent->domain = domain;
    agent->options = options;
    agent->callers = callers_new();
    agent->holds = roster_open(options->state_directory, "hold-names", SCOPE_COUNT - 1);
    agent->queries = roster_open(options->state_directory, "query-names", NAMES_REMEMBERED);
    agent->groups = roster_open(options->state_directory, "group-names", NAMES_REMEMBERED);
    agent->vfs = roster_open(options->state_directory, "vf-names", NAMES_REMEMBERED);
    agent->admin = admin_new(&system_clock, config, options->state_directory);
    agent->monitor = monitor_start(&system_clock, config, options->state_directory,
                                   (struct monitor_listener){admin_resume, admin_publish, agent->admin});
    agent->service = service_new(agent->admin, agent->monitor);
    agent->server =
        server_start(agent->service, (struct local_rule){callers_identify_process, agent->callers}, config,
                     options->state_directory);
    return agent;
}

void agent_free(struct agent *agent)
{
    server_stop(agent->server);
    service_free(agent->service);
    monitor_stop(agent->monitor);
    admin_free(agent->admin);
    roster_close(agent->vfs);
    roster_close(agent->groups);
    roster_close(agent->queries);
    roster_close(agent->holds);
    callers_free(agent->callers);
    config_unref(agent->enrolled_config);
    g_clear_pointer(&agent->frozen_names, pmdaTreeRelease);
    name_index_free(agent->names);
    g_free(agent->result);
    g_free(agent);
}

static void enrol_groups(struct agent *agent, const struct config *config)
{
    for (uint32_t group = 0; group < config_group_count(config); group++)
        roster_touch(agent->groups, config_group_name(config, group));
    for (uint32_t group = 0; group < config_group_count(config); group++)
        roster_enrol(agent->groups, config_group_name(config, group));
    roster_save(agent->groups);
    config_unref(agent->enrolled_config);
    agent->enrolled_config = config_ref(config);
}

void agent_enrol_vfs(struct agent *agent, const struct groups *groups)
{
    bool all_known = true;

    for (uint32_t vf = 0; vf < groups->vf_count; vf++)
        all_known &= roster_touch(agent->vfs, groups->vfs[vf].name);
    if (all_known)
        return;
    for (uint32_t vf = 0; vf < groups->vf_count; vf++)
        roster_enrol(agent->vfs, groups->vfs[vf].name);
    roster_save(agent->vfs);
}

static struct roster *roster_for(const struct agent *agent, const struct holding *holding)
{
    if (holding->query != NULL)
        return agent->queries;
    return holding->report != NULL ? agent->holds : NULL;
}

static void enrol_holdings(struct agent *agent, const struct holdings *holdings)
{
    for (size_t i = 0; i < holdings_count(holdings); i++)
        if (roster_for(agent, &holdings->all[i]) != NULL)
            roster_touch(roster_for(agent, &holdings->all[i]), holdings->all[i].name);
    for (size_t i = 0; i < holdings_count(holdings); i++)
        if (roster_for(agent, &holdings->all[i]) != NULL)
            roster_enrol(roster_for(agent, &holdings->all[i]), holdings->all[i].name);
    roster_save(agent->queries);
    roster_save(agent->holds);
    g_clear_pointer(&agent->frozen_names, pmdaTreeRelease);
    agent->names_changed = true;
}

struct snapshot agent_snapshot(struct agent *agent)
{
    const struct snapshot snapshot = admin_snapshot(agent->admin);

    if (snapshot.config != agent->enrolled_config)
        enrol_groups(agent, snapshot.config);
    if (snapshot.names_version != agent->enrolled_version)
        enrol_holdings(agent, snapshot.holdings);
    agent->enrolled_version = snapshot.names_version;
    return snapshot;
}

const struct name_index *agent_names(struct agent *agent, const struct topology *topology)
{
    if (agent->names == NULL || name_index_topology(agent->names) != topology) {
        name_index_free(agent->names);
        agent->names = name_index_new(topology);
    }
    return agent->names;
}
