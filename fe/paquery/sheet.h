/* What a query found, in base units and ready to be written as text or as JSON. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum unit {
    UNIT_NONE,
    UNIT_EVENTS, /* as a table's column, left out of the text when none happened */
    UNIT_ID,     /* a GUID, an image's id or a mask */
    UNIT_FLAG,
    UNIT_BYTES,
    UNIT_BYTE_RATE,
    UNIT_CAPACITY, /* bytes a second, which people know in bits */
    UNIT_PACKET_RATE,
    UNIT_PERCENT,
    UNIT_DURATION, /* given in microseconds, and written in seconds */
    UNIT_TIME,     /* Unix time, likewise */
};

enum cell_kind {
    CELL_ABSENT,
    CELL_WHOLE,
    CELL_REAL,
    CELL_TEXT
};

struct cell {
    const char *name;
    enum cell_kind kind;
    enum unit unit;
    union {
        uint64_t whole;
        double real;
        const char *text;
    };
};

/* Named values, or a table whose rows all have the same names. */
struct section {
    const char *name; /* NULL for the values that come first */
    bool is_table;
    size_t rows;
    GArray *cells;
};

struct sheet {
    GArray *sections;
    GStringChunk *texts;
};

struct sheet *sheet_new(void);
void sheet_free(struct sheet *sheet);

/* Values go to the last section or row that was started. Names must outlive the sheet; texts are copied. */
void sheet_section(struct sheet *sheet, const char *name);
void sheet_table(struct sheet *sheet, const char *name);
void sheet_row(struct sheet *sheet);

void put_whole(struct sheet *sheet, const char *name, enum unit unit, uint64_t value);
void put_if(struct sheet *sheet, bool present, const char *name, enum unit unit, uint64_t value);
/* 0, NAN and "" are absent. */
void put_nonzero(struct sheet *sheet, const char *name, enum unit unit, uint64_t value);
void put_real(struct sheet *sheet, const char *name, enum unit unit, double value);
void put_text(struct sheet *sheet, const char *name, const char *text);
/* The word for a code, or absent if it has none. */
#define PUT_WORD(sheet, name, words, code)                                                                   \
    put_text(sheet, name, (code) < G_N_ELEMENTS(words) ? (words)[code] : NULL)

static inline size_t section_columns(const struct section *section)
{
    return section->rows != 0 ? section->cells->len / section->rows : 0;
}

static inline const struct cell *section_row(const struct section *section, size_t row)
{
    return &g_array_index(section->cells, struct cell, row * section_columns(section));
}

/* Stops after `max_lines`. */
void sheet_write_text(const struct sheet *sheet, size_t max_lines, FILE *out);
/* One object on one line. */
void sheet_write_json(const struct sheet *sheet, FILE *out);
