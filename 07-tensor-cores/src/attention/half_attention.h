// The attention ladder's rungs on tensor cores: one table, which drives the engine, the tests and
// the benchmarks.
#pragma once

#include "device/cuda_device.h"
#include "gpu/attention.h"

typedef struct gr_half_attention_rung {
    const char *name;
    gr_attention_kernels kernels; // for gr_gpu_attend
    bool hopper;                  // it needs wgmma
} gr_half_attention_rung;

extern const gr_half_attention_rung gr_half_attention_ladder[];
extern const int gr_half_attention_ladder_length;

// Whether the device has the rung for tensors of that type.
bool gr_has_attention_rung(const gr_cuda_device *device, const gr_half_attention_rung *rung,
                           gr_dtype dtype);

// The kernels of the highest rung that the device has. NULL if it has none, if the scale is not
// above 0, or if a tensor's rows lie 2 GiB apart.
const gr_attention_kernels *gr_best_half_attention(const gr_cuda_device *device,
                                                   const gr_gpu_attention *attention);
