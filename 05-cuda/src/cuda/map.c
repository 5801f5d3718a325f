// The host's half of the map instruction.
#include "cuda/instructions.h"
#include "cuda/plan.h"
#include "tensor/element.h"

extern const unsigned char gr_ptx_backend_map[];

static bool launch(gr_cuda_device *device, const char *name, const gr_cuda_map_job *job,
                   gr_error *error) {
    return gr_cuda_launch(device, &(gr_cuda_kernel){gr_ptx_backend_map, name},
                          gr_cuda_cover(device, job->walk.count), job, error);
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
    gr_map_plan plan = gr_plan_map(work);
    gr_cuda_map_job job = {
        .walk = plan.walk, .out = gr_cuda_array_of(&work->out), .op = (int)work->map};
    for (int n = 0; n < work->inputs; n++) {
        job.in[n] = gr_cuda_array_of(&work->in[n]);
        job.real_constants[n] = (float)work->in[n].constant;
        job.integer_constants[n] = gr_real_to_integer(work->in[n].constant);
    }
    if (!plan.vectors)
        return launch(device, plan.real ? "map_reals" : "map_integers", &job, error);
    if (job.walk.count % 4 != 0 && !map_remainder(device, job, error))
        return false;
    gr_walk_by_fours(&job.walk);
    return launch(device, "map_vectors", &job, error);
}
