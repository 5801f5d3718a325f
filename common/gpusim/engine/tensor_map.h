// What gpusim keeps in the 128 opaque bytes of a CUtensorMap. The driver writes it, and the copy
// instructions read it.
#pragma once

#include <stdint.h>

enum { SIM_TENSOR_AXES = 5, SIM_TENSOR_MAP_BYTES = 128, SIM_TENSOR_MAP_MAGIC = 0x70616d74 };

// Axis 0 is the one along which elements are neighbours.
typedef struct sim_tensor_map {
    uint32_t magic;
    uint16_t rank, element_bytes;
    uint64_t address;
    uint64_t sizes[SIM_TENSOR_AXES], strides[SIM_TENSOR_AXES]; // the strides count bytes
    uint16_t box[SIM_TENSOR_AXES];
    uint16_t swizzle_bytes; // 16 for none
} sim_tensor_map;

_Static_assert(sizeof(sim_tensor_map) <= SIM_TENSOR_MAP_BYTES, "it must fit a CUtensorMap");
