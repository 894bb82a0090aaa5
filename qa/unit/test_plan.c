/* The counter table against libibmad's own field table, and the choice of counters by capability. */
#include "qa/unit/support/unit.h"

#include "pm/plan.h"

#include <infiniband/mad.h>

static const struct plan *plan_from_wire(uint8_t byte2, uint8_t byte3, uint32_t mask2)
{
    uint8_t info[192] = {1, 1, byte2, byte3};
    const uint32_t word = g_htonl(mask2 << 5 | 18);

    memcpy(&info[4], &word, sizeof word);
    return plan_for(plan_features(info));
}

static counter_mask from(const struct plan *plan, enum layout layout)
{
    return plan->steps[layout].counters;
}

TEST(the_capability_mask_is_big_endian_and_all_port_select_is_not_width)
{
    assert_int_equal(from(plan_from_wire(0x01, 0x00, 0), LAYOUT_EXTENDED), 0);
    /* 0x0200 and 0x0400 with their bytes swapped. */
    assert_int_equal(from(plan_from_wire(0x00, 0x02, 0), LAYOUT_EXTENDED), 0);
    assert_int_equal(from(plan_from_wire(0x00, 0x04, 0), LAYOUT_EXTENDED), 0);
    assert_int_equal(from(plan_from_wire(0x02, 0x00, 0), LAYOUT_EXTENDED), 0xff);
    assert_true(from(plan_from_wire(0x01, 0x00, 0), LAYOUT_BASIC) & COUNTER_BIT(XMIT_BYTES));
}

TEST(a_device_without_cast_counts_has_only_four_wide_counters_and_no_wait)
{
    const struct plan *plan = plan_from_wire(0x04, 0x00, 0);

    assert_int_equal(from(plan, LAYOUT_EXTENDED), 0x0f);
    assert_int_equal(from(plan, LAYOUT_BASIC) & (0xff | COUNTER_BIT(XMIT_WAIT) | COUNTER_BIT(QP1_DROPPED)),
                     0);
}

TEST(a_modern_device_needs_one_request)
{
    const struct plan *plan = plan_from_wire(0x53, 0x00, 0x2);

    assert_int_equal(from(plan, LAYOUT_BASIC), 0);
    assert_true(from(plan, LAYOUT_EXTENDED) & COUNTER_BIT(SYMBOL_ERRORS));
    assert_true(from(plan, LAYOUT_EXTENDED) & COUNTER_BIT(XMIT_WAIT));
    assert_false(from(plan, LAYOUT_EXTENDED) & COUNTER_BIT(QP1_DROPPED));
    /* Bit 0 of the second mask is the PM key. */
    assert_int_not_equal(from(plan_from_wire(0x53, 0x00, 0x1), LAYOUT_BASIC), 0);
}

static uint64_t read_counter(const struct step *step, enum counter counter, const uint8_t *data, unsigned vl)
{
    for (size_t i = 0; i < step->field_count; i++)
        if (step->fields[i].counter == counter)
            return field_read(&step->fields[i], data, vl);
    fail_msg("%s is not in %s\n", counters[counter].name, layouts[step->layout].name);
    return 0;
}

static void fill_randomly(uint8_t *data, size_t size)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (size_t i = 0; i < size; i++)
        data[i] = (uint8_t)g_rand_int(random);
}

