/* Records between structs and the wire, driven by tables. The server and the client share them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Every member that is a number has 8 bytes. One too large for its field is sent as the field's largest. */
enum field_kind {
    FIELD_WHOLE,  /* uint64_t, in multiples of `unit` */
    FIELD_SIGNED, /* int64_t */
    FIELD_SCALED, /* double, rounded to multiples of `unit`; NAN is sent as 0 */
    FIELD_SCORE,  /* double, rounded up, so that a fault never reads as 0 */
    FIELD_SPAN,   /* uint64_t, rounded to multiples of `unit`, but never down to 0 */
    FIELD_DOUBLE, /* double, bit for bit */
    FIELD_RATE,   /* uint64_t bytes a second, as the nearest of Omni-Path's rate codes */
    FIELD_TEXT,   /* char[size + 1]; decoding leaves only printable ASCII */
    FIELD_RECORD,
};

struct field {
    enum field_kind kind;
    uint16_t at, size;   /* in bytes on the wire, of one item */
    uint8_t shift, bits; /* within a field of one byte; 0 bits is all of it */
    uint16_t count;      /* items of an array */
    size_t member;       /* its offset in the struct */
    double unit;
    const struct record *record;
};

/*
 * Fields from `size` on are this agent's extension, and travel only when the request asks for it. They come
 * last, so where one repeats a member more exactly, it wins.
 */
struct record {
    size_t struct_size;
    uint16_t size, extended_size;
    size_t field_count;
    const struct field *fields;
};

/* As FIELD_SCALED and FIELD_SCORE send it. */
uint64_t wire_number(double value, double unit, bool round_up);

size_t record_size(const struct record *record, bool extended);

/* `wire` has record_size() bytes, which for encoding must be zeros. */
void record_encode(const struct record *record, bool extended, const void *from, uint8_t *wire);
void record_decode(const struct record *record, bool extended, const uint8_t *wire, void *to);
