// Makes any attention fit for the kernels, which need tensors that have `vectors`.
#pragma once

#include "gpu/kernels.h"

enum { GR_PACKED_TENSORS = 8 };

typedef struct gr_packed_attention {
    gr_attention_work work; // the same, on copies where need be
    gr_gpu_device *device;
    const gr_gpu_kernels *kernels;
    const gr_view *originals[GR_PACKED_TENSORS];
    gr_view copies[GR_PACKED_TENSORS];
} gr_packed_attention;

// Each gr_pack_attention needs a gr_unpack_attention, even if it fails. That releases the copies,
// having copied the outputs back if the work was `done`, and returns whether all went well.
bool gr_pack_attention(gr_packed_attention *self, gr_gpu_device *device,
                       const gr_gpu_kernels *kernels, const gr_attention_work *work,
                       gr_error *error);
bool gr_unpack_attention(gr_packed_attention *self, bool done, gr_error *error);
