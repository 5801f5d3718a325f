// How an instruction is shared among a GPU's threads, whichever API launches them. A vector is four
// f32s on a multiple of 16 bytes, as every buffer of a GPU is.
#pragma once

#include "gpu/walk.h"

typedef struct gr_map_plan {
    gr_walk walk; // through the output and then the inputs
    bool real;    // the arithmetic is f32, and otherwise i64
    // The output is made of vectors. So is each input, unless it stands still along the fastest
    // axis. Only a walk of rank 1 may leave a remainder.
    bool vectors;
} gr_map_plan;

gr_map_plan gr_plan_map(const gr_instruction *map);

// A team of threads reduces each part of each output's terms. With several parts, the results go to
// scratch memory as [outputs][parts] of f32 or i64, which another pass reduces.
typedef struct gr_reduce_pass {
    gr_walk outputs; // through the input and the output
    gr_walk terms;   // through the input, from an output's first term
    int64_t parts, part_length;
    int team;         // its threads, a power of two
    int team_along_x; // they are neighbours, and otherwise the teams interleave
    int vectors;      // each term is one
} gr_reduce_pass;

// For groups of at most `threads`. Nothing else about the device counts, so every GPU adds in the
// same order.
gr_reduce_pass gr_plan_reduce(const gr_instruction *reduce, int threads);
gr_reduce_pass gr_plan_next_pass(const gr_reduce_pass *pass, gr_dtype scratch, int threads);

// The walks of a gather or a scatter-add go through these views, in this order. The listed elements
// are a gather's output or a scatter-add's terms: there is one for each index. No walk moves along
// the table's indexed axis.
enum { GR_LISTED, GR_TABLE, GR_INDICES, GR_INDEXED_VIEWS };

gr_walk gr_plan_gather(const gr_instruction *gather);

// A line is a run of terms along the indexed axis. No two lines add to the same element. A thread
// takes a whole line, or else the table's rows are dealt out among owners by their index's low
// bits.
typedef struct gr_scatter_plan {
    gr_walk lines;
    gr_walk sharers; // by owner, each of `lines` stands for all these, which have the same indices
    int64_t length, term_stride, index_stride; // along a line
    int by_owner, owner_bits;
} gr_scatter_plan;

// A group of `lanes` threads does one owner's work for as many sharers, and the device has `room`
// for so many groups at once. Neither changes the result.
gr_scatter_plan gr_plan_scatter(const gr_instruction *scatter, int64_t lanes, int64_t room);
