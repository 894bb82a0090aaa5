/* The PA protocol's tables, records and frames. */
#include "qa/unit/support/unit.h"

#include "fe/message.h"
#include "fe/selectors.h"

#define ROOM 4096
#define HEADERS_SIZE 80

static void for_each_record(void (*check)(const struct record *record))
{
    for (size_t i = 0; i < PA_OPERATION_COUNT; i++) {
        if (operations[i].request != NULL)
            check(operations[i].request);
        check(operations[i].reply);
    }
}

static size_t member_size(const struct field *field)
{
    if (field->kind == FIELD_TEXT)
        return field->size + 1U;
    return field->count * (field->kind == FIELD_RECORD ? field->record->struct_size : sizeof(uint64_t));
}

/* NOLINTNEXTLINE(misc-no-recursion): only as deep as the tables nest */
static void check_layout(const struct record *record)
{
    uint8_t used[ROOM] = {0};

    assert_true(record->struct_size <= ROOM && record_size(record, true) <= ROOM);
    for (const struct field *field = record->fields; field < record->fields + record->field_count; field++) {
        const size_t end = field->at + (size_t)field->count * field->size;
        const uint8_t bits = field->bits != 0 ? (uint8_t)(((1U << field->bits) - 1) << field->shift) : 0xff;

        assert_true(end <= record_size(record, field->at >= record->size));
        assert_true(field->member + member_size(field) <= record->struct_size);
        for (size_t at = field->at; at < end; at++) {
            assert_int_equal(used[at] & bits, 0);
            used[at] |= bits;
        }
        if (field->kind == FIELD_RECORD) {
            assert_int_equal(field->record->size, field->size);
            check_layout(field->record);
        }
    }
}

TEST(fields_lie_within_their_records_and_never_overlap)
{
    for_each_record(check_layout);
}

TEST(operations_are_distinct_and_tables_have_whole_strides)
{
    for (size_t i = 0; i < PA_OPERATION_COUNT; i++) {
        for (size_t other = 0; other < i; other++)
            assert_int_not_equal(operations[i].attribute, operations[other].attribute);
        if (operations[i].request != NULL)
            assert_true(operations[i].request->struct_size <= sizeof(union pa_request));
        if (operations[i].method == PA_GET_TABLE) {
            assert_int_equal(record_size(operations[i].reply, false) % 8, 0);
            assert_int_equal(record_size(operations[i].reply, true) % 8, 0);
        }
    }
}

/* Random bytes that the field can carry exactly. */
static void fill_item(GRand *random, const struct field *field, uint8_t *place)
{
    if (field->kind == FIELD_TEXT) {
        for (gint32 left = g_rand_int_range(random, 0, field->size); left > 0; left--)
            *place++ = (uint8_t)g_rand_int_range(random, ' ', '~');
    } else if (field->kind == FIELD_RATE) {
        *place = (uint8_t)g_rand_int_range(random, 2, 19);
    } else if (field->bits != 0) {
        *place |= (uint8_t)(g_rand_int_range(random, 0, 1 << field->bits) << field->shift);
    } else {
        for (size_t at = field->size == 8 && field->unit > 1 ? 4 : 0; at < field->size; at++)
            place[at] = (uint8_t)g_rand_int(random);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): only as deep as the tables nest */
static void fill_wire(GRand *random, const struct record *record, bool extended, uint8_t *wire)
{
    for (const struct field *field = record->fields; field < record->fields + record->field_count; field++)
        for (size_t i = 0; i < field->count && (extended || field->at < record->size); i++) {
            uint8_t *place = wire + field->at + i * field->size;

            if (field->kind == FIELD_RECORD)
                fill_wire(random, field->record, false, place);
            else
                fill_item(random, field, place);
        }
}

static void check_round_trips(const struct record *record)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(record->size);

    for (int round = 0; round < 200; round++) {
        const bool extended = round % 2 != 0;
        const size_t start = extended ? record->size : 0; /* the extension overrides what it repeats */
        uint8_t wire[ROOM] = {0};
        uint8_t again[ROOM] = {0};
        uint64_t decoded[ROOM / 8];

        fill_wire(random, record, extended, wire);
        record_decode(record, extended, wire, decoded);
        record_encode(record, extended, decoded, again);
        assert_memory_equal(wire + start, again + start, ROOM - start);
    }
}

TEST(every_record_survives_a_round_trip)
{
    for_each_record(check_round_trips);
}

static void send_and_receive(enum pa_operation operation, bool extended, const void *sent, void *received)
{
    uint8_t wire[ROOM] = {0};

    record_encode(operations[operation].reply, extended, sent, wire);
    record_decode(operations[operation].reply, extended, wire, received);
}

TEST(narrow_fields_saturate_and_the_extension_is_exact)
{
    const struct pa_counters sent = {
        .image.offset = -3,
        .counts = {[XMIT_BYTES] = 1004, [UNCORRECTABLE_ERRORS] = 256, [SYMBOL_ERRORS] = 7}};
    struct pa_counters received;

    send_and_receive(PA_PORT_COUNTERS, false, &sent, &received);
    assert_true(received.image.offset == -3);
    assert_int_equal(received.counts[XMIT_BYTES], 1000);
    assert_int_equal(received.counts[UNCORRECTABLE_ERRORS], 255);
    assert_int_equal(received.counts[SYMBOL_ERRORS], 0);
    send_and_receive(PA_PORT_COUNTERS, true, &sent, &received);
    assert_memory_equal(received.counts, sent.counts, sizeof sent.counts);
}

