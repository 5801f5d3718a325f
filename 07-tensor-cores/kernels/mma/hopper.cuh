// Hopper's instructions, each as a function. Addresses are those of shared memory.
#pragma once

#include "mma/mma_sync.cuh"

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

// ---- A cluster is a few blocks that run at the same time, and can reach each other's shared
// memory.

// A barrier for all its threads.
__device__ inline void synchronize_cluster() {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

// Arrives at the same barrier of the block that has this rank in the cluster.
__device__ inline void arrive_in_block(unsigned barrier, unsigned rank) {
    asm volatile("{ .reg .b32 far; mapa.shared::cluster.u32 far, %0, %1;"
                 "mbarrier.arrive.shared::cluster.b64 _, [far]; }"
                 :
                 : "r"(barrier), "r"(rank)
                 : "memory");
}

// As load_box, into each block whose bit is set in `ranks`. Each one's own barrier counts the
// bytes.
__device__ inline void multicast_box(unsigned target, const void *map, int byte, int line, int item,
                                     unsigned barrier, uint16_t ranks) {
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".multicast::cluster [%0], [%1, {%2, %3, %4}], [%5], %6;"
                 :
                 : "r"(target), "l"(map), "r"(byte), "r"(line), "r"(item), "r"(barrier), "h"(ranks)
                 : "memory");
}

// ---- Registers. All the warps of a warpgroup change their threads' allowance together.

template <int REGISTERS> __device__ void shrink_registers() {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

template <int REGISTERS> __device__ void grow_registers() {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

// ---- wgmma

// Describes lines of 128 bytes, swizzled as the copy engine leaves them. In a K-major operand the
// next 16 halves of k are 32 bytes on. Otherwise each line is one k of 64 rows of A or columns of
// B: the next 16 are 16 lines on, and the next 64 rows or columns are `box_bytes` on.
__device__ inline uint64_t describe(unsigned address, unsigned box_bytes = 16) {
    constexpr uint64_t SWIZZLE_128 = 1, EIGHT_LINES = 8 * 128 / 16; // fields count 16 bytes
    return SWIZZLE_128 << 62 | EIGHT_LINES << 32 | box_bytes / 16 << 16 | (address & 0x3FFFF) / 16;
}

// The compiler does not know that wgmma works on after its statement. This keeps it from moving
// other uses of the accumulators across a fence or a wait.
template <int COUNT> __device__ void pin(float (&accumulators)[COUNT]) {
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        asm volatile("" : "+f"(accumulators[i])::"memory");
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
#define GR_FIRST_96 \
    GR_FIRST_32 ", " \
    "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, " \
    "%49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, %65, " \
    "%66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81, %82, " \
    "%83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define GR_FIRST_128 \
    GR_FIRST_96 ", " \
    "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, " \
    "%111, %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, " \
    "%125, %126, %127"
// clang-format on
#define GR_ACCUMULATORS_4(i)                                                     \
    "+f"(accumulators[i]), "+f"(accumulators[i + 1]), "+f"(accumulators[i + 2]), \
        "+f"(accumulators[i + 3])
#define GR_ACCUMULATORS_16(i)                                                 \
    GR_ACCUMULATORS_4(i), GR_ACCUMULATORS_4(i + 4), GR_ACCUMULATORS_4(i + 8), \
        GR_ACCUMULATORS_4(i + 12)
#define GR_ACCUMULATORS_32(i) GR_ACCUMULATORS_16(i), GR_ACCUMULATORS_16(i + 16)
#define GR_ACCUMULATORS_96 GR_ACCUMULATORS_32(0), GR_ACCUMULATORS_32(32), GR_ACCUMULATORS_32(64)

// The three ones keep the old accumulators, and the signs of A and B.
#define GR_WGMMA(shape, registers, descriptors, transposes, ...)                        \
    asm volatile("wgmma.mma_async.sync.aligned." shape " {" registers "}, " descriptors \
                 ", 1, 1, 1" transposes ";"                                             \
                 : __VA_ARGS__                                                          \
                 : "l"(a), "l"(b), "n"(int(!A_K_MAJOR)), "n"(int(!B_K_MAJOR)))

// Only halves can be transposed, so tf32's instruction ends sooner.
#define GR_WGMMA_OF_WIDTH(shape, registers, descriptors, transposes, ...)                     \
    if constexpr (PRECISION == GR_PRECISION_F16)                                              \
        GR_WGMMA(shape "k16.f32.f16.f16", registers, descriptors, transposes, __VA_ARGS__);   \
    else if constexpr (PRECISION == GR_PRECISION_BF16)                                        \
        GR_WGMMA(shape "k16.f32.bf16.bf16", registers, descriptors, transposes, __VA_ARGS__); \
    else                                                                                      \
        GR_WGMMA(shape "k8.f32.tf32.tf32", registers, descriptors, "", __VA_ARGS__)

// Starts accumulators += a·b, for 64 rows of A and 2·COUNT columns of B, each 32 bytes deep.
template <gr_precision PRECISION, bool A_K_MAJOR = true, bool B_K_MAJOR = true, int COUNT>
__device__ void wgmma(float (&accumulators)[COUNT], uint64_t a, uint64_t b) {
    if constexpr (COUNT == 32) {
        GR_WGMMA_OF_WIDTH("m64n64", GR_FIRST_32, "%32, %33", ", %34, %35", GR_ACCUMULATORS_32(0));
    } else if constexpr (COUNT == 96) {
        GR_WGMMA_OF_WIDTH("m64n192", GR_FIRST_96, "%96, %97", ", %98, %99", GR_ACCUMULATORS_96);
    } else {
        static_assert(COUNT == 128);
        GR_WGMMA_OF_WIDTH("m64n256", GR_FIRST_128, "%128, %129", ", %130, %131", GR_ACCUMULATORS_96,
                          GR_ACCUMULATORS_32(96));
    }
}
