// The `cpu` back end's kernel, in src/cpu/attention/: the tiled rung with its softmax in vectors.
// It gets the instruction that gr_scaled_dot_product_attention would issue.
#include "attention_ladder/ladder.h"

#include "backend/attention.h"
#include "base/alloc.h"
#include "cpu/cpu.h"
#include "harness/check.h"

typedef struct tuned_job {
    gr_job job;
    gr_backend *cpu;
    gr_compound compound;
} tuned_job;

static bool run(gr_job *job, gr_error *error) {
    tuned_job *self = (tuned_job *)job;
    gr_instruction instruction = {.kind = GR_COMPOUND, .compound = &self->compound};
    return self->cpu->ops->run(self->cpu, &instruction, error);
}

static void release_views(gr_backend *cpu, const gr_view *views, int count) {
    for (int i = 0; i < count; i++)
        if (views[i].buffer)
            cpu->ops->release(cpu, views[i].buffer);
}

static void destroy(gr_job *job) {
    tuned_job *self = (tuned_job *)job;
    release_views(self->cpu, self->compound.in, self->compound.inputs);
    release_views(self->cpu, self->compound.out, self->compound.outputs);
    self->cpu->ops->close(self->cpu);
    gr_free(self);
}

static gr_view view_of(gr_backend *cpu, const gr_attention_problem *p, const float *array,
                       gr_error *error) {
    int64_t head = p->length * p->head_size, all = p->heads * head;
    return (gr_view){.buffer = cpu->ops->wrap(cpu, (float *)array, all * sizeof(float), error),
                     .dtype = GR_F32,
                     .shape = GR_SHAPE(1, p->heads, p->length, p->head_size),
                     .strides = {all, head, p->head_size, 1}};
}

gr_job *gr_start_tuned_attention(const gr_attention_problem *problem, gr_error *error) {
    const gr_attention_problem *p = problem;
    tuned_job *self = gr_check_alloc(1, sizeof *self, error);
    gr_backend *cpu = self ? gr_cpu_driver.open(0, error) : NULL;
    if (!cpu) {
        gr_free(self);
        return NULL;
    }
    int64_t rows = p->heads * p->length;
    gr_view log_totals = {.buffer = cpu->ops->allocate(cpu, rows * sizeof(float), error),
                          .dtype = GR_F32,
                          .shape = GR_SHAPE(1, p->heads, p->length),
                          .strides = {rows, p->length, 1}};
    gr_compound compound = {
        .name = GR_ATTENTION,
        .attributes =
            {[GR_ATTENTION_SCALE] = p->scale, [GR_ATTENTION_CAUSALITY] = GR_CAUSAL_FROM_START},
        .inputs = 3,
        .outputs = 2,
        .in = {view_of(cpu, p, p->queries, error), view_of(cpu, p, p->keys, error),
               view_of(cpu, p, p->values, error)},
        .out = {view_of(cpu, p, p->output, error), log_totals}};
    *self = (tuned_job){{.run = run, .destroy = destroy}, cpu, compound};
    if (error->status == GR_OK)
        return &self->job;
    destroy(&self->job);
    return NULL;
}
