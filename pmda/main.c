/* pmdafabric: wires the sweep's thread to pmcd. */
#include "base/privilege.h"
#include "domain.h"
#include "pm/monitor.h"
#include "pmda/agent.h"
#include "pmda/log.h"
#include "pmda/options.h"

#include <malloc.h>
#include <pwd.h>

/* Results of many megabytes come and go with each fetch. Below these sizes malloc keeps their pages. */
#define MMAP_THRESHOLD (32 << 20)
#define TRIM_THRESHOLD (128 << 20)

/* One that already exists is left to its owner. If it cannot be made, whatever needs it will say so. */
static void make_state_directory(const char *path, uid_t uid, gid_t gid)
{
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return;
    if (g_mkdir_with_parents(path, 0755) != 0 || lchown(path, uid, gid) != 0)
        g_warning("cannot make the state directory %s: %s", path, g_strerror(errno));
}

static bool become_user(const struct options *options, GError **error)
{
    if (geteuid() != 0) {
        make_state_directory(options->state_directory, geteuid(), getegid());
        return true;
    }
    /* cppcheck-suppress getpwnamCalled ; there is only one thread yet */
    const struct passwd *user = getpwnam(options->user);

    if (user == NULL)
        return fail(error, ERROR_NOT_FOUND, "there is no user \"%s\"", options->user);
    make_state_directory(options->state_directory, user->pw_uid, user->pw_gid);
    return privilege_drop(options->user, user->pw_uid, user->pw_gid, error);
}

static void install_handlers(pmdaInterface *dispatch, struct agent *agent)
{
    dispatch->version.seven.fetch = agent_fetch;
    dispatch->version.seven.desc = agent_describe;
    dispatch->version.seven.text = agent_text;
    dispatch->version.seven.instance = agent_instance;
    dispatch->version.seven.label = agent_label;
    pmdaSetData(dispatch, agent);
    pmdaInit(dispatch, NULL, 0, NULL, 0);
}

static void serve(pmdaInterface *dispatch, const struct options *options, const struct config *config)
{
    struct agent agent = {.domain = dispatch->domain, .admin = admin_new(&system_clock, config)};

    install_handlers(dispatch, &agent);
    /* pmcd drops an agent that is slow to connect, so the fabric comes second. */
    pmdaConnect(dispatch);
    struct monitor *monitor =
        monitor_start(&system_clock, config, options->state_directory, admin_publish, agent.admin);

    pmdaMain(dispatch);
    monitor_stop(monitor);
    admin_free(agent.admin);
    name_index_free(agent.names);
    g_free(agent.result);
}

static bool run(pmdaInterface *dispatch, const struct options *options, GError **error)
{
    if (options->check_only)
        return true;
    pmdaOpenLog(dispatch);
    log_start(&system_clock);
    if (!become_user(options, error))
        return false;
    struct config *config = config_new();

    if (options->interval != 0)
        config->sweep_interval = options->interval;
    serve(dispatch, options, config);
    config_unref(config);
    return true;
}

int main(int argc, char **argv)
{
    static pmdaInterface dispatch;
    g_autoptr(GError) error = NULL;

    mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD);
    mallopt(M_TRIM_THRESHOLD, TRIM_THRESHOLD);
    pmSetProgname(argv[0]);
    pmdaDaemon(&dispatch, PMDA_INTERFACE_7, pmGetProgname(), FABRIC, "fabric.log", NULL);
    struct options options = options_parse(argc, argv, &dispatch);

    if (!run(&dispatch, &options, &error))
        g_printerr("%s: %s\n", pmGetProgname(), error->message);
    g_free(options.state_directory);
    return error == NULL ? EXIT_SUCCESS : EXIT_FAILURE;
}
