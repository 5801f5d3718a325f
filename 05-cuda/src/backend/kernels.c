// The table of kernels: which one serves a dispatch, with what arguments and on what grid.
#include "backend/arguments.h"
#include "backend/cuda_backend.h"
#include "backend/element.h"
#include "gemm/tiles.h"

extern const unsigned char gr_ptx_backend_indexed[], gr_ptx_backend_map[], gr_ptx_backend_reduce[];

enum {
    BLOCKS_PER_MULTIPROCESSOR = 32,
    WARPS_PER_MULTIPROCESSOR = 64, // that run at once
    MOST_BLOCKS_ALONG_Y = 65535,
};

static gr_cuda_array array_of(gr_gpu_span span, gr_dtype dtype) {
    return (gr_cuda_array){gr_gpu_address(span.buffer, span.offset), dtype};
}

static int64_t multiprocessors(const gr_gpu_device *device) {
    return ((const gr_cuda_device *)device)->multiprocessors;
}

// Whole warps, and at most a few blocks for each multiprocessor; the kernel loops over the rest.
static gr_gpu_grid cover(const gr_gpu_device *device, int64_t threads) {
    int64_t block = gr_smaller(gr_divide_up(threads, GR_WARP) * GR_WARP, GR_BLOCK_THREADS);
    int64_t most = multiprocessors(device) * BLOCKS_PER_MULTIPROCESSOR;
    return (gr_gpu_grid){{gr_smaller(gr_divide_up(threads, block), most)}, {block}, 0};
}

static bool launch(gr_gpu_device *device, gr_gpu_work work, const unsigned char *ptx,
                   const char *name, gr_gpu_grid grid, const void *arguments, gr_error *error) {
    gr_gpu_kernel kernel = GR_CUDA_KERNEL(ptx, name);
    work.kernel = &kernel;
    work.grid = grid;
    work.arguments = arguments;
    return gr_gpu_dispatch(device, &work, error);
}

static bool launch_map(gr_gpu_device *device, const gr_gpu_map *map, gr_error *error) {
    static const char *const names[] = {[GR_GPU_INTEGERS] = "map_integers",
                                        [GR_GPU_REALS] = "map_reals",
                                        [GR_GPU_VECTORS] = "map_vectors"};
    gr_cuda_map_arguments p = {.walk = map->plan.walk,
                               .out = array_of(map->work.arrays[0], map->dtypes[0]),
                               .op = (int)map->op};
    for (int n = 0; n < GR_WALK_VIEWS - 1; n++) {
        p.in[n] = array_of(map->work.arrays[1 + n], map->dtypes[1 + n]);
        p.real_constants[n] = map->real_constants[n];
        p.integer_constants[n] = map->integer_constants[n];
    }
    return launch(device, map->work, gr_ptx_backend_map, names[map->kind],
                  cover(device, p.walk.count), &p, error);
}

// A team is a row of its block, or else a column.
static gr_gpu_grid grid_of(const gr_reduce_pass *pass) {
    int64_t outputs = pass->outputs.count, team = pass->team;
    int64_t teams = INT64_C(1) << gr_bits_to_count(gr_smaller(outputs, GR_BLOCK_THREADS / team));
    if (team * teams < GR_WARP)
        teams = GR_WARP / team;
    return (gr_gpu_grid){
        .groups = {gr_smaller(gr_divide_up(outputs, teams), INT32_MAX),
                   gr_smaller(pass->parts, MOST_BLOCKS_ALONG_Y)},
        .threads = {pass->team_along_x ? team : teams, pass->team_along_x ? teams : team}};
}

static bool launch_reduce(gr_gpu_device *device, const gr_gpu_reduction *r, gr_error *error) {
    static const char *const names[][2] = {[GR_REDUCE_SUM] = {"sum_integers", "sum_reals"},
                                           [GR_REDUCE_MAX] = {"max_integers", "max_reals"}};
    gr_cuda_reduce_arguments p = {r->pass, array_of(r->work.arrays[0], r->dtypes[0]),
                                  array_of(r->work.arrays[1], r->dtypes[1])};
    return launch(device, r->work, gr_ptx_backend_reduce, names[r->op][gr_is_real(r->dtypes[0])],
                  grid_of(&r->pass), &p, error);
}

