// What becomes one kernel, and that it computes the right thing.
#include "fused.h"

#include "tensor/compute.h"

#include <math.h>

TEST_ON_DEVICE(log_and_its_gradient_are_one_kernel) {
    gr_tensor *x = gr_require_grad(F32(GR_SHAPE(2, 3), 1, 2, 4, 0.5, 8, 10));
    gr_tensor *fenced = VECTOR(7, 7, 7, 7, 7, 7, 7, 7);
    count_kernels();
    gr_scope scope = gr_scope_begin(context);
    gr_tensor *y = gr_log(x);
    gr_backward(gr_sum(y, GR_ALL_AXES));
    gr_assign(gr_reshape(gr_slice(fenced, 0, 1, 7, 1), GR_SHAPE(2, 3)), gr_detach(y));
    gr_scope_end(scope);
    assert_int_equal(count_kernels(), 1);
    assert_values(fenced, 1e-6, 7, 0, M_LN2, 2 * M_LN2, -M_LN2, 3 * M_LN2, M_LN10, 7);
    assert_values(gr_grad(x), 1e-7, 1, 0.5, 0.25, 2, 0.125, 0.1);
}

typedef gr_tensor *function(gr_tensor *x, gr_tensor *matrix, gr_tensor *row);

static void assert_kernels(function *f, gr_shape shape, int64_t count, double tolerance) {
    int64_t width = shape.sizes[shape.rank - 1];
    gr_tensor *results[2];
    for (int i = 0; i < 2; i++) {
        gr_context *owner = i ? reference : context;
        gr_tensor *x = small_numbers(owner, shape, 1),
                  *row = small_numbers(owner, GR_SHAPE(width), 2);
        gr_tensor *matrix = small_numbers(owner, GR_SHAPE(width, width), 3);
        x = gr_stored_as(x, gr_activation_type(x)); // as the layer before would have left them
        matrix = gr_stored_as(matrix, gr_activation_type(matrix));
        gr_synchronize(owner);
        gr_scope scope = gr_scope_begin(owner);
        results[i] = gr_scope_return(scope, f(x, matrix, row));
    }
    describe_case("%s", gr_describe_shape(shape).text);
    int64_t kernels = count_kernels();
    assert_same(results[0], results[1], tolerance);
    assert_int_equal(kernels, count);
}

static const gr_shape shapes[] = {{2, {1, 7}}, {2, {37, 3}}, {2, {9, 132}}, {3, {3, 5, 67}}};

static gr_tensor *softmax(gr_tensor *x, gr_tensor *matrix, gr_tensor *row) {
    (void)matrix, (void)row;
    return gr_softmax(x, -1);
}

static gr_tensor *layer_norm(gr_tensor *x, gr_tensor *matrix, gr_tensor *row) {
    (void)matrix;
    return gr_normalize(x, row, row, 1e-5);
}

static gr_tensor *linear_gelu(gr_tensor *x, gr_tensor *matrix, gr_tensor *row) {
    return gr_gelu(gr_affine(x, matrix, row));
}

TEST_ON_DEVICE(softmax_layer_norm_and_linear_gelu_are_one_each) {
    for (size_t i = 0; i < GR_COUNT(shapes); i++) {
        assert_kernels(softmax, shapes[i], 1, 1e-6);
        assert_kernels(layer_norm, shapes[i], 1, 1e-5);
        assert_kernels(linear_gelu, shapes[i], 1, 1e-6);
    }
    assert_kernels(softmax, GR_SHAPE(scaled(700, 3), 1100), 1, 1e-6);
}

// Each matrix of the batch has its own addend, so an epilogue that lost its place would show.
static gr_tensor *residual(gr_tensor *x, gr_tensor *matrix, gr_tensor *row) {
    return gr_relu(gr_add(gr_affine(x, matrix, row), x));
}

static gr_tensor *few_columns(gr_tensor *x, gr_tensor *matrix, gr_tensor *row) {
    (void)row;
    return gr_mul(gr_matmul(x, gr_slice(matrix, 1, 0, 2, 1)), gr_slice(x, -1, 1, 3, 1));
}

TEST_ON_DEVICE(epilogues_are_right_at_every_precision) {
    for (gr_precision precision = GR_PRECISION_F32; precision <= GR_PRECISION_F16; precision++) {
        gr_set_precision(context, precision);
        gr_set_precision(reference, precision);
        assert_kernels(residual, GR_SHAPE(2, 70, 36), 1, 0);
        assert_kernels(residual, GR_SHAPE(3, 21), 1, 0);
        assert_kernels(few_columns, GR_SHAPE(2, 19, 40), 1, 0);
    }
    gr_set_precision(reference, GR_PRECISION_F32);
    gr_set_precision(context, GR_PRECISION_F32);
    assert_kernels(residual, GR_SHAPE(scaled(2100, 6), scaled(1100, 600)), 1, 0);
}

