// Holds the engine to the values and gradients that PyTorch gives, on the device named in the first
// argument. f64 is left out on a device that does not offer it.
#include "base/testing.h"
#include "peers/fixture.h"
#include "probe.h"

#include <gradus/autograd.h>
#include <gradus/layers.h>
#include <gradus/loss.h>
#include <gradus/ops.h>
#include <gradus/optimizer.h>

#include <string.h>

static const char *device = "ref";

typedef struct session {
    gr_context *context;
    gr_fixture fixture;
    gr_dtype dtype;
    double tolerance;
    const char *name; // of the case being checked
} session;

static void expect_no_failure(session *s) {
    if (gr_synchronize(s->context) != GR_OK)
        fail_msg("%s: %s", s->name, gr_error_message(s->context));
}

static gr_tensor *load(session *s, const char *part, gr_dtype dtype) {
    const gr_fixture_array *array = gr_fixture_get(&s->fixture, s->name, part);
    gr_shape shape = {.rank = array->rank};
    memcpy(shape.sizes, array->sizes, sizeof array->sizes);
    // Inputs are exact in f32, which every device has.
    float values[GR_FIXTURE_VALUES];
    for (int64_t i = 0; i < array->count; i++)
        values[i] = (float)array->values[i];
    return gr_cast(gr_from(s->context, GR_F32, shape, values), dtype);
}

// Appends a tensor's elements to the `*count` in `values`.
static void append(session *s, gr_tensor *tensor, double *values, int64_t *count) {
    size_t added = (size_t)gr_count(tensor);
    assert_true(*count + added <= GR_FIXTURE_VALUES);
    if (gr_dtype_of(tensor) == GR_F64) {
        gr_read(tensor, values + *count, added * sizeof *values);
    } else {
        float narrow[GR_FIXTURE_VALUES] = {0};
        gr_read(gr_cast(tensor, GR_F32), narrow, added * sizeof *narrow);
        for (size_t i = 0; i < added; i++)
            values[*count + i] = narrow[i];
    }
    *count += (int64_t)added;
    expect_no_failure(s);
}

static void expect_values(session *s, const char *part, const double *values, int64_t count) {
    gr_fixture_expect(gr_fixture_get(&s->fixture, s->name, part), values, count, s->tolerance);
}

static void expect_tensor(session *s, const char *part, gr_tensor *tensor) {
    double values[GR_FIXTURE_VALUES];
    int64_t count = 0;
    append(s, tensor, values, &count);

    const gr_fixture_array *expected = gr_fixture_get(&s->fixture, s->name, part);
    gr_shape shape = gr_shape_of(tensor);
    if (shape.rank != expected->rank ||
        memcmp(shape.sizes, expected->sizes, shape.rank * sizeof *shape.sizes) != 0)
        fail_msg("%s has another shape than PyTorch's", expected->name);
    expect_values(s, part, values, count);
}

// ---- One op: its result, and the gradients of sum(result × seed)

static gr_tensor *shift(gr_tensor *x) {
    return gr_shift(x, 0.3);
}

static gr_tensor *scale(gr_tensor *x) {
    return gr_scale(x, -1.7);
}

static gr_tensor *cube(gr_tensor *x) {
    return gr_mul(gr_mul(x, x), x);
}

static gr_tensor *power(gr_tensor *x) {
    return gr_exp(gr_scale(gr_log(x), -1.5));
}

static gr_tensor *slice(gr_tensor *x) {
    return gr_slice(x, 1, 1, -1, 2);
}

static gr_tensor *transpose(gr_tensor *x) {
    return gr_transpose(x, 0, -1);
}

static gr_tensor *permute(gr_tensor *x) {
    return gr_permute(x, GR_SHAPE(2, 0, 1));
}

static gr_tensor *reshape_transposed(gr_tensor *x) {
    return gr_reshape(transpose(x), GR_SHAPE(-1, 6));
}

static gr_tensor *broadcast(gr_tensor *x) {
    return gr_broadcast(x, GR_SHAPE(2, 3, 2));
}

static gr_tensor *cast(gr_tensor *x) {
    return gr_cast(x, GR_F32);
}

static gr_tensor *times_detached(gr_tensor *x) {
    return gr_mul(x, gr_detach(x));
}

static gr_tensor *gram(gr_tensor *x) {
    return gr_matmul(transpose(x), x);
}

