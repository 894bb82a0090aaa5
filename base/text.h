/* Making outside text safe to show. */
#pragma once

#include <stddef.h>

/* Puts '?' for every byte outside printable ASCII. */
void text_mask_unprintable(char *text);

/*
 * Copies at most `length` bytes of `text`, up to a NUL, into `plain` (length + 1 bytes): trimmed, and
 * with '?' for every byte outside printable ASCII. PCP's tools and Prometheus garble anything else.
 */
void text_make_plain(char *plain, const char *text, size_t length);
