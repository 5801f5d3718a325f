// The table of quantized rungs, and the job that deals a layer's outputs out to the threads.
#include "quantized_ladder/ladder.h"

#include "base/alloc.h"
#include "harness/check.h"
#include "isa.h"
#include "threads.h"

typedef struct quantized_rung {
    gr_rung_info info;
    gr_share_rung *multiply; // NULL for the two ends, which take the whole problem
    gr_isa needs;
} quantized_rung;

static const quantized_rung RUNGS[] = {
    {{.name = "f32", .is_baseline = true}, NULL, GR_ISA_PORTABLE},
    {{.name = "decode-blocks"}, gr_multiply_decoding, GR_ISA_PORTABLE},
    {{.name = "integer-dots", .rounds_activations = true}, gr_multiply_integers, GR_ISA_PORTABLE},
#ifdef __x86_64__
    {{.name = "simd", .rounds_activations = true}, gr_multiply_simd, GR_ISA_AVX2},
    {{.name = "unpack-once", .rounds_activations = true}, gr_multiply_unpacking_once, GR_ISA_AVX2},
#endif
    {{.name = "tuned", .rounds_activations = true}, NULL, GR_ISA_PORTABLE},
};

// Counts only the rungs that this processor runs.
static const quantized_rung *find_rung(int index) {
    for (size_t i = 0; i < sizeof RUNGS / sizeof RUNGS[0]; i++)
        if (gr_isa_supported(RUNGS[i].needs) && index-- == 0)
            return &RUNGS[i];
    return NULL;
}

typedef struct layer_job {
    gr_job job;
    const quantized_rung *rung;
    gr_quantized_problem problem;
    int64_t blocks; // in a row
    gr_q8_block rounded[];
} layer_job;

static void multiply_share(void *context, int task, int tasks) {
    layer_job *self = context;
    const gr_quantized_problem *q = &self->problem;
    gr_range outputs = gr_share(q->outputs, GR_LINE_FLOATS, task, tasks);
    self->rung->multiply(&(gr_layer_share){.tokens = q->tokens,
                                           .outputs = outputs.end - outputs.begin,
                                           .blocks = self->blocks,
                                           .activations = q->activations,
                                           .rounded = self->rounded,
                                           .weights = q->weights + outputs.begin * self->blocks,
                                           .output = q->output + outputs.begin,
                                           .output_stride = q->outputs});
}

// Activations are new at each step of a model, so their rounding is part of the timed work.
static bool run(gr_job *job, gr_error *error) {
    layer_job *self = (layer_job *)job;
    if (!self->rung->multiply)
        return gr_run_tuned_layer(&self->problem, error);
    if (self->rung->info.rounds_activations)
        for (int64_t b = 0; b < self->problem.tokens * self->blocks; b++)
            self->rounded[b] = gr_round_block(self->problem.activations + b * GR_BLOCK_LENGTH);
    gr_parallel(gr_thread_count(), multiply_share, self);
    return true;
}

static void destroy(gr_job *job) {
    gr_free(job);
}

bool gr_cpu_quantized_rung(const char *device, int index, gr_rung_info *info) {
    (void)device;
    const quantized_rung *rung = find_rung(index);
    if (rung)
        *info = rung->info;
    return rung != NULL;
}

gr_job *gr_cpu_start_quantized(const char *device, int rung, const gr_quantized_problem *problem,
                               gr_error *error) {
    const quantized_rung *found = find_rung(rung);
    if (!found) {
        gr_fail(error, GR_INVALID, "the quantized ladder on %s has no rung %d", device, rung);
        return NULL;
    }
    if (found->info.is_baseline)
        return gr_start_f32_layer(problem, error);
    int64_t blocks = problem->inputs / GR_BLOCK_LENGTH;
    size_t rounded_bytes = (size_t)(problem->tokens * blocks) * sizeof(gr_q8_block);
    layer_job *self = gr_check_alloc(1, sizeof *self + rounded_bytes, error);
    if (!self)
        return NULL;
    *self = (layer_job){{.run = run, .destroy = destroy}, found, *problem, blocks};
    return &self->job;
}
