// The table of kernels: which shader serves a dispatch, with what constants and arguments.
#include "backend/element.h"
#include "backend/vulkan_backend.h"

#include <math.h>

GR_VULKAN_SHADER(backend_gather);
GR_VULKAN_SHADER(backend_map_integers);
GR_VULKAN_SHADER(backend_map_reals);
GR_VULKAN_SHADER(backend_map_vectors);
GR_VULKAN_SHADER(backend_reduce_integers);
GR_VULKAN_SHADER(backend_reduce_reals);
GR_VULKAN_SHADER(backend_scatter_add);

enum {
    THREADS = 128,  // in a workgroup, as in kernels/backend/common.glsl
    CONSTANT = 255, // the type of a map's input that has no array
    // Workgroups that run at once. Vulkan does not tell, so this is what fills a large GPU.
    ROOM_ON_A_GPU = 2048,
    ROOM_ON_A_CPU = 8,
};

// Each shader's first constant, LONG_WALKS.
static bool is_long(const gr_walk *walk) {
    return walk->count > UINT32_MAX;
}

static bool dispatch(gr_gpu_device *device, gr_gpu_work *work, const gr_gpu_kernel *shader,
                     int64_t groups, const void *arguments, size_t bytes, gr_error *error) {
    work->kernel = shader;
    work->grid.groups[0] = groups;
    work->arguments = arguments;
    work->argument_bytes = bytes;
    return gr_gpu_dispatch(device, work, error);
}

// kernels/backend/map.glsl's.
typedef struct map_arguments {
    gr_walk walk;
    int64_t integer_constants[GR_WALK_VIEWS - 1];
    float real_constants[GR_WALK_VIEWS - 1];
    uint32_t dtypes[GR_WALK_VIEWS], op;
} map_arguments;

#define MARK(name, inputs, expression) [GR_MAP_##name] = true,
static const bool is_long_row[GR_MAP_OP_COUNT] = {GR_MAP_OPS_REAL(MARK)};

static bool dispatch_map(gr_gpu_device *device, const gr_gpu_map *map, gr_error *error) {
    static const gr_gpu_kernel *const shaders[] = {[GR_GPU_INTEGERS] = &backend_map_integers,
                                                   [GR_GPU_REALS] = &backend_map_reals,
                                                   [GR_GPU_VECTORS] = &backend_map_vectors};
    gr_gpu_work work = map->work;
    map_arguments p = {.walk = map->plan.walk, .dtypes = {map->dtypes[0]}, .op = map->op};
    for (int n = 0; n < GR_WALK_VIEWS - 1; n++) {
        p.dtypes[1 + n] = work.arrays[1 + n].buffer ? (uint32_t)map->dtypes[1 + n] : CONSTANT;
        p.real_constants[n] = map->real_constants[n];
        p.integer_constants[n] = map->integer_constants[n];
    }
    bool own_pipeline = map->plan.vectors || is_long_row[map->op];
    work.constants[0] = is_long(&p.walk);
    work.constants[1] = own_pipeline ? p.op : 0;
    return dispatch(device, &work, shaders[map->kind], gr_divide_up(p.walk.count, THREADS), &p,
                    sizeof p, error);
}

// kernels/backend/reduce.glsl's.
typedef struct reduce_arguments {
    gr_reduce_pass pass;
    int64_t integer_start;
    float real_start;
    uint32_t in_dtype, out_dtype;
} reduce_arguments;

static bool dispatch_reduce(gr_gpu_device *device, const gr_gpu_reduction *r, gr_error *error) {
    const gr_reduce_pass *pass = &r->pass;
    bool sum = r->op == GR_REDUCE_SUM;
    // Adding −0 changes nothing, not even a zero's sign.
    reduce_arguments p = {*pass, sum ? 0 : INT64_MIN, sum ? -0.0F : -INFINITY, r->dtypes[0],
                          r->dtypes[1]};
    gr_gpu_work work = r->work;
    work.constants[0] = is_long(&pass->outputs) || is_long(&pass->terms);
    work.constants[1] = sum ? GR_MAP_ADD : GR_MAP_MAX;
    work.constants[2] = (uint32_t)pass->vectors;
    return dispatch(
        device, &work, gr_is_real(r->dtypes[0]) ? &backend_reduce_reals : &backend_reduce_integers,
        gr_divide_up(pass->outputs.count, THREADS / pass->team) * pass->parts, &p, sizeof p, error);
}

// kernels/backend/lookup.glsl's.
typedef struct lookup_arguments {
    gr_scatter_plan plan;
    int64_t table_size, table_stride;
    uint32_t dtype, index_dtype;
    int32_t tag;
} lookup_arguments;

_Static_assert(sizeof(lookup_arguments) <= GR_VULKAN_ARGUMENT_BYTES, "two walks must fit");

static bool dispatch_lookup(gr_gpu_device *device, const gr_gpu_kernel *shader,
                            const gr_gpu_lookup *lookup, gr_error *error) {
    const gr_scatter_plan *plan = &lookup->plan;
    lookup_arguments p = {*plan,         lookup->table_size,  lookup->table_stride,
                          lookup->dtype, lookup->index_dtype, lookup->tag};
    gr_gpu_work work = lookup->work;
    work.constants[0] = is_long(&plan->lines) || is_long(&plan->sharers);
    work.constants[1] = (uint32_t)plan->by_owner;
    work.constants[2] = lookup->format;
    int64_t groups = gr_divide_up(plan->lines.count, THREADS);
    if (plan->by_owner)
        groups = plan->lines.count * gr_divide_up(plan->sharers.count, THREADS) << plan->owner_bits;
    return dispatch(device, &work, shader, groups, &p, sizeof p, error);
}

static bool dispatch_gather(gr_gpu_device *device, const gr_gpu_lookup *lookup, gr_error *error) {
    return dispatch_lookup(device, &backend_gather, lookup, error);
}

static bool dispatch_scatter(gr_gpu_device *device, const gr_gpu_lookup *lookup, gr_error *error) {
    return dispatch_lookup(device, &backend_scatter_add, lookup, error);
}

static int64_t room(const gr_gpu_device *device) {
    return device->emulated ? ROOM_ON_A_CPU : ROOM_ON_A_GPU;
}

const gr_gpu_kernels gr_vulkan_kernels = {.threads = THREADS,
                                          .map = dispatch_map,
                                          .reduce = dispatch_reduce,
                                          .gather = dispatch_gather,
                                          .scatter_add = dispatch_scatter,
                                          .lanes = THREADS,
                                          .room = room,
                                          .skinny_rows = GR_VULKAN_SKINNY_ROWS,
                                          .skinny = gr_vulkan_skinny,
                                          .tiles = gr_vulkan_tiles,
                                          .gemm = gr_vulkan_dispatch_gemm,
                                          .attention = &gr_vulkan_attention};
