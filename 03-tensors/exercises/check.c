// Checks chapter 03's exercises on `ref`, with numbers small enough to work out by hand.
#include "exercises/exercise.h"

#include <gradus/autograd.h>
#include <gradus/layers.h>
#include <gradus/ops.h>
#include <gradus/optimizer.h>

#include <math.h>

enum { MOST = 64 };
static gr_context *context;

static gr_context *ref(void) {
    return context = context ? context : gr_open("ref");
}

#define TENSOR(shape, ...) gr_from(ref(), GR_F32, shape, (float[]){__VA_ARGS__})

static void read_all(const char *name, gr_tensor *tensor, float *values, size_t count) {
    if (gr_synchronize(context) != GR_OK)
        gr_reject("%s", gr_error_message(context));
    gr_expect((double)gr_count(tensor), (double)count, 0, "the number of elements in %s", name);
    if (gr_read(tensor, values, count * sizeof *values) != GR_OK)
        gr_reject("%s", gr_error_message(context));
}

static void expect(const char *name, gr_tensor *tensor, const double *expected, size_t count) {
    float got[MOST];
    read_all(name, tensor, got, count);
    gr_expect_floats(name, got, expected, count, 1e-5);
}
#define EXPECT(name, tensor, ...) \
    expect(name, tensor, (double[]){__VA_ARGS__}, GR_LENGTH(((double[]){__VA_ARGS__})))

static void backward_from(gr_tensor *y, gr_tensor *grad) {
    gr_backward(gr_sum(gr_mul(y, grad), GR_ALL_AXES));
}

static void check_slice(void) {
    gr_tensor *x = gr_reshape(gr_arange(ref(), GR_F32, 15), GR_SHAPE(3, 5));
    gr_given("rows 1 and 2 of a 3 × 5 tensor that holds 0 to 14");
    gr_tensor *rows = gr_slice(x, 0, 1, 3, 1);
    EXPECT("the slice", rows, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14);
    gr_given("columns 1 and 3 of rows 1 and 2 of a 3 × 5 tensor that holds 0 to 14");
    EXPECT("the slice", gr_slice(rows, 1, 1, 5, 2), 6, 8, 11, 13);
    gr_given("rows 0 and 2 of that tensor");
    EXPECT("the slice", gr_slice(x, 0, 0, 3, 2), 0, 1, 2, 3, 4, 10, 11, 12, 13, 14);
    gr_given("a write of -1 to the slice of rows 1 and 2, which the tensor must see");
    gr_assign(rows, TENSOR(GR_SCALAR, -1));
    EXPECT("the tensor", x, 0, 1, 2, 3, 4, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1);
}

static void check_sigmoid(void) {
    gr_tensor *x = gr_require_grad(TENSOR(GR_SHAPE(3), 0, logf(3), -200));
    gr_given("x = [0, log 3, -200], grad = [2, 16, 1]");
    backward_from(gr_sigmoid(x), TENSOR(GR_SHAPE(3), 2, 16, 1));
    EXPECT("the gradient of x", gr_grad(x), 0.5, 3, 0);
}

static void check_matmul(void) {
    gr_tensor *a = gr_require_grad(TENSOR(GR_SHAPE(2, 2), 1, 2, 3, 4));
    gr_tensor *b = gr_require_grad(TENSOR(GR_SHAPE(2, 2), 5, 6, 7, 8));
    gr_given("a = [[1, 2], [3, 4]], b = [[5, 6], [7, 8]], grad = [[1, 2], [0, 1]]");
    backward_from(gr_matmul(a, b), TENSOR(GR_SHAPE(2, 2), 1, 2, 0, 1));
    EXPECT("the gradient of a", gr_grad(a), 17, 23, 6, 8);
    EXPECT("the gradient of b", gr_grad(b), 1, 5, 2, 8);

    a = gr_require_grad(TENSOR(GR_SHAPE(1, 2), 1, 2));
    b = gr_require_grad(TENSOR(GR_SHAPE(2, 3), 1, 2, 3, 4, 5, 6));
    gr_given("a = [[1, 2]], b = [[1, 2, 3], [4, 5, 6]], grad = [[1, 0, -1]]");
    backward_from(gr_matmul(a, b), TENSOR(GR_SHAPE(1, 3), 1, 0, -1));
    EXPECT("the gradient of a", gr_grad(a), -2, -2);
    EXPECT("the gradient of b", gr_grad(b), 1, 0, -1, 2, 0, -2);
}

