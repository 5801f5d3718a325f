// A warp's 64 × 32 results by mma.sync, whose fragments have a known layout.
#pragma once

#include "mma/tiles.cuh"

// Loads four matrices of 8 lines by one chunk. Lanes 8i to 8i + 7 say where the lines of matrix i
// are, and each lane gets one word of each matrix: word lane % 4 of line lane / 4.
__device__ inline void load_matrices(unsigned (&words)[4], const uint4 *line) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(shared_address(line))
                 : "memory");
}

#define GR_MMA(shape, type)                                               \
    asm("mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 "   \
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                  \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

// c += a·b, for 16 lines of A and 8 of B, each two chunks deep.
template <gr_precision PRECISION>
__device__ void mma(float (&c)[4], const unsigned *a, const unsigned *b) {
#if __CUDA_ARCH__ >= 800
    if constexpr (PRECISION == GR_PRECISION_F16)
        GR_MMA("m16n8k16", "f16");
    else if constexpr (PRECISION == GR_PRECISION_BF16)
        GR_MMA("m16n8k16", "bf16");
    else
        GR_MMA("m16n8k8", "tf32");
#else
    for (int chunk = 0; chunk < 2; chunk++) // Turing takes one at a time
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
            "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
            : "r"(a[2 * chunk]), "r"(a[2 * chunk + 1]), "r"(b[chunk]));
#endif
}

template <gr_precision PRECISION> struct warp_sums {
    static constexpr int DOWN = WARP_ROWS / 16, ACROSS = WARP_COLUMNS / 8;
    float sums[DOWN][ACROSS][4] = {};

    // Adds the product of two tiles, whose chunks are at find(which, line, chunk).
    template <typename Find> __device__ void add(Find find) {
        int lane = threadIdx.x % 32;
#pragma unroll
        for (int chunk = 0; chunk < LINE_CHUNKS; chunk += 2) {
            unsigned a[DOWN][4], b[ACROSS / 2][4];
#pragma unroll
            for (int i = 0; i < DOWN; i++)
                load_matrices(a[i], find(A, warp_row() + 16 * i + lane % 16, chunk + lane / 16));
#pragma unroll
            for (int j = 0; j < ACROSS / 2; j++) // two fragments at once
                load_matrices(b[j], find(B, warp_column() + 16 * j + lane / 16 * 8 + lane % 8,
                                         chunk + lane / 8 % 2));
#pragma unroll
            for (int i = 0; i < DOWN; i++)
#pragma unroll
                for (int j = 0; j < ACROSS; j++)
                    mma<PRECISION>(sums[i][j], a[i], &b[j / 2][j % 2 * 2]);
        }
    }

    __device__ void store(const gr_cuda_product &p, const tile &t) const {
        output c(p, t.item);
        finished<decltype(sums)> done(sums);
        GR_STORE_LOOP
        for (int i = 0; i < DOWN; i++) {
            GR_STORE_LOOP
            for (int j = 0; j < ACROSS; j++)
                store_fragment(c, t.first[A] + warp_row() + 16 * i,
                               t.first[B] + warp_column() + 8 * j, done.sums[i][j]);
        }
    }
};
