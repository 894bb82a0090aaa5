/* Sends GLib's messages to PCP's log, at a rate that no fault can turn into a flood. */
#pragma once

#include "base/clock.h"

void log_start(const struct clock *clock);
