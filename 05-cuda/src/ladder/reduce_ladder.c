// The rungs of the reduction ladder, and their launches.
#include "ladder/reduce_ladder.h"

extern const unsigned char gr_ptx_reduce_ladder_atomics[], gr_ptx_reduce_ladder_shared_tree[],
    gr_ptx_reduce_ladder_warp_shuffles[];

const gr_cuda_reduce_rung gr_cuda_reduce_ladder[] = {
    {"atomics", {gr_ptx_reduce_ladder_atomics, "sum_atomics"}, false},
    {"shared-tree", {gr_ptx_reduce_ladder_shared_tree, "sum_shared_tree"}, false},
    {"warp-shuffles", {gr_ptx_reduce_ladder_warp_shuffles, "sum_warp_shuffles"}, true},
};
const int gr_cuda_reduce_ladder_length =
    sizeof gr_cuda_reduce_ladder / sizeof *gr_cuda_reduce_ladder;

enum {
    RESIDENT_THREADS = 2048, // the most that any multiprocessor holds
    LEAST_SHARE = 16,        // values for a thread that loops, so that its tree is worth the cost
};

static int64_t count_blocks(const gr_cuda_device *device, const gr_cuda_reduce_rung *rung,
                            int64_t count) {
    int64_t blocks = gr_divide_up(count, GR_SUM_THREADS);
    if (!rung->loops)
        return blocks;
    blocks = gr_divide_up(blocks, LEAST_SHARE);
    int64_t resident = (int64_t)device->multiprocessors * (RESIDENT_THREADS / GR_SUM_THREADS);
    return blocks < resident ? blocks : resident;
}

bool gr_cuda_run_reduce_rung(gr_cuda_device *device, const gr_cuda_reduce_rung *rung,
                             gr_cuda_sum problem, gr_error *error) {
    gr_cuda_grid grid = {{count_blocks(device, rung, problem.count)}, {GR_SUM_THREADS}, 0};
    return gr_cuda_enter(device, error) &&
           GR_CUDA_CALL(device->api, error, cuMemsetD8Async, problem.total, 0, sizeof(float),
                        device->stream) &&
           (problem.count == 0 || gr_cuda_launch(device, &rung->kernel, grid, &problem, error));
}
