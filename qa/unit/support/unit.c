#include "qa/unit/support/unit.h"

#include <glib/gstdio.h>
#include <math.h>

_Atomic usec_t test_now = USEC_PER_SEC;

_Atomic usec_t test_wall_step;
const char *_Atomic test_boot = "first";

static usec_t steady(void)
{
    return test_now;
}

static usec_t wall(void)
{
    return TEST_EPOCH + test_now + test_wall_step;
}

static const char *boot(void)
{
    return test_boot;
}

const struct clock test_clock = {.steady = steady, .wall = wall, .boot = boot};

void check_near(double actual, double expected, double tolerance, const char *file, int line)
{
    if (fabs(actual - expected) <= tolerance)
        return;
    print_error("%.12g is not within %g of %.12g\n", actual, tolerance, expected);
    _fail(file, line);
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (text != NULL && strstr(text, part) != NULL)
        return;
    print_error("\"%s\" does not contain \"%s\"\n", text != NULL ? text : "(null)", part);
    _fail(file, line);
}

char *scratch_directory(void)
{
    char *path = g_dir_make_tmp("fabric-XXXXXX", NULL);

    assert_non_null(path);
    return path;
}

void remove_directory(const char *path)
{
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);

    for (const char *name; (name = g_dir_read_name(directory)) != NULL;) {
        g_autofree char *file = g_build_filename(path, name, NULL);

        assert_int_equal(g_remove(file), 0);
    }
    assert_int_equal(g_rmdir(path), 0);
}
