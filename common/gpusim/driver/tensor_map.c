// Tensor maps, which describe an array to Hopper's copy engine.
#include "driver/driver.h"

#include "engine/tensor_map.h"

#include <string.h>

enum { LONGEST_BOX = 256, CHUNK = 16 };

// By CUtensorMapDataType. The later types convert or pack their elements on the way.
static const uint16_t element_bytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2};

CUresult cuTensorMapEncodeTiled(CUtensorMap *tensorMap, CUtensorMapDataType tensorDataType,
                                cuuint32_t tensorRank, void *globalAddress,
                                const cuuint64_t *globalDim, const cuuint64_t *globalStrides,
                                const cuuint32_t *boxDim, const cuuint32_t *elementStrides,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion l2Promotion,
                                CUtensorMapFloatOOBfill oobFill) {
    SIM_LOCK();
    CUcontext context;
    SIM_TRY(sim_current(&context));
    SIM_REQUIRE(tensorMap && (uintptr_t)tensorMap % 64 == 0);
    SIM_REQUIRE(tensorRank >= 1 && tensorRank <= SIM_TENSOR_AXES);
    SIM_REQUIRE(globalDim && boxDim && elementStrides && (globalStrides || tensorRank == 1));
    SIM_REQUIRE((uintptr_t)globalAddress % CHUNK == 0);
    SIM_REQUIRE((unsigned)l2Promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B);
    if (sim_machine()->architecture->number < 90 || interleave || oobFill ||
        (unsigned)tensorDataType >= sizeof element_bytes / sizeof *element_bytes ||
        (unsigned)swizzle > CU_TENSOR_MAP_SWIZZLE_128B)
        return CUDA_ERROR_NOT_SUPPORTED;

    sim_tensor_map map = {.magic = SIM_TENSOR_MAP_MAGIC,
                          .rank = (uint16_t)tensorRank,
                          .element_bytes = element_bytes[tensorDataType],
                          .address = (uintptr_t)globalAddress,
                          .swizzle_bytes = (uint16_t)(CHUNK << swizzle)};
    for (uint32_t axis = 0; axis < tensorRank; axis++) {
        uint64_t stride = map.strides[axis] = axis ? globalStrides[axis - 1] : map.element_bytes;
        SIM_REQUIRE(globalDim[axis] >= 1 && globalDim[axis] <= UINT64_C(1) << 32);
        SIM_REQUIRE(!axis || (stride % CHUNK == 0 && stride < UINT64_C(1) << 40));
        SIM_REQUIRE(boxDim[axis] >= 1 && boxDim[axis] <= LONGEST_BOX);
        SIM_REQUIRE(elementStrides[axis] >= 1 && elementStrides[axis] <= 8);
        if (axis && elementStrides[axis] != 1)
            return CUDA_ERROR_NOT_SUPPORTED;
        map.sizes[axis] = globalDim[axis];
        map.box[axis] = (uint16_t)boxDim[axis];
    }
    int row_bytes = map.box[0] * map.element_bytes;
    SIM_REQUIRE(row_bytes % CHUNK == 0 && (!swizzle || row_bytes <= map.swizzle_bytes));
    if (swizzle && row_bytes != map.swizzle_bytes)
        return CUDA_ERROR_NOT_SUPPORTED;
    memcpy(memset(tensorMap, 0, sizeof *tensorMap), &map, sizeof map);
    return CUDA_SUCCESS;
}
