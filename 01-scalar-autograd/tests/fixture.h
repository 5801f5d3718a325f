// Gives each test a new tape as its state.
#pragma once

#include "base/testing.h"

#include <gradus/value.h>

#define WITH_TAPE(test) TEST_WITH(test, create_tape, destroy_tape)

static inline int create_tape(void **state) {
    *state = gr_tape_create();
    return *state ? 0 : -1;
}

// A failure that the test did not expect, and so did not clear, fails it.
static inline int destroy_tape(void **state) {
    assert_string_equal(gr_tape_error(*state), "");
    gr_tape_destroy(*state);
    return 0;
}

// Checks the tape's failure, and clears it.
static inline void assert_failed(gr_tape *tape, gr_status status, const char *message) {
    assert_contains(gr_tape_error(tape), message);
    assert_int_equal(gr_tape_status(tape), status);
    gr_tape_clear_error(tape);
}
