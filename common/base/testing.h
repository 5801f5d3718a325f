// cmocka, with tests that list themselves and the two assertions that it lacks.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define GR_COUNT(array) (sizeof(array) / sizeof(array)[0])

enum { GR_TEST_SKIPPED = 77 }; // the exit status that ctest reports as skipped

// TEST(name) { ... } defines a test. TEST_WITH also names cmocka's setup and teardown, either of
// which may be NULL; what the setup leaves is in `*state`. A program with no `main` runs those of
// its tests/test_*.c. One that has a `main` calls RUN_TESTS(), for those of the same file. They run
// in the order in which they are written, and the result is how many failed.
#define TEST(name) TEST_WITH(name, NULL, NULL)
#define TEST_WITH(name, setup, teardown)                \
    LIST_TEST(name, #name, name, setup, teardown, NULL) \
    TEST_BODY(name)
#define RUN_TESTS() gr_run_tests(__FILE__)

#define TEST_BODY(name) static void name(__attribute__((unused)) void **state)
#define LIST_TEST(id, label, name, ...)                                         \
    TEST_BODY(name);                                                            \
    __attribute__((constructor(1000 + __LINE__))) static void list_##id(void) { \
        gr_list_test(__FILE__, (struct CMUnitTest){label, name, __VA_ARGS__});  \
    }

void gr_list_test(const char *file, struct CMUnitTest test);
int gr_run_tests(const char *files); // of each file whose path holds this, such as "tests/gpt/"

// Passes if |got - expected| <= tolerance * max(1, |expected|). NaN and the infinities match only
// themselves.
#define assert_close(got, expected, tolerance) \
    gr_assert_close(got, expected, tolerance, #got, __FILE__, __LINE__)
#define assert_contains(text, part) gr_assert_contains(text, part, __FILE__, __LINE__)

void gr_assert_close(double got, double expected, double tolerance, const char *what,
                     const char *file, int line);
void gr_assert_contains(const char *text, const char *part, const char *file, int line);

// Where a file of the source tree, whose path was compiled in, lies now: GRADUS_SOURCE_DIR in the
// environment names a tree that has moved. The result lasts until the next call.
const char *gr_source_path(const char *path);

// Whether the tree that this was built from had that chapter's folder.
bool gr_has_chapter(const char *folder);

// Removes a test's scratch folder, with all that is in it.
void gr_remove_folder(const char *folder);
