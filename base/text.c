#include "base/text.h"

#include <glib.h>

void text_make_plain(char *plain, const char *text, size_t length)
{
    length = strnlen(text, length);
    memmove(plain, text, length);
    plain[length] = '\0';
    for (char *c = g_strstrip(plain); *c != '\0'; c++)
        if (!g_ascii_isprint(*c))
            *c = '?';
}
