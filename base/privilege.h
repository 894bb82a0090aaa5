/* Giving up root while staying able to reopen root-only devices and key files. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Becomes the user, keeping only CAP_DAC_OVERRIDE, lowered. Call as root, before any thread starts. */
bool privilege_drop(const char *user, uid_t uid, gid_t gid, GError **error);

/* Bracket one open() on the calling thread. They do nothing unless privilege_drop() ran. */
void privilege_raise(void);
void privilege_lower(void);
