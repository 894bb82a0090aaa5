#include "config/file.h"

#include "base/privilege.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail_system(const char *path, GError **error)
{
    return fail(error, ERROR_SYSTEM, "%s: %s", path, g_strerror(errno));
}

static bool read_bytes(const char *path, size_t limit_mib, GString *bytes, GError **error)
{
    struct stat status;

    /* Look before opening: merely opening some devices has effects. */
    if (stat(path, &status) != 0)
        return fail_system(path, error);
    if (!S_ISREG(status.st_mode))
        return fail(error, ERROR_INVALID, "%s: not a regular file", path);

    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    char block[16384];
    ssize_t count;

    if (file < 0)
        return fail_system(path, error);
    while ((count = read(file, block, sizeof block)) > 0 &&
           bytes->len + (size_t)count <= limit_mib * MEBIBYTE)
        g_string_append_len(bytes, block, count);
    if (count < 0)
        fail_system(path, error);
    else if (count > 0)
        fail(error, ERROR_FULL, "%s: larger than the limit of %zu MiB", path, limit_mib);
    close(file);
    return count == 0;
}

/* NULL unless the bytes are text. */
static char *decode(const GString *bytes)
{
    size_t length = bytes->len;
    const bool wide = g_str_has_prefix(bytes->str, "\xff\xfe") || g_str_has_prefix(bytes->str, "\xfe\xff");
    g_autofree char *text =
        wide ? g_convert(bytes->str, (gssize)length, "UTF-8", "UTF-16", NULL, &length, NULL)
             : g_strdup(bytes->str);

    return text != NULL && strlen(text) == length ? g_steal_pointer(&text) : NULL;
}

static void tidy(char *text)
{
    const char *from = g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text;

    for (; *from != '\0'; from++)
        if (*from != '\r')
            *text++ = *from;
        else if (from[1] != '\n')
            *text++ = '\n';
    *text = '\0';
}

char *file_read_text(const char *path, size_t limit_mib, GError **error)
{
    g_autoptr(GString) bytes = g_string_new(NULL);

    if (!read_bytes(path, limit_mib, bytes, error))
        return NULL;

    char *text = decode(bytes);

    if (text == NULL)
        fail(error, ERROR_INVALID, "%s: not text; save it as UTF-8", path);
    else
        tidy(text);
    return text;
}

char *file_read_secret(const char *path, size_t limit_mib, GError **error)
{
    privilege_raise();
    char *text = file_read_text(path, limit_mib, error);
    privilege_lower();

    return text;
}

char *file_beside(const char *file, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(file);

    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(folder, path, NULL);
}

void file_locate_error(GError **error, const char *path, unsigned line)
{
    if (error != NULL && *error != NULL)
        text_make_plain((*error)->message, (*error)->message, strlen((*error)->message));
    g_prefix_error(error, "%s:%u: ", path, line);
}