static const struct op {
    const char *name;
    gr_tensor *(*unary)(gr_tensor *a);
    gr_tensor *(*binary)(gr_tensor *a, gr_tensor *b);
    gr_tensor *(*ternary)(gr_tensor *a, gr_tensor *b, gr_tensor *c);
    gr_tensor *(*along)(gr_tensor *a, int axis);
    int axis;
} OPS[] = {
    {"add", .binary = gr_add},
    {"add_row", .binary = gr_add},
    {"sub", .binary = gr_sub},
    {"sub_outer", .binary = gr_sub},
    {"mul", .binary = gr_mul},
    {"mul_across", .binary = gr_mul},
    {"div", .binary = gr_div},
    {"div_scalar", .binary = gr_div},
    {"div_column", .binary = gr_div},
    {"neg", .unary = gr_negate},
    {"shift", .unary = shift},
    {"scale", .unary = scale},
    {"cube", .unary = cube},
    {"pow", .unary = power},
    {"exp", .unary = gr_exp},
    {"log", .unary = gr_log},
    {"sqrt", .unary = gr_sqrt},
    {"tanh", .unary = gr_tanh},
    {"relu", .unary = gr_relu},
    {"sigmoid", .unary = gr_sigmoid},
    {"gelu", .unary = gr_gelu},
    {"gelu_tanh", .unary = gr_gelu_tanh},
    {"slice", .unary = slice},
    {"transpose", .unary = transpose},
    {"permute", .unary = permute},
    {"reshape_transposed", .unary = reshape_transposed},
    {"unsqueeze", .along = gr_unsqueeze, .axis = 1},
    {"broadcast", .unary = broadcast},
    {"copy", .unary = gr_copy},
    {"cast", .unary = cast},
    {"detach", .unary = times_detached},
    {"sum_all", .along = gr_sum, .axis = GR_ALL_AXES},
    {"sum_middle", .along = gr_sum, .axis = 1},
    {"mean_all", .along = gr_mean, .axis = GR_ALL_AXES},
    {"mean_last", .along = gr_mean, .axis = -1},
    {"max_all", .along = gr_max, .axis = GR_ALL_AXES},
    {"max_first", .along = gr_max, .axis = 0},
    {"max_ties", .along = gr_max, .axis = -1},
    {"argmax_all", .along = gr_argmax, .axis = GR_ALL_AXES},
    {"argmax_ties", .along = gr_argmax, .axis = -1},
    {"softmax_last", .along = gr_softmax, .axis = -1},
    {"softmax_middle", .along = gr_softmax, .axis = 1},
    {"matmul", .binary = gr_matmul},
    {"matmul_batched", .binary = gr_matmul},
    {"matmul_shared", .binary = gr_matmul},
    {"matmul_row", .binary = gr_matmul},
    {"matmul_column", .binary = gr_matmul},
    {"matmul_dot", .binary = gr_matmul},
    {"matmul_gram", .unary = gram},
    {"affine", .ternary = gr_affine},
    {"mse", .binary = gr_mse},
    {"bce", .binary = gr_binary_cross_entropy},
    {"bce_logits", .binary = gr_binary_cross_entropy_with_logits},
    {"cross_entropy", .binary = gr_cross_entropy},
    {"cross_entropy_batched", .binary = gr_cross_entropy},
};

static gr_tensor *apply(const struct op *op, gr_tensor **in) {
    if (op->unary)
        return op->unary(in[0]);
    if (op->binary)
        return op->binary(in[0], in[1]);
    return op->ternary ? op->ternary(in[0], in[1], in[2]) : op->along(in[0], op->axis);
}

static void check_op(session *s, const struct op *op) {
    static const char *const inputs[] = {"a", "b", "c"};
    static const char *const gradients[] = {"a_grad", "b_grad", "c_grad"};
    s->name = op->name;
    gr_scope scope = gr_scope_begin(s->context);

    gr_tensor *in[3] = {NULL};
    for (int i = 0; i < 3 && gr_fixture_has(&s->fixture, s->name, inputs[i]); i++) {
        in[i] = load(s, inputs[i], op->binary == gr_cross_entropy && i == 1 ? GR_I32 : s->dtype);
        if (gr_fixture_has(&s->fixture, s->name, gradients[i]))
            gr_require_grad(in[i]);
    }
    gr_tensor *result = apply(op, in);
    expect_tensor(s, "result", result);

    if (gr_fixture_has(&s->fixture, s->name, "seed"))
        gr_backward(gr_sum(gr_mul(result, load(s, "seed", gr_dtype_of(result))), GR_ALL_AXES));
    for (int i = 0; i < 3; i++)
        if (gr_fixture_has(&s->fixture, s->name, gradients[i]))
            expect_tensor(s, gradients[i], gr_grad(in[i]));
    gr_scope_end(scope);
}

// ---- Training: a network of 4-6-5-N, with a new batch for each step

static gr_optimizer *sgd(gr_module *module) {
    return gr_sgd(module, 0.1, 0);
}

static gr_optimizer *sgd_momentum(gr_module *module) {
    gr_optimizer *optimizer = gr_sgd(module, 0.02, 0.9);
    gr_optimizer_set(optimizer, GR_WEIGHT_DECAY, 0.05);
    return optimizer;
}

static gr_optimizer *adamw(gr_module *module) {
    return gr_adamw(module, 0.01);
}

