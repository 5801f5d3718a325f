// Formatted tensors through the public API. The oracle is the same call on their values in f32.
#include "conformance.h"
#include "weights.h"

#include "base/alloc.h"

#include <gradus/checkpoint.h>
#include <gradus/exchange.h>
#include <gradus/file.h>

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { OUTPUTS = 9, INPUTS = 256, RUN = 32, SEED = 5 };

// An emulated device has met them all in check_formats.c. Here it gets these.
static const gr_weight_format FEW[] = {GR_WEIGHTS_Q5_K, GR_WEIGHTS_Q4_0, GR_WEIGHTS_F16};
#define SOME_FORMATS(format)                                                           \
    EACH_FORMAT (format)                                                               \
        if (!context->backend->emulated || (format) == FEW[0] || (format) == FEW[1] || \
            (format) == FEW[2])

typedef gr_tensor *use_of_weights(gr_context *owner, gr_tensor *weights);

static void assert_alike(gr_tensor *got, gr_tensor *expected, double tolerance) {
    double *values = values_of(expected);
    assert_shape(got, gr_shape_of(expected));
    assert_array(got, values, gr_count(expected), tolerance);
    gr_free(values);
}

static void check_use(gr_weight_format format, gr_shape shape, use_of_weights *use,
                      double tolerance) {
    describe_case("%s", gr_layout_of_weights(format).name);
    gr_tensor *got = use(context, random_weights(context, format, shape, SEED));
    assert_alike(got, use(reference, plain_weights(reference, format, shape, SEED)), tolerance);
}

#define MATRIX GR_SHAPE(OUTPUTS, INPUTS)

// ---- Products

static gr_tensor *affine_with_bias(gr_context *owner, gr_tensor *weights) {
    gr_tensor *x = exact_inputs(owner, GR_SHAPE(2, 3, INPUTS), 1);
    return gr_relu(gr_affine(x, weights, gr_arange(owner, GR_F32, OUTPUTS)));
}

static gr_tensor *affine_of_some_rows(gr_context *owner, gr_tensor *weights) {
    return gr_affine(exact_inputs(owner, GR_SHAPE(INPUTS), 1), gr_slice(weights, 0, 1, 8, 3), NULL);
}

TEST_ON_DEVICE(formatted_affine) {
    SOME_FORMATS (format) {
        check_use(format, MATRIX, affine_with_bias, 5e-5);
        check_use(format, MATRIX, affine_of_some_rows, 5e-5);
    }
}

// Rounding moves an input by half a step at most, where a step is a 127th of its run's largest.
static double rounding_bound(const double *inputs, const double *weights) {
    double bound = 0;
    for (int first = 0; first < INPUTS; first += RUN) {
        double largest = 0, total = 0;
        for (int i = first; i < first + RUN; i++) {
            largest = fmax(largest, fabs(inputs[i]));
            total += fabs(weights[i]);
        }
        bound += largest / 254 * total;
    }
    return bound;
}

// The rows differ in size by far more than 8 bits, and the first is all zeros.
TEST_ON_DEVICE(formatted_products_round_no_more_than_they_may) {
    gr_seed(context, SEED);
    gr_tensor *x = gr_mul(gr_normal(context, GR_F32, GR_SHAPE(4, INPUTS), 0, 1),
                          F32(GR_SHAPE(4, 1), 0, 1e-9, 1, 1e9));
    double *inputs = values_of(x);
    SOME_FORMATS (format) {
        double *weights = values_of(plain_weights(reference, format, MATRIX, SEED));
        double *got = values_of(gr_affine(x, random_weights(context, format, MATRIX, SEED), NULL));
        for (int64_t i = 0; i < 4 * (int64_t)OUTPUTS; i++) {
            const double *row = inputs + i / OUTPUTS * INPUTS,
                         *column = weights + i % OUTPUTS * INPUTS;
            double exact = 0, bound = rounding_bound(row, column);
            for (int k = 0; k < INPUTS; k++)
                exact += row[k] * column[k];
            if (!(fabs(got[i] - exact) <= (format >= GR_WEIGHTS_Q8_0 ? bound : bound / 1000)))
                fail_msg("%s: element %d is %g, not %g", gr_layout_of_weights(format).name, (int)i,
                         got[i], exact);
        }
        gr_free(got);
        gr_free(weights);
    }
    gr_free(inputs);
}

// In 8 bits there is no NaN, so a kernel that rounds has to carry it in the scale.
TEST_ON_DEVICE(formatted_products_do_not_hide_a_nan) {
    double *values = exact_values(3 * (int64_t)INPUTS, 1);
    values[INPUTS + 40] = NAN;
    values[2 * INPUTS + 77] = INFINITY;
    gr_tensor *x = tensor_of(context, GR_F32, GR_SHAPE(3, INPUTS), values);
    gr_free(values);
    SOME_FORMATS (format) {
        double *got = values_of(gr_affine(x, random_weights(context, format, MATRIX, SEED), NULL));
        for (int i = 0; i < 3 * OUTPUTS; i++)
            if (!isfinite(got[i]) != (i >= OUTPUTS))
                fail_msg("%s: element %d is %g", gr_layout_of_weights(format).name, i, got[i]);
        gr_free(got);
    }
}

