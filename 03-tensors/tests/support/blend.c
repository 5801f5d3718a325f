// The test compound: its definition, its kernel, and what must hold for both.
#include "blend.h"

#include "autograd/tape.h"
#include "backend/host.h"

#include <string.h>

// ---- The operation

static void define_blend(gr_tensor *const *out, gr_tensor *const *in, const double *attributes) {
    gr_map_into(out[0], GR_MAP_MUL, gr_map(GR_MAP_MUL_ADD, in[0], in[1], in[2]),
                gr_constant(in[0], attributes[0]));
    gr_map_into(out[1], GR_MAP_ADD, gr_map(GR_MAP_SUB, gr_map(GR_MAP_MUL, in[3], in[4]), in[5]),
                gr_constant(in[3], attributes[1]));
    gr_map_into(out[2], GR_MAP_MUL, in[6], in[7]);
}

static const gr_compound_op blend_op = {"blend", 8, 3, 2, define_blend};

static void blend_backward(const gr_node *node, gr_tensor *grad) {
    gr_accumulate(node->inputs[6], gr_map(GR_MAP_MUL, grad, gr_saved(node, 1)));
    gr_accumulate(node->inputs[7], gr_map(GR_MAP_MUL, grad, gr_saved(node, 0)));
}

void blend(const operands *o) {
    gr_tensor *const *in = o->in;
    gr_call call = GR_CALL(in[0], in[1], in[2], in[3], in[4], in[5], in[6], in[7]);
    if (gr_enter(&call))
        gr_record(&call, gr_compound_into(o->out, &blend_op, in, DOUBLES(2, 10)) ? o->out[2] : NULL,
                  (gr_derivative){blend_backward, .saved = {in[6], in[7]}});
}

// ---- The device

blend_device blender;
static const gr_backend_ops *plain_ops;
static gr_backend_ops blending_ops;
static bool rehearsing;

static float *at(const gr_view *view, const int64_t *position) {
    return (float *)gr_host_memory(view->buffer) + gr_view_offset(view, position);
}

static bool run(gr_backend *self, const gr_instruction *instruction, gr_error *error) {
    if (instruction->kind != GR_COMPOUND)
        return rehearsing || plain_ops->run(self, instruction, error);
    assert_true(blender.accepts);
    if (blender.cannot_load || rehearsing)
        return !blender.cannot_load || gr_no_memory(error);
    const gr_view *in = instruction->compound->in, *out = instruction->compound->out;
    const double *attributes = instruction->compound->attributes;
    int64_t p[GR_MAX_RANK] = {0};
    do {
        *at(&out[0], p) = (float)attributes[0] * (*at(&in[0], p) * *at(&in[1], p) + *at(&in[2], p));
        *at(&out[1], p) = *at(&in[3], p) * *at(&in[4], p) - *at(&in[5], p) + (float)attributes[1];
    } while (gr_next_position(&out[0].shape, p));
    do
        *at(&out[2], p) = *at(&in[6], p) * *at(&in[7], p);
    while (gr_next_position(&out[2].shape, p));
    blender.runs++;
    return true;
}

static bool supports(gr_backend *self, const gr_compound *compound) {
    (void)self;
    return blender.accepts && strcmp(compound->name, "blend") == 0 &&
           compound->in[0].dtype == GR_F32;
}

static void rehearse(gr_backend *self, bool on) {
    (void)self;
    rehearsing = on;
}

void open_blender(const char *device, bool accepts) {
    context = gr_open(device);
    assert_ok(context);
    gr_backend *backend = context->backend->inner ? context->backend->inner : context->backend;
    plain_ops = backend->ops;
    blending_ops = *plain_ops;
    blending_ops.run = run;
    blending_ops.supports = supports;
    backend->ops = &blending_ops;
    blender = (blend_device){.accepts = accepts};
}

// ---- The tests

operands example_operands(void) {
    operands o = {.in = {[6] = VECTOR(1, 2, 3), [7] = F32(GR_SCALAR, 7)}};
    for (int i = 0; i < 6; i++)
        o.in[i] = F32(GR_SHAPE(2, 3), i, i + 1, i + 2, i + 3, i + 4, i + 5);
    for (int i = 0; i < GR_COMPOUND_OUTPUTS; i++)
        o.out[i] = gr_empty_like(o.in[i + 4]);
    return o;
}

void assert_example_results(const operands *o) {
    assert_values(o->out[0], 0, 4, 10, 20, 34, 52, 74);
    assert_values(o->out[1], 0, 17, 24, 33, 44, 57, 72);
    assert_values(o->out[2], 0, 7, 14, 21);
}

static const char *tested_device;
static bool device_accepts;

static int open_tested(void **state) {
    (void)state;
    open_blender(tested_device, device_accepts);
    return 0;
}

#define TEST_ON_BLENDER(test) TEST_WITH(test, open_tested, close_ref)

