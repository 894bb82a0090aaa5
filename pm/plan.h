/* From what a device offers to the fewest requests that read its widest counters. */
#pragma once

#include "pm/counters.h"

#include <stddef.h>

#define PERF_CLASS_PORT_INFO 0x0001

struct field {
    uint16_t offset;
    uint8_t width, select;
    uint8_t counter;
    uint8_t shift; /* from the device's unit to ours */
};

/* One request, and the counters to take from its answer. */
struct step {
    enum layout layout;
    counter_mask counters;
    size_t field_count;
    struct field fields[COUNTER_COUNT];
};

struct plan {
    unsigned features;
    struct step steps[LAYOUT_COUNT]; /* those with no counters are not needed */
};

unsigned plan_features(const uint8_t *class_port_info);

/* NULL if the answer is garbled. */
const struct plan *plan_from(const uint8_t *class_port_info);

/* Never freed. */
const struct plan *plan_for(unsigned features);

/* The value on the wire. `index` is the VL or lane in a layout that has those, and otherwise 0. */
uint64_t field_read(const struct field *field, const uint8_t *data, unsigned index);

/* Counters stop at all ones. A 64-bit word count is also of no use once its bytes overflow. */
static inline uint64_t field_ceiling(const struct field *field)
{
    return field->width == 64 ? UINT64_MAX >> field->shift : (UINT64_C(1) << field->width) - 1;
}
