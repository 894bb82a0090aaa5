/* Whole-name patterns: '*' is any run, '?' any one character, and [06-10,12] one of those numbers. */
#pragma once

#include "base/error.h"

#define PATTERN_SPECIALS "*?[]"

struct pattern;

struct pattern *pattern_new(const char *text, GError **error);
void pattern_free(struct pattern *pattern);

/* Never backtracks. A name longer than NODE_NAME_LENGTH matches nothing. */
bool pattern_matches(const struct pattern *pattern, const char *name);
