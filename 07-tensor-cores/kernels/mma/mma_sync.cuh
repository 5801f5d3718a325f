// The instructions that feed and drive the tensor cores up to Ada, each as a function.
#pragma once

#include <gradus/types.h>

__device__ inline unsigned shared_address(const void *pointer) {
    return __cvta_generic_to_shared(pointer);
}

// ---- cp.async, from compute capability 8.0

// Starts to fill a chunk of shared memory with `bytes` bytes of the source, and zeros up to 16.
__device__ inline void start_copy(void *chunk, const void *source, int bytes) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :
                 : "r"(shared_address(chunk)), "l"(source), "r"(bytes)
                 : "memory");
}

// Makes a group of the copies that this thread has started since the last group.
__device__ inline void commit_copies() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

template <int SPARED> __device__ void wait_for_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(SPARED) : "memory");
}

// ---- ldmatrix

// Loads four matrices of 8 lines by one chunk. Lanes 8i to 8i + 7 say where the lines of matrix i
// are, and each lane gets one word of each matrix: word lane % 4 of line lane / 4.
__device__ inline void load_matrices(unsigned (&words)[4], const void *line) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(shared_address(line))
                 : "memory");
}

// The same, but each matrix of 8 × 8 halves is transposed on its way: a lane's word is half
// lane / 4 of the lines 2 · (lane % 4) and 2 · (lane % 4) + 1.
__device__ inline void load_transposed_matrices(unsigned (&words)[4], const void *line) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(shared_address(line))
                 : "memory");
}

// ---- mma.sync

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
