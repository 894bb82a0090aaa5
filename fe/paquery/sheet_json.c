/* Rows go through json-c one at a time: a tree of a whole fabric would take ten times the memory. */
#include "base/clock.h"
#include "fe/paquery/sheet.h"

#include <inttypes.h>
#include <json.h>

static json_object *whole_value(const struct cell *cell)
{
    char text[32];

    switch (cell->unit) {
    case UNIT_ID:
        snprintf(text, sizeof text, "0x%016" PRIx64, cell->whole);
        return json_object_new_string(text);
    case UNIT_FLAG:
        return json_object_new_boolean(cell->whole != 0);
    case UNIT_DURATION:
    case UNIT_TIME:
        snprintf(text, sizeof text, "%" PRIu64 ".%06" PRIu64, cell->whole / USEC_PER_SEC,
                 cell->whole % USEC_PER_SEC);
        return json_object_new_double_s(usec_to_seconds((usec_t)cell->whole), text);
    default:
        return json_object_new_uint64(cell->whole);
    }
}

static json_object *value_of(const struct cell *cell)
{
    switch (cell->kind) {
    case CELL_WHOLE:
        return whole_value(cell);
    case CELL_REAL:
        return json_object_new_double(cell->real);
    case CELL_TEXT:
        return json_object_new_string(cell->text);
    default:
        return NULL;
    }
}

/* An object that is left open can take more members. */
static void write_row(const struct section *section, size_t row, bool leave_open, FILE *out)
{
    json_object *object = json_object_new_object();
    const struct cell *cells = section_row(section, row);
    size_t length = 0;

    for (size_t i = 0; i < section_columns(section); i++)
        json_object_object_add_ex(object, cells[i].name, value_of(&cells[i]),
                                  JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_KEY_IS_CONSTANT);
    const char *text = json_object_to_json_string_length(object, JSON_C_TO_STRING_NOSLASHESCAPE, &length);

    fwrite(text, 1, length - leave_open, out);
    json_object_put(object);
}

static void write_section(const struct section *section, FILE *out)
{
    fprintf(out, "\"%s\":%s", section->name, section->is_table ? "[" : "");
    for (size_t row = 0; row < section->rows; row++) {
        fputs(row > 0 ? "," : "", out);
        write_row(section, row, false, out);
    }
    fputs(section->is_table ? "]" : "", out);
}

void sheet_write_json(const struct sheet *sheet, FILE *out)
{
    const struct section *sections = &g_array_index(sheet->sections, struct section, 0);

    write_row(&sections[0], 0, true, out);
    for (guint i = 1; i < sheet->sections->len; i++) {
        fputs(i > 1 || sections[0].cells->len > 0 ? "," : "", out);
        write_section(&sections[i], out);
    }
    fputs("}\n", out);
}
