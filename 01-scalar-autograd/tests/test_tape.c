// Rewinding, memory and errors.
#include "fixture.h"

#include "base/alloc.h"
#include "scalar_tape.h"

#include <math.h>

WITH_TAPE(rewinding_keeps_gradients_and_reuses_memory) {
    gr_tape *tape = *state;
    gr_value w = gr_value_new(tape, 3);
    gr_value shared = gr_value_mul(w, w); // not a leaf, yet before the mark
    size_t mark = gr_tape_mark(tape);
    uint64_t allocations = gr_allocation_count();
    for (int sample = 1; sample <= 1000; sample++) {
        gr_value_backward(gr_value_scale(shared, sample));
        gr_tape_rewind(tape, mark);
    }
    assert_int_equal(gr_allocation_count(), allocations);
    assert_int_equal(gr_tape_mark(tape), 2);
    assert_close(gr_value_grad(w), 6 * 500500, 0);
}

WITH_TAPE(a_forgotten_value_is_refused) {
    gr_tape *tape = *state;
    gr_value old = gr_value_new(tape, 1);
    gr_tape_rewind(tape, 0);
    assert_close(gr_value_data(old), NAN, 0);
    assert_failed(tape, GR_INVALID, "data: a value was forgotten when the tape was rewound");

    gr_value successor = gr_value_new(tape, 2); // in the same place
    gr_value_add(successor, old);
    assert_failed(tape, GR_INVALID, "add: a value was forgotten");
    gr_value_div(old, successor);
    assert_failed(tape, GR_INVALID, "div: a value was forgotten");
    gr_value_tanh(old);
    assert_failed(tape, GR_INVALID, "tanh: a value was forgotten");
    gr_value_set(old, 5);
    assert_failed(tape, GR_INVALID, "set: a value was forgotten");
    assert_close(gr_value_data(successor), 2, 0);
}

WITH_TAPE(the_first_failure_sticks) {
    gr_tape *tape = *state, *other = gr_tape_create();
    gr_value x = gr_value_new(tape, 1);
    gr_value failed = gr_value_exp(gr_value_mul(x, gr_value_new(other, 2)));
    assert_close(gr_value_grad(failed), NAN, 0);
    assert_int_equal(gr_value_backward(gr_value_neg(x)), GR_INVALID);
    assert_close(gr_value_grad(x), 0, 0);
    assert_failed(tape, GR_INVALID, "mul: a value belongs to another tape");
    gr_tape_destroy(other);

    assert_int_equal(gr_value_backward(failed), GR_INVALID);
    assert_failed(tape, GR_INVALID, "backward: a value comes from a call that failed");
    assert_int_equal(gr_value_backward(gr_value_neg(x)), GR_OK);
    assert_close(gr_value_grad(x), -1, 0);
}

WITH_TAPE(misuse_is_named) {
    gr_tape *tape = *state;
    gr_value x = gr_value_new(tape, 1);
    gr_value_set(gr_value_exp(x), 0);
    assert_failed(tape, GR_INVALID, "set: the result of exp is not a leaf");
    gr_tape_rewind(tape, 3);
    assert_failed(tape, GR_INVALID, "rewind: mark 3 is past the end of a tape of 2 values");
    gr_value_sub((gr_value){0}, x);
    assert_failed(tape, GR_INVALID, "sub: a value was never made");
}

WITH_TAPE(a_full_tape_fails_and_keeps_its_values) {
    gr_tape *tape = *state;
    gr_value x = gr_value_new(tape, 7), y = gr_value_neg(x);
    size_t capacity = tape->capacity;
    tape->capacity = (size_t)1 << 31; // the largest there is
    assert_close(gr_value_data(gr_tape_grow(y)), NAN, 0);
    tape->capacity = capacity;
    assert_failed(tape, GR_NO_MEMORY, "neg: the tape cannot grow");
    assert_close(gr_value_data(gr_value_neg(x)), -7, 0);
}

TEST(no_tape_is_a_failed_tape) {
    gr_value x = gr_value_new(NULL, 1);
    gr_tape_zero_grads(NULL);
    gr_tape_rewind(NULL, gr_tape_mark(NULL));
    assert_int_equal(gr_value_backward(gr_value_add(x, gr_value_exp(x))), GR_NO_MEMORY);
    assert_failed(NULL, GR_NO_MEMORY, "there is no tape");
    gr_tape_destroy(NULL);
}