static void check_softmax(void) {
    gr_tensor *x = gr_require_grad(TENSOR(GR_SHAPE(2, 2), 0, logf(3), 5, 5));
    gr_given("x = [[0, log 3], [5, 5]], so y = [[1/4, 3/4], [1/2, 1/2]]; grad = [[1, 3], [4, 0]]");
    backward_from(gr_softmax(x, 1), TENSOR(GR_SHAPE(2, 2), 1, 3, 4, 0));
    EXPECT("the gradient of x", gr_grad(x), -0.375, 0.375, 1, -1);
}

// Equal scores, and values that are the input: the output is the mean of what a query may see.
static void check_mask(void) {
    gr_module *module = gr_module_create(ref(), GR_F32);
    gr_attention *layer = gr_attention_create(module, "a", 1, 1);
    gr_record_gradients(context, false);
    gr_assign(gr_module_find(module, "a.c_attn.weight"), TENSOR(GR_SHAPE(3, 1), 0, 0, 1));
    gr_assign(gr_module_find(module, "a.c_proj.weight"), TENSOR(GR_SCALAR, 1));

    gr_given(
        "attention with equal scores over the values 1, 3, 8: it gives the mean of what it sees");
    EXPECT("the output", gr_attention_forward(layer, TENSOR(GR_SHAPE(1, 3, 1), 1, 3, 8), 0, NULL),
           1, 2, 4);

    gr_cache *cache = gr_cache_create(module, 1, 8, 1, 1);
    gr_attention_forward(layer, TENSOR(GR_SHAPE(1, 3, 1), 1, 3, 8), 0, cache);
    gr_given("the same from a cache, and 2 more positions with the values 12 and 16");
    EXPECT("the output", gr_attention_forward(layer, TENSOR(GR_SHAPE(1, 2, 1), 12, 16), 0, cache),
           6, 8);
    gr_given("then one more, with the value 2");
    EXPECT("the output", gr_attention_forward(layer, TENSOR(GR_SHAPE(1, 1, 1), 2), 0, cache), 7);

    gr_tensor *values = TENSOR(GR_SHAPE(1, 1, 3, 1), 1, 3, 8), *zeros = gr_scale(values, 0);
    gr_tensor *two = gr_full(context, GR_I32, GR_SHAPE(1), 2);
    gr_given("the values 1, 3, 8 with a length of 2, and no causal rule");
    EXPECT("the output",
           gr_scaled_dot_product_attention(zeros, zeros, values, NULL, 0, false, 0, two), 2, 2, 2);
    gr_given("the same with GR_CAUSAL_FROM_START");
    EXPECT("the output",
           gr_scaled_dot_product_attention(zeros, zeros, values, NULL, 0, true, 0, two), 1, 2, 2);
    gr_given("no length, and 300 causal queries, of which the last are in a second block");
    gr_tensor *many = gr_zeros(context, GR_F32, GR_SHAPE(1, 1, 300, 1));
    gr_tensor *out = gr_scaled_dot_product_attention(many, zeros, values, NULL, 0, true, 0, NULL);
    EXPECT("outputs 255 and 256", gr_slice(out, 2, 255, 257, 1), 4, 4);
}

static void check_attention(void) {
    gr_record_gradients(ref(), true);
    gr_tensor *query = gr_require_grad(TENSOR(GR_SHAPE(1, 1, 1, 1), 2));
    gr_tensor *key = gr_require_grad(TENSOR(GR_SHAPE(1, 1, 2, 1), 1, 1 + 2 * logf(3)));
    gr_tensor *value = gr_require_grad(TENSOR(GR_SHAPE(1, 1, 2, 1), 1, 5));
    gr_given("the query 2, the keys 1 and 1 + 2 log 3 and a scale of 1/4, so the weights are 1/4 "
             "and 3/4; the values are 1 and 5, and grad = 2");
    backward_from(gr_scaled_dot_product_attention(query, key, value, NULL, 0, false, 0.25, NULL),
                  TENSOR(GR_SCALAR, 2));
    EXPECT("the gradient of the values", gr_grad(value), 0.5, 1.5);
    EXPECT("the gradient of the queries", gr_grad(query), 0.75 * log(3));
    EXPECT("the gradient of the keys", gr_grad(key), -0.75, 0.75);

    gr_given("the same query and grad 300 times, which is more than one block");
    gr_zero_grad(query), gr_zero_grad(key), gr_zero_grad(value);
    gr_tensor *many = gr_broadcast(query, GR_SHAPE(1, 1, 300, 1));
    backward_from(gr_scaled_dot_product_attention(many, key, value, NULL, 0, false, 0.25, NULL),
                  TENSOR(GR_SCALAR, 2));
    EXPECT("the gradient of the values", gr_grad(value), 150, 450);
    EXPECT("the sum of the queries' gradients", gr_grad(query), 225 * log(3));
    EXPECT("the gradient of the keys", gr_grad(key), -225, 225);
}

