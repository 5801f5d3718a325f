// The host's half of the reduce instruction. The plan depends on the views alone, not on the
// device, so every GPU adds in the same order.
#include "cuda/instructions.h"
#include "cuda/plan.h"
#include "tensor/element.h"

extern const unsigned char gr_ptx_backend_reduce[];

enum {
    FEWEST_TERMS = 4, // for a thread: with fewer, the tree costs more than it saves
    MOST_TERMS = 32,  // for a thread: a longer running total would lose accuracy
};

static int64_t power_of_two_from(int64_t count, int64_t limit) {
    return INT64_C(1) << gr_bits_to_count(gr_smaller(count, limit));
}

static bool has_vectors(const gr_cuda_reduce_job *job) {
    const gr_cuda_axis *terms = &job->terms.axes[0];
    return job->terms.rank == 1 && terms->strides[0] == 1 && terms->size % 4 == 0 &&
           job->outputs.axes[0].strides[0] % 4 == 0 &&
           gr_cuda_rows_are_aligned(&job->outputs, 0, job->in);
}

// Threads that are neighbours along x should read neighbours in memory. In a row's sum those are
// the members of one team. In column sums they belong to different teams.
static gr_cuda_grid plan_teams(gr_cuda_reduce_job *job) {
    int64_t outputs = job->outputs.count, terms = job->terms.count;
    job->team_along_x =
        outputs == 1 || job->terms.axes[0].strides[0] <= job->outputs.axes[0].strides[0];
    int64_t fewest_teams = job->team_along_x ? 1 : power_of_two_from(outputs, GR_WARP);
    int64_t team =
        power_of_two_from(gr_divide_up(terms, FEWEST_TERMS), GR_BLOCK_THREADS / fewest_teams);
    int64_t teams = power_of_two_from(outputs, GR_BLOCK_THREADS / team);
    if (team * teams < GR_WARP)
        teams = GR_WARP / team;

    job->part_length = team * MOST_TERMS;
    job->parts = gr_divide_up(terms, job->part_length);
    return (gr_cuda_grid){
        .blocks = {gr_smaller(gr_divide_up(outputs, teams), INT32_MAX),
                   gr_smaller(job->parts, GR_MOST_BLOCKS_ALONG_Y)},
        .threads = {job->team_along_x ? team : teams, job->team_along_x ? teams : team}};
}

// The pass that folds the [outputs][parts] results of `job` into `out`.
static gr_cuda_reduce_job next_pass(const gr_cuda_reduce_job *job, gr_cuda_array out) {
    gr_cuda_reduce_job next = {.outputs = job->outputs, .in = job->out, .out = out};
    next.terms = (gr_cuda_walk){job->parts, 1, {{.size = job->parts, .strides = {1}}}};
    int64_t stride = job->parts;
    for (int axis = 0; axis < next.outputs.rank; axis++) {
        next.outputs.axes[axis].strides[0] = stride;
        stride *= next.outputs.axes[axis].size;
    }
    return next;
}

static bool run_passes(gr_cuda_device *device, const gr_cuda_kernel *kernel, gr_cuda_reduce_job job,
                       gr_error *error) {
    job.vectors = has_vectors(&job);
    if (job.vectors)
        gr_cuda_walk_by_fours(&job.terms);
    gr_cuda_grid grid = plan_teams(&job);
    if (job.parts == 1)
        return gr_cuda_launch(device, kernel, grid, &job, error);

    gr_dtype wide = gr_is_real(job.in.dtype) ? GR_F32 : GR_I64;
    size_t bytes = (size_t)(job.outputs.count * job.parts) * gr_element_size(wide);
    gr_cuda_buffer *scratch = gr_cuda_allocate(device, bytes, error);
    if (!scratch)
        return false;
    gr_cuda_array out = job.out;
    job.out = (gr_cuda_array){scratch->address, wide};
    bool done = gr_cuda_launch(device, kernel, grid, &job, error) &&
                run_passes(device, kernel, next_pass(&job, out), error);
    gr_cuda_release(device, scratch);
    return done;
}

bool gr_cuda_reduce(gr_cuda_device *device, const gr_instruction *work, gr_error *error) {
    static const char *const names[][2] = {[GR_REDUCE_SUM] = {"sum_integers", "sum_reals"},
                                           [GR_REDUCE_MAX] = {"max_integers", "max_reals"}};
    unsigned folded = 0;
    for (int axis = 0; axis < work->out.shape.rank; axis++)
        if (work->out.shape.sizes[axis] == 1)
            folded |= 1U << axis;

    const gr_view *views[] = {&work->in[0], &work->out};
    gr_cuda_reduce_job job = {.outputs = gr_cuda_plan_walk(views, 2, ~folded, GR_MEMORY_ORDER),
                              .terms = gr_cuda_plan_walk(views, 1, folded, GR_MEMORY_ORDER),
                              .in = gr_cuda_array_of(&work->in[0]),
                              .out = gr_cuda_array_of(&work->out)};
    gr_cuda_kernel kernel = {gr_ptx_backend_reduce, names[work->reduce][gr_is_real(job.in.dtype)]};
    return run_passes(device, &kernel, job, error);
}
