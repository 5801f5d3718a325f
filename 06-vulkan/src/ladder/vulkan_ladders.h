// The GEMM and reduction ladders on Vulkan.
#pragma once

#include "backend/vulkan_backend.h"
#include "harness/gpu/ladder.h"

// A sum uses no atomics, so on one device the same values in the same place give the same bits.
extern const gr_gpu_ladders gr_vulkan_ladders;