// The expected values follow the textbook form, with PyTorch's defaults.
static void check_adamw(void) {
    static const float grads[][2] = {{4, 0}, {-2, 0}, {1, 3}};
    double expected[] = {1, 2}, m[2] = {0}, v[2] = {0};
    gr_module *module = gr_module_create(ref(), GR_F32);
    gr_tensor *p = gr_module_add(module, "p", TENSOR(GR_SHAPE(2), 1, 2));
    gr_optimizer *optimizer = gr_adamw(module, 0.1);
    for (int step = 1; step <= 3; step++) {
        const float *grad = grads[step - 1];
        for (int i = 0; i < 2; i++) {
            m[i] = 0.9 * m[i] + 0.1 * grad[i];
            v[i] = 0.999 * v[i] + 0.001 * grad[i] * grad[i];
            double size = sqrt(v[i] / (1 - pow(0.999, step))) + 1e-8;
            expected[i] -= 0.1 * (0.01 * expected[i] + m[i] / (1 - pow(0.9, step)) / size);
        }
        gr_given("step %d from p = [1, 2], at a rate of 0.1, with grad = [%g, %g]", step, grad[0],
                 grad[1]);
        gr_module_zero_grad(module);
        backward_from(p, TENSOR(GR_SHAPE(2), grad[0], grad[1]));
        gr_optimizer_step(optimizer);
        expect("p", p, expected, 2);
        EXPECT("grad", gr_grad(p), grad[0], grad[1]);
    }
}

static void check_cast(void) {
    gr_tensor *x = gr_require_grad(TENSOR(GR_SHAPE(1, 1), 1));
    gr_tensor *w = gr_require_grad(TENSOR(GR_SHAPE(1, 1), 257));
    gr_set_precision(context, GR_PRECISION_BF16);
    gr_given("1 times a weight of 257, in bf16");
    EXPECT("the product", gr_affine(x, w, NULL), 256);
    gr_given("the same after the weight is overwritten with 5");
    gr_assign(gr_detach(w), TENSOR(GR_SCALAR, 5));
    gr_tensor *y = gr_affine(x, w, NULL);
    EXPECT("the product", y, 5);
    gr_given("a backward pass after a second product, with no write between the two");
    gr_affine(x, w, NULL);
    gr_backward(y);
    EXPECT("the gradient of x", gr_grad(x), 5);
    gr_set_precision(context, GR_PRECISION_F32);
}

static void check_rope(void) {
    gr_record_gradients(ref(), true);
    gr_tensor *x = gr_require_grad(TENSOR(GR_SHAPE(2, 2), 1, 2, 3, 4));
    gr_tensor *rotations = gr_rope_rotations(gr_full(context, GR_I32, GR_SCALAR, 2),
                                             TENSOR(GR_SHAPE(2), M_PI / 4, M_PI / 2));
    gr_given("the pair (1, 3) turned by 90°, and the pair (2, 4) by 180°");
    gr_tensor *y = gr_rope(x, rotations);
    EXPECT("the turned pairs", y, -3, -2, 1, -4);
    gr_given("the gradients (1, 0) and (0, 1), which are turned back");
    backward_from(y, TENSOR(GR_SHAPE(2, 2), 1, 0, 0, 1));
    EXPECT("the gradient of x", gr_grad(x), 0, 0, -1, -1);
}

const gr_exercise gr_exercises[] = {
    {"slice", check_slice, NULL},   {"sigmoid", check_sigmoid, NULL},
    {"matmul", check_matmul, NULL}, {"softmax", check_softmax, NULL},
    {"mask", check_mask, NULL},     {"attention", check_attention, NULL},
    {"adamw", check_adamw, NULL},   {"cast", check_cast, NULL},
    {"rope", check_rope, NULL},     {NULL, NULL, NULL},
};
