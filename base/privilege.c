#include "base/privilege.h"

#include <errno.h>
#include <grp.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

/* A property of the process, like the uid that it goes with. */
static bool kept_override;

static bool set_capabilities(const char *text)
{
    cap_t capabilities = cap_from_text(text);
    const bool done = capabilities != NULL && cap_set_proc(capabilities) == 0;

    cap_free(capabilities);
    return done;
}

static bool has_override(void)
{
    cap_t capabilities = cap_get_proc();
    cap_flag_value_t value = CAP_CLEAR;

    cap_get_flag(capabilities, CAP_DAC_OVERRIDE, CAP_PERMITTED, &value);
    cap_free(capabilities);
    return value == CAP_SET;
}

bool privilege_drop(const char *user, uid_t uid, gid_t gid, GError **error)
{
    /* A container's root may lack the capability; then there is none to keep. */
    kept_override = has_override();
    if (prctl(PR_SET_KEEPCAPS, 1L, 0L, 0L, 0L) != 0 || initgroups(user, gid) != 0 ||
        setresgid(gid, gid, gid) != 0 || setresuid(uid, uid, uid) != 0 ||
        !set_capabilities(kept_override ? "cap_dac_override=p" : "=") ||
        prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0)
        return fail(error, ERROR_SYSTEM, "cannot become user %s: %s", user, g_strerror(errno));
    return true;
}

void privilege_raise(void)
{
    if (kept_override)
        set_capabilities("cap_dac_override=pe");
}

void privilege_lower(void)
{
    const int cause = errno;

    if (kept_override && !set_capabilities("cap_dac_override=p"))
        g_error("cannot lower CAP_DAC_OVERRIDE: %s", g_strerror(errno));
    errno = cause;
}
