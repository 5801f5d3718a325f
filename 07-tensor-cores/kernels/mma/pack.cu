// Rounds an operand into K-major lines. A square of it passes through shared memory, so that both
// the loads and the stores are coalesced, whichever way the source lies.
#include "element.cuh"
#include "gemm/product.cuh"
#include "mma/arguments.h"

constexpr int SIDE = GR_MMA_PACK_SIDE;

// The tensor cores ignore a tf32's low bits, which could turn a NaN into an infinity.
__device__ inline uint32_t word_of(const float *values, gr_precision precision) {
    if (precision == GR_PRECISION_F16)
        return f32_to_f16(values[0]) | (uint32_t)f32_to_f16(values[1]) << 16;
    if (precision == GR_PRECISION_BF16)
        return f32_to_bf16(values[0]) | (uint32_t)f32_to_bf16(values[1]) << 16;
    return *values == *values ? __float_as_uint(round_to_precision(*values, precision))
                              : 0x7FC00000;
}

extern "C" __global__ void mma_pack(const __grid_constant__ gr_mma_packing p) {
    __shared__ float square[SIDE][2 * SIDE + 1];
    int per_word = p.precision == GR_PRECISION_TF32 ? 1 : 2, depth = SIDE * per_word;
    int64_t words = p.target.pitch / 4;
    unsigned across = (words + SIDE - 1) / SIDE, down = (p.target.lines + SIDE - 1) / SIDE;
    unsigned item = blockIdx.x / across / down;
    int64_t top = blockIdx.x / across % down * SIDE, left = blockIdx.x % across * SIDE;

    const gr_cuda_operand &x = p.source;
    int64_t start = batch_offset(p.batch, x.batch_strides, item);
    bool k_major = x.depth_stride <= x.line_stride;
    for (int i = threadIdx.x; i < SIDE * depth; i += GR_MMA_PACK_THREADS) {
        int line = k_major ? i / SIDE % SIDE : i % SIDE;
        int k = k_major ? i % SIDE + i / (SIDE * SIDE) * SIDE : i / SIDE;
        int64_t y = top + line, z = left * per_word + k;
        square[line][k] =
            y < p.lines && z < p.k
                ? load_real(x.start, p.dtype, start + y * x.line_stride + z * x.depth_stride)
                : 0;
    }
    __syncthreads();

    int word = threadIdx.x % SIDE;
    uint32_t *target = (uint32_t *)(p.target.start + item * p.target.item_pitch) + left + word;
    for (int line = threadIdx.x / SIDE; line < SIDE; line += GR_MMA_PACK_THREADS / SIDE)
        if (top + line < p.target.lines && left + word < words)
            target[(top + line) * words] = word_of(&square[line][word * per_word], p.precision);
}
