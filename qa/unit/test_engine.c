/* The engine against a stand-in for the kernel's umad device, in virtual time. */
#include "qa/unit/support/unit.h"

#include "mad/engine.h"

#include <errno.h>
#include <infiniband/umad.h>
#include <infiniband/umad_types.h>

#define DEVICES 200
#define LATENCY 200
#define HEADER_ONLY ((int)sizeof(struct umad_hdr))

enum behaviour {
    ANSWERS,
    DEAD,
    SWALLOWED,
    SLOW,
    BUSY_ONCE,
    SHORT_REPLY
};

struct flight {
    usec_t due;
    int lid, length;
    uint8_t bytes[512];
};

static struct kernel {
    GQueue flights; /* by due time */
    enum behaviour behaviour[DEVICES];
    unsigned in_flight[DEVICES], received[DEVICES], most_per_device, most_in_all;
    bool removed;
} kernel;

static struct {
    struct engine *engine;
    struct config *config;
    struct mad_target targets[DEVICES];
    unsigned outcomes[MAD_CANCELLED + 1];
} fixture;

static int by_due(const void *first, const void *second, void *unused G_GNUC_UNUSED)
{
    return ((const struct flight *)first)->due <= ((const struct flight *)second)->due ? -1 : 1;
}

int umad_send(int portid G_GNUC_UNUSED, int agentid G_GNUC_UNUSED, void *umad, int length, int timeout_ms,
              int retries)
{
    const int lid = be16toh(umad_get_mad_addr(umad)->lid);
    const enum behaviour behaviour = kernel.behaviour[lid];
    const usec_t latency = behaviour == SLOW ? 100 * USEC_PER_MSEC : LATENCY;
    const usec_t timeout = (usec_t)timeout_ms * USEC_PER_MSEC;

    assert_true(timeout_ms > 0 && retries == 0);
    kernel.received[lid]++;
    if (kernel.removed)
        return -EIO;
    if (behaviour == SWALLOWED)
        return 0;
    struct flight *flight = g_new0(struct flight, 1);
    struct umad_hdr *header = umad_get_mad(flight->bytes);

    memcpy(flight->bytes, umad, umad_size() + (size_t)length);
    header->tid |= htobe64(UINT64_C(0xabcd) << 32);
    flight->lid = lid;
    if (behaviour == DEAD || latency > timeout) {
        ((ib_user_mad_t *)(void *)flight->bytes)->status = ETIMEDOUT;
        flight->due = test_now + timeout;
        flight->length = HEADER_ONLY;
    } else {
        header->method = UMAD_METHOD_GET_RESP;
        header->status = behaviour == BUSY_ONCE && kernel.received[lid] == 1 ? htobe16(UMAD_STATUS_BUSY) : 0;
        flight->due = test_now + latency;
        flight->length = behaviour == SHORT_REPLY ? 100 : length;
    }
    g_queue_insert_sorted(&kernel.flights, flight, by_due, NULL);
    kernel.in_flight[lid]++;
    kernel.most_per_device = MAX(kernel.most_per_device, kernel.in_flight[lid]);
    kernel.most_in_all = MAX(kernel.most_in_all, kernel.flights.length);
    return 0;
}

int umad_recv(int portid G_GNUC_UNUSED, void *umad, int *length, int timeout_ms)
{
    const struct flight *next = g_queue_peek_head(&kernel.flights);

    if (next == NULL || next->due > test_now + timeout_ms * USEC_PER_MSEC) {
        test_now += timeout_ms * USEC_PER_MSEC;
        errno = ETIMEDOUT;
        return -ETIMEDOUT;
    }
    g_autofree struct flight *flight = g_queue_pop_head(&kernel.flights);

    test_now = MAX(test_now, flight->due);
    kernel.in_flight[flight->lid]--;
    *length = flight->length;
    memcpy(umad, flight->bytes, umad_size() + (size_t)flight->length);
    return 0;
}

int umad_close_port(int portid G_GNUC_UNUSED)
{
    g_queue_clear_full(&kernel.flights, g_free);
    return 0;
}

static void count_outcome(const struct mad_request *request G_GNUC_UNUSED, const struct mad_reply *reply)
{
    fixture.outcomes[reply->outcome]++;
}

static void ask(int lid, unsigned count, bool background)
{
    static const struct mad_operation operation = {CLASS_PERF, .done = count_outcome};

    fixture.targets[lid].address.lid = (uint16_t)lid;
    while (count-- > 0)
        engine_submit(fixture.engine, &(struct mad_request){.operation = &operation,
                                                            .target = &fixture.targets[lid],
                                                            .attribute = 0x12,
                                                            .background = background});
}

