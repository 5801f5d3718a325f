// As faults.cu, for asynchronous work and the tensor cores. Here `b` ends in a tensor map, which
// sees `a` as 8 rows of 32 ints and as one box.
#include <cstdint>

#define KERNEL(name) extern "C" __global__ void name(int *a, int *b, int planted)
#define PTX(text, ...) asm volatile(text ::__VA_ARGS__ : "memory")

__shared__ __align__(1024) int tile[512];
__shared__ uint64_t barrier;

__device__ unsigned at(const void *pointer) {
    return __cvta_generic_to_shared(pointer);
}

// Macros, so that a report names the line that uses them.
#define COPY(to, from) PTX("cp.async.ca.shared.global [%0], [%1], 4;", "r"(at(to)), "l"(from))
#define LOAD_BOX()                                                                    \
    PTX("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes" \
        " [%0], [%1, {0, 0}], [%2];",                                                 \
        "r"(at(tile)), "l"(b + 224), "r"(at(&barrier)))
#define WAIT_FOR_BARRIER()                                                       \
    PTX("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], 0;" \
        "@!p bra again; }",                                                      \
        "r"(at(&barrier)))
#define WGMMA(sums)                                                                         \
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, " \
                 "%4, 1, 1, 1, 0, 0; wgmma.commit_group.sync.aligned;"                      \
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])               \
                 : "l"(at(tile) / 16 | 8 << 16 | 16ULL << 32)                               \
                 : "memory")

KERNEL(copy_not_awaited) {
    COPY(tile, a); // copy_not_awaited, earlier
    if (!planted)
        PTX("cp.async.wait_all;");
    __syncthreads();
    b[0] = tile[0]; // copy_not_awaited
}

KERNEL(copy_not_committed) {
    COPY(tile, a); // copy_not_committed, earlier
    if (!planted)
        PTX("cp.async.commit_group;");
    PTX("cp.async.wait_group 0;");
    b[0] = tile[0]; // copy_not_committed
}

KERNEL(latest_group_spared) {
    COPY(tile, a);
    PTX("cp.async.commit_group;");
    COPY(tile + 1, a); // latest_group_spared, earlier
    PTX("cp.async.commit_group; cp.async.wait_group 1;");
    b[0] = tile[planted]; // latest_group_spared
}

KERNEL(another_threads_copy) {
    COPY(tile + threadIdx.x, a); // another_threads_copy, earlier
    __syncthreads();
    PTX("cp.async.wait_all;");
    if (!planted)
        __syncthreads();
    b[threadIdx.x] = tile[32]; // another_threads_copy
}

__device__ void expect(int bytes) {
    PTX("mbarrier.init.shared.b64 [%0], 1;", "r"(at(&barrier)));
    PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", "r"(at(&barrier)), "r"(bytes));
}

KERNEL(box_not_awaited) {
    if (threadIdx.x == 0) {
        expect(1024);
        LOAD_BOX(); // box_not_awaited, earlier
    }
    __syncthreads();
    if (!planted)
        WAIT_FOR_BARRIER();
    b[threadIdx.x] = tile[threadIdx.x]; // box_not_awaited
}

KERNEL(one_warp_waits) {
    if (threadIdx.x == 32) {
        expect(1024);
        LOAD_BOX(); // one_warp_waits, earlier
    }
    __syncthreads();
    if (threadIdx.x >= 32 || !planted)
        WAIT_FOR_BARRIER();
    b[threadIdx.x] = tile[threadIdx.x]; // one_warp_waits
}

KERNEL(too_many_bytes_expected) {
    expect(1024 + 16 * planted);
    LOAD_BOX();
    WAIT_FOR_BARRIER(); // too_many_bytes_expected
}

KERNEL(box_still_being_stored) {
    for (int i = 0; i < 256; i++)
        tile[i] = i;
    // clang-format off
    PTX("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, 0}], [%1];", "l"(b + 224), "r"(at(tile))); // box_still_being_stored, earlier
    // clang-format on
    PTX("cp.async.bulk.commit_group;");
    if (!planted)
        PTX("cp.async.bulk.wait_group.read 0;");
    tile[7] = 0; // box_still_being_stored
}

__device__ void clear_tile() {
    for (int i = threadIdx.x; i < 512; i += blockDim.x)
        tile[i] = 0;
    __syncthreads();
}

KERNEL(product_not_awaited) {
    float sums[4] = {};
    clear_tile();
    PTX("wgmma.fence.sync.aligned;");
    WGMMA(sums);
    PTX("wgmma.wait_group.sync.aligned 1;");
    if (!planted)
        PTX("wgmma.wait_group.sync.aligned 0;");
    ((float *)b)[threadIdx.x] = sums[3]; // product_not_awaited
}

KERNEL(operand_overwritten) {
    float sums[4] = {};
    clear_tile();
    PTX("wgmma.fence.sync.aligned;");
    WGMMA(sums); // operand_overwritten, earlier
    if (!planted)
        PTX("wgmma.wait_group.sync.aligned 0;");
    __syncthreads();
    tile[threadIdx.x] = 1; // operand_overwritten
}

KERNEL(product_not_fenced) {
    float sums[4] = {};
    clear_tile();
    if (!planted)
        PTX("wgmma.fence.sync.aligned;");
    WGMMA(sums); // product_not_fenced
}

#define LOAD_FRAGMENT(words, from, stride)                                                 \
    asm volatile("wmma.load.a.sync.aligned.row.m16n16k16.bf16 {%0, %1, %2, %3}, [%4], %5;" \
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])          \
                 : "l"(from), "r"(stride))

KERNEL(fragment_misaligned) {
    [[maybe_unused]] int words[4];
    LOAD_FRAGMENT(words, a + 4 * planted, 16); // fragment_misaligned
}

KERNEL(fragment_of_half_a_warp) {
    [[maybe_unused]] int words[4];
    if (threadIdx.x < 16 || !planted)
        LOAD_FRAGMENT(words, a, 16); // fragment_of_half_a_warp
}
