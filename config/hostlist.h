/* Slurm's host lists: "gpu[001-064,100],rack[1-2]n[1-8] login1". */
#pragma once

#include "base/error.h"

#define MAX_HOSTS 1000000 /* in all of a configuration's lists */

/* Adds each name to a set of owned strings, and counts it in *total, which may not pass MAX_HOSTS. */
bool hostlist_expand(const char *list, GHashTable *hosts, size_t *total, GError **error);
