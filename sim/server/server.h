#pragma once

#include "sim/kernel/kernel.h"

/* Serves the fabric on a new socket until a signal says to stop. Prints a line once clients can connect. */
bool server_run(struct kernel *kernel, const char *path, GError **error);
