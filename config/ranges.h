/* Lists of decimal ranges in brackets, like [001-064,100], as host lists and patterns have them. */
#pragma once

#include "base/error.h"

#include <stdint.h>

#define RANGE_DIGITS 9
#define NODE_NAME_LENGTH 64 /* of a NodeDescription, and so of every name that is matched */

struct range {
    uint32_t low, high;
    int width; /* numbers are padded with zeros to this many digits */
};

/* Reads the list whose '[' *text points at, and moves past its ']'. An array of struct range, or NULL. */
GArray *ranges_parse(const char **text, GError **error);

/* Whether a range spells one of its numbers as these `digits` digits. */
bool ranges_have(const GArray *ranges, uint32_t number, int digits, bool leading_zero);
