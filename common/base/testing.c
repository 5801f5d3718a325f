// The list of a program's tests, assertions for them, and the place of their files.
#include "base/testing.h"

#include <ftw.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TESTS = 512 };

static struct CMUnitTest listed[MAX_TESTS];
static const char *listed_files[MAX_TESTS];
static size_t listed_count;

void gr_list_test(const char *file, struct CMUnitTest test) {
    assert_true(listed_count < MAX_TESTS);
    listed_files[listed_count] = file;
    listed[listed_count++] = test;
}

int gr_run_tests(const char *files) {
    struct CMUnitTest tests[MAX_TESTS];
    size_t count = 0;
    for (size_t i = 0; i < listed_count; i++) {
        if (strstr(listed_files[i], files))
            tests[count++] = listed[i];
    }
    assert_true(count > 0);
    return _cmocka_run_group_tests(files, tests, count, NULL, NULL);
}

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

const char *gr_source_path(const char *path) {
    static char moved[PATH_MAX];
    const char *root = getenv("GRADUS_SOURCE_DIR");
    size_t length = strlen(GR_ROOT);
    if (!root || strncmp(path, GR_ROOT, length) != 0)
        return path;
    snprintf(moved, sizeof moved, "%s%s", root, path + length);
    return moved;
}

bool gr_has_chapter(const char *folder) {
    return strstr(GR_CHAPTERS, folder) != NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void gr_remove_folder(const char *folder) {
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
