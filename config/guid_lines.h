/* Files of lines `0xGUID VALUE`, where the value may be in double quotes and '#' starts a comment. */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef bool guid_line_fn(void *context, uint64_t guid, const char *value, GError **error);

/*
 * Calls `take` for each line of `text`, which it overwrites. Errors, also those of `take`, start with
 * "PATH:LINE: ". Its own never quote the line, which may hold a secret.
 */
bool guid_lines_parse(char *text, const char *path, guid_line_fn *take, void *context, GError **error);
