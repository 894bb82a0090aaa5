#include "fe/paquery/sheet.h"

#include <math.h>

static struct section *last_section(const struct sheet *sheet)
{
    return &g_array_index(sheet->sections, struct section, sheet->sections->len - 1);
}

static void start_section(struct sheet *sheet, const char *name, bool is_table)
{
    const struct section section = {name, is_table, is_table ? 0 : 1,
                                    g_array_new(FALSE, FALSE, sizeof(struct cell))};

    g_array_append_val(sheet->sections, section);
}

struct sheet *sheet_new(void)
{
    struct sheet *sheet = g_new(struct sheet, 1);

    *sheet = (struct sheet){g_array_new(FALSE, FALSE, sizeof(struct section)), g_string_chunk_new(1 << 16)};
    sheet_section(sheet, NULL);
    return sheet;
}

void sheet_free(struct sheet *sheet)
{
    for (guint i = 0; i < sheet->sections->len; i++)
        g_array_unref(g_array_index(sheet->sections, struct section, i).cells);
    g_array_unref(sheet->sections);
    g_string_chunk_free(sheet->texts);
    g_free(sheet);
}

void sheet_section(struct sheet *sheet, const char *name)
{
    start_section(sheet, name, false);
}

void sheet_table(struct sheet *sheet, const char *name)
{
    start_section(sheet, name, true);
}

void sheet_row(struct sheet *sheet)
{
    last_section(sheet)->rows++;
}

static void put(struct sheet *sheet, struct cell cell)
{
    g_array_append_val(last_section(sheet)->cells, cell);
}

void put_if(struct sheet *sheet, bool present, const char *name, enum unit unit, uint64_t value)
{
    put(sheet, (struct cell){name, present ? CELL_WHOLE : CELL_ABSENT, unit, .whole = value});
}

void put_whole(struct sheet *sheet, const char *name, enum unit unit, uint64_t value)
{
    put_if(sheet, true, name, unit, value);
}

void put_nonzero(struct sheet *sheet, const char *name, enum unit unit, uint64_t value)
{
    put_if(sheet, value != 0, name, unit, value);
}

void put_real(struct sheet *sheet, const char *name, enum unit unit, double value)
{
    put(sheet, (struct cell){name, isfinite(value) ? CELL_REAL : CELL_ABSENT, unit, .real = value});
}

void put_text(struct sheet *sheet, const char *name, const char *text)
{
    if (text == NULL || *text == '\0')
        put_if(sheet, false, name, UNIT_NONE, 0);
    else
        put(sheet, (struct cell){name, CELL_TEXT, .text = g_string_chunk_insert(sheet->texts, text)});
}