static gr_tensor *gradient_of_inputs(gr_context *owner, gr_tensor *weights) {
    gr_tensor *x = gr_require_grad(exact_inputs(owner, GR_SHAPE(2, INPUTS), 1));
    gr_tensor *factors = exact_inputs(owner, GR_SHAPE(2, OUTPUTS), 2);
    gr_tensor *twice =
        gr_add(gr_affine(x, weights, NULL), gr_matmul(x, gr_transpose(weights, 0, 1)));
    gr_backward(gr_sum(gr_mul(twice, factors), GR_ALL_AXES));
    return gr_grad(x);
}

TEST_ON_DEVICE(formatted_weights_pass_gradients_on) {
    SOME_FORMATS (format)
        check_use(format, MATRIX, gradient_of_inputs, 1e-5);
}

// Results of about 4 are rounded to the precision, and so are the operands of the backward pass.
TEST_ON_DEVICE(formatted_weights_at_each_precision) {
    static const gr_precision precisions[] = {GR_PRECISION_TF32, GR_PRECISION_F16,
                                              GR_PRECISION_BF16};
    for (size_t i = 0; i < GR_COUNT(precisions); i++) {
        double epsilon = epsilon_of(precisions[i] == GR_PRECISION_BF16 ? GR_BF16 : GR_F16);
        gr_weight_format format = FEW[i];
        gr_set_precision(context, precisions[i]);
        check_use(format, MATRIX, affine_with_bias, epsilon);
        check_use(format, MATRIX, affine_of_some_rows, epsilon);
        check_use(format, MATRIX, gradient_of_inputs, 8 * epsilon);
        gr_set_precision(context, GR_PRECISION_F32);
    }
}

// ---- Everything else

static gr_tensor *some_rows(gr_context *owner, gr_tensor *weights) {
    return gr_gather_rows(gr_slice(weights, 0, 2, 9, 2),
                          tensor_of(owner, GR_I32, GR_SHAPE(2, 2), DOUBLES(3, 0, 3, 1)));
}

TEST_ON_DEVICE(formatted_rows_are_gathered_to_the_bit) {
    SOME_FORMATS (format)
        check_use(format, MATRIX, some_rows, 0);
    gr_tensor *table = random_weights(context, GR_WEIGHTS_Q4_0, MATRIX, SEED);
    gr_gather_rows(table, gr_full(context, GR_I64, GR_SHAPE(1), OUTPUTS));
    assert_refused(gr_synchronize(context), "gr_gather_rows: index 9 is out of range for 9 rows");
}

enum { VIEWS = 8 };

static gr_tensor *view_of(gr_tensor *x, int which) {
    gr_tensor *flat = gr_reshape(x, GR_SHAPE(-1));
    gr_tensor *views[VIEWS] = {
        x,
        gr_slice(gr_slice(x, 2, 250, 300, 7), 1, 1, 3, 1),
        gr_permute(gr_slice(x, 2, 256, 270, 1), GR_SHAPE(2, 0, 1)),
        gr_slice(flat, 0, 500, 1100, 3),
        gr_slice(gr_reshape(x, GR_SHAPE(4, 768)), 1, 700, 768, 1),
        gr_broadcast(gr_slice(flat, 0, 3071, 3072, 1), GR_SHAPE(2, 2)),
        gr_reshape(gr_transpose(gr_slice(x, 2, 0, 3, 1), 0, 2), GR_SHAPE(-1)),
        gr_slice(x, 1, 3, 3, 1),
    };
    return views[which];
}

TEST_ON_DEVICE(formatted_views_read_as_their_values) {
    gr_shape shape = GR_SHAPE(2, 3, 512);
    SOME_FORMATS (format) {
        gr_tensor *weights = random_weights(context, format, shape, SEED);
        gr_tensor *plain = plain_weights(reference, format, shape, SEED);
        for (int i = (int)scaled(0, format / 3); i < VIEWS; i += (int)scaled(1, 3)) {
            describe_case("%s, view %d", gr_weight_format_of(weights), i);
            assert_alike(view_of(weights, i), view_of(plain, i), 0);
        }
    }
}

static gr_tensor *joined_and_chosen(gr_context *owner, gr_tensor *weights) {
    gr_tensor *places = tensor_of(owner, GR_I64, GR_SHAPE(1, 2), DOUBLES(255, 7));
    return gr_concat((gr_tensor *[]){gr_gather(weights, 1, places), weights}, 2, 1);
}

static gr_tensor *product_from_the_left(gr_context *owner, gr_tensor *weights) {
    return gr_matmul(weights, exact_inputs(owner, GR_SHAPE(2, INPUTS, 2), 1));
}

