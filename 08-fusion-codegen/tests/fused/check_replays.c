// A captured step, run again.
#include "student.h"

#include "base/alloc.h"

#include <math.h>

static gr_replay *warm_up_and_capture(student *s) {
    give_batch(s, 0);
    train_student(s);
    give_batch(s, 1);
    gr_capture_begin(context);
    train_student(s);
    gr_replay *replay = gr_capture_end(context);
    assert_ok(context);
    return replay;
}

static void assert_same_students(const student *a, const student *b) {
    for (int i = 0; i < gr_module_size(a->model); i++)
        assert_same(gr_module_parameter(a->model, i), gr_module_parameter(b->model, i), 1e-5);
}

// With new batches, rates and dropout masks, and with other work between the runs.
TEST_ON_DEVICE(a_replay_trains_as_the_steps_would) {
    student ours = make_student(context), theirs = make_student(reference);
    gr_replay *replay = warm_up_and_capture(&ours);
    for (int step = 0; step < 8; step++) {
        give_batch(&theirs, step);
        train_student(&theirs);
        if (step < 2)
            continue;
        give_batch(&ours, step);
        int64_t launches = recorder()->launches;
        uint64_t allocations = gr_allocation_count();
        gr_replay_run(replay);
        assert_int_equal(gr_allocation_count(), allocations);
        if (recorder()->launcher->ops->record)
            assert_int_equal(recorder()->launches, launches + 1);
        if (step % 3 == 0)
            continue; // the next batch is written while this one may still be running
        assert_same(ours.loss, theirs.loss, 1e-5);
        gr_scope scope = gr_scope_begin(context);
        gr_item(gr_sum(gr_matmul(ours.x, gr_transpose(ours.x, 0, 1)), GR_ALL_AXES));
        gr_scope_end(scope);
    }
    assert_same_students(&ours, &theirs);
    gr_replay_destroy(replay);
    free_student(&ours);
    free_student(&theirs);
}

TEST_ON_DEVICE(a_replay_reports_a_bad_label_and_keeps_the_weights) {
    student s = make_student(context);
    gr_replay *replay = warm_up_and_capture(&s);
    gr_tensor *weight = gr_module_parameter(s.model, 0);
    double *before = values_of(weight);
    gr_write(s.labels, (int32_t[STUDENT_BATCH]){0, 9}, sizeof(int32_t[STUDENT_BATCH]));
    gr_replay_run(replay);
    assert_refused(gr_item(s.loss), "label 9 is out of range");
    assert_array(weight, before, gr_count(weight), 0);
    gr_free(before);

    free_student(&s); // the replay holds what it needs, and gr_close will destroy it
    give_batch(&(student){.x = s.x, .labels = s.labels}, 2);
    assert_int_equal(gr_replay_run(replay), GR_OK);
}

TEST_ON_DEVICE(a_replay_reports_an_infinite_gradient_and_keeps_the_weights) {
    student ours = make_student(context), theirs = make_student(reference);
    gr_replay *replay = warm_up_and_capture(&ours);
    gr_write(ours.x, (float[STUDENT_BATCH * STUDENT_INPUTS]){INFINITY},
             sizeof(float[STUDENT_BATCH * STUDENT_INPUTS]));
    gr_replay_run(replay);
    assert_refused(gr_item(ours.loss), "a gradient is infinite or NaN");

    gr_seed(context, 7); // the bad step has drawn a mask
    give_batch(&ours, 2);
    gr_replay_run(replay);
    for (int step = 0; step < 3; step++) {
        if (step == 2)
            gr_seed(reference, 7);
        give_batch(&theirs, step);
        train_student(&theirs);
    }
    assert_same_students(&ours, &theirs);
    gr_replay_destroy(replay);
    free_student(&ours);
    free_student(&theirs);
}

// Those that can be 0 are at the capture, and are turned on, off and on again.
static void check_settings(bool adamw) {
    static const struct {
        gr_setting setting;
        double value;
    } changes[] = {{GR_WEIGHT_DECAY, 2}, {GR_MOMENTUM, 0.5},  {GR_CLIP_NORM, 0.05},
                   {GR_MOMENTUM, 0},     {GR_CLIP_NORM, 0},   {GR_WEIGHT_DECAY, 0},
                   {GR_MOMENTUM, 0.8},   {GR_CLIP_NORM, 0.1}, {GR_BETA2, 0.5},
                   {GR_EPSILON, 0.1}};
    student pair[] = {make_student(context), make_student(reference)};
    for (int i = 0; i < 2; i++) {
        pair[i].optimizer = adamw ? gr_adamw(pair[i].model, 0) : gr_sgd(pair[i].model, 0, 0);
        gr_optimizer_set(pair[i].optimizer, GR_WEIGHT_DECAY, 0);
    }
    gr_replay *replay = warm_up_and_capture(&pair[0]);
    for (int step = 0; step < 2; step++) {
        give_batch(&pair[1], step);
        train_student(&pair[1]);
    }
    for (size_t n = 0; n < GR_COUNT(changes) && (adamw || changes[n].setting < GR_BETA2); n++) {
        describe_case("%s, change %zu", adamw ? "AdamW" : "SGD", n);
        for (int i = 0; i < 2; i++)
            gr_optimizer_set(pair[i].optimizer, changes[n].setting, changes[n].value);
        gr_replay_run(replay);
        train_student(&pair[1]);
        assert_same_students(&pair[0], &pair[1]);
    }
    gr_replay_destroy(replay);
    free_student(&pair[0]);
    free_student(&pair[1]);
}

TEST_ON_DEVICE(a_replay_follows_every_setting) {
    check_settings(false);
    check_settings(true);
}

TEST_ON_DEVICE(a_capture_refuses_what_cannot_be_repeated) {
    gr_tensor *x = VECTOR(1, 2);
    assert_refused(gr_capture_end(context), "no capture has begun");

    gr_capture_begin(context);
    gr_item(gr_sum(x, 0));
    assert_null(gr_capture_end(context));
    assert_refused(0, "cannot read a value");

    gr_capture_begin(context);
    gr_add_to(x, x);
    gr_write(x, (float[]){3, 4}, sizeof(float[2]));
    assert_refused(gr_capture_end(context), "cannot write from the host");
    assert_values(x, 0, 1, 2);

    student s = make_student(context);
    gr_capture_begin(context);
    train_student(&s);
    assert_refused(gr_capture_end(context), "take one such step before the capture");
    gr_replay_destroy(warm_up_and_capture(&s));
    free_student(&s);

    assert_int_equal(gr_capture_begin(reference), GR_INVALID);
    assert_contains(gr_error_message(reference), "not fused");
}
