/*
 * Lasting numbers for ports and nodes. They index every column and are PCP's instance ids, so they
 * are dense, never reused, and kept in a file.
 */
#pragma once

#include "base/guid.h"

#include <stdbool.h>

#define NO_ID UINT32_MAX
#define ID_LIMIT (UINT32_C(1) << 20) /* ports ever seen, and nodes ever seen */

struct ids;

/* `path` may be NULL, to remember nothing. A file that cannot be read or written costs a warning. */
struct ids *ids_open(const char *path);
void ids_close(struct ids *ids);

/* Port 0 stands for the node, which is numbered apart from ports. NO_ID past the limit. */
uint32_t ids_assign(struct ids *ids, uint64_t guid, uint8_t port);

/* Takes over an id from elsewhere; offer them in rising order. False if it conflicts with those known. */
bool ids_adopt(struct ids *ids, uint64_t guid, uint8_t port, uint32_t id);
void ids_forget(struct ids *ids);
/* No new port gets an id below `span`. */
void ids_reserve(struct ids *ids, uint32_t span);

/* Writes new ids to disk. Call before showing them to anyone. */
void ids_save(struct ids *ids);
