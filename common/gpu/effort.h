// What one dispatch asks of a GPU, for the cost report. These are counts and never times. They are
// doubles so that no size overflows them, and they are exact up to 2^53.
#pragma once

#include "backend/instruction.h"

#include <stddef.h>

typedef struct gr_gpu_effort {
    // A multiply-add counts as two, and any other function of an element as one. Padding and
    // indexing do not count.
    double operations;
    // Those that the kernel reads plus those that it writes. One that is read many times counts
    // once, as it would behind a perfect cache. If this is 0, the work's spans are added up, which
    // is right where none of them has gaps or is both read and written.
    double bytes;
} gr_gpu_effort;

// Of that many neighbouring elements. If they have a format, they make whole blocks.
size_t gr_gpu_bytes_of(gr_dtype dtype, gr_weight_format format, int64_t elements);

// Of the view's distinct elements: without its gaps, and without what it repeats. 0 for NULL, and
// for a constant.
double gr_gpu_view_bytes(const gr_view *view);
