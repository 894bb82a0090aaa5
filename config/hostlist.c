#include "config/hostlist.h"

#include "config/ranges.h"

#define SEPARATORS ", \t\n"
#define HOST_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-."

/* Plain text, or one pair of brackets and the number that it has reached. */
struct piece {
    const char *text;
    size_t length;
    GArray *ranges;
    unsigned range;
    uint32_t offset;
};

static void clear_piece(void *data)
{
    struct piece *piece = data;

    g_clear_pointer(&piece->ranges, g_array_unref);
}

static bool parse_piece(const char **text, struct piece *piece, GError **error)
{
    *piece = (struct piece){.text = *text, .length = strspn(*text, HOST_CHARACTERS)};
    *text += piece->length;
    if (piece->length > 0)
        return true;
    if (**text != '[')
        return fail(error, ERROR_INVALID,
                    "a host list cannot hold \"%c\" (at \"%.20s\"); for wildcards, use <NodeDesc>", **text,
                    *text);
    piece->ranges = ranges_parse(text, error);
    return piece->ranges != NULL;
}

/* Returns how many spellings the piece has, up to one past the limit, and adds the longest to *length. */
static uint64_t measure(const struct piece *piece, size_t *length)
{
    uint64_t count = 0;
    int longest = 0;

    *length += piece->length;
    if (piece->ranges == NULL)
        return 1;
    for (unsigned i = 0; i < piece->ranges->len; i++) {
        const struct range *range = &g_array_index(piece->ranges, struct range, i);
        const int digits = g_snprintf(NULL, 0, "%0*u", range->width, range->high);

        count += range->high - range->low + 1;
        longest = MAX(longest, digits);
    }
    *length += (size_t)longest;
    return MIN(count, MAX_HOSTS + 1);
}

/* Checks the limits before any name is made, so that refusing is quick. */
static bool parse_entry(const char **text, GArray *pieces, size_t *total, GError **error)
{
    const char *start = *text;
    uint64_t count = 1;
    size_t length = 0;

    while (strchr(SEPARATORS, **text) == NULL) {
        struct piece piece;

        if (!parse_piece(text, &piece, error))
            return false;
        g_array_append_val(pieces, piece);
        count *= measure(&piece, &length);
        if (*total + count > MAX_HOSTS)
            return fail(error, ERROR_FULL, "the host lists name more than %d hosts in all", MAX_HOSTS);
        if (length > NODE_NAME_LENGTH)
            return fail(error, ERROR_INVALID, "host \"%.20s...\" is longer than %d characters", start,
                        NODE_NAME_LENGTH);
    }
    *total += count;
    return true;
}

static char *spell(const GArray *pieces)
{
    char name[NODE_NAME_LENGTH + 1];
    size_t length = 0;

    for (unsigned i = 0; i < pieces->len; i++) {
        const struct piece *piece = &g_array_index(pieces, struct piece, i);

        memcpy(name + length, piece->text, piece->length);
        length += piece->length;
        if (piece->ranges != NULL) {
            const struct range *range = &g_array_index(piece->ranges, struct range, piece->range);

            length += (size_t)g_snprintf(name + length, sizeof name - length, "%0*u", range->width,
                                         range->low + piece->offset);
        }
    }
    return g_strndup(name, length);
}

/* Turns the pieces like the wheels of an odometer. False once all have come round. */
static bool advance(GArray *pieces)
{
    for (unsigned i = 0; i < pieces->len; i++) {
        struct piece *piece = &g_array_index(pieces, struct piece, i);

        if (piece->ranges == NULL)
            continue;

        const struct range *range = &g_array_index(piece->ranges, struct range, piece->range);

        if (++piece->offset <= range->high - range->low)
            return true;
        piece->offset = 0;
        if (++piece->range < piece->ranges->len)
            return true;
        piece->range = 0;
    }
    return false;
}

bool hostlist_expand(const char *list, GHashTable *hosts, size_t *total, GError **error)
{
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(struct piece));

    g_array_set_clear_func(pieces, clear_piece);
    for (list += strspn(list, SEPARATORS); *list != '\0'; list += strspn(list, SEPARATORS)) {
        g_array_set_size(pieces, 0);
        if (!parse_entry(&list, pieces, total, error))
            return false;
        do
            g_hash_table_add(hosts, spell(pieces));
        while (advance(pieces));
    }
    return true;
}
