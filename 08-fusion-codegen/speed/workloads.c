// Each workload's inputs, and one run of it.
#include "speed/workloads.h"

#include "base/alloc.h"
#include "engine_session.h"
#include "tensor/core.h"

#include <gradus/autograd.h>
#include <gradus/ops.h>

// ---- Inputs

uint32_t scramble(uint32_t seed, uint32_t place) {
    uint32_t bits = place + seed * 0x9e3779b1U;
    for (int round = 0; round < 2; round++)
        bits = (bits ^ bits >> 16) * 0x45d9f3bU;
    return bits ^ bits >> 16;
}

// Reals are multiples of `scale` / 128 within ±`scale`, which bf16 holds if that is a power of two.
// Integers are below it.
static gr_tensor *fill(gr_tensor *tensor, uint32_t seed, float scale) {
    if (!tensor)
        return NULL;
    size_t count = (size_t)gr_count(tensor);
    union {
        float real;
        int32_t integer;
    } *values = gr_alloc(count, sizeof *values);
    if (!values)
        return gr_out_of_memory(tensor->context);
    bool real = gr_dtype_of(tensor) == GR_F32;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = scramble(seed, (uint32_t)i);
        if (real)
            values[i].real = scale * (float)((int)(bits % 255) - 127) / 128;
        else
            values[i].integer = (int32_t)(bits % (uint32_t)scale);
    }
    gr_write(tensor, values, count * sizeof *values);
    gr_free(values);
    return tensor;
}

static gr_tensor *add_input(job *self, int number, gr_shape shape) {
    gr_scope scope = gr_scope_begin(self->context);
    gr_tensor *values = fill(gr_zeros(self->context, GR_F32, shape), (uint32_t)number + 1, 1);
    return self->inputs[number] = gr_scope_return(scope, gr_cast(values, self->dtype));
}

// The result, and the gradients of the first inputs for the gradient that follows them.
static void differentiate(job *self, gr_tensor *result, int inputs) {
    for (int i = 0; i < inputs; i++)
        gr_zero_grad(self->inputs[i]);
    gr_backward(gr_loss_with_gradient(result, self->inputs[inputs]));
    self->outputs[0] = result;
    for (int i = 0; i < inputs; i++)
        self->outputs[1 + i] = gr_grad(self->inputs[i]);
}

// ---- The whole model

// Its matrices are numbered in the module's order. Biases and norms keep their zeros and ones.
static void prepare_model(job *self, int64_t batch, int64_t length) {
    gr_gpt_trainer *t = &self->trainer;
    *t = gr_start_gpt_trainer(self->context, self->model, batch, length);
    gr_record_gradients(self->context, false);
    uint32_t seed = 3;
    for (int i = 0; i < gr_module_size(t->module); i++)
        if (gr_shape_of(gr_module_parameter(t->module, i)).rank == 2)
            fill(gr_module_parameter(t->module, i), seed++, 0x1p-5f);
    gr_record_gradients(self->context, true);
    fill(t->tokens, 1, (float)self->model.vocabulary);
    fill(t->targets, 2, (float)self->model.vocabulary);
}

// The rate is data on the device, so a rate of 0 costs what any does. It makes every step the one
// that was checked.
static void prepare_step(job *self) {
    prepare_model(self, self->batch, self->model.context);
    gr_optimizer_set(self->trainer.optimizer, GR_LEARNING_RATE, 0);
}

// The first block's gradients have come through all the others.
static void run_step(job *self) {
    gr_gpt_trainer *t = &self->trainer;
    gr_take_gpt_step(t);
    self->outputs[0] = t->loss;
    self->outputs[1] = gr_grad(gr_module_find(t->module, "h.0.attn.c_attn.weight"));
    self->outputs[2] = gr_grad(gr_module_find(t->module, "h.0.mlp.c_fc.weight"));
}

// One token of one sequence, after a prompt of half the context.
static void prepare_decoding(job *self) {
    prepare_model(self, 1, self->model.context / 2);
    self->cache = gr_gpt_cache(self->trainer.gpt, 1, self->model.context);
    self->inputs[0] = gr_full(self->context, GR_I32, GR_SHAPE(1, 1), 7);
    self->most_runs = self->model.context / 4;
}

static void read_prompt(job *self) {
    gr_scope scope = gr_scope_begin(self->context);
    gr_cache_reset(self->cache);
    gr_gpt_next(self->trainer.gpt, self->trainer.tokens, self->cache);
    gr_scope_end(scope);
}

static void run_decoding(job *self) {
    self->outputs[0] = gr_gpt_next(self->trainer.gpt, self->inputs[0], self->cache);
}

// ---- Chains that are bound by memory, forward and backward, on the MLP's hidden activations

enum { GELU, SOFTMAX, LAYER_NORM };

static int chain_inputs(const job *self) {
    return self->workload->variant == SOFTMAX ? 1 : 3;
}

