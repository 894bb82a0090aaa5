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

bool vf_select_variants(unsigned index, struct variant *variant)
{
    if (index >= VF_SELECT_COUNT)
        return false;
    select_variants(vf_selects[index], variant);
    variant->set = SET_VL;
    variant->note = "It needs the vl set; see fabric.control.enable.";
    return true;
}

uint32_t question_group(const struct question *question, uint32_t id)
{
    if (question->indom == INDOM_VF || question->indom == INDOM_VF_RANK)
        return question->view->summary->groups->count + (uint32_t)instance_vf(question->view, id);
    return (uint32_t)instance_group(question->view, id);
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
