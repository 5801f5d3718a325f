// What a device wants of the passes, and how a GPU's threads share out a reduction.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// All zeros fuses nothing.
typedef struct gr_fusing {
    bool on, for_gpu;
    int batch_words; // of arguments, that one launch can carry

    // For a GPU.
    bool epilogue_has_runs; // a GEMM hands it several neighbouring columns at once
    int largest_team;       // of threads that share a row
    int longest_run;        // GR_SLOTS, or 1 for single elements
    int longest_held_row;   // by a block of GR_THREADS: at most GR_LONGEST_HELD_ROW
    int64_t index_limit;    // a kernel whose indices stay below this counts in 32 bits
} gr_fusing;

enum {
    GR_THREADS = 128,   // of a block, unless its team is larger
    GR_SLOTS = 8,       // the most elements of a row that a thread takes at a time
    GR_HELD_STRIPS = 3, // of a row, in registers: with more, layer norm's gradient would spill
    GR_LONGEST_HELD_ROW = GR_THREADS * GR_SLOTS * GR_HELD_STRIPS,
};

// ---- teams.c. These fix the order of a sum's terms, so they go by its sizes alone.

// A team of threads goes along a row one strip at a time, with `slots` elements for each thread.
typedef struct gr_row_team {
    int threads, slots; // powers of two
    int in_a_block;     // teams
} gr_row_team;

gr_row_team gr_team_for(int64_t columns, gr_fusing fusing);

// A block adds up the columns of one band of rows.
int64_t gr_count_bands(int64_t rows, int64_t columns, gr_fusing fusing);

// ---- division.c

// The word by which a kernel divides any n below 2³¹ by `divisor`, which is from 1 to 2³¹. It has a
// multiplier in its low 32 bits and a shift above them, and n / divisor is
// n · multiplier >> (31 + shift).
int64_t gr_reciprocal_of(int64_t divisor);
