#include "qa/unit/support/unit.h"

#include "pm/ledger.h"

#include <infiniband/mad.h>

#define PORT 9
#define CAPACITY 1000000000

/* One reading, a second after the last, in which only `name` is not zero. */
static unsigned read_as(struct table *bank, unsigned features, enum MAD_FIELDS name, uint64_t value)
{
    const bool wide = (features & HAS_EXTENDED) != 0;
    uint8_t data[192] = {0};
    const struct reading reading = {.step = &plan_for(features)->steps[wide ? LAYOUT_EXTENDED : LAYOUT_BASIC],
                                    .data = data,
                                    .time = (usec_t)table_get(bank, COLUMN_TIME, PORT) + USEC_PER_SEC,
                                    .capacity = CAPACITY,
                                    .source = features + 1};

    if (wide)
        mad_set_field64(data, 0, name, value);
    else
        mad_set_field(data, 0, name, (uint32_t)value);
    const unsigned evidence = ledger_record(bank, PORT, &reading);

    ledger_close(bank, PORT, reading.step->counters, reading.time, reading.source);
    return evidence;
}

static uint64_t total(const struct table *bank, enum counter counter)
{
    return table_get(bank, COLUMN_TOTAL(counter), PORT);
}

TEST(a_reading_that_fell_is_added)
{
    struct table *bank = table_fork(NULL, COLUMN_COUNT);

    assert_int_equal(read_as(bank, 0, IB_PC_ERR_SYM_F, 100), 0);
    assert_int_equal(read_as(bank, 0, IB_PC_ERR_SYM_F, 150), EVIDENCE_NEW_ERRORS);
    assert_int_equal(read_as(bank, 0, IB_PC_ERR_SYM_F, 20), EVIDENCE_FELL);
    assert_int_equal(total(bank, SYMBOL_ERRORS), 170);
    read_as(bank, 0, IB_PC_ERR_SYM_F, 25);
    assert_int_equal(total(bank, SYMBOL_ERRORS), 175);
    table_unref(bank);
}

TEST(words_become_bytes_and_impossible_growth_is_noticed)
{
    struct table *bank = table_fork(NULL, COLUMN_COUNT);

    read_as(bank, HAS_EXTENDED, IB_PC_EXT_XMT_BYTES_F, 1000);
    assert_int_equal(total(bank, XMIT_BYTES), 4000);
    assert_int_equal(read_as(bank, HAS_EXTENDED, IB_PC_EXT_XMT_BYTES_F, 1000 + CAPACITY / 4), 0);
    assert_int_equal(read_as(bank, HAS_EXTENDED, IB_PC_EXT_XMT_BYTES_F, 1000 + CAPACITY), EVIDENCE_TOO_FAST);
    table_unref(bank);
}

TEST(a_stuck_counter_is_flagged_and_resumes_no_lower)
{
    struct table *bank = table_fork(NULL, COLUMN_COUNT);

    read_as(bank, 0, IB_PC_ERR_EXCESS_OVR_F, 3);
    read_as(bank, 0, IB_PC_ERR_EXCESS_OVR_F, 15);
    assert_int_equal(table_get(bank, COLUMN_STUCK, PORT), COUNTER_BIT(EXCESSIVE_BUFFER_OVERRUNS));
    read_as(bank, 0, IB_PC_ERR_EXCESS_OVR_F, 2);
    assert_int_equal(table_get(bank, COLUMN_STUCK, PORT), 0);
    assert_int_equal(total(bank, EXCESSIVE_BUFFER_OVERRUNS), 17);
    table_unref(bank);
}

TEST(sixty_four_ones_add_nothing)
{
    struct table *bank = table_fork(NULL, COLUMN_COUNT);

    read_as(bank, HAS_EXTENDED, IB_PC_EXT_RCV_BYTES_F, 10);
    read_as(bank, HAS_EXTENDED, IB_PC_EXT_RCV_BYTES_F, UINT64_MAX);
    assert_int_equal(table_get(bank, COLUMN_STUCK, PORT), COUNTER_BIT(RCV_BYTES));
    read_as(bank, HAS_EXTENDED, IB_PC_EXT_RCV_BYTES_F, 11);
    assert_int_equal(total(bank, RCV_BYTES), 44);
    table_unref(bank);
}

TEST(other_registers_cause_no_jump)
{
    struct table *bank = table_fork(NULL, COLUMN_COUNT);

    read_as(bank, 0, IB_PC_XMT_PKTS_F, 500);
    assert_int_equal(read_as(bank, HAS_EXTENDED, IB_PC_EXT_XMT_PKTS_F, 9000000), 0);
    read_as(bank, HAS_EXTENDED, IB_PC_EXT_XMT_PKTS_F, 9000007);
    assert_int_equal(total(bank, XMIT_PKTS), 507);
    table_unref(bank);
}

RUN_TESTS(CASE(a_reading_that_fell_is_added), CASE(words_become_bytes_and_impossible_growth_is_noticed),
          CASE(a_stuck_counter_is_flagged_and_resumes_no_lower), CASE(sixty_four_ones_add_nothing),
          CASE(other_registers_cause_no_jump))
