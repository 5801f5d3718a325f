// The host's half of the map instruction.
#include "cuda/instructions.h"
#include "cuda/plan.h"
#include "tensor/element.h"

extern const unsigned char gr_ptx_backend_map[];

enum { WORTH_A_SECOND_LAUNCH = 1 << 16 }; // elements

static bool launch(gr_cuda_device *device, const char *name, const gr_cuda_map_job *job,
                   gr_error *error) {
    return gr_cuda_launch(device, &(gr_cuda_kernel){gr_ptx_backend_map, name},
                          gr_cuda_cover(device, job->walk.count), job, error);
}

static bool has_vectors(const gr_cuda_map_job *job, int inputs) {
    const int64_t *steps = job->walk.axes[0].strides;
    bool fits = steps[0] == 1 && gr_cuda_rows_are_aligned(&job->walk, 0, job->out);
    for (int n = 0; n < inputs && fits; n++)
        fits = steps[1 + n] == 0
                   ? !job->in[n].start || job->in[n].dtype == GR_F32
                   : steps[1 + n] == 1 && gr_cuda_rows_are_aligned(&job->walk, 1 + n, job->in[n]);
    return fits;
}

// The last elements of a single row, which make no whole float4.
static bool map_remainder(gr_cuda_device *device, gr_cuda_map_job job, gr_error *error) {
    int64_t left = job.walk.count % 4, done = job.walk.count - left;
    job.walk.count = left;
    job.out.start += (uint64_t)done * sizeof(float);
    for (int n = 0; n < GR_MAX_INPUTS; n++)
        job.in[n].start += (uint64_t)(done * job.walk.axes[0].strides[1 + n]) * sizeof(float);
    return launch(device, "map_reals", &job, error);
}

bool gr_cuda_map(gr_cuda_device *device, const gr_instruction *work, gr_error *error) {
    gr_cuda_map_job job = {.out = gr_cuda_array_of(&work->out), .op = (int)work->map};
    const gr_view *views[GR_WALK_VIEWS] = {&work->out};
    for (int n = 0; n < work->inputs; n++) {
        views[1 + n] = &work->in[n];
        job.in[n] = gr_cuda_array_of(&work->in[n]);
        job.real_constants[n] = (float)work->in[n].constant;
        job.integer_constants[n] = gr_real_to_integer(work->in[n].constant);
    }
    // Only ops on integers use an element's place in row-major order.
    bool real = work->inputs > 0 && gr_is_real(work->in[0].dtype);
    job.walk = gr_cuda_plan_walk(views, 1 + work->inputs, GR_EVERY_AXIS,
                                 real ? GR_MEMORY_ORDER : GR_ROW_MAJOR);
    if (!real)
        return launch(device, "map_integers", &job, error);

    bool whole = job.walk.axes[0].size % 4 == 0;
    bool one_long_row = job.walk.rank == 1 && job.walk.count >= WORTH_A_SECOND_LAUNCH;
    if (!(whole || one_long_row) || !has_vectors(&job, work->inputs))
        return launch(device, "map_reals", &job, error);
    if (!whole && !map_remainder(device, job, error))
        return false;
    gr_cuda_walk_by_fours(&job.walk);
    return launch(device, "map_vectors", &job, error);
}
