/* What users ask of the next sweep. */
#pragma once

#include "base/clock.h"
#include "pm/counters.h"

#include <glib.h>

#define SET_BIT(set) (1U << (set))
#define COSTLY_SETS (SET_BIT(SET_COUNT) - 1 - SET_BIT(SET_MAIN))

struct sweep_orders {
    usec_t interval;
    unsigned sets;        /* the costly ones to read, by SET_BIT() */
    bool forget_refusals; /* ask devices again for the attributes that they refused */
    GArray *clears;       /* of struct clear_target; may be NULL */
};
