// The baseline: widen the weights to f32 before the clock starts, and give them to the tuned GEMM.
#include "quantized_ladder/ladder.h"

#include "backend/weight_format.h"
#include "base/alloc.h"
#include "gemm/gemm.h"
#include "harness/check.h"

typedef struct f32_job {
    gr_job job;
    gr_quantized_problem problem;
    float *weights; // outputs × inputs
} f32_job;

static bool run(gr_job *job, gr_error *error) {
    f32_job *self = (f32_job *)job;
    const gr_quantized_problem *q = &self->problem;
    gr_gemm gemm = {
        .m = q->tokens,
        .n = q->outputs,
        .k = q->inputs,
        .alpha = 1,
        .a = {q->activations, q->inputs, 1},
        .b = {self->weights, 1, q->inputs}, // transposed
        .c = {q->output, q->outputs, 1},
    };
    return gr_gemm_run(&gemm, error);
}

static void destroy(gr_job *job) {
    gr_free(((f32_job *)job)->weights);
    gr_free(job);
}

gr_job *gr_start_f32_layer(const gr_quantized_problem *problem, gr_error *error) {
    f32_job *self = gr_check_alloc(1, sizeof *self, error);
    if (!self)
        return NULL;
    int64_t count = problem->outputs * problem->inputs;
    float *weights = gr_alloc_aligned((size_t)count, sizeof *weights);
    if (!weights) {
        gr_free(self);
        gr_fail(error, GR_NO_MEMORY, "out of memory for the weights in f32");
        return NULL;
    }
    gr_decode_weights(GR_WEIGHTS_Q4_0, problem->weights, 0, count, weights);
    *self = (f32_job){{.run = run, .destroy = destroy}, *problem, weights};
    return &self->job;
}
