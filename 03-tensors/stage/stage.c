// Chapter 03 in the harness: the tensor engine on the reference back end.
#include "engine_stage.h"

#include "engine_session.h"

#include <gradus/ops.h>

static int devices(gr_stage_device *list) {
    list[0] = (gr_stage_device){.name = "ref", .slow = true};
    return 1;
}

static bool rung(const char *device, int index, gr_rung_info *info) {
    (void)device;
    *info = (gr_rung_info){.name = "reference", .largest_size = 256};
    return index == 0;
}

// C = alpha·A·B + beta·C, with the operands copied into tensors and the result out of one.
static bool multiply(const gr_gemm_problem *p, gr_error *error) {
    gr_context *context = gr_open("ref");
    gr_shape shape = GR_SHAPE(p->m, p->n);
    gr_tensor *c = p->beta == 0 ? gr_zeros(context, GR_F32, shape)
                                : gr_scale(gr_from(context, GR_F32, shape, p->c), p->beta);
    if (p->alpha != 0) {
        gr_tensor *a = gr_from(context, GR_F32, GR_SHAPE(p->m, p->k), p->a);
        gr_tensor *b = gr_from(context, GR_F32, GR_SHAPE(p->k, p->n), p->b);
        gr_add_to(c, gr_scale(gr_matmul(a, b), p->alpha));
    }
    gr_read(c, p->c, (size_t)(p->m * p->n) * sizeof *p->c);
    bool done = gr_engine_check(context, error);
    gr_close(context);
    return done;
}

static gr_job *start_gemm(const char *device, int index, const gr_gemm_problem *problem,
                          gr_error *error) {
    (void)device, (void)index;
    return gr_host_gemm_job(multiply, problem, error);
}

static const gr_oracle oracle = {gr_engine_exact_chain, gr_engine_exact_transformer};

const gr_stage gr_tensor_stage = {
    .chapter = "03-tensors",
    .devices = devices,
    .rung = rung,
    .start_gemm = start_gemm,
    GR_ENGINE_WORKLOADS,
    .oracle = &oracle,
};
