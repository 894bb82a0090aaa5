#include "config/pattern.h"

#include "config/ranges.h"

/* Bit N says that the steps so far can match the name's first N characters. */
typedef unsigned __int128 positions_t;

struct step {
    char character;
    GArray *ranges; /* for '[' */
};

struct pattern {
    size_t count;
    struct step steps[];
};

static bool parse_steps(struct pattern *pattern, const char *text, GError **error)
{
    while (*text != '\0') {
        struct step *step = &pattern->steps[pattern->count++];

        step->character = *text;
        if (*text == ']')
            return fail(error, ERROR_INVALID, "a ] has no opening [; to match a bracket, write ?");
        if (*text != '[') {
            text += *text == '*' ? strspn(text, "*") : 1;
            continue;
        }
        step->ranges = ranges_parse(&text, error);
        if (step->ranges == NULL)
            return false;
    }
    return true;
}

struct pattern *pattern_new(const char *text, GError **error)
{
    struct pattern *pattern = g_malloc0(sizeof *pattern + strlen(text) * sizeof(struct step));

    if (parse_steps(pattern, text, error))
        return pattern;
    pattern_free(pattern);
    return NULL;
}

void pattern_free(struct pattern *pattern)
{
    for (size_t i = 0; i < pattern->count; i++)
        g_clear_pointer(&pattern->steps[i].ranges, g_array_unref);
    g_free(pattern);
}

static int first_position(positions_t positions)
{
    const uint64_t low = (uint64_t)positions;

    return low != 0 ? __builtin_ctzll(low) : 64 + __builtin_ctzll((uint64_t)(positions >> 64));
}

/* Bit N says that the step matches the first N characters of `rest`. */
static positions_t match_lengths(const struct step *step, const char *rest)
{
    positions_t lengths = 0;
    uint32_t number = 0;

    if (step->ranges == NULL)
        return *rest == step->character || (step->character == '?' && *rest != '\0') ? 2 : 0;
    for (int digits = 1; digits <= RANGE_DIGITS && g_ascii_isdigit(rest[digits - 1]); digits++) {
        number = number * 10 + (uint32_t)(rest[digits - 1] - '0');
        if (ranges_have(step->ranges, number, digits, *rest == '0'))
            lengths |= (positions_t)1 << digits;
    }
    return lengths;
}

static positions_t take_step(const struct step *step, const char *name, positions_t end, positions_t from)
{
    positions_t to = 0;

    if (step->character == '*')
        return (end << 1) - (from & -from); /* from the first position to the end */
    for (; from != 0; from &= from - 1) {
        const int position = first_position(from);

        to |= match_lengths(step, name + position) << position;
    }
    return to;
}

bool pattern_matches(const struct pattern *pattern, const char *name)
{
    const size_t length = strlen(name);

    if (length > NODE_NAME_LENGTH)
        return false;

    const positions_t end = (positions_t)1 << length;
    positions_t positions = 1;

    for (size_t i = 0; i < pattern->count && positions != 0; i++)
        positions = take_step(&pattern->steps[i], name, end, positions);
    return (positions & end) != 0;
}
