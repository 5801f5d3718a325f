// What changes from step to step must not cost a compilation, or memory.
#include "student.h"

#include "base/alloc.h"
#include "tensor/compute.h"

#include <gradus/gpt.h>

// In memory, so that a warm disk cache cannot hide a new one.
static int known_kernels(void) {
    return gr_count_kernels(&recorder()->library, false);
}

TEST_ON_DEVICE(a_warm_step_plans_and_allocates_nothing) {
    student s = make_student(context);
    int64_t plans = 0;
    uint64_t allocations = 0;
    for (int step = 0; step < 10; step++) {
        if (step == 4)
            plans = recorder()->plans, allocations = gr_allocation_count();
        give_batch(&s, step);
        train_student(&s);
        assert_true(gr_item(s.loss) > 0);
    }
    assert_int_equal(recorder()->plans, plans);
    assert_int_equal(gr_allocation_count(), allocations);
    free_student(&s);
}

TEST_ON_DEVICE(a_changing_factor_compiles_twice_at_most) {
    gr_tensor *x = VECTOR(1, 2);
    int before = known_kernels();
    for (int factor = 2; factor < 9; factor++) {
        gr_scope scope = gr_scope_begin(context);
        gr_tensor *y = gr_scope_return(scope, gr_add(gr_mul(gr_scale(x, factor), x), x));
        assert_values(y, 0, factor + 1, 4 * factor + 2);
    }
    assert_in_range(known_kernels() - before, 1, 2);
}

TEST_ON_DEVICE(a_later_position_compiles_nothing) {
    enum { LENGTH = 12, WARM = 3 };
    gr_tensor *logits[2][LENGTH];
    gr_module *models[2];
    int kernels = 0;
    for (int i = 0; i < 2; i++) {
        gr_context *owner = i ? reference : context;
        gr_seed(owner, 1);
        gr_gpt *gpt =
            gr_gpt_create(models[i] = gr_module_create(owner, GR_F32), 11, LENGTH, 8, 2, 1);
        gr_cache *cache = gr_gpt_cache(gpt, 1, LENGTH);
        for (int32_t position = 0; position < LENGTH; position++) {
            kernels = !i && position == WARM ? known_kernels() : kernels;
            gr_tensor *token =
                gr_from(owner, GR_I32, GR_SHAPE(1, 1), &(int32_t){position * 3 % 11});
            logits[i][position] = gr_gpt_next(gpt, token, cache);
            assert_ok(owner);
        }
    }
    assert_int_equal(known_kernels(), kernels);
    for (int position = 0; position < LENGTH; position++)
        assert_same(logits[0][position], logits[1][position], 1e-5);
    gr_module_destroy(models[0]);
    gr_module_destroy(models[1]);
}

// The second sum makes the first one's constant a variable, so one source holds both kernels.
TEST_ON_DEVICE(a_kernel_and_its_variable_form_have_two_names) {
    gr_tensor *x[2], *y[2];
    for (int i = 0; i < 2; i++)
        x[i] = gr_zeros(context, GR_I64, GR_SHAPE(3 - i));
    count_kernels();
    for (int i = 0; i < 2; i++) {
        gr_scope scope = gr_scope_begin(context);
        gr_tensor *sum = gr_map(GR_MAP_ADD, x[i], gr_constant(x[i], 1 + i));
        y[i] = gr_scope_return(scope, gr_map(GR_MAP_MUL, sum, sum));
    }
    assert_values(y[1], 0, 4, 4);
    assert_false(recorder()->has_no_compiler);
}
