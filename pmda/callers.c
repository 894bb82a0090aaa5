#include "pmda/callers.h"

#include "pmda/pcp.h"

#include <pwd.h>
#include <signal.h>

#define NOBODY UINT32_MAX

/* One of pmcd's. */
struct client {
    struct ucred process;
    bool judged, anonymous;
};

struct callers {
    GHashTable *by_context;
    GHashTable *last_errors; /* by uid */
    uid_t pcp_uid;
};

struct callers *callers_new(void)
{
    struct callers *callers = g_new(struct callers, 1);
    struct passwd entry;
    struct passwd *pcp = NULL;
    char room[4096];

    callers->pcp_uid =
        getpwnam_r("pcp", &entry, room, sizeof room, &pcp) == 0 && pcp != NULL ? pcp->pw_uid : NOBODY;
    callers->by_context = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    callers->last_errors = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return callers;
}

void callers_free(struct callers *callers)
{
    g_hash_table_unref(callers->by_context);
    g_hash_table_unref(callers->last_errors);
    g_free(callers);
}

void callers_note(struct callers *callers, int context, int attribute, const char *value)
{
    struct client *caller = g_hash_table_lookup(callers->by_context, GINT_TO_POINTER(context));
    guint64 number = 0;

    if (value == NULL || !g_ascii_string_to_unsigned(value, 10, 0, NOBODY - 1, &number, NULL))
        return;
    if (caller == NULL) {
        caller = g_memdup2(&(struct client){.process = {.uid = NOBODY, .gid = NOBODY}}, sizeof *caller);
        g_hash_table_insert(callers->by_context, GINT_TO_POINTER(context), caller);
    }
    caller->judged = false;
    if (attribute == PMDA_ATTR_USERID)
        caller->process.uid = (uid_t)number;
    else if (attribute == PMDA_ATTR_GROUPID)
        caller->process.gid = (gid_t)number;
    else if (attribute == PMDA_ATTR_PROCESSID)
        caller->process.pid = (pid_t)number;
}

void callers_forget(struct callers *callers, int context)
{
    g_hash_table_remove(callers->by_context, GINT_TO_POINTER(context));
}

/* A process that cannot be seen at all may be one. Where /proc hides other users', the pid file decides. */
static bool may_be_pmproxy(pid_t pid)
{
    g_autofree char *comm_path = g_strdup_printf("/proc/%d/comm", pid);
    g_autofree char *pid_path = g_build_filename(pmGetConfig("PCP_RUN_DIR"), "pmproxy.pid", NULL);
    g_autofree char *text = NULL;

    if (pid <= 0 || (kill(pid, 0) != 0 && errno != EPERM))
        return true;
    if (g_file_get_contents(comm_path, &text, NULL, NULL))
        return g_str_has_prefix(text, "pmproxy");
    return g_file_get_contents(pid_path, &text, NULL, NULL) && g_ascii_strtoll(text, NULL, 10) == pid;
}

static bool is_anonymous(const struct callers *callers, const struct ucred *process)
{
    return process->uid == NOBODY || process->uid == callers->pcp_uid || may_be_pmproxy(process->pid);
}

/* NULL if anonymous. */
static const struct client *identified(struct callers *callers, int context)
{
    struct client *caller = g_hash_table_lookup(callers->by_context, GINT_TO_POINTER(context));

    if (caller == NULL)
        return NULL;
    if (!caller->judged)
        caller->anonymous = is_anonymous(callers, &caller->process);
    caller->judged = true;
    return caller->anonymous ? NULL : caller;
}

static bool is_listed(const GArray *ids, uint32_t id)
{
    for (guint i = 0; i < ids->len; i++)
        if (g_array_index(ids, uint32_t, i) == id)
            return true;
    return false;
}

static struct owner owner_of(const struct ucred *process, const struct config *config)
{
    return (struct owner){.uid = process->uid,
                          .is_administrator = process->uid == 0 ||
                                              is_listed(config->admin_uids, process->uid) ||
                                              is_listed(config->admin_gids, process->gid)};
}

bool callers_identify(struct callers *callers, int context, const struct config *config, struct owner *owner)
{
    const struct client *caller = identified(callers, context);

    if (caller == NULL)
        return false;
    *owner = owner_of(&caller->process, config);
    return true;
}

bool callers_identify_process(const void *callers, const struct ucred *process, const struct config *config,
                              struct owner *owner)
{
    if (is_anonymous(callers, process))
        return false;
    *owner = owner_of(process, config);
    return true;
}

static void *error_key(struct callers *callers, int context)
{
    const struct client *caller = identified(callers, context);

    return GUINT_TO_POINTER(caller != NULL ? caller->process.uid : NOBODY);
}

const char *callers_last_error(struct callers *callers, int context)
{
    const char *message = g_hash_table_lookup(callers->last_errors, error_key(callers, context));

    return message != NULL ? message : "";
}

void callers_set_last_error(struct callers *callers, int context, const char *message)
{
    g_hash_table_insert(callers->last_errors, error_key(callers, context), g_strdup(message));
}
