#include "pm/plan.h"

#include "base/shared.h"

#include <endian.h>
#include <infiniband/mad.h>

/* In ClassPortInfo. 0x0100 is all-port select, and says nothing about width. */
#define CAP_EXTENDED_WIDTH 0x0200
#define CAP_EXTENDED_WIDTH_NO_CAST 0x0400
#define CAP_XMIT_WAIT 0x1000
#define CAP_RS_FEC 0x4000
#define CAP_QP1_DROPPED 0x8000
#define CAP2_ADDITIONAL_EXTENDED 0x0002

/* Data counters are 4-byte words, whatever the link's width. */
#define WORD_SHIFT 2

unsigned plan_features(const uint8_t *class_port_info)
{
    const uint32_t mask = mad_get_field(unconst(class_port_info), 0, IB_CPI_CAPMASK_F);
    const uint32_t mask2 = mad_get_field(unconst(class_port_info), 0, IB_CPI_CAPMASK2_F);
    const bool extended = (mask & (CAP_EXTENDED_WIDTH | CAP_EXTENDED_WIDTH_NO_CAST)) != 0;

    return (extended ? HAS_EXTENDED : 0U) | (mask & CAP_EXTENDED_WIDTH ? HAS_CAST_COUNTS : 0U) |
           (extended && (mask2 & CAP2_ADDITIONAL_EXTENDED) ? HAS_WIDE_ERRORS : 0U) |
           (mask & CAP_RS_FEC ? HAS_FEC_TOTALS : 0U) | (mask & CAP_XMIT_WAIT ? HAS_XMIT_WAIT : 0U) |
           (mask & CAP_QP1_DROPPED ? HAS_QP1_DROPPED : 0U);
}

/* All of the counter's places that the device has, but of those in the main set only the first. */
static void place_counter(struct plan *plan, enum counter counter)
{
    bool in_main_set = false;

    for (size_t i = 0; i < PLACES_PER_COUNTER; i++) {
        const struct place *place = &counters[counter].places[i];
        struct step *step = &plan->steps[place->layout];

        if (place->layout == LAYOUT_NONE || (place->needs & ~plan->features) != 0 ||
            (in_main_set && layouts[place->layout].set == SET_MAIN))
            continue;
        in_main_set |= layouts[place->layout].set == SET_MAIN;
        step->layout = place->layout;
        step->counters |= COUNTER_BIT(counter);
        step->fields[step->field_count++] = (struct field){
            .offset = place->offset,
            .width = place->width,
            .select = place->select,
            .counter = (uint8_t)counter,
            .shift = counters[counter].kind == KIND_BYTES ? WORD_SHIFT : 0,
        };
    }
}

const struct plan *plan_for(unsigned features)
{
    static struct plan *plans[FEATURE_COMBINATIONS];

    if (g_once_init_enter(&plans[features])) {
        struct plan *plan = g_new0(struct plan, 1);

        plan->features = features;
        for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
            place_counter(plan, counter);
        g_once_init_leave(&plans[features], plan);
    }
    return plans[features];
}

/* Linux's drivers leave both versions at 0. */
const struct plan *plan_from(const uint8_t *class_port_info)
{
    return class_port_info[0] <= 1 && class_port_info[1] <= 1 ? plan_for(plan_features(class_port_info))
                                                              : NULL;
}

/* No counter starts in an attribute's last eight bytes, so one wide load serves every width. */
uint64_t field_read(const struct field *field, const uint8_t *data, unsigned index)
{
    const unsigned offset = field->offset + index * field->width;
    uint64_t word = 0;

    memcpy(&word, data + offset / 8, sizeof word);
    return be64toh(word) << offset % 8 >> (64 - field->width);
}