TEST(a_small_score_or_interval_never_becomes_zero)
{
    const struct pa_group_info sent = {.health[0].max = {0.01, NAN, 1e30, 2}};
    struct pa_group_info received;
    struct pa_image_info image;

    send_and_receive(PA_GROUP_INFO, false, &sent, &received);
    assert_memory_equal(received.health[0].max, ((double[]){1, 0, UINT32_MAX, 2}), 4 * sizeof(double));
    send_and_receive(PA_IMAGE_INFO, false, &(struct pa_image_info){.interval = 100000}, &image);
    assert_int_equal(image.interval, USEC_PER_SEC);
    send_and_receive(PA_IMAGE_INFO, false, &(struct pa_image_info){.interval = 9999000}, &image);
    assert_int_equal(image.interval, 10 * USEC_PER_SEC);
}

TEST(text_from_the_wire_is_plain_and_terminated)
{
    uint8_t wire[ROOM];
    struct pa_name name;

    memset(wire, '\033', sizeof wire);
    record_decode(operations[PA_GROUP_NAMES].reply, false, wire, &name);
    assert_int_equal(strlen(name.name), 64);
    assert_int_equal(strspn(name.name, "?"), 64);
}

static void put_word(uint8_t *place, size_t value)
{
    const uint32_t word = GUINT32_TO_BE((uint32_t)value);

    memcpy(place, &word, sizeof word);
}

TEST(a_truncated_request_is_refused_at_every_length)
{
    static const union pa_request blank;

    for (enum pa_operation operation = 0; operation < PA_OPERATION_COUNT; operation++) {
        g_autoptr(GByteArray) frame = message_request(operation, false, 1, &blank);
        const struct record *record = operations[operation].request;
        const size_t whole = HEADERS_SIZE + (record != NULL ? record->size : 0U);
        struct message message;
        union pa_request request;

        assert_int_equal(frame_length(frame->data), frame->len);
        for (size_t length = HEADERS_SIZE; length <= whole; length++) {
            g_autofree uint8_t *cut = g_memdup2(frame->data, length);

            assert_int_equal(message_parse(cut, length, &message), length == whole);
            put_word(cut + 12, length - 24);
            assert_true(message_parse(cut, length, &message));
            assert_int_equal(message.operation, operation);
            assert_int_equal(message_read_request(&message, &request),
                             length == whole ? PA_OK : PA_INVALID_REQUEST);
        }
        put_word(frame->data + 4, HEADERS_SIZE - 1);
        assert_int_equal(frame_length(frame->data), 0);
    }
}

static GByteArray *reply_of_two_names(bool extended, enum pa_status status, struct message *parsed)
{
    g_autoptr(GByteArray) frame = message_request(PA_GROUP_NAMES, extended, 42, NULL);
    struct message request;

    assert_true(message_parse(frame->data, frame->len, &request));
    struct reply reply = reply_start(&request);

    reply_add(&reply, &(struct pa_name){.name = "All"});
    reply_add(&reply, &(struct pa_name){.name = "SWs"});
    GByteArray *finished = reply_finish(&reply, status, "why\n");

    assert_true(message_parse(finished->data, frame_length(finished->data), parsed));
    assert_int_equal(parsed->header.transaction, 42);
    return finished;
}

TEST(a_reply_has_only_its_whole_records)
{
    struct message reply;
    g_autoptr(GByteArray) frame = reply_of_two_names(false, PA_OK, &reply);
    struct pa_name name;

    assert_int_equal(message_reply_count(&reply, PA_GROUP_NAMES), 2);
    message_reply_record(&reply, PA_GROUP_NAMES, 1, &name);
    assert_string_equal(name.name, "SWs");
    reply.length = frame->len - HEADERS_SIZE - 1;
    assert_int_equal(message_reply_count(&reply, PA_GROUP_NAMES), 1);
    reply.header.stride = 0;
    assert_int_equal(message_reply_count(&reply, PA_GROUP_NAMES), 0);
}

TEST(only_the_extension_carries_a_reason)
{
    struct message reply;
    g_autoptr(GByteArray) bare = reply_of_two_names(false, PA_NO_GROUP, &reply);
    g_autoptr(GByteArray) explained = reply_of_two_names(true, PA_NO_GROUP, &reply);
    g_autofree char *text = message_describe_error(&reply);

    assert_int_equal(bare->len, HEADERS_SIZE);
    assert_int_equal(explained->len, HEADERS_SIZE + strlen("why\n"));
    assert_string_equal(text, "no such group (status 0x0b00): why?");
}

TEST(every_select_has_a_selector)
{
    for (enum select select = 0; select < SELECT_COUNT; select++) {
        const struct selector *selector = selector_by_name(selects[select].name);

        assert_int_equal(selector->select, select);
        assert_ptr_equal(selector_by_number(selector->number), selector);
    }
    assert_true(selector_by_name("VFutilhigh")->by_vl);
    assert_null(selector_by_name("vfintegrity"));
}

RUN_TESTS(CASE(fields_lie_within_their_records_and_never_overlap),
          CASE(operations_are_distinct_and_tables_have_whole_strides),
          CASE(every_record_survives_a_round_trip), CASE(narrow_fields_saturate_and_the_extension_is_exact),
          CASE(a_small_score_or_interval_never_becomes_zero),
          CASE(text_from_the_wire_is_plain_and_terminated),
          CASE(a_truncated_request_is_refused_at_every_length), CASE(a_reply_has_only_its_whole_records),
          CASE(only_the_extension_carries_a_reason), CASE(every_select_has_a_selector))
