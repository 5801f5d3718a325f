// The host's half of the gather and scatter-add instructions.
#include "cuda/instructions.h"
#include "cuda/plan.h"
#include "tensor/element.h"

extern const unsigned char gr_ptx_backend_indexed[];

enum { WARPS_PER_MULTIPROCESSOR = 64 }; // that run at once

static gr_cuda_lookup lookup_of(const gr_instruction *work, const gr_view *listed,
                                const gr_view *table) {
    return (gr_cuda_lookup){.listed = gr_cuda_array_of(listed),
                            .table = gr_cuda_array_of(table),
                            .indices = gr_cuda_array_of(&work->in[1]),
                            .table_size = table->shape.sizes[work->indexed.axis],
                            .table_stride = table->strides[work->indexed.axis],
                            .fault = ((const gr_cuda_buffer *)work->indexed.fault)->address,
                            .tag = work->indexed.tag};
}

static bool launch(gr_cuda_device *device, const char *name, gr_cuda_grid grid, const void *job,
                   gr_error *error) {
    return gr_cuda_launch(device, &(gr_cuda_kernel){gr_ptx_backend_indexed, name}, grid, job,
                          error);
}

bool gr_cuda_gather(gr_cuda_device *device, const gr_instruction *work, gr_error *error) {
    gr_cuda_gather_job job = {.lookup = lookup_of(work, &work->out, &work->in[0]),
                              .walk = gr_plan_gather(work),
                              .element_bytes = (int)gr_element_size(work->out.dtype)};
    return launch(device, "gather", gr_cuda_cover(device, job.walk.count), &job, error);
}

bool gr_cuda_scatter_add(gr_cuda_device *device, const gr_instruction *work, gr_error *error) {
    int64_t room = (int64_t)device->multiprocessors * WARPS_PER_MULTIPROCESSOR;
    gr_cuda_scatter_job job = {lookup_of(work, &work->in[0], &work->out),
                               gr_plan_scatter(work, GR_WARP, room)};
    const gr_scatter_plan *plan = &job.plan;
    if (!plan->by_owner)
        return launch(device, "scatter_by_line", gr_cuda_cover(device, plan->lines.count), &job,
                      error);
    int64_t warps = gr_divide_up(plan->sharers.count, GR_WARP) << plan->owner_bits;
    gr_cuda_grid grid = gr_cuda_cover(device, warps * GR_WARP);
    grid.blocks[1] = gr_smaller(plan->lines.count, GR_MOST_BLOCKS_ALONG_Y);
    return launch(device, "scatter_by_owner", grid, &job, error);
}
