/* The protocol's numbers for focus lists, and the units of their values. */
#pragma once

#include "pa/focus.h"

struct selector {
    uint32_t number;
    enum select select;
    bool by_vl;  /* opapaquery calls it "vf" and the select's name */
    double unit; /* of a value on the wire, in the measure's own */
};

/* NULL if there is none. Case does not matter in a name. */
const struct selector *selector_by_number(uint64_t number);
const struct selector *selector_by_name(const char *name);