static gr_cuda_lookup arguments_of(const gr_gpu_lookup *lookup) {
    const gr_gpu_span *arrays = lookup->work.arrays;
    return (gr_cuda_lookup){.listed = array_of(arrays[GR_LISTED], lookup->dtype),
                            .table = array_of(arrays[GR_TABLE], lookup->dtype),
                            .indices = array_of(arrays[GR_INDICES], lookup->index_dtype),
                            .table_size = lookup->table_size,
                            .table_stride = lookup->table_stride,
                            .fault = arrays[GR_INDEX_FAULT].buffer->address,
                            .tag = lookup->tag,
                            .format = lookup->format};
}

// Whether the walk goes along rows of 4-byte elements that share an index and start on 16 bytes, as
// an embedding's do.
static bool gathers_vectors(const gr_gpu_lookup *lookup) {
    const gr_walk *walk = &lookup->plan.lines;
    const gr_walk_axis *row = walk->axes;
    bool whole = lookup->format == GR_WEIGHTS_PLAIN && gr_element_size(lookup->dtype) == 4 &&
                 row->size % 4 == 0 && row->strides[GR_INDICES] == 0 &&
                 lookup->table_stride % 4 == 0;
    for (int view = 0; view < GR_INDEXED_VIEWS; view++) {
        if (view == GR_INDICES)
            continue;
        whole = whole && row->strides[view] == 1 && lookup->work.arrays[view].offset % 16 == 0;
        for (int axis = 1; axis < walk->rank; axis++)
            whole = whole && walk->axes[axis].strides[view] % 4 == 0;
    }
    return whole;
}

static bool launch_gather(gr_gpu_device *device, const gr_gpu_lookup *lookup, gr_error *error) {
    gr_cuda_gather_arguments p = {arguments_of(lookup), lookup->plan.lines,
                                  (int)gr_element_size(lookup->dtype), gathers_vectors(lookup)};
    if (p.by_fours)
        gr_walk_by_fours(&p.walk);
    return launch(device, lookup->work, gr_ptx_backend_indexed, "gather",
                  cover(device, p.walk.count), &p, error);
}

static bool launch_scatter(gr_gpu_device *device, const gr_gpu_lookup *lookup, gr_error *error) {
    const gr_scatter_plan *plan = &lookup->plan;
    gr_cuda_scatter_arguments p = {arguments_of(lookup), *plan};
    if (!plan->by_owner)
        return launch(device, lookup->work, gr_ptx_backend_indexed, "scatter_by_line",
                      cover(device, plan->lines.count), &p, error);
    int64_t warps = gr_divide_up(plan->sharers.count, GR_WARP) << plan->owner_bits;
    gr_gpu_grid grid = cover(device, warps * GR_WARP);
    grid.groups[1] = gr_smaller(plan->lines.count, MOST_BLOCKS_ALONG_Y);
    return launch(device, lookup->work, gr_ptx_backend_indexed, "scatter_by_owner", grid, &p,
                  error);
}

static int64_t room(const gr_gpu_device *device) {
    return multiprocessors(device) * WARPS_PER_MULTIPROCESSOR;
}

const gr_gpu_kernels gr_cuda_kernels = {.threads = GR_BLOCK_THREADS,
                                        .map = launch_map,
                                        .reduce = launch_reduce,
                                        .gather = launch_gather,
                                        .scatter_add = launch_scatter,
                                        .lanes = GR_WARP,
                                        .room = room,
                                        .skinny_rows = GR_SKINNY_ROWS,
                                        .skinny = gr_cuda_skinny,
                                        .tiles = gr_cuda_tiles,
                                        .gemm = gr_cuda_launch_gemm,
                                        .pack = gr_cuda_pack,
                                        .attention = &gr_cuda_attention};
