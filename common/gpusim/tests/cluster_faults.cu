// As faults.cu, for clusters of two blocks.
#include "async.cuh"

#define KERNEL(name) \
    extern "C" __global__ void __cluster_dims__(2) name(int *a, int *b, int planted)
#define ARRIVE() PTX("barrier.cluster.arrive;")
#define WAIT() PTX("barrier.cluster.wait;")
#define MEET() PTX("barrier.cluster.arrive; barrier.cluster.wait;")
#define MULTICAST(blocks)                                                             \
    PTX("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes" \
        ".multicast::cluster [%0], [%1, {0, 0}], [%2], %3;",                          \
        "r"(at(tile)), "l"(b + 224), "r"(at(&barrier)), "h"((uint16_t)(blocks)))
#define ARRIVE_AT(other) \
    PTX("mbarrier.arrive.shared::cluster.b64 _, [%0];", "r"(at_block(other, &barrier)))

__device__ int *tile_of(unsigned rank) {
    return (int *)__cluster_map_shared_rank(tile, rank);
}

__device__ unsigned at_block(unsigned rank, const void *pointer) {
    unsigned address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(at(pointer)), "r"(rank));
    return address;
}

// The first barrier only makes sure that both blocks have started.
KERNEL(neighbour_read_too_soon) {
    MEET();
    tile[0] = 1; // neighbour_read_too_soon, earlier
    if (!planted)
        MEET();
    if (blockIdx.x == 0)
        b[0] = tile_of(1)[0]; // neighbour_read_too_soon
    MEET();
}

KERNEL(block_barrier_is_not_enough) {
    MEET();
    if (blockIdx.x == 0 && threadIdx.x == 0)
        tile_of(1)[0] = 1; // block_barrier_is_not_enough, earlier
    __syncthreads();
    if (!planted)
        MEET();
    if (blockIdx.x == 1)
        tile[threadIdx.x] = 2; // block_barrier_is_not_enough
    MEET();
}

KERNEL(written_after_arriving) {
    if (!planted)
        tile[0] = 1;
    ARRIVE();
    if (planted)
        ((volatile int *)tile)[0] = 1; // written_after_arriving, earlier
    WAIT();
    if (blockIdx.x == 1)
        b[0] = tile_of(0)[0]; // written_after_arriving
    MEET();
}

KERNEL(relaxed_without_a_fence) {
    PTX("mbarrier.init.shared.b64 [%0], 1;", "r"(at(&barrier))); // relaxed_without_a_fence, earlier
    if (!planted)
        PTX("fence.mbarrier_init.release.cluster;");
    PTX("barrier.cluster.arrive.relaxed; barrier.cluster.wait;");
    ARRIVE_AT(blockIdx.x ^ 1); // relaxed_without_a_fence
    WAIT_FOR_BARRIER();
}

KERNEL(global_memory_in_a_cluster) {
    if (blockIdx.x == 0)
        b[0] = 1; // global_memory_in_a_cluster, earlier
    if (!planted)
        MEET();
    if (blockIdx.x == 1)
        b[1] = b[0]; // global_memory_in_a_cluster
}

KERNEL(another_cluster) {
    if (blockIdx.x == 1)
        b[0] = 1; // another_cluster, earlier
    MEET();
    if (blockIdx.x == 2 * planted)
        b[1] = b[0]; // another_cluster
}

KERNEL(neighbour_not_started) {
    if (!planted)
        MEET();
    tile_of(blockIdx.x ^ 1)[0] = 1; // neighbour_not_started
    MEET();
}

KERNEL(neighbour_has_exited) {
    tile[0] = 1;
    MEET();
    if (blockIdx.x == 0)
        b[0] = tile_of(1)[0]; // neighbour_has_exited
    if (!planted)
        MEET();
}

// The schedule lets the access come first, but nothing in the kernel does.
KERNEL(exit_too_soon) {
    tile[0] = 1;
    MEET();
    if (blockIdx.x == 1)
        b[0] = tile_of(0)[0]; // exit_too_soon, earlier
    if (!planted)
        MEET();
    PTX("st.global.u32 [%0], 0;", "l"(b + 1 + blockIdx.x)); // exit_too_soon
}

KERNEL(no_such_neighbour) {
    MEET();
    if (blockIdx.x == 1)
        tile_of(2 * planted)[0] = 1; // no_such_neighbour
    MEET();
}

KERNEL(neighbour_overrun) {
    MEET();
    if (blockIdx.x == 1)
        tile_of(0)[1024 * planted] = 1; // neighbour_overrun
    MEET();
}

KERNEL(neighbour_unwritten) {
    if (blockIdx.x == 1 || !planted)
        tile[0] = 1;
    MEET();
    b[blockIdx.x] = tile_of(blockIdx.x ^ 1)[0]; // neighbour_unwritten
    MEET();
}

KERNEL(neighbour_as_own_memory) {
    MEET();
    if (blockIdx.x == 1)
        PTX("st.shared.u32 [%0], 0;", "r"(at_block(!planted, tile))); // neighbour_as_own_memory
    MEET();
}

KERNEL(waits_without_arriving) {
    if (!planted)
        ARRIVE();
    WAIT(); // waits_without_arriving
}

KERNEL(arrives_twice) {
    if (planted)
        ARRIVE();
    PTX("barrier.cluster.arrive.release; barrier.cluster.wait;"); // arrives_twice
}

KERNEL(two_kinds_of_barrier) {
    if (threadIdx.x < 32 || !planted)
        MEET(); // two_kinds_of_barrier
    __syncthreads();
}

KERNEL(multicast_not_awaited) {
    expect(1024);
    MEET();
    if (blockIdx.x == 1)
        MULTICAST(3); // multicast_not_awaited, earlier
    MEET();
    if (blockIdx.x == 1 || !planted)
        WAIT_FOR_BARRIER();
    b[blockIdx.x] = tile[0]; // multicast_not_awaited
    MEET();
}

// The block that issues a multicast must know that the others have finished with the old tile.
KERNEL(multicast_too_soon) {
    expect(1024);
    tile[0] = 1;
    MEET();
    if (blockIdx.x == 1)
        b[0] = tile[0]; // multicast_too_soon, earlier
    if (!planted)
        MEET();
    if (blockIdx.x == 0)
        MULTICAST(3); // multicast_too_soon
    WAIT_FOR_BARRIER();
    MEET();
}

KERNEL(multicast_leaves_one_out) {
    expect(1024);
    MEET();
    if (blockIdx.x == 0)
        MULTICAST(planted ? 1 : 3);
    WAIT_FOR_BARRIER(); // multicast_leaves_one_out
    MEET();
}

KERNEL(multicast_beyond_the_cluster) {
    expect(1024);
    MEET();
    if (blockIdx.x == 0)
        MULTICAST(planted ? 7 : 3); // multicast_beyond_the_cluster
    WAIT_FOR_BARRIER();
    MEET();
}
