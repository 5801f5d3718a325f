// The arguments of the back end's kernels, which the host and the kernels both include.
#pragma once

#include "backend/walk.h"
#include "pointer.h"

enum { GR_WARP = 32, GR_BLOCK_THREADS = 256 }; // no block here is larger

typedef struct gr_cuda_array {
    GR_DEVICE_POINTER(void) start; // the view's first element, or null for a map's constant
    gr_dtype dtype;
} gr_cuda_array;

typedef struct gr_cuda_map_job {
    gr_cuda_walk walk; // through the output and then the inputs; by float4s for map_vectors
    gr_cuda_array out, in[3];
    float real_constants[3];
    int64_t integer_constants[3];
    int op; // a gr_map_op
} gr_cuda_map_job;

// A team of threads folds each part of each output's terms. With several parts, `out` is scratch
// memory for [outputs][parts] results, which another pass folds.
typedef struct gr_cuda_reduce_job {
    gr_cuda_walk outputs; // through the input and the output
    gr_cuda_walk terms;   // through the input, from an output's first term
    gr_cuda_array in, out;
    int64_t parts, part_length;
    int team_along_x; // a team is a row of its block, and otherwise a column
    int vectors;      // each term is a float4
} gr_cuda_reduce_job;

// The walks of a gather or a scatter-add go through these views, in this order. The listed elements
// are a gather's output or a scatter-add's terms: there is one for each index.
enum { GR_LISTED, GR_TABLE, GR_INDICES, GR_INDEXED_VIEWS };

typedef struct gr_cuda_lookup {
    gr_cuda_array listed, table, indices;
    int64_t table_size, table_stride; // along the indexed axis, which no walk takes in the table
    GR_DEVICE_POINTER(int32_t) fault; // a gr_index_fault
    int32_t tag;
} gr_cuda_lookup;

typedef struct gr_cuda_gather_job {
    gr_cuda_lookup lookup;
    gr_cuda_walk walk;
    int element_bytes;
} gr_cuda_gather_job;

// A line is a run of terms along the indexed axis. No two lines add to the same element.
typedef struct gr_cuda_scatter_job {
    gr_cuda_lookup lookup;
    int64_t length, term_stride, index_stride; // along a line
    gr_cuda_walk lines;
    // For scatter_by_owner only. Each of `lines` stands for all these, which have the same indices.
    gr_cuda_walk sharers;
    int owner_bits;
} gr_cuda_scatter_job;