static usec_t time_to_finish(void)
{
    const usec_t start = test_now;

    engine_finish(fixture.engine);
    return test_now - start;
}

static int set_up(void **state G_GNUC_UNUSED)
{
    kernel = (struct kernel){0};
    memset(&fixture, 0, sizeof fixture);
    fixture.config = config_new();
    fixture.engine = engine_new(&test_clock, fixture.config);
    engine_attach(fixture.engine, g_memdup2(&(struct local_port){.issm = -1}, sizeof(struct local_port)));
    return 0;
}

static int tear_down(void **state G_GNUC_UNUSED)
{
    engine_free(fixture.engine);
    config_unref(fixture.config);
    return 0;
}

TEST(the_total_window_is_full_and_no_device_gets_more_than_its_own)
{
    for (int lid = 0; lid < DEVICES; lid++)
        ask(lid, 32, false);
    assert_int_equal(time_to_finish(), DEVICES * 32 / 64 * LATENCY);
    assert_int_equal(fixture.outcomes[MAD_ANSWERED], DEVICES * 32);
    assert_int_equal(kernel.most_in_all, 64);
    assert_int_equal(kernel.most_per_device, 1);
    ask(0, 32, false);
    engine_finish(fixture.engine);
    assert_int_equal(kernel.most_per_device, 2);
}

TEST(dead_devices_wait_together_and_lose_their_other_requests)
{
    for (int lid = 0; lid < 100; lid++) {
        kernel.behaviour[lid] = lid < 20 ? DEAD : ANSWERS;
        ask(lid, 40, false);
    }
    assert_true(time_to_finish() < engine_retry_budget(fixture.config) * 11 / 10);
    assert_int_equal(fixture.outcomes[MAD_ANSWERED], 80 * 40);
    assert_int_equal(fixture.outcomes[MAD_TIMED_OUT], 20 * 2);
    assert_int_equal(fixture.outcomes[MAD_CANCELLED], 20 * 38);
    assert_int_equal(kernel.received[0], 2 * fixture.config->max_attempts);
}

TEST(a_request_that_the_kernel_never_reports_on_still_ends)
{
    kernel.behaviour[1] = SWALLOWED;
    ask(1, 1, false);
    engine_finish(fixture.engine);
    assert_int_equal(fixture.outcomes[MAD_TIMED_OUT], 1);
}

TEST(background_probes_delay_nothing)
{
    for (int lid = 1; lid < DEVICES; lid++) {
        kernel.behaviour[lid] = DEAD;
        ask(lid, 1, true);
    }
    ask(0, 2, false);
    assert_int_equal(time_to_finish(), LATENCY);
    assert_false(engine_serve(fixture.engine, 10 * USEC_PER_SEC));
    assert_int_equal(fixture.outcomes[MAD_TIMED_OUT], DEVICES - 1);
    assert_int_equal(kernel.received[1], 1);
}

TEST(a_slow_device_soon_gets_each_request_only_once)
{
    kernel.behaviour[1] = SLOW;
    ask(1, 20, false);
    engine_finish(fixture.engine);
    assert_int_equal(fixture.outcomes[MAD_ANSWERED], 20);
    assert_int_equal(kernel.received[1], 20 + 2 * 2);
}

TEST(busy_and_truncated_replies_are_no_answers)
{
    kernel.behaviour[1] = BUSY_ONCE;
    kernel.behaviour[2] = SHORT_REPLY;
    ask(1, 1, false);
    ask(2, 1, false);
    engine_finish(fixture.engine);
    assert_int_equal(kernel.received[1], 2);
    assert_int_equal(fixture.outcomes[MAD_ANSWERED], 1);
    assert_int_equal(fixture.outcomes[MAD_TIMED_OUT], 1);
}

TEST(a_removed_adapter_cancels_everything)
{
    kernel.removed = true;
    ask(1, 5, false);
    ask(2, 1, true);
    engine_finish(fixture.engine);
    assert_null(engine_port(fixture.engine));
    assert_int_equal(fixture.outcomes[MAD_CANCELLED], 6);
    assert_int_equal(fixture.targets[1].pending + fixture.targets[2].pending, 0);
}

#define WITH_ENGINE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

RUN_TESTS(WITH_ENGINE(the_total_window_is_full_and_no_device_gets_more_than_its_own),
          WITH_ENGINE(dead_devices_wait_together_and_lose_their_other_requests),
          WITH_ENGINE(a_request_that_the_kernel_never_reports_on_still_ends),
          WITH_ENGINE(background_probes_delay_nothing),
          WITH_ENGINE(a_slow_device_soon_gets_each_request_only_once),
          WITH_ENGINE(busy_and_truncated_replies_are_no_answers),
          WITH_ENGINE(a_removed_adapter_cancels_everything))
