#include "base/text.h"

#include <glib.h>

void text_mask_unprintable(char *text)
{
    for (char *c = text; *c != '\0'; c++)
        if (!g_ascii_isprint(*c))
            *c = '?';
}

void text_make_plain(char *plain, const char *text, size_t length)
{
    length = strnlen(text, length);
    memmove(plain, text, length);
    plain[length] = '\0';
    text_mask_unprintable(g_strstrip(plain));
}
