// Errors keep their first cause, however long the text around it.
#include "base/testing.h"

#include "base/error.h"

#include <string.h>

static void the_first_failure_stays(void **state) {
    (void)state;
    gr_error error = {0};
    assert_false(gr_fail(&error, GR_IO, "cause %d", 1));
    assert_false(gr_fail(&error, GR_INVALID, "cause %d", 2));
    assert_int_equal(error.status, GR_IO);
    assert_string_equal(error.message, "cause 1");
}

static void prefixes_nest(void **state) {
    (void)state;
    gr_error error = {0};
    gr_fail(&error, GR_FORMAT, "100%% wrong");
    assert_false(gr_error_prefix(&error, "line %d", 3));
    assert_false(gr_error_prefix(&error, "%s", "50%s.txt"));
    assert_int_equal(error.status, GR_FORMAT);
    assert_string_equal(error.message, "50%s.txt: line 3: 100% wrong");
}

static void a_long_prefix_loses_its_start(void **state) {
    (void)state;
    const int lengths[] = {500, 3000};
    for (size_t i = 0; i < GR_COUNT(lengths); i++) {
        gr_error error = {0};
        gr_fail(&error, GR_IO, "the cause");
        gr_error_prefix(&error, "%0*d/name", lengths[i], 0);
        assert_int_equal(strlen(error.message), sizeof error.message - 1);
        assert_contains(error.message, "0/name: the cause");
    }
}

static void a_long_cause_is_cut_to_fit(void **state) {
    (void)state;
    gr_error error = {0};
    gr_fail(&error, GR_IO, "start%01000d", 0);
    gr_error_prefix(&error, "file");
    assert_int_equal(strlen(error.message), sizeof error.message - 1);
    assert_contains(error.message, "start0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_failure_stays),
        cmocka_unit_test(prefixes_nest),
        cmocka_unit_test(a_long_prefix_loses_its_start),
        cmocka_unit_test(a_long_cause_is_cut_to_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
