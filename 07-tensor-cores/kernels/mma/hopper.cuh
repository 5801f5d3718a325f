// Hopper's instructions, each as a function. Addresses are those of shared memory.
#pragma once

#include "mma/tiles.cuh"

// ---- An mbarrier goes through phases. One ends when its arrivals and expected bytes are all in.

__device__ inline void initialize_barrier(unsigned barrier, int arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

__device__ inline void arrive(unsigned barrier) {
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(barrier) : "memory");
}

__device__ inline void arrive_expecting(unsigned barrier, int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

// Only the phase's lowest bit counts, so a new barrier has already ended phase -1.
__device__ inline void wait_for_phase(unsigned barrier, unsigned phase) {
    for (unsigned ended = 0; !ended;)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2;"
                     "selp.u32 %0, 1, 0, p; }"
                     : "=r"(ended)
                     : "r"(barrier), "r"(phase & 1)
                     : "memory");
}

// ---- The copy engine, TMA

// Lets it see what this thread has written to shared memory.
__device__ inline void fence_for_copies() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// Copies a box of the map's array, and counts its bytes off at the barrier.
__device__ inline void load_box(unsigned target, const void *map, int byte, int line, int item,
                                unsigned barrier) {
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1, {%2, %3, %4}], [%5];"
                 :
                 : "r"(target), "l"(map), "r"(byte), "r"(line), "r"(item), "r"(barrier)
                 : "memory");
}

// ---- wgmma

// Describes lines of 128 bytes, swizzled as the copy engine leaves them. Fields count chunks.
__device__ inline uint64_t describe(unsigned address) {
    constexpr uint64_t SWIZZLE_128 = 1, EIGHT_LINES = 8 * LINE_CHUNKS;
    return SWIZZLE_128 << 62 | EIGHT_LINES << 32 | 1 << 16 | (address & 0x3FFFF) / GR_CHUNK_BYTES;
}

// The compiler does not know that wgmma works on after its statement. This keeps it from moving
// other uses of the sums across a fence or a wait.
template <int COUNT> __device__ void pin(float (&sums)[COUNT]) {
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        asm volatile("" : "+f"(sums[i])::"memory");
}

__device__ inline void begin_products() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ inline void commit_products() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int SPARED> __device__ void wait_for_products() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(SPARED) : "memory");
}

// The instruction names each of its registers.
// clang-format off
#define GR_FIRST_32 \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, " \
    "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define GR_NEXT_96 \
    "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, " \
    "%49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, %65, " \
    "%66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81, %82, " \
    "%83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97, %98, %99, " \
    "%100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, %112, %113, " \
    "%114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
// clang-format on
#define GR_SUMS_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define GR_SUMS_16(i) GR_SUMS_4(i), GR_SUMS_4(i + 4), GR_SUMS_4(i + 8), GR_SUMS_4(i + 12)
#define GR_SUMS_32(i) GR_SUMS_16(i), GR_SUMS_16(i + 16)

// The three ones keep the old sums, and the signs of A and B.
#define GR_WGMMA(types, transposes)                                                                \
    if constexpr (COUNT == 32)                                                                     \
        asm volatile("wgmma.mma_async.sync.aligned.m64n64" types " {" GR_FIRST_32 "}, "            \
                     "%32, %33, 1, 1, 1" transposes ";"                                            \
                     : GR_SUMS_32(0)                                                               \
                     : "l"(a), "l"(b));                                                            \
    else                                                                                           \
        asm volatile("wgmma.mma_async.sync.aligned.m64n256" types " {" GR_FIRST_32 ", " GR_NEXT_96 \
                     "}, "                                                                         \
                     "%128, %129, 1, 1, 1" transposes ";"                                          \
                     : GR_SUMS_32(0), GR_SUMS_32(32), GR_SUMS_32(64), GR_SUMS_32(96)               \
                     : "l"(a), "l"(b))

// Starts sums += a·b, for 64 lines of A and 2·COUNT of B, each two chunks deep.
template <gr_precision PRECISION, int COUNT>
__device__ void wgmma(float (&sums)[COUNT], uint64_t a, uint64_t b) {
    if constexpr (PRECISION == GR_PRECISION_F16) {
        GR_WGMMA("k16.f32.f16.f16", ", 0, 0");
    } else if constexpr (PRECISION == GR_PRECISION_BF16) {
        GR_WGMMA("k16.f32.bf16.bf16", ", 0, 0");
    } else {
        GR_WGMMA("k8.f32.tf32.tf32", "");
    }
}
