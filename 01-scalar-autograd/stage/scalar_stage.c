// The `gradient` and `gemm` workloads on scalar values.
#include "scalar_stage.h"

#include "base/alloc.h"

typedef struct tape_job {
    gr_job job;
    gr_tape *tape; // kept between runs, so that only the first one allocates
    gr_gradient_problem gradient;
    gr_gemm_problem gemm;
} tape_job;

bool gr_scalar_stage_check(const gr_tape *tape, gr_error *error) {
    gr_status status = gr_tape_status(tape);
    return status == GR_OK || gr_fail(error, status, "%s", gr_tape_error(tape));
}

static void destroy_job(gr_job *job) {
    gr_tape_destroy(((tape_job *)job)->tape);
    gr_free(job);
}

static gr_job *start_job(tape_job job, gr_error *error) {
    tape_job *self = gr_alloc(1, sizeof *self);
    if (!self) {
        gr_fail(error, GR_NO_MEMORY, "out of memory");
        return NULL;
    }
    *self = job;
    self->job.destroy = destroy_job;
    self->tape = gr_tape_create();
    return &self->job;
}

// ---- gradient

static gr_value expression(gr_value a, gr_value b) {
    gr_value c = gr_value_add(a, b);
    gr_value d = gr_value_add(gr_value_mul(a, b), gr_value_pow(b, 3));
    c = gr_value_shift(gr_value_scale(c, 2), 1);
    c = gr_value_sub(gr_value_shift(gr_value_scale(c, 2), 1), a);
    d = gr_value_add(gr_value_scale(d, 3), gr_value_relu(gr_value_add(b, a)));
    d = gr_value_add(gr_value_scale(d, 4), gr_value_relu(gr_value_sub(b, a)));
    gr_value f = gr_value_pow(gr_value_sub(c, d), 2);
    return gr_value_add(gr_value_scale(f, 0.5), gr_value_scale(gr_value_pow(f, -1), 10));
}

static bool run_gradient(gr_job *job, gr_error *error) {
    tape_job *self = (tape_job *)job;
    gr_tape_rewind(self->tape, 0);
    gr_value a = gr_value_new(self->tape, self->gradient.a);
    gr_value b = gr_value_new(self->tape, self->gradient.b);
    gr_value g = expression(a, b);
    gr_value_backward(g);
    self->gradient.result[0] = gr_value_data(g);
    self->gradient.result[1] = gr_value_grad(a);
    self->gradient.result[2] = gr_value_grad(b);
    return gr_scalar_stage_check(self->tape, error);
}

static gr_job *start_gradient(const char *device, const gr_gradient_problem *problem,
                              gr_error *error) {
    (void)device;
    return start_job((tape_job){.job.run = run_gradient, .gradient = *problem}, error);
}

// ---- gemm

// One element of the result. It replaces the last one on the tape, which so holds about 4k values.
static float gemm_element(gr_tape *tape, const gr_gemm_problem *problem, int64_t i, int64_t j) {
    gr_tape_rewind(tape, 0);
    gr_value sum = gr_value_new(tape, 0);
    for (int64_t p = 0; problem->alpha != 0 && p < problem->k; p++) {
        gr_value a = gr_value_new(tape, problem->a[i * problem->k + p]);
        gr_value b = gr_value_new(tape, problem->b[p * problem->n + j]);
        sum = gr_value_add(sum, gr_value_mul(a, b));
    }
    sum = gr_value_scale(sum, problem->alpha);
    if (problem->beta != 0) {
        gr_value c = gr_value_new(tape, problem->c[i * problem->n + j]);
        sum = gr_value_add(sum, gr_value_scale(c, problem->beta));
    }
    return (float)gr_value_data(sum);
}

static bool run_gemm(gr_job *job, gr_error *error) {
    tape_job *self = (tape_job *)job;
    const gr_gemm_problem *problem = &self->gemm;
    for (int64_t i = 0; i < problem->m; i++)
        for (int64_t j = 0; j < problem->n; j++)
            problem->c[i * problem->n + j] = gemm_element(self->tape, problem, i, j);
    return gr_scalar_stage_check(self->tape, error);
}

static bool describe_rung(const char *device, int index, gr_rung_info *info) {
    (void)device;
    *info = (gr_rung_info){.name = "tape", .largest_size = 256};
    return index == 0;
}

static gr_job *start_gemm(const char *device, int rung, const gr_gemm_problem *problem,
                          gr_error *error) {
    (void)device;
    if (rung != 0) {
        gr_fail(error, GR_INVALID, "chapter 01 has no rung %d", rung);
        return NULL;
    }
    return start_job((tape_job){.job.run = run_gemm, .gemm = *problem}, error);
}

const gr_stage gr_scalar_stage = {
    .chapter = "01-scalar-autograd",
    .devices = gr_host_devices,
    .start_gradient = start_gradient,
    .rung = describe_rung,
    .start_gemm = start_gemm,
};