static void prepare_chain(job *self) {
    int64_t rows = self->batch * self->model.context, columns = 4 * self->model.width;
    for (int i = 0; i < chain_inputs(self); i++) {
        bool is_row = i > 0 && self->workload->variant == LAYER_NORM;
        gr_require_grad(add_input(self, i, is_row ? GR_SHAPE(columns) : GR_SHAPE(rows, columns)));
    }
    add_input(self, chain_inputs(self), GR_SHAPE(rows, columns));
}

static void run_chain(job *self) {
    gr_tensor *x = self->inputs[0], *a = self->inputs[1], *b = self->inputs[2];
    int kind = self->workload->variant;
    gr_tensor *y = kind == GELU      ? gr_gelu(gr_add(gr_mul(x, a), b))
                   : kind == SOFTMAX ? gr_softmax(x, -1)
                                     : gr_normalize(x, a, b, 1e-5);
    differentiate(self, y, chain_inputs(self));
}

// ---- Causal attention: forward, or with `variant` forward and backward

static void prepare_attention(job *self) {
    gr_gpt_sizes m = self->model;
    bool backward = self->workload->variant;
    for (int i = 0; i < (backward ? 4 : 3); i++)
        add_input(self, i, GR_SHAPE(self->batch, m.heads, m.context, m.width / m.heads));
    for (int i = 0; backward && i < 3; i++)
        gr_require_grad(self->inputs[i]);
    // As is usual: half of each product's square, with two products forward and five backward.
    self->operations = (double)(self->batch * m.context * m.context * m.width) * (backward ? 7 : 2);
}

static void run_attention(job *self) {
    gr_tensor *out = gr_scaled_dot_product_attention(
        self->inputs[0], self->inputs[1], self->inputs[2], NULL, 0, GR_CAUSAL_UPPER_LEFT, 0, NULL);
    self->outputs[0] = out;
    if (self->workload->variant)
        differentiate(self, out, 3);
}

// ---- A linear layer's three products. `variant` is the layer, and `part` the product.

enum { QKV, PROJECTION, UP, DOWN, LOGITS };
enum { FORWARD, INPUT_GRADIENT, WEIGHT_GRADIENT };

static void prepare_product(job *self) {
    int64_t width = self->model.width, rows = self->batch * self->model.context;
    const int64_t outputs[] = {3 * width, width, 4 * width, width, self->model.vocabulary};
    int64_t in = self->workload->variant == DOWN ? 4 * width : width;
    int64_t out = outputs[self->workload->variant];
    int part = self->workload->part;
    gr_tensor *a = add_input(self, 0, GR_SHAPE(rows, part == FORWARD ? in : out));
    gr_tensor *b = add_input(self, 1, GR_SHAPE(part == WEIGHT_GRADIENT ? rows : out, in));
    self->inputs[0] = part == WEIGHT_GRADIENT ? gr_transpose(a, 0, 1) : a;
    self->inputs[1] = part == FORWARD ? gr_transpose(b, 0, 1) : b;
    self->operations = 2 * (double)(rows * in * out);
}

static void run_product(job *self) {
    self->outputs[0] = gr_matmul(self->inputs[0], self->inputs[1]);
}

// To round a result to bf16 costs it up to 2^-8. Attention rounds its weights and their gradients
// as well, and the model rounds some hundred times on the way to a gradient.
#define PRODUCT(name, layer, part) \
    { name, GR_PRECISION_BF16, 0x1p-8, prepare_product, run_product, NULL, layer, part }
#define PRODUCTS(name, layer)                                           \
    PRODUCT("gemm/" name "/forward", layer, FORWARD),                   \
        PRODUCT("gemm/" name "/input-gradient", layer, INPUT_GRADIENT), \
        PRODUCT("gemm/" name "/weight-gradient", layer, WEIGHT_GRADIENT)

const workload workloads[] = {
    {"step", GR_PRECISION_BF16, 0x1p-4, prepare_step, .run = run_step},
    {"decode", GR_PRECISION_BF16, 0x1p-4, prepare_decoding, run_decoding, .restart = read_prompt},
    {"chain/gelu", GR_PRECISION_F32, 1e-4, prepare_chain, run_chain, .variant = GELU},
    {"chain/softmax", GR_PRECISION_F32, 1e-4, prepare_chain, run_chain, .variant = SOFTMAX},
    {"chain/layer-norm", GR_PRECISION_F32, 1e-4, prepare_chain, run_chain, .variant = LAYER_NORM},
    {"attention/forward", GR_PRECISION_BF16, 0x1p-6, prepare_attention, run_attention,
     .variant = 0},
    {"attention/both", GR_PRECISION_BF16, 0x1p-6, prepare_attention, run_attention, .variant = 1},
    PRODUCTS("qkv", QKV),
    PRODUCTS("projection", PROJECTION),
    PRODUCTS("up", UP),
    PRODUCTS("down", DOWN),
    PRODUCTS("logits", LOGITS),
    {0},
};