static gr_tensor *product_with_part_of_a_block(gr_context *owner, gr_tensor *weights) {
    return gr_affine(exact_inputs(owner, GR_SHAPE(2, 40), 1), gr_slice(weights, 1, 5, 45, 1), NULL);
}

static gr_tensor *attention_over_weights(gr_context *owner, gr_tensor *weights) {
    (void)owner;
    gr_tensor *heads = gr_reshape(gr_slice(weights, 0, 0, 1, 1), GR_SHAPE(1, 2, 4, 32));
    return gr_scaled_dot_product_attention(heads, heads, heads, NULL, 0, GR_CAUSAL_UPPER_LEFT, 0.25,
                                           NULL);
}

TEST_ON_DEVICE(formatted_tensors_in_other_places) {
    check_use(GR_WEIGHTS_Q5_K, MATRIX, joined_and_chosen, 0);
    check_use(GR_WEIGHTS_Q8_0, MATRIX, product_from_the_left, 5e-5);
    check_use(GR_WEIGHTS_Q4_0, MATRIX, product_with_part_of_a_block, 5e-5);
    check_use(GR_WEIGHTS_Q5_0, MATRIX, attention_over_weights, 1e-5);
}

TEST_ON_DEVICE(formatted_tensors_are_made_by_quantizing) {
    gr_tensor *x = exact_inputs(context, GR_SHAPE(3, 64), 1);
    assert_null(gr_weight_format_of(x));
    assert_alike(gr_quantize(x, "q8_0"), x, 0);
    assert_alike(gr_quantize(gr_transpose(x, 0, 1), "bf16"), gr_transpose(x, 0, 1), 0);
    gr_tensor *coarse = gr_quantize(gr_cast(x, GR_F16), "q4_0");
    assert_string_equal(gr_weight_format_of(gr_slice(coarse, 0, 1, 2, 1)), "q4_0");
    assert_alike(coarse, x, 1.0 / 8);
    assert_alike(gr_quantize(gr_copy(coarse), "q4_0"), coarse, 0);
    assert_null(gr_weight_format_of(gr_copy(coarse)));
}

TEST_ON_DEVICE(formatted_tensors_cannot_be_changed) {
    gr_tensor *weights = random_weights(context, GR_WEIGHTS_Q4_0, GR_SHAPE(2, 32), SEED);
    gr_tensor *row = gr_slice(weights, 0, 1, 2, 1), *zero = gr_zeros(context, GR_F32, GR_SCALAR);
    const char *cause = "kept as q4_0 cannot be written, trained or shared";
    float values[32] = {0};
    assert_refused(gr_write(row, values, sizeof values), cause);
    assert_refused(gr_assign(row, zero), cause);
    assert_refused(gr_add_to(weights, zero), cause);
    assert_refused(gr_require_grad(weights), cause);
    assert_refused(gr_to_dlpack(weights), context->backend->ops->wrap ? cause : "does not share");
    assert_alike(weights, plain_weights(reference, GR_WEIGHTS_Q4_0, GR_SHAPE(2, 32), SEED), 0);
}

static gr_optimizer *optimizer_of_layer(uint64_t seed, gr_tensor **bias) {
    gr_module *module = gr_module_create(context, GR_F32);
    *bias = gr_module_add(module, "bias", gr_full(context, GR_F32, GR_SHAPE(2), (double)seed));
    gr_module_register(module, "weight", random_weights(context, GR_WEIGHTS_Q6_K, MATRIX, seed));
    return gr_sgd(module, 0.1, 0);
}

TEST_ON_DEVICE(formatted_tensors_are_saved_as_their_values) {
    char path[] = "formatted-XXXXXX";
    assert_int_equal(close(mkstemp(path)), 0);
    gr_tensor *bias, *other_bias;
    gr_optimizer *optimizer = optimizer_of_layer(SEED, &bias);
    gr_checkpoint_save(optimizer, path, 1);
    gr_file *file = gr_file_open(context, path);
    gr_tensor *mapped = gr_file_map(file, "weight");
    gr_file_close(file);
    assert_alike(mapped, plain_weights(reference, GR_WEIGHTS_Q6_K, MATRIX, SEED), 0);

    // Weights that cannot be written must be the file's already. If not, nothing is loaded.
    int64_t place;
    gr_assign(gr_detach(bias), gr_zeros(context, GR_F32, GR_SCALAR));
    gr_checkpoint_load(optimizer, path, &place);
    assert_values(bias, 0, SEED, SEED);
    assert_refused(gr_checkpoint_load(optimizer_of_layer(1, &other_bias), path, &place),
                   "\"weight\" differs from the model's, which is read-only");
    assert_values(other_bias, 0, 1, 1);
    assert_int_equal(unlink(path), 0);
}

int check_formatted_tensors(void) {
    return RUN_TESTS();
}
