// The top rung for a B that has a weight format. Only the loader differs: it decodes B's tile on
// the way to shared memory, so each weight is decoded once for all the rows of the block.
#include "gemm/warp_tiles.cuh"
#include "weights.cuh"

template <typename shape> struct weight_loader {
    using plain = tile_loader<shape::columns, shape::depth, shape::threads, true>;
    using tile = typename plain::tile;

    const gr_cuda_product &p;
    const uint8_t *lines[plain::line_passes];
    float4 held[plain::runs];

    __device__ weight_loader(const gr_cuda_product &product, const gr_cuda_operand &x, unsigned,
                             int64_t first_line, int64_t line_count)
        : p(product) {
#pragma unroll
        for (int pass = 0; pass < plain::line_passes; pass++) {
            int64_t line = first_line + plain::line_of(pass);
            lines[pass] = (const uint8_t *)x.start + (line < line_count ? line : 0) * x.line_stride;
        }
    }

    __device__ void fetch(int k_left) {
        unsigned length = p.k, first = length - k_left + plain::first_k();
        with_decoder(p.b_format, [&](auto decoder) {
#pragma unroll
            for (int run = 0; run < plain::runs; run++) {
                unsigned k = first + plain::k_step(run);
                held[run] = k < length ? decoder.four(lines[run % plain::line_passes], k, length)
                                       : float4{};
            }
        });
    }

    __device__ void deliver(tile &to) const {
        plain::deliver(held, to);
    }
};

#define KERNEL(shape)                                                                   \
    extern "C" __global__ void __launch_bounds__(shape::threads, shape::blocks_at_once) \
        gemm_##shape##_weights(gr_cuda_product p) {                                     \
        if constexpr (GR_IS_WANTED("gemm_" #shape "_weights"))                          \
            multiply_tile<shape, true, true, weight_loader<shape>>(p);                  \
    }

KERNEL(large)
KERNEL(small)
