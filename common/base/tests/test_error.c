// Errors keep their first cause, however long the text around it.
#include "base/testing.h"

#include "base/error.h"

#include <string.h>

TEST(the_first_failure_stays) {
    gr_error error = {0};
    assert_false(gr_fail(&error, GR_IO, "cause %d", 1));
    assert_false(gr_fail(&error, GR_INVALID, "cause %d", 2));
    assert_int_equal(error.status, GR_IO);
    assert_string_equal(error.message, "cause 1");
}

TEST(prefixes_nest) {
    gr_error error = {0};
    gr_fail(&error, GR_FORMAT, "100%% wrong");
    assert_false(gr_error_prefix(&error, "line %d", 3));
    assert_false(gr_error_prefix(&error, "%s", "50%s.txt"));
    assert_int_equal(error.status, GR_FORMAT);
    assert_string_equal(error.message, "50%s.txt: line 3: 100% wrong");
}

TEST(a_long_prefix_loses_its_start) {
    const int lengths[] = {500, 3000};
    for (size_t i = 0; i < GR_COUNT(lengths); i++) {
        gr_error error = {0};
        gr_fail(&error, GR_IO, "the cause");
        gr_error_prefix(&error, "%0*d/name", lengths[i], 0);
        assert_int_equal(strlen(error.message), sizeof error.message - 1);
        assert_contains(error.message, "0/name: the cause");
    }
}

TEST(a_long_cause_is_cut_to_fit) {
    gr_error error = {0};
    gr_fail(&error, GR_IO, "start%01000d", 0);
    gr_error_prefix(&error, "file");
    assert_int_equal(strlen(error.message), sizeof error.message - 1);
    assert_contains(error.message, "start0");
}