TEST_ON_BLENDER(the_kernel_and_the_definition_agree) {
    operands o = example_operands();
    blend(&o);
    assert_example_results(&o);
    assert_int_equal(blender.runs, blender.accepts);
}

TEST_ON_BLENDER(a_device_may_decline_a_type) {
    operands o = example_operands();
    o.in[0] = gr_cast(o.in[0], GR_F64), o.in[1] = gr_cast(o.in[1], GR_F64);
    o.in[2] = gr_cast(o.in[2], GR_F64);
    blend(&o);
    assert_example_results(&o);
    assert_int_equal(blender.runs, 0);
}

TEST_ON_BLENDER(an_empty_operand_goes_to_the_definition) {
    operands o = example_operands();
    o.in[6] = gr_slice(o.in[6], 0, 0, 0, 1), o.out[2] = gr_slice(o.out[2], 0, 0, 0, 1);
    blend(&o);
    assert_values(o.out[0], 0, 4, 10, 20, 34, 52, 74);
    assert_int_equal(blender.runs, 0);
}

// The first output is written before the second one's inputs are read.
TEST_ON_BLENDER(an_input_may_be_an_output) {
    operands o = example_operands();
    o.out[0] = o.in[3], o.out[1] = o.in[0];
    blend(&o);
    assert_example_results(&o);
    assert_int_equal(blender.runs, blender.accepts);
}

TEST_ON_BLENDER(outputs_may_be_parts_of_one_tensor) {
    operands o = example_operands();
    gr_tensor *packed = gr_zeros(context, GR_F32, GR_SHAPE(2, 7));
    o.out[0] = gr_slice(packed, 1, 0, 3, 1), o.out[1] = gr_slice(packed, 1, 4, 7, 1);
    blend(&o);
    assert_values(packed, 0, 4, 10, 20, 0, 17, 24, 33, 34, 52, 74, 0, 44, 57, 72);
}

TEST_ON_BLENDER(a_bad_operand_is_refused_before_any_write) {
    operands good = example_operands(), o = good;
    gr_fill(o.out[0], 5);
    o.in[7] = NULL;
    assert_refused(blend(&o), "f32 [2, 3], f32 [3], NULL): operand 8 is NULL");
    o = good, o.out[2] = gr_view_broadcast(VECTOR(0), GR_SHAPE(3));
    assert_refused(blend(&o), "cannot write to a broadcast view");
    o = good, o.out[2]->storage->read_only = "a test's";
    assert_refused(blend(&o), "cannot write to a read-only tensor");
    assert_values(o.out[0], 0, 5, 5, 5, 5, 5, 5);
}

TEST_ON_BLENDER(gradients_reach_the_last_operands) {
    operands o = example_operands();
    gr_require_grad(o.in[6]), gr_require_grad(o.in[7]);
    blend(&o);
    gr_backward(gr_sum(o.out[2], 0));
    assert_values(gr_grad(o.in[6]), 0, 7, 7, 7);
    assert_values(gr_grad(o.in[7]), 0, 6);
}

TEST_ON_BLENDER(a_write_to_any_output_is_noticed_by_backward) {
    operands o = example_operands();
    o.out[1] = gr_zeros(context, GR_F32, GR_SHAPE(2, 3));
    gr_tensor *weight = gr_require_grad(F32(GR_SCALAR, 1));
    gr_tensor *loss = gr_sum(gr_sum(gr_mul(o.out[1], weight), 0), 0);
    blend(&o);
    assert_refused(gr_backward(loss), "has been overwritten");
}

TEST_ON_BLENDER(a_transaction_keeps_each_compound) {
    enum { COUNT = 40 }; // more than fit at first
    operands o[COUNT];
    for (int i = 0; i < COUNT; i++)
        o[i] = example_operands();
    gr_begin_transaction(context);
    for (int i = 0; i < COUNT; i++) {
        gr_fill(o[i].out[1], 0);
        gr_compound_into(o[i].out, &blend_op, o[i].in, DOUBLES(2, 10));
    }
    assert_int_equal(blender.runs, 0);
    assert_true(gr_commit_transaction(context) && gr_flush(context));
    for (int i = 0; i < COUNT; i++)
        assert_example_results(&o[i]);
    assert_int_equal(blender.runs, blender.accepts ? COUNT : 0);
}

TEST_ON_BLENDER(a_kernel_that_does_not_load_stops_the_whole_transaction) {
    operands o = example_operands();
    gr_tensor *weights = VECTOR(1, 2);
    blending_ops.rehearse = rehearse;
    blender.accepts = blender.cannot_load = true;
    gr_begin_transaction(context);
    gr_fill(weights, 0);
    gr_compound_into(o.out, &blend_op, o.in, DOUBLES(2, 10));
    assert_refused(gr_commit_transaction(context) && gr_flush(context), "out of host memory");
    assert_values(weights, 0, 1, 2);
}

int run_blend_tests(const char *device) {
    tested_device = device;
    device_accepts = true;
    int failed = RUN_TESTS();
    device_accepts = false;
    return failed + RUN_TESTS();
}
