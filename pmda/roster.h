/*
 * Lasting numbers for users' names. An archive knows a metric or an instance only by its number, so a
 * name keeps its own across restarts, and a number is reused only when it is the least recently used.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct roster;

struct roster *roster_open(const char *directory, const char *file, uint32_t capacity);
void roster_close(struct roster *roster);

/* Marks the name as used now. Returns false if it has no number. */
bool roster_touch(struct roster *roster, const char *name);

/* Likewise, but gives the name a number if it has none. Touch all names in use first. */
void roster_enrol(struct roster *roster, const char *name);

/* Writes the file in the background, if anything changed. */
void roster_save(struct roster *roster);

/* -1 and NULL if there is none. */
int roster_number(const struct roster *roster, const char *name);
const char *roster_name(const struct roster *roster, uint32_t number);
