#include "sim/server/script.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

bool script_run(struct kernel *kernel, const char *source, const char *text, GString *answer, GError **error)
{
    g_auto(GStrv) lines = g_strsplit_set(text, "\n", -1);

    for (size_t i = 0; lines[i] != NULL; i++) {
        const size_t mark = g_str_has_prefix(lines[i], BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
        const char *line = g_strstrip(lines[i] + mark);

        if (*line != '\0' && !kernel_command(kernel, line, answer, error)) {
            g_prefix_error(error, "%s:%zu: ", source, i + 1);
            return false;
        }
    }
    return true;
}
