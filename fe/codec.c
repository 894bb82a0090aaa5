#include "fe/codec.h"

#include "base/text.h"

#include <glib.h>
#include <math.h>

#define BYTES_PER_GIGABIT 125e6

/* In Gb/s, as opapaquery prints them. */
static const double rates[] = {[2] = 2.5, 10, 30,  5,   20, 37.5, 60,  75, 120,
                               12.5,      50, 112, 168, 25, 100,  200, 300};

/* Beyond the last code it is 0, which is printed as "any". */
static uint64_t rate_code(uint64_t capacity)
{
    const double wanted = (double)capacity / BYTES_PER_GIGABIT;
    uint64_t best = 0;

    for (uint64_t code = 1; code < G_N_ELEMENTS(rates); code++)
        if (fabs(rates[code] - wanted) < fabs(rates[best] - wanted))
            best = code;
    return wanted <= rates[G_N_ELEMENTS(rates) - 1] ? best : 0;
}

uint64_t wire_number(double value, double unit, bool round_up)
{
    return (uint64_t)fmin(fmax(round_up ? ceil(value / unit) : round(value / unit), 0), 0x1p63);
}

size_t record_size(const struct record *record, bool extended)
{
    return extended ? MAX(record->size, record->extended_size) : record->size;
}

static uint64_t largest(const struct field *field)
{
    const unsigned bits = field->bits != 0 ? field->bits : 8U * field->size;

    return bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX;
}

static size_t item_size(const struct field *field)
{
    return field->kind == FIELD_RECORD ? field->record->struct_size : sizeof(uint64_t);
}

union number {
    uint64_t whole;
    double real;
};

static uint64_t to_wire(const struct field *field, union number number)
{
    switch (field->kind) {
    case FIELD_WHOLE:
        return MIN(number.whole / (uint64_t)field->unit, largest(field));
    case FIELD_SCALED:
    case FIELD_SCORE:
        return MIN(wire_number(number.real, field->unit, field->kind == FIELD_SCORE), largest(field));
    case FIELD_SPAN:
        return CLAMP(wire_number((double)number.whole, field->unit, false), number.whole != 0,
                     largest(field));
    case FIELD_RATE:
        return rate_code(number.whole);
    default:
        return number.whole & largest(field);
    }
}

static union number from_wire(const struct field *field, uint64_t value)
{
    switch (field->kind) {
    case FIELD_WHOLE:
    case FIELD_SPAN:
        return (union number){.whole = value * (uint64_t)field->unit};
    case FIELD_SIGNED:
        return (union number){.whole = value > largest(field) / 2 ? value | ~largest(field) : value};
    case FIELD_SCALED:
    case FIELD_SCORE:
        return (union number){.real = (double)value * field->unit};
    case FIELD_RATE:
        return (union number){
            .whole = value < G_N_ELEMENTS(rates) ? (uint64_t)(rates[value] * BYTES_PER_GIGABIT) : 0};
    default:
        return (union number){.whole = value};
    }
}

static void encode_number(const struct field *field, const char *member, uint8_t *wire)
{
    union number number;

    memcpy(&number, member, sizeof number);
    uint64_t value = to_wire(field, number) << field->shift;

    for (size_t i = field->size; i-- > 0; value >>= 8)
        wire[i] |= (uint8_t)value;
}

static void decode_number(const struct field *field, const uint8_t *wire, char *member)
{
    uint64_t value = 0;

    for (size_t i = 0; i < field->size; i++)
        value = value << 8 | wire[i];
    const union number number = from_wire(field, value >> field->shift & largest(field));

    memcpy(member, &number, sizeof number);
}

static void decode_text(const struct field *field, const uint8_t *wire, char *member)
{
    const size_t length = strnlen((const char *)wire, field->size);

    memcpy(member, wire, length);
    member[length] = '\0';
    text_mask_unprintable(member);
}

/* NOLINTNEXTLINE(misc-no-recursion): only as deep as the tables nest */
void record_encode(const struct record *record, bool extended, const void *from, uint8_t *wire)
{
    for (const struct field *field = record->fields; field < record->fields + record->field_count; field++)
        for (size_t i = 0; i < field->count && (extended || field->at < record->size); i++) {
            const char *member = (const char *)from + field->member + i * item_size(field);
            uint8_t *place = wire + field->at + i * field->size;

            if (field->kind == FIELD_RECORD)
                record_encode(field->record, false, member, place);
            else if (field->kind == FIELD_TEXT)
                memcpy(place, member, strnlen(member, field->size - 1U)); /* opapaquery needs the NUL */
            else
                encode_number(field, member, place);
        }
}

/* NOLINTNEXTLINE(misc-no-recursion): likewise */
static void decode_fields(const struct record *record, bool extended, const uint8_t *wire, char *to)
{
    for (const struct field *field = record->fields; field < record->fields + record->field_count; field++)
        for (size_t i = 0; i < field->count && (extended || field->at < record->size); i++) {
            char *member = to + field->member + i * item_size(field);
            const uint8_t *place = wire + field->at + i * field->size;

            if (field->kind == FIELD_RECORD)
                decode_fields(field->record, false, place, member);
            else if (field->kind == FIELD_TEXT)
                decode_text(field, place, member);
            else
                decode_number(field, place, member);
        }
}

void record_decode(const struct record *record, bool extended, const uint8_t *wire, void *to)
{
    memset(to, 0, record->struct_size);
    decode_fields(record, extended, wire, to);
}
