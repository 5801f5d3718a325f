// A product with only a few rows whose B has a weight format, as in decoding a token. A warp takes
// one column of B, and each lane decodes four neighbours at a time, straight into registers.
#include "gemm/product.cuh"
#include "gemm/tiles.h"
#include "weights.cuh"

constexpr int most_rows = GR_SKINNY_ROWS, warps = GR_SKINNY_WARPS;
constexpr unsigned step = 32 * 4, in_flight = 4; // steps whose loads start before any is needed

// Left to itself, ptxas spills to fit in 64 registers. Asking for fewer blocks at a time allows
// more.
extern "C" __global__ void __launch_bounds__(32 * warps, 24 / warps)
    gemm_skinny_weights(gr_cuda_product p) {
    int64_t column = (int64_t)blockIdx.x * warps + threadIdx.y;
    if (column >= p.n)
        return;
    const uint8_t *line = (const uint8_t *)p.b.start + column * p.b.line_stride;
    unsigned length = p.k;

    float accumulators[most_rows] = {};
    for (unsigned k = 4 * threadIdx.x; k < length; k += in_flight * step) {
        // A step past the end decodes the first one again, so no branch stands between the loads.
        float4 b[in_flight];
        with_decoder(p.b_format, [&](auto decoder) {
#pragma unroll
            for (int j = 0; j < in_flight; j++)
                b[j] = decoder.four(line, k + j * step < length ? k + j * step : k, length);
        });
#pragma unroll
        for (int row = 0; row < most_rows; row++) {
            if (row == p.m)
                break;
            const float *a = p.a.start + row * p.a.line_stride + k;
#pragma unroll
            for (int j = 0; j < in_flight; j++)
                if (k + j * step < length)
                    add_dot(accumulators[row], __ldg((const float4 *)(a + j * step)), b[j]);
        }
    }
    output(p, 0).store_warp_sums(column, accumulators);
}
