// Assertions for tests.
#include "base/testing.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

static bool is_close(double got, double expected, double tolerance) {
    if (isnan(expected))
        return isnan(got);
    if (isinf(expected))
        return got == expected;
    return fabs(got - expected) <= tolerance * fmax(1, fabs(expected));
}

void gr_assert_close(double got, double expected, double tolerance, const char *what,
                     const char *file, int line) {
    if (is_close(got, expected, tolerance))
        return;
    print_error("%s is %.17g, expected %.17g within %g\n", what, got, expected, tolerance);
    _fail(file, line);
}

void gr_assert_contains(const char *text, const char *part, const char *file, int line) {
    if (text && strstr(text, part))
        return;
    print_error("\"%s\" does not contain \"%s\"\n", text ? text : "(null)", part);
    _fail(file, line);
}
