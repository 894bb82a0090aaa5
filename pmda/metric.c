/* What several families of metrics share. */
#include "pmda/metric.h"

bool category_variants(unsigned index, struct variant *variant)
{
    if (index < CATEGORY_COUNT)
        variant->name = variant->summary = measure_name(index);
    return index < CATEGORY_COUNT;
}

bool select_variants(unsigned index, struct variant *variant)
{
    if (index < SELECT_COUNT)
        *variant = (struct variant){.name = selects[index].name, .summary = selects[index].summary};
    return index < SELECT_COUNT;
}

bool answer_groups(struct question *question, const uint32_t *ports, uint32_t count)
{
    const struct groups *groups = question->view->summary->groups;

    g_string_truncate(question->list, 0);
    for (uint32_t number = 0; number < groups->count; number++) {
        bool chosen = false;

        for (uint32_t i = 0; i < count && !chosen; i++)
            chosen = group_has(&groups->all[number], ports[i]);
        if (chosen)
            answer_append(question, config_group_name(groups->config, number));
    }
    return answer_text(question, question->list->str);
}

void answer_append(struct question *question, const char *word)
{
    if (question->list->len > 0)
        g_string_append_c(question->list, ' ');
    g_string_append(question->list, word);
}
