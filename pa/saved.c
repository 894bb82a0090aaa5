#include "pa/saved.h"

struct user_state *saved_state_of(const struct holdings *holdings, const struct baselines *baselines)
{
    struct user_state *state = user_state_new(baselines);

    for (size_t i = 0; i < holdings_count(holdings); i++) {
        const struct holding *holding = &holdings->all[i];
        struct stored_holding stored = {.owner = holding->owner, .expires = holding->expires};

        g_strlcpy(stored.name, holding->name, sizeof stored.name);
        if (holding->query != NULL) {
            stored.query = query_format(holding->query);
        } else if (holding->report != NULL) {
            stored.from = report_extent(holding->report)->from;
            stored.to = report_extent(holding->report)->to;
            stored.baselines = baselines_ref(holding->baselines);
        } else {
            continue;
        }
        g_array_append_val(state->holdings, stored);
    }
    return state;
}

static bool is_on_disk(const GArray *on_disk, uint64_t number)
{
    for (guint i = 0; i < on_disk->len; i++)
        if (g_array_index(on_disk, struct kept_image, i).number == number)
            return true;
    return false;
}

bool saved_holding(const struct stored_holding *stored, const GArray *on_disk, const struct config *config,
                   struct holding *holding)
{
    *holding =
        (struct holding){.owner = stored->owner, .expires = stored->expires, .baselines = stored->baselines};
    g_strlcpy(holding->name, stored->name, sizeof holding->name);
    if (!holdings_check_name(stored->name, NULL))
        return false;
    if (stored->query != NULL)
        holding->query = query_parse(stored->query, NULL);
    else if (is_on_disk(on_disk, stored->to) && (stored->from == 0 || is_on_disk(on_disk, stored->from)))
        holding->report = report_new(&(struct extent){.from = stored->from, .to = stored->to}, config);
    if (holding->query == NULL && holding->report == NULL)
        g_warning("cannot restore %s: the history lacks what it needs", stored->name);
    return holding->query != NULL || holding->report != NULL;
}
