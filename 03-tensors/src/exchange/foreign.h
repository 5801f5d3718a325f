// An array in another library's memory becomes a tensor: shared if it can be, copied if it must be.
#pragma once

#include "tensor/external.h"

typedef struct gr_foreign {
    char *first; // element (0, 0, ...)
    gr_dtype dtype;
    gr_shape shape;
    int64_t strides[GR_MAX_RANK]; // in elements, of either sign
    bool dense;                   // row-major, whatever `strides` says
    const char *read_only;        // why, or NULL
} gr_foreign;

// A tensor that shares the memory becomes a holder of `external`. The caller stays one either way.
gr_tensor *gr_import(gr_context *context, gr_foreign array, gr_external_storage *external);

// A tensor of row-major `elements`, which came from gr_alloc_aligned and are taken over. NULL
// stands for an allocation that failed.
gr_tensor *gr_adopt(gr_context *context, gr_dtype dtype, gr_shape shape, void *elements,
                    const char *read_only);

// False only if every element certainly has an address of its own.
bool gr_may_self_overlap(const gr_shape *shape, const int64_t *strides);
