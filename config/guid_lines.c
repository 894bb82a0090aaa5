#include "config/guid_lines.h"

#include "config/file.h"

/* The value in what follows a GUID, or NULL if its quotes are wrong. */
static char *cut_value(char *rest)
{
    char *value = g_strchug(rest);
    const bool quoted = *value == '"';

    value += quoted;

    char *end = value + strcspn(value, quoted ? "\"" : "\"#");

    if (quoted != (*end == '"'))
        return NULL;
    if (quoted && *g_strchug(end + 1) != '\0' && end[1] != '#')
        return NULL;
    *end = '\0';
    return g_strstrip(value);
}

static bool parse_line(char *line, guid_line_fn *take, void *context, GError **error)
{
    if (*g_strchug(line) == '\0' || *line == '#')
        return true;

    const size_t digits =
        g_ascii_strncasecmp(line, "0x", 2) == 0 ? strspn(line + 2, "0123456789abcdefABCDEF") : 0;

    if (digits == 0 || digits > 16 || strchr(" \t\"", line[2 + digits]) == NULL)
        return fail(error, ERROR_INVALID,
                    "a line must start with a GUID (0x and up to 16 hex digits) and a space, or with #");

    const uint64_t guid = g_ascii_strtoull(line, NULL, 16);
    const char *value = cut_value(line + 2 + digits);

    if (value == NULL)
        return fail(error, ERROR_INVALID,
                    "double quotes must come as one pair, around all that follows the GUID");
    if (*value == '\0')
        return fail(error, ERROR_INVALID, "nothing follows the GUID");
    return take(context, guid, value, error);
}

bool guid_lines_parse(char *text, const char *path, guid_line_fn *take, void *context, GError **error)
{
    for (unsigned number = 1; text != NULL; number++)
        if (!parse_line(strsep(&text, "\n"), take, context, error)) {
            file_locate_error(error, path, number);
            return false;
        }
    return true;
}
