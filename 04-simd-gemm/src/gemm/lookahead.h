// Fetches the block that will be packed next, a few cache lines at a time. Its runs lie far apart,
// which the processor's own prefetcher does not foresee, so packing would wait for each of them.
#pragma once

#include "gemm/parts.h"

typedef struct gr_lookahead {
    const float *run;
    int64_t runs, length, stride; // what is left: so many runs of adjacent floats, so far apart
    int64_t at;                   // in the first of them
    int64_t lines_per_turn;
} gr_lookahead;

// Spreads rows × columns of `matrix` over that many turns. There must be at least one of each.
static inline gr_lookahead gr_look_ahead(gr_matrix matrix, int64_t rows, int64_t columns,
                                         int64_t turns) {
    gr_lookahead ahead = {0};
    if (matrix.column_stride == 1)
        ahead = (gr_lookahead){matrix.data, rows, columns, .stride = matrix.row_stride};
    else if (matrix.row_stride == 1)
        ahead = (gr_lookahead){matrix.data, columns, rows, .stride = matrix.column_stride};
    // A run that does not start on a line touches one more.
    int64_t lines = gr_divide_up(ahead.length - 1, GR_LINE_FLOATS) + 1;
    ahead.lines_per_turn = gr_divide_up(ahead.runs * lines, turns);
    return ahead;
}

static inline void gr_fetch_ahead(gr_lookahead *ahead) {
    enum { READ = 0, INTO_L2 = 2 };
    for (int64_t line = 0; line < ahead->lines_per_turn && ahead->runs > 0; line++) {
        __builtin_prefetch(ahead->run + gr_smaller(ahead->at, ahead->length - 1), READ, INTO_L2);
        if (ahead->at < ahead->length - 1) {
            ahead->at += GR_LINE_FLOATS;
        } else if (--ahead->runs > 0) {
            ahead->run += ahead->stride;
            ahead->at = 0;
        }
    }
}
