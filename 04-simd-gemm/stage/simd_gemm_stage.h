// Chapter 04's stage, for the programs that walk its ladder themselves.
#pragma once

#include "harness/stage.h"

extern const gr_stage gr_simd_gemm_stage;
