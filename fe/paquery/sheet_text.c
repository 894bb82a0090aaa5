/* Texts from the wire need no escaping here: the codec leaves only printable ASCII in them. */
#include "fe/paquery/sheet.h"
#include "pa/when.h"

#include <inttypes.h>

#define CELL_SIZE 64
#define GAP 2

struct page {
    FILE *out;
    GString *line;
    size_t lines_left;
    bool blank; /* so far */
};

struct column {
    size_t width;
    bool shown, is_text;
};

static void format_scaled(char *text, double value, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t power = 0;

    for (; value >= 999.95 && power + 1 < G_N_ELEMENTS(prefixes); power++)
        value /= 1000;
    snprintf(text, CELL_SIZE, "%.4g %s%s", value, prefixes[power], unit);
}

static void format_quantity(char *text, enum unit unit, double value)
{
    if (unit == UNIT_BYTE_RATE)
        format_scaled(text, value, "B/s");
    else if (unit == UNIT_CAPACITY)
        format_scaled(text, 8 * value, "b/s");
    else if (unit == UNIT_PACKET_RATE)
        format_scaled(text, value, "pkt/s");
    else if (unit == UNIT_PERCENT)
        snprintf(text, CELL_SIZE, "%.2f %%", value);
    else if (unit == UNIT_DURATION)
        snprintf(text, CELL_SIZE, "%.6g s", value / USEC_PER_SEC);
    else
        snprintf(text, CELL_SIZE, value < 1e6 ? "%.6g" : "%.0f", value);
}

static void format_whole(char *text, enum unit unit, uint64_t value)
{
    g_autofree char *time = unit == UNIT_TIME ? when_format((usec_t)value) : NULL;

    if (time != NULL)
        g_strlcpy(text, time, CELL_SIZE);
    else if (unit == UNIT_FLAG)
        g_strlcpy(text, value != 0 ? "yes" : "no", CELL_SIZE);
    else if (unit == UNIT_ID)
        snprintf(text, CELL_SIZE, "0x%016" PRIx64, value);
    else if (unit == UNIT_NONE || unit == UNIT_EVENTS || unit == UNIT_BYTES)
        snprintf(text, CELL_SIZE, "%" PRIu64, value);
    else
        format_quantity(text, unit, (double)value);
}

static const char *cell_text(const struct cell *cell, char buffer[CELL_SIZE])
{
    if (cell->kind == CELL_ABSENT)
        return "-";
    if (cell->kind == CELL_TEXT)
        return cell->text;
    if (cell->kind == CELL_WHOLE)
        format_whole(buffer, cell->unit, cell->whole);
    else
        format_quantity(buffer, cell->unit, cell->real);
    return buffer;
}

static void append_spaces(GString *line, size_t count)
{
    const size_t start = line->len;

    memset(g_string_set_size(line, start + count)->str + start, ' ', count);
}

static void append(struct page *page, const char *text, const struct column *column)
{
    const size_t padding = column->width - MIN(column->width, strlen(text));

    append_spaces(page->line, column->is_text ? 0 : padding);
    g_string_append(page->line, text);
    append_spaces(page->line, (column->is_text ? padding : 0) + GAP);
}

static void end_line(struct page *page)
{
    if (page->lines_left > 0) {
        fprintf(page->out, "%s\n", g_strchomp(page->line->str));
        page->lines_left--;
    }
    g_string_truncate(page->line, 0);
    page->blank = false;
}

static void write_values(struct page *page, const struct section *section)
{
    const struct cell *cells = section_row(section, 0);
    struct column names = {.is_text = true};
    char buffer[CELL_SIZE];

    for (guint i = 0; i < section->cells->len; i++)
        names.width = MAX(names.width, strlen(cells[i].name));
    for (guint i = 0; i < section->cells->len; i++) {
        append_spaces(page->line, section->name != NULL ? GAP : 0);
        append(page, cells[i].name, &names);
        g_string_append(page->line, cell_text(&cells[i], buffer));
        if (cells[i].kind == CELL_WHOLE && cells[i].unit == UNIT_BYTES && cells[i].whole >= 1000) {
            format_scaled(buffer, (double)cells[i].whole, "B");
            g_string_append_printf(page->line, " (%s)", buffer);
        }
        end_line(page);
    }
}

static void measure_row(const struct cell *cells, struct column *columns, size_t count)
{
    char buffer[CELL_SIZE];

    for (size_t i = 0; i < count; i++) {
        const size_t width = strlen(cell_text(&cells[i], buffer));

        columns[i].width = MAX(columns[i].width, MAX(width, strlen(cells[i].name)));
        columns[i].is_text |= cells[i].kind == CELL_TEXT;
        columns[i].shown |=
            cells[i].unit != UNIT_EVENTS || (cells[i].kind == CELL_WHOLE && cells[i].whole > 0);
    }
}

static void write_row(struct page *page, const struct cell *cells, const struct column *columns, size_t count,
                      bool as_heading)
{
    char buffer[CELL_SIZE];

    append_spaces(page->line, GAP);
    for (size_t i = 0; i < count; i++)
        if (columns[i].shown)
            append(page, as_heading ? cells[i].name : cell_text(&cells[i], buffer), &columns[i]);
    end_line(page);
}

static void write_table(struct page *page, const struct section *section)
{
    const size_t count = section_columns(section);
    const size_t rows = MIN(section->rows, page->lines_left);
    g_autofree struct column *columns = g_new0(struct column, count);

    for (size_t row = 0; row < rows; row++)
        measure_row(section_row(section, row), columns, count);
    if (rows > 0)
        write_row(page, section_row(section, 0), columns, count, true);
    for (size_t row = 0; row < rows; row++)
        write_row(page, section_row(section, row), columns, count, false);
}

static void write_title(struct page *page, const struct section *section)
{
    if (!page->blank)
        end_line(page);
    g_string_printf(page->line, section->is_table ? "%s (%zu)" : "%s", section->name, section->rows);
    end_line(page);
}

void sheet_write_text(const struct sheet *sheet, size_t max_lines, FILE *out)
{
    g_autoptr(GString) line = g_string_new(NULL);
    struct page page = {out, line, max_lines, true};

    for (guint i = 0; i < sheet->sections->len; i++) {
        const struct section *section = &g_array_index(sheet->sections, struct section, i);

        if (section->name != NULL)
            write_title(&page, section);
        if (section->is_table)
            write_table(&page, section);
        else
            write_values(&page, section);
    }
}
