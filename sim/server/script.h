#pragma once

#include "sim/kernel/kernel.h"

/* Runs lines of commands with no time passing, up to the first that fails. `source` names them in errors. */
bool script_run(struct kernel *kernel, const char *source, const char *text, GString *answer, GError **error);
