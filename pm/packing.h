/* Arrays of 64-bit numbers as compressed bytes. docs/history.md has the format. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Holds zstd's working memory. One thread uses it. */
struct packer;

struct packer *packer_new(void);
void packer_free(struct packer *packer);

/* `values` is `columns` arrays of `rows` each. The result lasts until the next call. */
const GByteArray *packer_pack(struct packer *packer, const uint64_t *values, size_t columns, size_t rows);

/* False if the bytes are damaged, or not of that size. */
bool packer_unpack(struct packer *packer, const void *bytes, size_t length, uint64_t *values, size_t columns,
                   size_t rows);
