// From a rung to its dispatches.
#include "harness/gpu/ladder.h"

#include "gpu/attention_packing.h"

bool gr_gpu_run_gemm_rung(gr_gpu_device *device, const gr_gpu_ladders *ladders, int rung,
                          const gr_gpu_product *product, gr_error *error) {
    const gr_gpu_gemm_rung *chosen = &ladders->gemm[rung];
    if (!chosen->tiling.kernel)
        return gr_gpu_multiply(device, ladders->kernels, *product, chosen->path, error);
    gr_gpu_kernels own = {.gemm = ladders->dispatch_gemm};
    return gr_gpu_run_tiling(device, &own, &chosen->tiling, *product, error);
}

static int64_t count_of(gr_gpu_span floats) {
    return (int64_t)(floats.bytes / sizeof(float));
}

// Even no values get a group, since their sum has to be written.
static bool run_pass(gr_gpu_device *device, const gr_gpu_ladders *ladders,
                     const gr_gpu_reduce_rung *rung, gr_gpu_span values, gr_gpu_span sums,
                     gr_error *error) {
    gr_gpu_sum_pass pass = {.count = count_of(values), .sum_count = count_of(sums)};
    pass.work = (gr_gpu_work){
        .kernel = rung->kernel,
        .grid.groups = {pass.count ? gr_divide_up(pass.count, rung->values_per_group) : 1},
        .group_cost = rung->values_per_group * GR_GPU_ELEMENT_COST,
        .arrays = {{pass.count ? values.buffer : NULL, values.offset, values.bytes, false},
                   {sums.buffer, sums.offset, sums.bytes, true}}};
    return ladders->dispatch_sum(device, rung, pass, error);
}

bool gr_gpu_run_reduce_rung(gr_gpu_device *device, const gr_gpu_ladders *ladders, int rung,
                            gr_gpu_span values, gr_gpu_span total, gr_error *error) {
    const gr_gpu_reduce_rung *chosen = &ladders->reduce[rung];
    int64_t sum_count =
        gr_divide_up(count_of(values) * chosen->sums_per_group, chosen->values_per_group);
    if (sum_count <= 1)
        return run_pass(device, ladders, chosen, values, total, error);

    gr_gpu_span sums = {.bytes = (size_t)sum_count * sizeof(float)};
    sums.buffer = gr_gpu_allocate(device, sums.bytes, error);
    bool ok = sums.buffer && run_pass(device, ladders, chosen, values, sums, error) &&
              gr_gpu_run_reduce_rung(device, ladders, rung, sums, total, error);
    gr_gpu_release(device, sums.buffer);
    return ok;
}

bool gr_gpu_run_attention_rung(gr_gpu_device *device, const gr_gpu_kernels *engine,
                               const gr_gpu_attention_rung *rung, const gr_attention_work *work,
                               gr_error *error) {
    if (!rung->kernels)
        return gr_gpu_compose_attention(device, engine, work, error);
    gr_packed_attention packed;
    bool done = gr_pack_attention(&packed, device, engine, work, error) &&
                gr_gpu_attend(device, rung->kernels, &packed.work, error);
    return gr_unpack_attention(&packed, done, error);
}
