// An API's table of kernels. The host side of each instruction is in this folder: it plans, takes
// scratch memory, and cuts the instruction into dispatches. For each of those, an entry of the
// table picks the kernel, lays out its arguments and its grid, and dispatches it.
#pragma once

#include "backend/backend.h"
#include "gpu/attention.h"
#include "gpu/plan.h"
#include "gpu/product.h"

// In each of these three, `work` comes with its arrays and its cost.

typedef enum gr_gpu_map_kind { GR_GPU_INTEGERS, GR_GPU_REALS, GR_GPU_VECTORS } gr_gpu_map_kind;

// The arrays are the output and then the inputs. One with no buffer stands for its constant.
typedef struct gr_gpu_map {
    gr_gpu_work work;
    gr_gpu_map_kind kind;
    gr_map_op op;
    gr_map_plan plan; // the walk takes a step for each element, or for each vector
    gr_dtype dtypes[GR_WALK_VIEWS];
    float real_constants[GR_WALK_VIEWS - 1];
    int64_t integer_constants[GR_WALK_VIEWS - 1];
} gr_gpu_map;

// The arrays are the input and the output.
typedef struct gr_gpu_reduction {
    gr_gpu_work work;
    gr_reduce_op op;
    gr_reduce_pass pass;
    gr_dtype dtypes[2];
} gr_gpu_reduction;

enum { GR_INDEX_FAULT = GR_INDEXED_VIEWS }; // the array after those of the walks: a gr_index_fault

// A gather, whose walk is `plan.lines`, or a scatter-add.
typedef struct gr_gpu_lookup {
    gr_gpu_work work;
    gr_scatter_plan plan;
    int64_t table_size, table_stride; // along the indexed axis
    gr_dtype dtype, index_dtype;
    // Of a gather's table. Unless it is plain, `table_stride` counts bytes, and the walk gives an
    // element's place in its row.
    gr_weight_format format;
    int32_t tag;
} gr_gpu_lookup;

// How a product is tiled. The engine takes the best path, and the others are for ladders and tests.
typedef enum gr_gpu_path {
    GR_GPU_BEST_PATH,
    GR_GPU_LARGE_TILES,
    GR_GPU_MEDIUM_TILES,
    GR_GPU_SMALL_TILES,
} gr_gpu_path;

// A GEMM kernel, and the tile of C that each of its groups computes.
typedef struct gr_gpu_tiling {
    const gr_gpu_kernel *kernel;
    int64_t rows, columns;
    uint32_t constants[GR_GPU_CONSTANTS];
    gr_gpu_grid grid; // but for its groups
} gr_gpu_tiling;

typedef struct gr_gpu_kernels {
    int threads; // in a group of the first four, at most
    bool (*map)(gr_gpu_device *device, const gr_gpu_map *map, gr_error *error);
    bool (*reduce)(gr_gpu_device *device, const gr_gpu_reduction *reduction, gr_error *error);
    bool (*gather)(gr_gpu_device *device, const gr_gpu_lookup *lookup, gr_error *error);
    bool (*scatter_add)(gr_gpu_device *device, const gr_gpu_lookup *lookup, gr_error *error);
    int lanes; // and the room, for gr_plan_scatter
    int64_t (*room)(const gr_gpu_device *device);

    int64_t skinny_rows; // the most that `skinny` takes. It and `tiles` take a B of any format.
    gr_gpu_tiling (*skinny)(const gr_gpu_product *product);
    gr_gpu_tiling (*tiles)(const gr_gpu_device *device, const gr_gpu_product *product,
                           gr_gpu_path path);
    // Gives the work its arguments, and ends in gr_gpu_dispatch_gemm.
    bool (*gemm)(gr_gpu_device *device, gr_gpu_work work, const gr_gpu_product *product,
                 gr_error *error);
    // NULL if the GEMM kernels read any type and strides. Otherwise they read only f32, and `tiles`
    // only vectors, and this copies A or B to `target`: dense, rounded, and padded with zeros.
    bool (*pack)(gr_gpu_device *device, const gr_gpu_product *product, int which,
                 const gr_gpu_matrix *target, gr_error *error);

    const gr_attention_kernels *attention; // or NULL
} gr_gpu_kernels;

// ---- The host side. Each queues its dispatches and returns. A view's buffer is a gr_gpu_buffer.

// instructions.c: any primitive but a matmul.
bool gr_gpu_run(gr_gpu_device *device, const gr_gpu_kernels *kernels,
                const gr_instruction *instruction, gr_error *error);

// compound.c: the back end's `supports`, and its `run` for those.
bool gr_gpu_supports(const gr_gpu_kernels *kernels, const gr_compound *compound);
bool gr_gpu_run_compound(gr_backend *backend, gr_gpu_device *device, const gr_gpu_kernels *kernels,
                         const gr_compound *compound, gr_error *error);

// multiply.c: the top rung of the GEMM ladder, on any strides, batch and type; and any one kernel
// that takes the top rung's arguments.
bool gr_gpu_multiply(gr_gpu_device *device, const gr_gpu_kernels *kernels, gr_gpu_product product,
                     gr_gpu_path path, gr_error *error);
bool gr_gpu_run_tiling(gr_gpu_device *device, const gr_gpu_kernels *kernels,
                       const gr_gpu_tiling *tiling, gr_gpu_product product, gr_error *error);
