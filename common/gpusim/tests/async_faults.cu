// As faults.cu, for asynchronous work and the tensor cores.
#include "async.cuh"

#define KERNEL(name) extern "C" __global__ void name(int *a, int *b, int planted)
#define PROXY_FENCE() PTX("fence.proxy.async.shared::cta;")
#define COPY(to, from) PTX("cp.async.ca.shared.global [%0], [%1], 4;", "r"(at(to)), "l"(from))
#define LOAD_BOX()                                                                    \
    PTX("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes" \
        " [%0], [%1, {0, 0}], [%2];",                                                 \
        "r"(at(tile)), "l"(b + 224), "r"(at(&barrier)))
#define STORE_BOX()                                                                                \
    PTX("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, 0}], [%1];", "l"(b + 224), \
        "r"(at(tile)))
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
    PROXY_FENCE();
    STORE_BOX(); // box_still_being_stored, earlier
    PTX("cp.async.bulk.commit_group;");
    if (!planted)
        PTX("cp.async.bulk.wait_group.read 0;");
    tile[7] = 0; // box_still_being_stored
}

__device__ void clear_tile() {
    for (int i = threadIdx.x; i < 512; i += blockDim.x)
        tile[i] = 0;
    PROXY_FENCE();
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

KERNEL(operand_without_proxy_fence) {
    float sums[4] = {};
    for (int i = threadIdx.x; i < 512; i += blockDim.x)
        tile[i] = 0; // operand_without_proxy_fence, earlier
    if (!planted)
        PROXY_FENCE();
    __syncthreads();
    PTX("wgmma.fence.sync.aligned;");
    WGMMA(sums); // operand_without_proxy_fence
}

// The thread that issues the copy may fence for all, but only once it has seen their stores.
KERNEL(proxy_fence_before_the_barrier) {
    tile[threadIdx.x] = 0; // proxy_fence_before_the_barrier, earlier
    if (threadIdx.x == 0 && planted)
        PROXY_FENCE();
    __syncthreads();
    if (threadIdx.x == 0 && !planted)
        PROXY_FENCE();
    if (threadIdx.x == 0)
        STORE_BOX(); // proxy_fence_before_the_barrier
}

// The threads that stored may fence instead, but only before they let the copy go.
KERNEL(proxy_fence_after_the_barrier) {
    if (threadIdx.x < 256) {
        tile[threadIdx.x] = 0; // proxy_fence_after_the_barrier, earlier
        if (!planted)
            PROXY_FENCE();
        PTX("bar.arrive 1, 288;");
        PROXY_FENCE();
    } else {
        PTX("bar.sync 1, 288;");
        if (threadIdx.x == 256)
            STORE_BOX(); // proxy_fence_after_the_barrier
    }
}

KERNEL(stored_after_the_proxy_fence) {
    clear_tile();
    tile[7] = 1; // stored_after_the_proxy_fence, earlier
    if (planted)
        PTX("fence.proxy.async.global;");
    else
        PTX("fence.proxy.async;");
    STORE_BOX(); // stored_after_the_proxy_fence
}

// What a copy has brought needs no fence, even where a thread had stored before.
KERNEL(box_changed_on_its_way) {
    tile[7] = 1;
    expect(1024);
    LOAD_BOX();
    WAIT_FOR_BARRIER();
    if (planted)
        tile[9] = 1; // box_changed_on_its_way, earlier
    STORE_BOX();     // box_changed_on_its_way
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
