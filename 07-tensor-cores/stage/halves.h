// The chapter's stage is made of a half for each GPU API that was built.
#pragma once

#include "harness/gpu/job.h"

typedef struct gr_stage_half {
    int (*devices)(gr_stage_device *devices);
    gr_gpu_opener *open;
    bool (*rung)(gr_gpu *gpu, int index, gr_rung_info *info);
    gr_gpu_convert *convert;
    gr_gpu_gemm *gemm;
} gr_stage_half;

extern const gr_stage_half gr_mma_half, gr_coopmat_half;

// What the harness must know of each precision. f32's entry is not used.
extern const gr_number_format gr_formats[];
