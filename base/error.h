/* The project's GError domain. The code picks a reply for the caller; the message is for people. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum fabric_error {
    ERROR_INVALID,    /* malformed input */
    ERROR_NOT_FOUND,  /* well formed, but names nothing */
    ERROR_PERMISSION, /* the caller may not */
    ERROR_FULL,       /* a limit or quota is reached */
    ERROR_NOT_READY,  /* may work later */
    ERROR_SYSTEM,     /* a device or file failed */
};

/* Sets *error and returns false, so that a check reads `return fail(...)`. */
bool fail(GError **error, enum fabric_error code, const char *format, ...) G_GNUC_PRINTF(3, 4);
