// The host's half of the gather and scatter-add instructions.
#include "cuda/instructions.h"
#include "cuda/plan.h"
#include "tensor/element.h"

extern const unsigned char gr_ptx_backend_indexed[];

enum {
    WARPS_PER_MULTIPROCESSOR = 64, // that run at once
    FEWEST_TERMS = 16,             // for an owner, which has to read all the indices to find them
    ENOUGH_SHARERS = 8,            // to keep a warp's lanes usefully busy
};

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
    gr_view table = work->in[0];
    table.strides[work->indexed.axis] = 0; // the index takes that step
    const gr_view *views[] = {&work->out, &table, &work->in[1]};
    gr_cuda_gather_job job = {
        .lookup = lookup_of(work, &work->out, &work->in[0]),
        .walk = gr_cuda_plan_walk(views, GR_INDEXED_VIEWS, GR_EVERY_AXIS, GR_MEMORY_ORDER),
        .element_bytes = (int)gr_element_size(work->out.dtype)};
    return launch(device, "gather", gr_cuda_cover(device, job.walk.count), &job, error);
}

// As many owners as fill the device, while each has rows and terms of its own. Their number does
// not change the result.
static bool scatter_by_owner(gr_cuda_device *device, gr_cuda_scatter_job *job, gr_error *error) {
    int64_t warps = gr_divide_up(job->sharers.count, GR_WARP);
    int64_t room =
        (int64_t)device->multiprocessors * WARPS_PER_MULTIPROCESSOR / (job->lines.count * warps);
    job->owner_bits = gr_bits_to_count(
        gr_smaller(room, gr_smaller(job->lookup.table_size, job->length / FEWEST_TERMS)));
    gr_cuda_grid grid = gr_cuda_cover(device, (warps << job->owner_bits) * GR_WARP);
    grid.blocks[1] = gr_smaller(job->lines.count, GR_MOST_BLOCKS_ALONG_Y);
    return launch(device, "scatter_by_owner", grid, job, error);
}

bool gr_cuda_scatter_add(gr_cuda_device *device, const gr_instruction *work, gr_error *error) {
    const gr_view *terms = &work->in[0], *indices = &work->in[1];
    const gr_view *views[] = {terms, &work->out, indices};
    int along = work->indexed.axis;
    unsigned across = ~(1U << along), shared = 0;
    for (int axis = 0; axis < indices->shape.rank; axis++)
        if (axis != along && indices->strides[axis] == 0)
            shared |= 1U << axis;

    gr_cuda_scatter_job job = {
        .lookup = lookup_of(work, terms, &work->out),
        .length = terms->shape.sizes[along],
        .term_stride = terms->strides[along],
        .index_stride = indices->strides[along],
        .lines = gr_cuda_plan_walk(views, GR_INDEXED_VIEWS, across, GR_MEMORY_ORDER),
        .sharers = gr_cuda_plan_walk(views, GR_INDEXED_VIEWS, shared, GR_MEMORY_ORDER)};
    bool few_lines = job.lines.count < (int64_t)device->multiprocessors * WARPS_PER_MULTIPROCESSOR;
    if (job.length < GR_WARP || !(few_lines || job.sharers.count >= ENOUGH_SHARERS))
        return launch(device, "scatter_by_line", gr_cuda_cover(device, job.lines.count), &job,
                      error);
    job.lines = gr_cuda_plan_walk(views, GR_INDEXED_VIEWS, across & ~shared, GR_MEMORY_ORDER);
    return scatter_by_owner(device, &job, error);
}
