/* Who may use every control. Names are resolved here, so that no store waits for a directory service. */
#include "config/sections.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>

#define ENTRY_LIMIT                                                                                          \
    ((size_t)16 * 1024 * 1024) /* room for a group's members; only what is used gets touched */

static bool parse_id(const char *text, id_t *id)
{
    guint64 number = 0;
    const bool valid = g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX - 1, &number, NULL);

    *id = (id_t)number;
    return valid;
}

static bool find_user(const char *name, uid_t *uid, int *status)
{
    char buffer[16384];
    struct passwd entry;
    struct passwd *user = NULL;

    *status = getpwnam_r(name, &entry, buffer, sizeof buffer, &user);
    if (user != NULL)
        *uid = user->pw_uid;
    return user != NULL;
}

static bool fail_lookup(const xmlNode *element, const char *kind, int status, GError **error)
{
    if (status == 0 || status == ENOENT)
        return fail_at(element, error, "there is no %s \"%s\"", kind, xml_text(element));
    return fail_at(element, error, "cannot look up %s \"%s\": %s", kind, xml_text(element),
                   g_strerror(status));
}

static bool add_user(struct config *config, const xmlNode *element, GError **error)
{
    uid_t uid;
    int status;

    if (!parse_id(xml_text(element), &uid) && !find_user(xml_text(element), &uid, &status))
        return fail_lookup(element, "user", status, error);
    g_array_append_val(config->admin_uids, uid);
    return true;
}

static bool add_group(struct config *config, const xmlNode *element, GError **error)
{
    g_autofree char *buffer = g_malloc(ENTRY_LIMIT);
    struct group entry;
    struct group *group = NULL;
    gid_t gid;
    const bool numeric = parse_id(xml_text(element), &gid);
    int status = numeric ? getgrgid_r(gid, &entry, buffer, ENTRY_LIMIT, &group)
                         : getgrnam_r(xml_text(element), &entry, buffer, ENTRY_LIMIT, &group);

    if (group == NULL && !numeric)
        return fail_lookup(element, "Unix group", status, error);
    g_array_append_vals(config->admin_gids, group != NULL ? &group->gr_gid : &gid, 1);
    /* Groups often still list users who have left; those are passed over. */
    for (size_t i = 0; group != NULL && group->gr_mem[i] != NULL; i++) {
        uid_t uid;

        if (find_user(group->gr_mem[i], &uid, &status))
            g_array_append_val(config->admin_uids, uid);
    }
    return true;
}

bool load_administrators(struct config *config, xmlNode *root, GError **error)
{
    FOR_EACH_ELEMENT (element, xml_child(root, "Administrators"))
        if (!(xml_is(element, "User") ? add_user : add_group)(config, element, error))
            return false;
    return true;
}