static gr_optimizer *adamw_settings(gr_module *module) {
    gr_optimizer *optimizer = gr_adamw(module, 1);
    gr_optimizer_set(optimizer, GR_LEARNING_RATE, 0.05);
    gr_optimizer_set(optimizer, GR_MOMENTUM, 0.8);
    gr_optimizer_set(optimizer, GR_BETA2, 0.95);
    gr_optimizer_set(optimizer, GR_EPSILON, 1e-3);
    gr_optimizer_set(optimizer, GR_WEIGHT_DECAY, 0.2);
    return optimizer;
}

static const struct training {
    const char *name;
    gr_tensor *(*activation)(gr_tensor *x);
    int64_t outputs;
    gr_tensor *(*loss)(gr_tensor *outputs, gr_tensor *targets);
    gr_optimizer *(*optimizer)(gr_module *module);
} TRAININGS[] = {
    {"sgd", gr_relu, 3, gr_cross_entropy, sgd},
    {"sgd_momentum", gr_relu, 2, gr_mse, sgd_momentum},
    {"adamw", gr_tanh, 3, gr_cross_entropy, adamw},
    {"adamw_settings", gr_gelu, 2, gr_mse, adamw_settings},
};

static void load_parameters(session *s, gr_module *module) {
    gr_tensor *flat = load(s, "parameters", s->dtype);
    gr_record_gradients(s->context, false);
    int64_t start = 0;
    for (int i = 0; i < gr_module_size(module); i++) {
        gr_tensor *parameter = gr_module_parameter(module, i);
        gr_tensor *part = gr_slice(flat, 0, start, start + gr_count(parameter), 1);
        gr_assign(parameter, gr_reshape(part, gr_shape_of(parameter)));
        start += gr_count(parameter);
    }
    gr_record_gradients(s->context, true);
}

// Compares what `view` gives of each parameter, all laid end to end.
static void expect_parameters(session *s, const char *part, gr_module *module,
                              gr_tensor *(*view)(gr_tensor *parameter)) {
    double values[GR_FIXTURE_VALUES];
    int64_t count = 0;
    for (int i = 0; i < gr_module_size(module); i++)
        append(s, view(gr_module_parameter(module, i)), values, &count);
    expect_values(s, part, values, count);
}

static void check_training(session *s, const struct training *training) {
    s->name = training->name;
    gr_scope scope = gr_scope_begin(s->context);
    gr_module *module = gr_module_create(s->context, s->dtype);
    gr_linear *first = gr_linear_create(module, "0", 4, 6);
    gr_linear *second = gr_linear_create(module, "2", 6, 5);
    gr_linear *last = gr_linear_create(module, "4", 5, training->outputs);
    load_parameters(s, module);
    gr_optimizer *optimizer = training->optimizer(module);

    gr_tensor *inputs = load(s, "inputs", s->dtype);
    gr_tensor *targets = load(s, "targets", training->loss == gr_mse ? s->dtype : GR_I64);
    double losses[GR_FIXTURE_VALUES];
    int64_t steps = gr_shape_of(inputs).sizes[0];
    for (int64_t step = 0; step < steps; step++) {
        gr_scope step_scope = gr_scope_begin(s->context);
        gr_tensor *x = gr_slice(inputs, 0, step, step + 1, 1);
        x = training->activation(gr_linear_forward(first, x));
        x = training->activation(gr_linear_forward(second, x));
        gr_tensor *loss =
            training->loss(gr_linear_forward(last, x), gr_slice(targets, 0, step, step + 1, 1));
        losses[step] = gr_item(loss);
        gr_module_zero_grad(module);
        gr_backward(loss);
        gr_optimizer_step(optimizer);
        gr_scope_end(step_scope);
    }
    expect_no_failure(s);
    expect_values(s, "losses", losses, steps);
    expect_parameters(s, "last_gradients", module, gr_grad);
    expect_parameters(s, "trained", module, gr_detach);
    gr_module_destroy(module);
    gr_scope_end(scope);
}

static void check_file(const char *path, gr_dtype dtype, double tolerance) {
    session s = {gr_open(device), gr_fixture_open(path), dtype, tolerance, device};
    expect_no_failure(&s);
    for (size_t i = 0; i < GR_COUNT(OPS); i++)
        check_op(&s, &OPS[i]);
    for (size_t i = 0; i < GR_COUNT(TRAININGS); i++)
        check_training(&s, &TRAININGS[i]);
    gr_fixture_close(&s.fixture);
    gr_close(s.context);
}

TEST(test_f32) {
    check_file(GR_FIXTURE_DIR "/pytorch_f32.txt", GR_F32, 3e-6);
}

TEST(test_f64) {
    check_file(GR_FIXTURE_DIR "/pytorch_f64.txt", GR_F64, 1e-13);
}

int main(int argc, char **argv) {
    if (argc > 1)
        device = argv[1];
    probe found = probe_device(device);
    if (found.exit_status != 0)
        return found.exit_status;
    if (!found.has_f64)
        cmocka_set_skip_filter("test_f64");
    return RUN_TESTS();
}
