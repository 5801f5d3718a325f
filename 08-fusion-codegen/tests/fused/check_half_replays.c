// Replays in half precision. They read and write casts and narrow storage behind the engine's back.
#include "student.h"

#include "tensor/compute.h"

static int end_half_test(void **state) {
    int failed = end_test(state);
    gr_set_precision(context, GR_PRECISION_F32);
    return failed;
}

#define TEST_IN_HALF(test) TEST_WITH(test, begin_test, end_half_test)

static gr_tensor *one_by_one(double value) {
    return gr_full(context, GR_F32, GR_SHAPE(1, 1), value);
}

// Between the steps, a weight is overwritten once, and the network is used at another precision.
static student train_with_interruptions(bool replays) {
    student s = make_student(context);
    gr_replay *replay = NULL;
    for (int step = 0; step < 6; step++) {
        gr_set_precision(context, GR_PRECISION_BF16);
        give_batch(&s, step);
        if (step == 3)
            gr_assign(gr_detach(gr_module_parameter(s.model, 0)), VECTOR(0.25));
        if (replay) {
            gr_replay_run(replay);
        } else if (replays && step == 1) {
            gr_capture_begin(context);
            train_student(&s);
            replay = gr_capture_end(context);
        } else {
            train_student(&s);
        }
        gr_set_precision(context, step % 2 ? GR_PRECISION_F16 : GR_PRECISION_BF16);
        gr_tensor *weight = gr_detach(gr_module_parameter(s.model, 0));
        assert_same_bits(gr_affine(s.x, weight, NULL), gr_affine(s.x, gr_copy(weight), NULL));
    }
    gr_replay_destroy(replay);
    return s;
}

TEST_IN_HALF(a_half_precision_replay_trains_as_the_steps_would) {
    student ours = train_with_interruptions(true), theirs = train_with_interruptions(false);
    for (int i = 0; i < gr_module_size(ours.model); i++)
        assert_same_bits(gr_module_parameter(ours.model, i), gr_module_parameter(theirs.model, i));
    free_student(&ours);
    free_student(&theirs);
}

TEST_IN_HALF(a_half_precision_replay_may_write_a_weight_by_hand) {
    gr_set_precision(context, GR_PRECISION_BF16);
    gr_tensor *x = one_by_one(1), *w = gr_detach(gr_require_grad(one_by_one(1)));
    assert_values(gr_matmul(x, w), 0, 1);
    gr_capture_begin(context);
    gr_tensor *y = gr_matmul(x, w);
    gr_add_to(w, x);
    gr_replay *replay = gr_capture_end(context);
    for (int run = 1; run <= 3; run++) {
        assert_values(y, 0, run);
        gr_replay_run(replay);
    }
    assert_values(gr_matmul(x, w), 0, 5);
    gr_replay_destroy(replay);
}

// A mark is put on the cast alone, where it lasts until the weight is cast again.
TEST_IN_HALF(a_half_precision_replay_does_not_cast_a_weight_at_rest) {
    gr_set_precision(context, GR_PRECISION_BF16);
    gr_tensor *x = one_by_one(1), *w = gr_detach(gr_require_grad(one_by_one(1)));
    gr_tensor *cast = gr_stored_as(w, GR_BF16);
    gr_assign(w, VECTOR(2));
    gr_capture_begin(context);
    gr_tensor *y = gr_matmul(x, w);
    gr_replay *replay = gr_capture_end(context);
    assert_values(y, 0, 2);
    gr_fill(cast, 7);
    gr_replay_run(replay);
    assert_values(y, 0, 7);
    gr_assign(w, VECTOR(3));
    gr_replay_run(replay);
    assert_values(y, 0, 3);
    gr_replay_destroy(replay);
}

TEST_IN_HALF(a_half_precision_replay_follows_writes_to_its_activations) {
    gr_set_precision(context, GR_PRECISION_BF16);
    gr_tensor *w = one_by_one(2), *in = gr_matmul(one_by_one(1), w);
    gr_capture_begin(context);
    gr_tensor *out = gr_matmul(in, w);
    gr_replay *replay = gr_capture_end(context);
    assert_values(out, 0, 4);
    gr_write(in, &(float){5}, sizeof(float));
    gr_write(out, &(float){0}, sizeof(float));
    gr_replay_run(replay);
    assert_values(out, 0, 10);
    gr_replay_destroy(replay);
}
