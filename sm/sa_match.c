/* The components of records, and comparing them with a request's. */
#include "sm/sa_records.h"

#define MATCH_CAPABILITY_BITS (UINT32_C(1) << 31)
#define SLOWEST_RATE 2

static const uint32_t rates[] = {
    [2] = 2500,    [3] = 10000,   [4] = 30000,   [5] = 5000,    [6] = 20000,    [7] = 40000,
    [8] = 60000,   [9] = 80000,   [10] = 120000, [11] = 14000,  [12] = 56000,   [13] = 112000,
    [14] = 168000, [15] = 25000,  [16] = 100000, [17] = 200000, [18] = 300000,  [19] = 28000,
    [20] = 50000,  [21] = 400000, [22] = 600000, [23] = 800000, [24] = 1200000,
};

uint32_t sa_rate_megabits(uint64_t code)
{
    return code < G_N_ELEMENTS(rates) ? rates[code] : UINT32_MAX;
}

uint8_t sa_rate_code(uint32_t megabits)
{
    size_t best = SLOWEST_RATE;

    for (size_t code = best; code < G_N_ELEMENTS(rates); code++)
        if (rates[code] <= megabits && rates[code] > rates[best])
            best = code;
    return (uint8_t)best;
}

/* 0 for a component that the type does not have. */
static unsigned width_of(const struct sa_type *type, unsigned component)
{
    const unsigned end = type->starts[component + 1];

    return end > 0 ? end - type->starts[component] : 0;
}

static uint64_t ones(unsigned width)
{
    return width < 64 ? (UINT64_C(1) << width) - 1 : UINT64_MAX;
}

uint64_t sa_get(const struct sa_type *type, const uint8_t *record, unsigned component)
{
    const unsigned end = type->starts[component + 1];
    uint64_t value = 0;

    for (size_t i = sa_offset(type, component); i * 8 < end; i++)
        value = value << 8 | record[i];
    return (value >> (-end % 8)) & ones(width_of(type, component));
}

void sa_put(const struct sa_type *type, uint8_t *record, unsigned component, uint64_t value)
{
    const unsigned end = type->starts[component + 1];
    uint64_t mask = ones(width_of(type, component)) << (-end % 8);

    value <<= -end % 8;
    for (size_t i = (end - 1) / 8; mask != 0; i--, mask >>= 8, value >>= 8)
        record[i] = (uint8_t)((record[i] & ~mask) | (value & mask));
}

void sa_put_exactly(const struct sa_type *type, uint8_t *record, unsigned component, uint8_t code)
{
    sa_put(type, record, component - 1, UMAD_SA_SELECTOR_EXACTLY);
    sa_put(type, record, component, code);
}

void sa_copy_given(const struct sa_query *query, uint8_t *record, uint64_t components)
{
    for (uint64_t left = components & query->mask; left != 0; left &= left - 1) {
        const unsigned component = (unsigned)__builtin_ctzll(left);
        const unsigned width = width_of(query->type, component);

        if (width > 64)
            memcpy(record + sa_offset(query->type, component), sa_wanted_bytes(query, component), width / 8);
        else if (width > 0)
            sa_put(query->type, record, component, sa_wanted(query, component));
    }
}

static uint64_t magnitude(enum sa_rule rule, uint64_t code)
{
    return rule == RULE_RATE ? sa_rate_megabits(code) : code;
}

static bool is_selected(const struct sa_query *query, unsigned component, uint64_t code)
{
    const enum sa_rule rule = query->type->rules[component];
    const uint64_t ours = magnitude(rule, code);
    const uint64_t theirs = magnitude(rule, sa_wanted(query, component));

    switch (sa_given(query, component - 1) ? sa_wanted(query, component - 1) : UMAD_SA_SELECTOR_EXACTLY) {
    case UMAD_SA_SELECTOR_GREATER_THAN:
        return ours > theirs;
    case UMAD_SA_SELECTOR_LESS_THAN:
        return ours < theirs;
    case UMAD_SA_SELECTOR_EXACTLY:
        return ours == theirs;
    default:
        return true;
    }
}

bool sa_settle(const struct sa_query *query, uint8_t *record, unsigned component, uint8_t best)
{
    const enum sa_rule rule = query->type->rules[component];
    const uint8_t lowest = rule == RULE_RATE ? SLOWEST_RATE : rule == RULE_MTU;

    while (sa_given(query, component) && !is_selected(query, component, best)) {
        if (best <= lowest)
            return false;
        best = rule == RULE_RATE ? sa_rate_code(sa_rate_megabits(best) - 1) : (uint8_t)(best - 1);
    }
    sa_put_exactly(query->type, record, component, best);
    return true;
}

static bool component_matches(const struct sa_query *query, const uint8_t *record, unsigned component)
{
    const struct sa_type *type = query->type;
    const enum sa_rule rule = type->rules[component];
    const unsigned width = width_of(type, component);

    if (width == 0 || rule == RULE_IGNORED)
        return true;
    if (width > 64)
        return memcmp(record + sa_offset(type, component), sa_wanted_bytes(query, component), width / 8) == 0;
    const uint64_t ours = sa_get(type, record, component);
    const uint64_t theirs = sa_wanted(query, component);

    if (rule >= RULE_MTU)
        return is_selected(query, component, ours);
    if (rule == RULE_CAPABILITIES && (query->modifier & MATCH_CAPABILITY_BITS) != 0)
        return (ours & theirs) == theirs;
    return rule == RULE_PKEY ? (ours | PKEY_FULL) == (theirs | PKEY_FULL) : ours == theirs;
}

bool sa_matches(const struct sa_query *query, const uint8_t *record, uint64_t components)
{
    for (uint64_t left = components & query->mask; left != 0; left &= left - 1)
        if (!component_matches(query, record, (unsigned)__builtin_ctzll(left)))
            return false;
    return true;
}

void sa_append(struct sa_query *query, const uint8_t *record)
{
    const struct sa_type *type = query->type;

    if (query->count > query->room)
        return;
    query->count++;
    g_byte_array_append(query->reply, record, type->size);
    const uint8_t *secret = query->trusted ? NULL : memchr(type->rules, RULE_SECRET, sizeof type->rules);

    if (secret != NULL) {
        const unsigned component = (unsigned)(secret - type->rules);

        memset(query->reply->data + query->reply->len - type->size + sa_offset(type, component), 0,
               width_of(type, component) / 8);
    }
}

void sa_offer(struct sa_query *query, const uint8_t *record)
{
    if (sa_matches(query, record, UINT64_MAX))
        sa_append(query, record);
}
