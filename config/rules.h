/* Building the rules that config/group.h applies. */
#pragma once

#include "config/group.h"

struct group_rules {
    GHashTable *node_guids, *port_guids, *system_guids; /* sets of owned uint64_t */
    GHashTable *types, *hosts;                          /* sets of owned strings */
    GHashTable *names; /* from a NodeDesc without wildcards to its struct port_numbers */
    GArray *patterns;  /* of struct port_pattern: the other NodeDescs */
};

struct group_rules *rules_new(void);
void rules_free(struct group_rules *rules);

/* Adds a name or a pattern, with or without a final ":[PORTS]". */
bool rules_add_description(struct group_rules *rules, const char *text, GError **error);