TEST(main_counters_lie_where_libibmad_finds_them)
{
    static const struct {
        enum counter counter;
        enum MAD_FIELDS narrow, wide;
    } places[] = {
        {XMIT_BYTES, IB_PC_XMT_BYTES_F, IB_PC_EXT_XMT_BYTES_F},
        {RCV_BYTES, IB_PC_RCV_BYTES_F, IB_PC_EXT_RCV_BYTES_F},
        {XMIT_PKTS, IB_PC_XMT_PKTS_F, IB_PC_EXT_XMT_PKTS_F},
        {RCV_PKTS, IB_PC_RCV_PKTS_F, IB_PC_EXT_RCV_PKTS_F},
        {UNICAST_XMIT_PKTS, IB_NO_FIELD, IB_PC_EXT_XMT_UPKTS_F},
        {UNICAST_RCV_PKTS, IB_NO_FIELD, IB_PC_EXT_RCV_UPKTS_F},
        {MULTICAST_XMIT_PKTS, IB_NO_FIELD, IB_PC_EXT_XMT_MPKTS_F},
        {MULTICAST_RCV_PKTS, IB_NO_FIELD, IB_PC_EXT_RCV_MPKTS_F},
        {XMIT_WAIT, IB_PC_XMT_WAIT_F, IB_PC_EXT_XMT_WAIT_F},
        {RCV_CONSTRAINT_ERRORS, IB_PC_ERR_RCVCONSTR_F, IB_PC_EXT_ERR_RCVCONSTR_F},
        {RCV_SWITCH_RELAY_ERRORS, IB_PC_ERR_SWITCH_REL_F, IB_PC_EXT_ERR_SWITCH_REL_F},
        {XMIT_DISCARDS, IB_PC_XMT_DISCARDS_F, IB_PC_EXT_XMT_DISCARDS_F},
        {XMIT_CONSTRAINT_ERRORS, IB_PC_ERR_XMTCONSTR_F, IB_PC_EXT_ERR_XMTCONSTR_F},
        {RCV_REMOTE_PHYSICAL_ERRORS, IB_PC_ERR_PHYSRCV_F, IB_PC_EXT_ERR_PHYSRCV_F},
        {LOCAL_LINK_INTEGRITY_ERRORS, IB_PC_ERR_LOCALINTEG_F, IB_PC_EXT_ERR_LOCALINTEG_F},
        {RCV_ERRORS, IB_PC_ERR_RCV_F, IB_PC_EXT_ERR_RCV_F},
        {EXCESSIVE_BUFFER_OVERRUNS, IB_PC_ERR_EXCESS_OVR_F, IB_PC_EXT_ERR_EXCESS_OVR_F},
        {LINK_ERROR_RECOVERY, IB_PC_LINK_RECOVERS_F, IB_PC_EXT_LINK_RECOVERS_F},
        {LINK_DOWNED, IB_PC_LINK_DOWNED_F, IB_PC_EXT_LINK_DOWNED_F},
        {SYMBOL_ERRORS, IB_PC_ERR_SYM_F, IB_PC_EXT_ERR_SYM_F},
        {VL15_DROPPED, IB_PC_VL15_DROPPED_F, IB_PC_EXT_VL15_DROPPED_F},
        {QP1_DROPPED, IB_NO_FIELD, IB_PC_EXT_QP1_DROP_F}, /* libibmad 44 misplaces the narrow one */
    };
    const struct step *narrow = &plan_for(HAS_XMIT_WAIT | HAS_QP1_DROPPED)->steps[LAYOUT_BASIC];
    const struct step *wide = &plan_for(FEATURE_COMBINATIONS - 1)->steps[LAYOUT_EXTENDED];
    uint8_t data[192];

    fill_randomly(data, sizeof data);
    assert_int_equal(wide->field_count, G_N_ELEMENTS(places));
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        assert_int_equal(read_counter(wide, places[i].counter, data, 0),
                         mad_get_field64(data, 0, places[i].wide));
        if (places[i].narrow != IB_NO_FIELD)
            assert_int_equal(read_counter(narrow, places[i].counter, data, 0),
                             mad_get_field(data, 0, places[i].narrow));
    }
    assert_int_equal(read_counter(narrow, QP1_DROPPED, data, 0), data[20] << 8 | data[21]);
}

TEST(costly_counters_lie_where_libibmad_finds_them)
{
    static const struct {
        enum layout layout;
        enum counter counter;
        unsigned vl;
        enum MAD_FIELDS field;
    } places[] = {
        {LAYOUT_RCV_DETAILS, LOCAL_PHYSICAL_ERRORS, 0, IB_PC_RCV_LOCAL_PHY_ERR_F},
        {LAYOUT_RCV_DETAILS, MALFORMED_PACKETS, 0, IB_PC_RCV_MALFORMED_PKT_ERR_F},
        {LAYOUT_RCV_DETAILS, BUFFER_OVERRUNS, 0, IB_PC_RCV_BUF_OVR_ERR_F},
        {LAYOUT_RCV_DETAILS, DLID_MAPPING_ERRORS, 0, IB_PC_RCV_DLID_MAP_ERR_F},
        {LAYOUT_RCV_DETAILS, VL_MAPPING_ERRORS, 0, IB_PC_RCV_VL_MAP_ERR_F},
        {LAYOUT_RCV_DETAILS, LOOPING_ERRORS, 0, IB_PC_RCV_LOOPING_ERR_F},
        {LAYOUT_DISCARD_DETAILS, INACTIVE_DISCARDS, 0, IB_PC_XMT_INACT_DISC_F},
        {LAYOUT_DISCARD_DETAILS, NEIGHBOR_MTU_DISCARDS, 0, IB_PC_XMT_NEIGH_MTU_DISC_F},
        {LAYOUT_DISCARD_DETAILS, SWITCH_LIFETIME_DISCARDS, 0, IB_PC_XMT_SW_LIFE_DISC_F},
        {LAYOUT_DISCARD_DETAILS, HOQ_LIFETIME_DISCARDS, 0, IB_PC_XMT_SW_HOL_DISC_F},
        {LAYOUT_VL_WAIT, XMIT_WAIT, 15, IB_PC_PORT_VL_XMIT_WAIT15_F},
        {LAYOUT_VL_DATA, RCV_BYTES, 3, IB_PC_PORT_VL_OP_DATA3_F},
        {LAYOUT_VL_PACKETS, RCV_PKTS, 7, IB_PC_PORT_VL_OP_PACKETS7_F},
        {LAYOUT_VL_CONGESTION, CONG_DISCARDS, 1, IB_PC_SW_PORT_VL_CONGESTION1_F},
        {LAYOUT_VL_TIME_CONG, XMIT_TIME_CONG, 14, IB_PC_VL_XMIT_TIME_CONG14_F},
    };
    uint8_t data[192];

    fill_randomly(data, sizeof data);
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
        assert_int_equal(
            read_counter(&plan_for(0)->steps[places[i].layout], places[i].counter, data, places[i].vl),
            mad_get_field(data, 0, places[i].field));
}

RUN_TESTS(CASE(the_capability_mask_is_big_endian_and_all_port_select_is_not_width),
          CASE(a_device_without_cast_counts_has_only_four_wide_counters_and_no_wait),
          CASE(a_modern_device_needs_one_request), CASE(main_counters_lie_where_libibmad_finds_them),
          CASE(costly_counters_lie_where_libibmad_finds_them))
