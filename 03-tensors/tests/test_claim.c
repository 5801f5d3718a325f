// Threads may take turns in a context. Two at once get an error, and no crash.
#include "base/testing.h"
#include "tensor/call.h"

#include <gradus/autograd.h>
#include <gradus/module.h>
#include <gradus/ops.h>

#include <pthread.h>

typedef struct things {
    gr_context *context;
    gr_tensor *x;
    gr_module *module;
    int way_in;
} things;

static things make_things(void) {
    gr_context *context = gr_open("ref");
    return (things){context, gr_full(context, GR_F32, GR_SHAPE(64), 2),
                    gr_module_create(context, GR_F32), 0};
}

static void on_another_thread(void *(*function)(void *), things *all) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, function, all), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
}

static void *square(void *argument) {
    things *all = argument;
    all->x = gr_mul(all->x, all->x);
    return NULL;
}

TEST(threads_may_take_turns_even_within_a_scope) {
    things all = make_things();
    gr_scope scope = gr_scope_begin(all.context);
    on_another_thread(square, &all);
    square(&all);
    assert_close(gr_item(gr_mean(all.x, GR_ALL_AXES)), 16, 0);
    gr_scope_end(scope);
    assert_string_equal(gr_error_message(all.context), "");
    gr_close(all.context);
}

enum { WAYS_IN = 12 };

static void *intrude(void *argument) {
    things *all = argument;
    switch (all->way_in) { // clang-format off
    case 0: gr_add(all->x, all->x); break;
    case 1: gr_keep(all->x); break;
    case 2: gr_release(all->x); break;
    case 3: gr_detach(all->x); break;
    case 4: gr_zero_grad(all->x); break;
    case 5: gr_scope_begin(all->context); break;
    case 6: gr_scope_end((gr_scope){all->context, 0}); break;
    case 7: gr_synchronize(all->context); break;
    case 8: gr_record_gradients(all->context, false); break;
    case 9: gr_set_precision(all->context, GR_PRECISION_F16); break;
    case 10: gr_module_destroy(all->module); break;
    default: gr_close(all->context);
    } // clang-format on
    return NULL;
}

TEST(a_second_thread_is_turned_away_and_the_first_finishes_its_call) {
    for (int way_in = 0; way_in < WAYS_IN; way_in++) {
        things all = make_things();
        all.way_in = way_in;
        gr_call call = GR_CALL(all.x);
        assert_true(gr_enter(&call));
        on_another_thread(intrude, &all);
        assert_close(gr_item(gr_sum(all.x, GR_ALL_AXES)), 128, 0);
        assert_int_equal(gr_leave_status(&call), GR_INVALID);

        gr_clear_error(all.context);
        assert_null(gr_add(all.x, all.x));
        assert_contains(gr_error_message(all.context), "two threads used this context at once");
        gr_close(all.context);
    }
}

static void *compute_until_failure(void *argument) {
    const things *all = argument;
    for (gr_tensor *y = all->x; y;) {
        gr_scope scope = gr_scope_begin(all->context);
        y = gr_softmax(gr_mul(gr_exp(all->x), all->x), 0);
        gr_scope_end(scope);
    }
    return NULL;
}

TEST(a_free_for_all_ends_in_an_error) {
    for (int trial = 0; trial < 50; trial++) {
        things all = make_things();
        pthread_t threads[3];
        for (size_t i = 0; i < GR_COUNT(threads); i++)
            assert_int_equal(pthread_create(&threads[i], NULL, compute_until_failure, &all), 0);
        for (size_t i = 0; i < GR_COUNT(threads); i++)
            assert_int_equal(pthread_join(threads[i], NULL), 0);
        assert_int_equal(gr_synchronize(all.context), GR_INVALID);
        gr_close(all.context);
    }
}

// Threads whose calls happen to alternate never meet, but one ends the other's scope.
TEST(a_tensor_whose_scope_has_ended_is_refused) {
    things all = make_things();
    gr_scope scope = gr_scope_begin(all.context);
    on_another_thread(square, &all);
    gr_scope_end(scope);
    assert_null(gr_exp(all.x));
    assert_contains(gr_error_message(all.context), "operand 1 was freed when its scope ended");
    gr_clear_error(all.context);
    gr_release(all.x);
    assert_contains(gr_error_message(all.context), "gr_release: the tensor has been freed already");
    gr_close(all.context);
}
