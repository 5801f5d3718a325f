// Which kernel on tensor cores serves a pass of attention, and with how much shared memory.
#include "attention/half_attention.h"

#include "attention/block_shapes.h"
#include "cards.h"

#include <math.h>

extern const unsigned char gr_ptx_attention_on_mma_sync_turing[], gr_ptx_attention_on_mma_sync[],
    gr_ptx_attention_on_wgmma[];

#define HEADS(ptx, name, type) \
    { GR_CUDA_KERNEL(ptx, name "_64_" type), GR_CUDA_KERNEL(ptx, name "_128_" type) }
#define JOBS(ptx, name, type)                                                    \
    {                                                                            \
        HEADS(ptx, name "_forward", type), HEADS(ptx, name "_query_grad", type), \
            HEADS(ptx, name "_key_grad", type)                                   \
    }
#define TYPES(ptx, name) \
    { JOBS(ptx, name, "f16"), JOBS(ptx, name, "bf16") }

// By generation, type, job and head size.
static const gr_gpu_kernel kernels[3][2][3][2] = {
    [GR_TURING] = {JOBS(gr_ptx_attention_on_mma_sync_turing, "attention_mma", "f16")},
    [GR_AMPERE] = TYPES(gr_ptx_attention_on_mma_sync, "attention_mma"),
    [GR_HOPPER] = TYPES(gr_ptx_attention_on_wgmma, "attention_wgmma"),
};

static gr_attention_tiling tiling_on(gr_generation generation, const gr_gpu_attention *attention,
                                     gr_attention_pass pass) {
    if (pass == GR_PASS_PARTS || pass == GR_PASS_MERGE)
        return (gr_attention_tiling){0};
    gr_block_job job = pass == GR_PASS_FORWARD       ? GR_FORWARD_JOB
                       : pass == GR_PASS_QUERY_GRADS ? GR_QUERY_GRAD_JOB
                                                     : GR_KEY_GRAD_JOB;
    bool wide = attention->head_size > GR_NARROW_HEAD;
    gr_block_shape shape = gr_block_shape_of(generation, job, wide ? GR_WIDE_HEAD : GR_NARROW_HEAD);
    int shared_bytes = shape.own_bytes + shape.stages * shape.stage_bytes +
                       (attention->mask.address ? shape.bias_bytes : 0);
    return (gr_attention_tiling){
        .kernel = &kernels[generation][attention->queries.dtype == GR_BF16][job][wide],
        .rows = shape.rows,
        .step = shape.step,
        .grid = {.threads = {INT64_C(32) * shape.warps}, .shared_bytes = (size_t)shared_bytes}};
}

static gr_attention_tiling on_mma_sync(const gr_gpu_device *device,
                                       const gr_gpu_attention *attention, gr_attention_pass pass) {
    bool turing = ((const gr_cuda_device *)device)->architecture < 80;
    return tiling_on(turing ? GR_TURING : GR_AMPERE, attention, pass);
}

static gr_attention_tiling on_wgmma(const gr_gpu_device *device, const gr_gpu_attention *attention,
                                    gr_attention_pass pass) {
    (void)device;
    return tiling_on(GR_HOPPER, attention, pass);
}

const gr_half_attention_rung gr_half_attention_ladder[] = {
    {"mma-sync", {on_mma_sync}, .hopper = false},
    {"wgmma", {on_wgmma}, .hopper = true},
};
const int gr_half_attention_ladder_length =
    sizeof gr_half_attention_ladder / sizeof *gr_half_attention_ladder;

bool gr_has_attention_rung(const gr_cuda_device *device, const gr_half_attention_rung *rung,
                           gr_dtype dtype) {
    return !gr_lacks_tensor_cores(device->gpu.model) &&
           (dtype == GR_F16 || (dtype == GR_BF16 && device->architecture >= 80)) &&
           (!rung->hopper || device->architecture == 90);
}

// The kernels count a row's pitch in 32 bits. And they look for a row's largest score before they
// scale it, which a negative scale would spoil.
static bool suits_tensor_cores(const gr_gpu_attention *a) {
    int64_t strides = a->queries.row_stride | a->keys.row_stride | a->values.row_stride |
                      a->out.row_stride | a->log_totals.row_stride | a->out_grad.row_stride |
                      a->query_grad.row_stride | a->key_grad.row_stride | a->value_grad.row_stride;
    return strides < 1 << 30 && isnormal(a->scale) && a->scale > 0 && isfinite(2 * a->scale);
}

const gr_attention_kernels *gr_best_half_attention(const gr_cuda_device *device,
                                                   const gr_gpu_attention *attention) {
    for (int i = gr_half_attention_ladder_length - 1; i >= 0; i--) {
        const gr_half_attention_rung *rung = &gr_half_attention_ladder[i];
        if (gr_has_attention_rung(device, rung, (gr_dtype)attention->queries.dtype))
            return suits_tensor_cores(attention) ? &rung->kernels : NULL;
    }
    return NULL;
}
