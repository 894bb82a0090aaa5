#include "pm/packing.h"

#include <zstd.h>

/* Counters' low bytes are noise and their high bytes zero, so higher levels gain nothing. */
#define LEVEL 1
#define PLANES sizeof(uint64_t)

struct packer {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    GByteArray *packed;
};

struct packer *packer_new(void)
{
    struct packer *packer = g_new(struct packer, 1);

    *packer = (struct packer){ZSTD_createCCtx(), ZSTD_createDCtx(), g_byte_array_new()};
    ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_checksumFlag, 1);
    return packer;
}

void packer_free(struct packer *packer)
{
    ZSTD_freeCCtx(packer->compressor);
    ZSTD_freeDCtx(packer->decompressor);
    g_byte_array_unref(packer->packed);
    g_free(packer);
}

/* Bytes of equal weight are alike, so each weight gets a plane. Planes of zeros cost only a memset. */
static void split(const uint64_t *values, size_t rows, uint8_t *planes)
{
    uint64_t any = 0;

    for (size_t row = 0; row < rows; row++)
        any |= values[row];
    for (size_t plane = 0; plane < PLANES; plane++, planes += rows) {
        if (any >> 8 * plane == 0)
            memset(planes, 0, rows);
        else
            for (size_t row = 0; row < rows; row++)
                planes[row] = (uint8_t)(values[row] >> 8 * plane);
    }
}

static void join(const uint8_t *planes, size_t rows, uint64_t *values)
{
    memset(values, 0, rows * sizeof *values);
    for (size_t plane = 0; plane < PLANES; plane++, planes += rows)
        for (size_t row = 0; row < rows; row++)
            values[row] |= (uint64_t)planes[row] << 8 * plane;
}

const GByteArray *packer_pack(struct packer *packer, const uint64_t *values, size_t columns, size_t rows)
{
    const size_t size = columns * rows * PLANES;
    g_autofree uint8_t *planes = g_malloc(size + 1);

    for (size_t column = 0; column < columns; column++)
        split(values + column * rows, rows, planes + column * rows * PLANES);
    g_byte_array_set_size(packer->packed, (guint)ZSTD_compressBound(size));
    const size_t length =
        ZSTD_compress2(packer->compressor, packer->packed->data, packer->packed->len, planes, size);

    if (ZSTD_isError(length))
        g_error("cannot compress: %s", ZSTD_getErrorName(length));
    return g_byte_array_set_size(packer->packed, (guint)length);
}

bool packer_unpack(struct packer *packer, const void *bytes, size_t length, uint64_t *values, size_t columns,
                   size_t rows)
{
    const size_t capacity = columns * rows * PLANES;
    g_autofree uint8_t *planes = g_malloc(capacity + 1);

    if (length == 0 || ZSTD_decompressDCtx(packer->decompressor, planes, capacity, bytes, length) != capacity)
        return false;
    for (size_t column = 0; column < columns; column++)
        join(planes + column * rows * PLANES, rows, values + column * rows);
    return true;
}
