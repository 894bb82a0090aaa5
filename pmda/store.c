/* Checks who stores what, and tells them why not. */
#include "base/text.h"
#include "pmda/catalog.h"
#include "pmda/controls.h"

#define LONGEST_VALUE 1024

static int pcp_error(const GError *error)
{
    static const int codes[] = {
        [ERROR_INVALID] = PM_ERR_BADSTORE,      [ERROR_NOT_FOUND] = -ENOENT,
        [ERROR_PERMISSION] = PM_ERR_PERMISSION, [ERROR_FULL] = -ENOSPC,
        [ERROR_NOT_READY] = PM_ERR_AGAIN,       [ERROR_SYSTEM] = PM_ERR_BADSTORE,
    };

    return codes[error->code];
}

static const struct control *control_of(const pmdaResult *result, GError **error)
{
    const pmID pmid = result->numpmid == 1 ? result->vset[0]->pmid : PM_ID_NULL;
    const struct metric *metric = catalog_find(pmid);

    if (result->numpmid != 1)
        fail(error, ERROR_INVALID, "store to one control at a time");
    else if (metric == NULL || metric->family != &control_family || controls[metric->variant].store == NULL)
        fail(error, ERROR_PERMISSION, "fabric.%s is read only", metric != NULL ? metric->name : "?");
    else
        return &controls[metric->variant];
    return NULL;
}

static bool check_caller(struct order *order, int context, const struct control *control, GError **error)
{
    if (!callers_identify(order->agent->callers, context, order->snapshot->config, &order->owner))
        return fail(error, ERROR_PERMISSION,
                    "an anonymous caller may not store; use pmstore on the agent's host, over pmcd's Unix "
                    "socket, and not as the pcp user");
    return control->for_any_user || order->owner.is_administrator ||
           fail(error, ERROR_PERMISSION, "%s needs root or an administrator named in the configuration",
                control->name);
}

static bool take_text(const pmValueSet *set, char text[LONGEST_VALUE + 1], GError **error)
{
    if (set->numval != 1 || set->valfmt == PM_VAL_INSITU || set->vlist[0].value.pval->vtype != PM_TYPE_STRING)
        return fail(error, ERROR_INVALID, "expected one string");
    const pmValueBlock *block = set->vlist[0].value.pval;
    const char *bytes = (const char *)block + PM_VAL_HDR_SIZE;
    const size_t length = strnlen(bytes, (size_t)block->vlen - PM_VAL_HDR_SIZE);

    if (length > LONGEST_VALUE)
        return fail(error, ERROR_INVALID, "the value is longer than %d bytes", LONGEST_VALUE);
    memcpy(text, bytes, length);
    text[length] = '\0';
    text_make_plain(text, g_strdelimit(text, "\t\r\n", ' '), length);
    return true;
}

int agent_store(pmdaResult *result, pmdaExt *pmda)
{
    struct agent *agent = agent_of(pmda);
    AUTO_SNAPSHOT snapshot = agent_snapshot(agent);
    char text[LONGEST_VALUE + 1];
    struct order order = {.agent = agent, .snapshot = &snapshot, .text = text};
    g_autoptr(GError) error = NULL;
    const struct control *control = control_of(result, &error);

    if (control != NULL && check_caller(&order, pmda->e_context, control, &error) &&
        take_text(result->vset[0], text, &error))
        control->store(&order, &error);
    callers_set_last_error(agent->callers, pmda->e_context, error != NULL ? error->message : "");
    return error != NULL ? pcp_error(error) : 0;
}
