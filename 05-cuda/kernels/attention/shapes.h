// The sizes of attention's tiles, for the kernels and for the host. A tile's rows are 32, 64 or 128
// floats wide, and the tiles of every kernel fit the 64 KiB of shared memory that sm_75 has.
#pragma once

enum {
    GR_ATTENTION_THREADS = 128,
    GR_ROW_PADDING = 4, // floats after each row, against bank conflicts
    GR_WEIGHT_PADDING = 8,
    GR_KEYS_AT_ONCE = 4, // that a decoding thread has on their way from memory
};

// The rows that a block owns, and those of the other side that it takes in one step.
#define GR_OWN_ROWS(width, backward) ((width) == 128 && (backward) ? 32 : 64)
#define GR_STEP_ROWS(width) ((width) == 128 ? 16 : 32)
