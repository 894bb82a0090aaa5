#include "config/rules.h"

void rules_free(struct group_rules *rules)
{
    g_free(rules);
}
