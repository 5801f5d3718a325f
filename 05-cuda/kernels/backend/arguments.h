// The arguments of the back end's kernels, which the host and the kernels both include.
#pragma once

#include "gpu/plan.h"
#include "pointer.h"

enum { GR_WARP = 32, GR_BLOCK_THREADS = 256 }; // no block here is larger

typedef struct gr_cuda_array {
    GR_DEVICE_POINTER(void) start; // the view's first element, or null for a map's constant
    gr_dtype dtype;
} gr_cuda_array;

typedef struct gr_cuda_map_arguments {
    gr_walk walk; // through the output and then the inputs; by float4s for map_vectors
    gr_cuda_array out, in[3];
    float real_constants[3];
    int64_t integer_constants[3];
    int op; // a gr_map_op
} gr_cuda_map_arguments;

typedef struct gr_cuda_reduce_arguments {
    gr_reduce_pass pass;
    gr_cuda_array in, out;
} gr_cuda_reduce_arguments;

typedef struct gr_cuda_lookup {
    gr_cuda_array listed, table, indices;
    int64_t table_size, table_stride; // along the indexed axis, which no walk takes in the table
    GR_DEVICE_POINTER(int32_t) fault; // a gr_index_fault
    int32_t tag;
    gr_weight_format format; // as in gr_gpu_lookup
} gr_cuda_lookup;

typedef struct gr_cuda_gather_arguments {
    gr_cuda_lookup lookup;
    gr_walk walk;
    int element_bytes;
    bool by_fours; // each step of the walk is a vector of four elements, which have 4 bytes each
} gr_cuda_gather_arguments;

typedef struct gr_cuda_scatter_arguments {
    gr_cuda_lookup lookup;
    gr_scatter_plan plan;
} gr_cuda_scatter_arguments;