static gr_tensor *column_sums(gr_tensor *x, gr_tensor *matrix, gr_tensor *row) {
    (void)matrix;
    return gr_sum(gr_mul(x, row), 0);
}

static gr_tensor *total(gr_tensor *x, gr_tensor *matrix, gr_tensor *row) {
    (void)matrix, (void)row;
    return gr_sum(gr_mul(x, x), GR_ALL_AXES);
}

TEST_ON_DEVICE(other_sums_take_their_maps_in) {
    // On a GPU these rows are more than one band, whose sums another kernel adds.
    int64_t kernels = recorder()->launcher->fusing.for_gpu ? 2 : 1;
    assert_kernels(column_sums, GR_SHAPE(scaled(3001, 70), 67), kernels, 0);
    assert_kernels(column_sums, GR_SHAPE(40, scaled(1500, 130)), kernels, 0);
    assert_kernels(total, GR_SHAPE(600, 128), 2, 0);
}

// The CPU sums each gradient by itself, to see that it is finite. All the rest is shared.
TEST_ON_DEVICE(adamw_updates_in_fewer_kernels_than_parameters) {
    gr_module *model = gr_module_create(context, GR_F32);
    const char *const names[] = {"a", "b", "c", "d"};
    for (int i = 0; i < 4; i++)
        gr_linear_create(model, names[i], 5 + i, 3 + i);
    gr_optimizer *optimizer = gr_adamw(model, 0.01);
    for (int i = 0; i < gr_module_size(model); i++)
        gr_backward(gr_sum(gr_module_parameter(model, i), GR_ALL_AXES));
    for (int step = 0; step < 2; step++) {
        count_kernels();
        int64_t before = recorder()->launches;
        gr_optimizer_step(optimizer);
        int64_t sums = recorder()->launcher->fusing.for_gpu ? 0 : gr_module_size(model);
        assert_in_range(recorder()->launches - before - sums, 1, gr_module_size(model) - 1);
    }
    gr_module_destroy(model);
}

TEST_ON_DEVICE(constants_keep_every_bit) {
    const double constants[] = {1e-8, 1.0 / 3, -0.0, -INFINITY, NAN, 16777215, -2.5e30};
    gr_tensor *x = VECTOR(1, -2, 0), *results[2][GR_COUNT(constants)];
    for (int fused = 0; fused < 2; fused++) {
        gr_set_fusion(context, fused);
        for (size_t i = 0; i < GR_COUNT(constants); i++) {
            gr_scope scope = gr_scope_begin(context);
            results[fused][i] = gr_scope_return(scope, gr_negate(gr_scale(x, constants[i])));
        }
    }
    assert_int_equal(count_kernels(), 1);
    for (size_t i = 0; i < GR_COUNT(constants); i++) {
        float eager[3], fused[3];
        gr_read(results[0][i], eager, sizeof eager);
        gr_read(results[1][i], fused, sizeof fused);
        for (int j = 0; j < 3; j++)
            assert_true(isnan(eager[j])
                            ? isnan(fused[j])
                            : eager[j] == fused[j] && !signbit(eager[j]) == !signbit(fused[j]));
    }
}

TEST_ON_DEVICE(a_kept_value_is_stored_on_every_run) {
    for (int run = 0; run < 3; run++) {
        gr_scope scope = gr_scope_begin(context);
        gr_tensor *c = gr_add(VECTOR(1, 2), VECTOR(3, 4)), *d = gr_div(c, gr_sum(c, 0));
        assert_values(d, 1e-7, 0.4, 0.6);
        assert_values(c, 0, 4, 6);
        gr_fill(c, -1);
        gr_fill(d, -1);
        count_kernels();
        gr_scope_end(scope);
    }
}

TEST_ON_DEVICE(the_switch_gives_a_kernel_for_each_op) {
    gr_tensor *x = VECTOR(1, 1);
    gr_set_fusion(context, false);
    int64_t before = recorder()->launches;
    gr_tensor *y = gr_softmax(x, 0);
    assert_int_equal(recorder()->launches - before, 5);
    gr_set_fusion(context, true);
    assert_values(y, 0, 0.5, 0.5);
}
