/* Reading the site's text files. */
#pragma once

#include "base/error.h"

#define MEBIBYTE ((size_t)1024 * 1024)

/*
 * A regular file's text, without a byte order mark, with UTF-16 turned into UTF-8 and every line ending into
 * '\n'. An error starts with "PATH: ".
 */
char *file_read_text(const char *path, size_t limit_mib, GError **error);

/* The same for a file that may hold keys, and so may be readable only by root. */
char *file_read_secret(const char *path, size_t limit_mib, GError **error);

/* `path` if it is absolute, and otherwise as seen from the folder of `file`. */
char *file_beside(const char *file, const char *path);

/* Puts "PATH:LINE: " before the error, and makes the rest plain ASCII because it may quote the file. */
void file_locate_error(GError **error, const char *path, unsigned line);
