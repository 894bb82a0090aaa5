/* Host lists and patterns, against spelling out every name and matching those with fnmatch(). */
#include "qa/unit/support/unit.h"

#include "config/hostlist.h"
#include "config/pattern.h"

#include <fnmatch.h>

static GHashTable *new_set(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static char random_character(GRand *random, const char *alphabet)
{
    return alphabet[g_rand_int_range(random, 0, (int)strlen(alphabet))];
}

/* Appends one character or pair of brackets, and returns all that it stands for. */
static GPtrArray *random_piece(GRand *random, const char *alphabet, GString *text)
{
    GPtrArray *spellings = g_ptr_array_new_with_free_func(g_free);
    const char first = random_character(random, alphabet);

    g_string_append_c(text, first);
    if (first != '[') {
        g_ptr_array_add(spellings, g_strnfill(1, first));
        return spellings;
    }
    for (int left = g_rand_int_range(random, 1, 3); left > 0; left--) {
        const int width = g_rand_int_range(random, 1, 4);
        const int low = g_rand_int_range(random, 0, 12);
        const int high = low + g_rand_int_range(random, 0, 3);

        g_string_append_printf(text, "%0*d", width, low);
        if (high > low)
            g_string_append_printf(text, "-%0*d", width, high);
        g_string_append_c(text, left > 1 ? ',' : ']');
        for (int number = low; number <= high; number++)
            g_ptr_array_add(spellings, g_strdup_printf("%0*d", width, number));
    }
    return spellings;
}

/* The same for several pieces in a row. */
static GPtrArray *random_entry(GRand *random, const char *alphabet, GString *text)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(names, g_strdup(""));
    for (int left = g_rand_int_range(random, 1, 6); left > 0; left--) {
        g_autoptr(GPtrArray) heads = names;
        g_autoptr(GPtrArray) tails = random_piece(random, alphabet, text);

        names = g_ptr_array_new_with_free_func(g_free);
        for (unsigned i = 0; i < heads->len * tails->len; i++)
            g_ptr_array_add(names,
                            g_strconcat(heads->pdata[i / tails->len], tails->pdata[i % tails->len], NULL));
    }
    return names;
}

TEST(host_lists_equal_naive_expansion)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (int round = 0; round < 500; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        g_autoptr(GHashTable) expected = new_set();
        g_autoptr(GHashTable) hosts = new_set();
        size_t expected_total = 0;
        size_t total = 0;

        for (int entry = 0; entry < 3; entry++) {
            g_autoptr(GPtrArray) names = random_entry(random, "ab0-[[", text);

            for (unsigned i = 0; i < names->len; i++)
                g_hash_table_add(expected, g_strdup(names->pdata[i]));
            expected_total += names->len;
            g_string_append_c(text, random_character(random, ", \n\t"));
        }
        assert_true(hostlist_expand(text->str, hosts, &total, NULL));
        assert_int_equal(total, expected_total);
        assert_int_equal(g_hash_table_size(hosts), g_hash_table_size(expected));

        g_autofree const char **keys = (const char **)g_hash_table_get_keys_as_array(expected, NULL);

        for (const char **key = keys; *key != NULL; key++)
            if (!g_hash_table_contains(hosts, *key))
                fail_msg("\"%s\" lacks %s\n", text->str, *key);
    }
}

TEST(patterns_equal_naive_expansion)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    int matches = 0;

    for (int round = 0; round < 1000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        g_autoptr(GPtrArray) globs = random_entry(random, "a01**?[[", text);
        struct pattern *pattern = pattern_new(text->str, NULL);

        for (int trial = 0; trial < 100; trial++) {
            char name[65] = "";
            bool expected = false;

            for (int i = trial < 5 ? 64 : g_rand_int_range(random, 0, 7); i > 0; i--)
                name[i - 1] = random_character(random, "a00112");
            for (unsigned i = 0; i < globs->len && !expected; i++)
                expected = fnmatch(globs->pdata[i], name, 0) == 0;
            if (pattern_matches(pattern, name) != expected)
                fail_msg("\"%s\" on \"%s\" should give %d\n", text->str, name, expected);
            matches += expected;
        }
        pattern_free(pattern);
    }
    assert_in_range(matches, 5000, 95000);
}

TEST(a_pattern_that_would_stall_backtracking_finishes)
{
    g_autofree char *name = g_strnfill(64, '1');
    struct pattern *pattern =
        pattern_new("*1*1*1*1*1*1*1*1*1*1*1*1*1*1*1*1*1*1*1*1*1*1*[1-999]*[1-999]*2", NULL);

    assert_false(pattern_matches(pattern, name));
    name[63] = '2';
    assert_true(pattern_matches(pattern, name));
    pattern_free(pattern);
}

TEST(hosts_may_be_as_long_as_a_description)
{
    g_autoptr(GHashTable) hosts = new_set();
    g_autofree char *fits = g_strdup_printf("%062d[9-10]", 0);
    g_autofree char *longest = g_strdup_printf("%064d", 10);
    g_autofree char *too_long = g_strdup_printf("%063d[9-10]", 0);
    size_t total = 0;

    assert_true(hostlist_expand(fits, hosts, &total, NULL));
    assert_true(g_hash_table_contains(hosts, longest));
    assert_false(hostlist_expand(too_long, hosts, &total, NULL));
}

RUN_TESTS(CASE(host_lists_equal_naive_expansion), CASE(patterns_equal_naive_expansion),
          CASE(a_pattern_that_would_stall_backtracking_finishes), CASE(hosts_may_be_as_long_as_a_description))
