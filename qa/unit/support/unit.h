/* What every unit test needs. */
#pragma once

#include "base/clock.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <glib.h>

/* cmocka's fail() would hide the project's. Use fail_msg(). */
#undef fail
#undef fail_msg
#define fail_msg(...) (print_error(__VA_ARGS__), _fail(__FILE__, __LINE__))

#define TEST(name) static void name(void **state G_GNUC_UNUSED)

#define RUN_TESTS(...)                                                                                       \
    int main(void)                                                                                           \
    {                                                                                                        \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                                     \
        return cmocka_run_group_tests_name(__FILE__, tests, NULL, NULL);                                     \
    }

#define CASE(name) cmocka_unit_test(name)

#define assert_near(actual, expected, tolerance) check_near(actual, expected, tolerance, __FILE__, __LINE__)
void check_near(double actual, double expected, double tolerance, const char *file, int line);

#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
void check_contains(const char *text, const char *part, const char *file, int line);

/* A clock that moves only when a test moves it. Its wall time starts at 2027-01-01 00:00 UTC. */
#define TEST_EPOCH (INT64_C(1798761600) * USEC_PER_SEC)
extern const struct clock test_clock;
extern _Atomic usec_t test_now;
extern _Atomic usec_t test_wall_step; /* added to the wall time alone */
extern const char *_Atomic test_boot;

/* A new directory, and its removal with the files in it. */
char *scratch_directory(void);
void remove_directory(const char *path);
