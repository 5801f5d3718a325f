// How the model is run while it generates: a prompt plainly, and then one step that is replayed.
#include "pretrained/generation/stepper.h"

#include "base/alloc.h"
#include "jit/recorder.h"

#include <gradus/ops.h>

enum { MOST_AHEAD = 512, CAPACITY_STEP = 64 };

static void forget_replay(gr_stepper *self) {
    gr_replay_destroy(self->replay);
    gr_release(self->input);
    gr_release(self->output);
    self->replay = NULL;
    self->input = self->output = NULL;
}

void gr_stepper_free(gr_stepper *self) {
    forget_replay(self);
    gr_cache_destroy(self->cache);
    gr_free(self->logits);
}

// A model may allow 131,072 positions, whose cache would be larger than its weights.
bool gr_stepper_reserve(gr_stepper *self, int64_t needed, int64_t expected) {
    const gr_language_model *model = self->model;
    int64_t present = self->cache ? gr_cache_capacity(self->cache) : 0;
    if (needed <= present)
        return true;
    int64_t capacity = needed + (expected < MOST_AHEAD ? expected : MOST_AHEAD);
    capacity = capacity > 2 * present ? capacity : 2 * present;
    capacity = (capacity + CAPACITY_STEP - 1) / CAPACITY_STEP * CAPACITY_STEP;
    capacity = capacity < model->config->context ? capacity : model->config->context;

    if (!self->logits)
        self->logits = gr_alloc(self->rows, (size_t)model->config->vocabulary * sizeof(float));
    if (!self->logits)
        return gr_no_memory(&model->context->error);
    forget_replay(self); // which would write to the old memory
    if (self->cache)
        gr_cache_reserve(self->cache, capacity);
    else
        self->cache = gr_gpt_cache(model->gpt, (int64_t)self->rows, capacity);
    return gr_ok(model->context);
}

bool gr_stepper_read(gr_stepper *self, const int32_t *tokens, const int64_t *counts, int64_t time) {
    gr_context *context = self->model->context;
    int64_t rows = (int64_t)self->rows, vocabulary = self->model->config->vocabulary;
    gr_scope scope = gr_scope_begin(context);
    gr_tensor *logits =
        gr_gpt_next_ragged(self->model->gpt, gr_from(context, GR_I32, GR_SHAPE(rows, time), tokens),
                           counts, self->cache);
    for (int64_t row = 0; row < rows; row++)
        if (counts[row] > 0)
            gr_read(gr_slice(logits, 0, row, row + 1, 1), self->logits + row * vocabulary,
                    (size_t)vocabulary * sizeof(float));
    gr_scope_end(scope);
    return gr_ok(context);
}

static gr_tensor *tensor_of(const gr_stepper *self, const int32_t *tokens) {
    return gr_from(self->model->context, GR_I32, GR_SHAPE((int64_t)self->rows, 1), tokens);
}

// A GPU may finish a token's small kernels sooner than the host can issue them, so it is worth
// compiling them into one graph for all but the shortest texts. A processor's step is only planned.
// Its time goes into reading the weights, and a compiler would make the user wait for little.
static void capture_step(gr_stepper *self, gr_recorder *fusion, const int32_t *tokens) {
    gr_context *context = self->model->context;
    bool fuses = fusion->fuses;
    self->input = gr_keep(tensor_of(self, tokens));
    gr_set_fusion(context, fuses && (fusion->launcher->ops->record || fusion->compiles_at_once));
    if (gr_capture_begin(context) == GR_OK) {
        self->output = gr_keep(gr_gpt_next(self->model->gpt, self->input, self->cache));
        self->replay = gr_capture_end(context); // which runs it
    }
    fusion->fuses = fuses; // even after a failure
    if (self->replay)
        return;
    forget_replay(self);
    // A GPU with no compiler cannot record, but it can still take plain steps.
    self->cannot_replay = gr_status_of(context) == GR_UNSUPPORTED || gr_status_of(context) == GR_IO;
    if (self->cannot_replay)
        gr_clear_error(context);
}

static gr_tensor *take_step(gr_stepper *self, const int32_t *tokens, int64_t steps) {
    gr_recorder *fusion = gr_recorder_of(self->model->context->backend);
    if (self->replay) {
        gr_write(self->input, tokens, self->rows * sizeof *tokens);
        gr_replay_run(self->replay);
    } else if (fusion && fusion->fuses && !self->cannot_replay &&
               (steps >= GR_RUNS_OF_A_LOOP || fusion->compiles_at_once)) {
        capture_step(self, fusion, tokens);
    }
    return self->replay ? self->output
                        : gr_gpt_next(self->model->gpt, tensor_of(self, tokens), self->cache);
}

bool gr_stepper_step(gr_stepper *self, const int32_t *tokens, int64_t steps) {
    gr_context *context = self->model->context;
    if (!gr_stepper_reserve(self, gr_cache_length(self->cache) + 1, steps))
        return false;
    gr_scope scope = gr_scope_begin(context);
    gr_read(take_step(self, tokens, steps), self->logits,
            self->rows * (size_t)self->model->config->vocabulary * sizeof(float));
    gr_scope_end(scope);
    return gr_ok(context);
}
