/*
 * The simulator in the test's own process and in virtual time. libibumad's calls go straight to it,
 * and one that would block moves `test_now` on instead.
 */
#pragma once

#include "qa/unit/support/unit.h"

#include <stdbool.h>

/* An empty fabric, in place of any that a failed test left. */
void virtual_start(uint32_t seed);
void virtual_stop(void);

/* Runs commands, one a line, at test_now. A refusal fails the test. The answer lasts until the next call. */
const char *virtual_command(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Runs one command, which may be refused. */
bool virtual_accepts(const char *command);

/* Advances time and the fabric. */
void virtual_wait(usec_t span);

/* Which host's adapters libibumad shows; NULL for the default. */
void virtual_use_host(const char *host);
