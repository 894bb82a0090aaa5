#include "config/ranges.h"

static const char *skip_space(const char *text)
{
    return text + strspn(text, " \t\n");
}

/* Returns the number of digits, or 0 if there are none or too many. */
static int parse_number(const char **text, uint32_t *number)
{
    const char *start = skip_space(*text);
    const size_t digits = strspn(start, "0123456789");

    *number = (uint32_t)g_ascii_strtoull(start, NULL, 10);
    *text = skip_space(start + digits);
    return digits <= RANGE_DIGITS ? (int)digits : 0;
}

/* Returns what is wrong, or NULL. */
static const char *parse_range(const char **text, struct range *range)
{
    int high_width = range->width = parse_number(text, &range->low);
    bool high_padded = false;

    range->high = range->low;
    if (**text == '-') {
        *text = skip_space(*text + 1);
        high_padded = **text == '0';
        high_width = parse_number(text, &range->high);
    }
    if (**text == '\0')
        return "has no closing ]";
    if (range->width == 0 || high_width == 0 || (**text != ',' && **text != ']'))
        return "must hold numbers of up to " G_STRINGIFY(RANGE_DIGITS) " digits and ranges, like [01-16,20]";
    if (range->low > range->high)
        return "has a range that runs backwards";
    if (high_padded && high_width != range->width)
        return "has a range whose ends are padded differently";
    return NULL;
}

GArray *ranges_parse(const char **text, GError **error)
{
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(struct range));
    const char *start = *text;

    while (*(*text)++ != ']') {
        struct range range;
        const char *fault = parse_range(text, &range);

        if (fault != NULL) {
            const size_t length = strcspn(start, "]") + 1;

            fail(error, ERROR_INVALID, "\"%.*s\" %s", (int)MIN(length, 64), start, fault);
            return NULL;
        }
        g_array_append_val(ranges, range);
    }
    return g_steal_pointer(&ranges);
}

bool ranges_have(const GArray *ranges, uint32_t number, int digits, bool leading_zero)
{
    for (unsigned i = 0; i < ranges->len; i++) {
        const struct range *range = &g_array_index(ranges, struct range, i);

        if (number >= range->low && number <= range->high &&
            (digits == range->width || (digits > range->width && !leading_zero)))
            return true;
    }
    return false;
}
