// The host's half of the reduce instruction.
#include "cuda/instructions.h"
#include "cuda/plan.h"
#include "tensor/element.h"

extern const unsigned char gr_ptx_backend_reduce[];

// A team is a row of its block, or else a column.
static gr_cuda_grid grid_of(const gr_reduce_pass *pass) {
    int64_t outputs = pass->outputs.count, team = pass->team;
    int64_t teams = INT64_C(1) << gr_bits_to_count(gr_smaller(outputs, GR_BLOCK_THREADS / team));
    if (team * teams < GR_WARP)
        teams = GR_WARP / team;
    return (gr_cuda_grid){
        .blocks = {gr_smaller(gr_divide_up(outputs, teams), INT32_MAX),
                   gr_smaller(pass->parts, GR_MOST_BLOCKS_ALONG_Y)},
        .threads = {pass->team_along_x ? team : teams, pass->team_along_x ? teams : team}};
}

static bool run_passes(gr_cuda_device *device, const gr_cuda_kernel *kernel, gr_cuda_reduce_job job,
                       gr_error *error) {
    gr_cuda_grid grid = grid_of(&job.pass);
    if (job.pass.parts == 1)
        return gr_cuda_launch(device, kernel, grid, &job, error);

    gr_dtype wide = gr_is_real(job.in.dtype) ? GR_F32 : GR_I64;
    size_t bytes = (size_t)(job.pass.outputs.count * job.pass.parts) * gr_element_size(wide);
    gr_cuda_buffer *scratch = gr_cuda_allocate(device, bytes, error);
    if (!scratch)
        return false;
    gr_cuda_reduce_job next = {
        gr_plan_next_pass(&job.pass, wide, GR_BLOCK_THREADS), {scratch->address, wide}, job.out};
    job.out = next.in;
    bool done = gr_cuda_launch(device, kernel, grid, &job, error) &&
                run_passes(device, kernel, next, error);
    gr_cuda_release(device, scratch);
    return done;
}

bool gr_cuda_reduce(gr_cuda_device *device, const gr_instruction *work, gr_error *error) {
    static const char *const names[][2] = {[GR_REDUCE_SUM] = {"sum_integers", "sum_reals"},
                                           [GR_REDUCE_MAX] = {"max_integers", "max_reals"}};
    gr_cuda_reduce_job job = {.pass = gr_plan_reduce(work, GR_BLOCK_THREADS),
                              .in = gr_cuda_array_of(&work->in[0]),
                              .out = gr_cuda_array_of(&work->out)};
    gr_cuda_kernel kernel = {gr_ptx_backend_reduce, names[work->reduce][gr_is_real(job.in.dtype)]};
    return run_passes(device, &kernel, job, error);
}
