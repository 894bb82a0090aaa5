/* Management packets as bytes. Fields are big-endian, and placed by bit offset and width. */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

enum {
    WIRE_SIZE = 256,
    WIRE_HEADER_SIZE = 24,
    WIRE_DATA = 64, /* where the attribute starts, in SMPs and PerfMgt alike */
    WIRE_SMP_DATA_SIZE = 64,
    WIRE_WORDS = 72, /* of one packet with its headers, as port counters see it */
    WIRE_PERMISSIVE_LID = 0xffff,
    WIRE_LID_LIMIT = 0xc000,
    WIRE_NO_ROUTE = 0xff,
};

#define WIRE_GSI_QKEY UINT32_C(0x80010000)

/* Byte offsets. */
enum {
    AT_CLASS = 1,
    AT_METHOD = 3,
    AT_STATUS = 4,
    AT_HOP_POINTER = 6,
    AT_HOP_COUNT = 7,
    AT_TRANSACTION = 8,
    AT_ATTRIBUTE = 16,
    AT_MODIFIER = 20,
    AT_M_KEY = 24,
    AT_DR_SLID = 32,
    AT_DR_DLID = 34,
    AT_INITIAL_PATH = 128,
    AT_RETURN_PATH = 192,
};

enum {
    WIRE_CLASS_SMP = 0x01,
    WIRE_CLASS_PERF = 0x04,
    WIRE_CLASS_DIRECTED = 0x81,
};

enum {
    WIRE_GET = 0x01,
    WIRE_SET = 0x02,
    WIRE_TRAP = 0x05,
    WIRE_TRAP_REPRESS = 0x07,
    WIRE_RESPONSE = 0x80,
};

/* What an agent makes of a request: a status for the reply, or one of the last two. */
enum sim_status {
    STATUS_OK = 0,
    STATUS_BUSY = 0x01,
    STATUS_REDIRECT = 0x02,
    STATUS_BAD_VERSION = 0x04,
    STATUS_UNSUPPORTED = 0x0c,
    STATUS_INVALID = 0x1c,
    STATUS_SILENT = 0x100,
    STATUS_FOR_PROGRAM,
};

#define WIRE_RETURNING 0x80 /* in the first status byte of a directed SMP */

/* A field narrower than a byte lies within one; the others are whole bytes. */
static inline uint64_t wire_get(const uint8_t *data, unsigned offset, unsigned width)
{
    uint64_t value = 0;

    if (width < 8)
        return (data[offset / 8] >> (8 - offset % 8 - width)) & ((1U << width) - 1);
    for (unsigned i = 0; i < width / 8; i++)
        value = value << 8 | data[offset / 8 + i];
    return value;
}

static inline void wire_put(uint8_t *data, unsigned offset, unsigned width, uint64_t value)
{
    uint8_t *first = data + offset / 8;

    if (width < 8) {
        const unsigned shift = 8 - offset % 8 - width;
        const unsigned mask = ((1U << width) - 1) << shift;

        *first = (uint8_t)((*first & ~mask) | ((value << shift) & mask));
    } else if (width == 64) {
        value = htobe64(value);
        memcpy(first, &value, sizeof value);
    } else {
        for (unsigned i = width / 8; i-- > 0; value >>= 8)
            first[i] = (uint8_t)value;
    }
}

static inline uint64_t wire_maximum(unsigned width)
{
    return UINT64_MAX >> (64 - width);
}

static inline uint16_t wire_get16(const uint8_t *mad, unsigned at)
{
    return (uint16_t)wire_get(mad, at * 8, 16);
}
