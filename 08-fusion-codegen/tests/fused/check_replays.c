// A captured step, run again.
#include "student.h"

#include "base/alloc.h"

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

// With new batches, rates and dropout masks, and with other work between the runs.
static void a_replay_trains_as_the_steps_would(void **state) {
    (void)state;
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
    for (int i = 0; i < gr_module_size(ours.model); i++)
        assert_same(gr_module_parameter(ours.model, i), gr_module_parameter(theirs.model, i), 1e-5);
    gr_replay_destroy(replay);
    free_student(&ours);
    free_student(&theirs);
}

static void a_replay_reports_a_bad_label_and_keeps_the_weights(void **state) {
    (void)state;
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

static void a_capture_refuses_what_cannot_be_repeated(void **state) {
    (void)state;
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

int check_replays(void) {
    const struct CMUnitTest tests[] = {
        TEST_ON_DEVICE(a_replay_trains_as_the_steps_would),
        TEST_ON_DEVICE(a_replay_reports_a_bad_label_and_keeps_the_weights),
        TEST_ON_DEVICE(a_capture_refuses_what_cannot_be_repeated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
