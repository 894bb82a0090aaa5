/* pmdafabric: wires the sweep's thread to pmcd. */
#include "base/privilege.h"
#include "domain.h"
#include "pmda/agent.h"
#include "pmda/log.h"

#include <malloc.h>
#include <pthread.h>
#include <pwd.h>
#include <signal.h>
#include <sys/file.h>

/* Results of many megabytes come and go with each fetch. Below these sizes malloc keeps their pages. */
#define MMAP_THRESHOLD (32 << 20)
#define TRIM_THRESHOLD (128 << 20)

#define LOCK_PATIENCE (2 * USEC_PER_SEC)
#define LOCK_RETRY (20 * USEC_PER_MSEC)

/* One that already exists is left to its owner. If it cannot be made, whatever needs it will say so. */
static void make_state_directory(const char *path, uid_t uid, gid_t gid)
{
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return;
    if (g_mkdir_with_parents(path, 0755) != 0 || lchown(path, uid, gid) != 0)
        g_warning("cannot make the state directory %s: %s", path, g_strerror(errno));
}

/*
 * The lock lasts as long as the process. The wait is for a predecessor that pmcd has just told to stop,
 * and ends before pmcd gives up on us.
 */
static bool lock_state_directory(const char *path, GError **error)
{
    const int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    for (usec_t waited = 0;
         directory >= 0 && flock(directory, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         waited += LOCK_RETRY) {
        if (waited >= LOCK_PATIENCE)
            return fail(error, ERROR_SYSTEM, "another agent is using the state directory %s", path);
        g_usleep(LOCK_RETRY);
    }
    return true;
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

/* libpcp_pmda gives the end of a context no pointer of ours. */
static pmdaInterface dispatch;

static int note_attribute(int context, int attribute, const char *value, int length, pmdaExt *pmda)
{
    g_autofree char *text = value != NULL ? g_strndup(value, (size_t)MAX(length, 0)) : NULL;

    callers_note(agent_of(pmda)->callers, context, attribute, text);
    return 0;
}

static void end_context(int context)
{
    callers_forget(agent_of(dispatch.version.seven.ext)->callers, context);
}

static void install_handlers(void)
{
    dispatch.version.seven.fetch = agent_fetch;
    dispatch.version.seven.store = agent_store;
    dispatch.version.seven.desc = agent_describe;
    dispatch.version.seven.text = agent_text;
    dispatch.version.seven.instance = agent_instance;
    dispatch.version.seven.label = agent_label;
    dispatch.version.seven.pmid = agent_pmid;
    dispatch.version.seven.name = agent_name;
    dispatch.version.seven.children = agent_children;
    dispatch.version.seven.attribute = note_attribute;
    pmdaSetEndContextCallBack(&dispatch, end_context);
    pmdaSetCommFlags(&dispatch, PMDA_FLAG_AUTHORIZE);
    pmdaInit(&dispatch, NULL, 0, NULL, 0);
}

static pthread_t main_thread;
static int no_input;

/* Makes pmdaMain() read the end of its input, so that what waits for the disk is still written. */
static void on_termination(int number)
{
    dup2(no_input, dispatch.version.seven.ext->e_infd);
    if (!pthread_equal(pthread_self(), main_thread))
        pthread_kill(main_thread, number);
}

static void stop_cleanly_on_signals(void)
{
    const struct sigaction action = {.sa_handler = on_termination, .sa_flags = SA_RESTART};

    main_thread = pthread_self();
    no_input = open("/dev/null", O_RDONLY | O_CLOEXEC);
    sigaction(SIGTERM, &action, NULL);
}

static void serve(const struct options *options, const struct config *config)
{
    install_handlers();
    /* pmcd drops an agent that is slow to connect, so the fabric comes second. */
    pmdaConnect(&dispatch);
    stop_cleanly_on_signals();
    struct agent *agent = agent_new(dispatch.domain, options, config);

    pmdaSetData(&dispatch, agent);
    pmdaMain(&dispatch);
    agent_free(agent);
}

/* The configuration is read as the agent's user, so that one which starts also reloads. */
static bool run(const struct options *options, GError **error)
{
    if (!options->check_only) {
        pmdaOpenLog(&dispatch);
        log_start(&system_clock);
        if (!become_user(options, error) || !lock_state_directory(options->state_directory, error))
            return false;
    }
    const struct config *config = options_load_config(options, error);

    if (config == NULL)
        return false;
    const bool good = !options->check_only || server_check(config, error);

    if (!options->check_only)
        serve(options, config);
    config_unref(config);
    return good;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD);
    mallopt(M_TRIM_THRESHOLD, TRIM_THRESHOLD);
    /* Under a limit on file size, a write is to fail as on a full disk. */
    (void)signal(SIGXFSZ, SIG_IGN);
    /* A write to a client that has left is to fail too. */
    (void)signal(SIGPIPE, SIG_IGN);
    pmSetProgname(argv[0]);
    pmdaDaemon(&dispatch, PMDA_INTERFACE_7, pmGetProgname(), FABRIC, "fabric.log", NULL);
    struct options options = options_parse(argc, argv, &dispatch);

    if (!run(&options, &error))
        g_printerr("%s: %s\n", pmGetProgname(), error->message);
    options_clear(&options);
    return error == NULL ? EXIT_SUCCESS : EXIT_FAILURE;
}
