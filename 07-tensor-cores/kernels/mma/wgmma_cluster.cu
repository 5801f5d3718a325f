// Two blocks, one above the other in C, need the same tiles of B. So they form a cluster, and each
// loads half of B's boxes into the rings of both.
#define GR_MMA_ATTRIBUTES __cluster_dims__(GR_WGMMA_CLUSTER)
#include "mma/ring.cuh"

constexpr int CLUSTER = GR_WGMMA_CLUSTER, ALL_RANKS = (1 << CLUSTER) - 1;

// A stage still gets all its bytes, some of them at the other block's request.
template <int COLUMNS>
__device__ void produce_tile(const gr_mma_arguments &arguments, const tile &t,
                             const ring<COLUMNS> &r, unsigned &turn, int rank) {
    for (int byte = 0; byte < arguments.depth; byte += GR_TILE_BYTES, turn++) {
        wait_for_phase(r.drained(turn), turn / r.STAGES - 1);
        arrive_expecting(r.filled(turn), r.STAGE_BYTES);
        for (int box = 0; box < A_BOXES; box++) {
            corner at = find_box(arguments, t, A, box, byte);
            load_box(r.box(turn, A, box), arguments.maps[A], at.byte, at.line,
                     map_item(arguments, t, A), r.filled(turn));
        }
        for (int box = rank; box < r.B_BOXES; box += CLUSTER) {
            corner at = find_box(arguments, t, B, box, byte);
            multicast_box(r.box(turn, B, box), arguments.maps[B], at.byte, at.line,
                          map_item(arguments, t, B), r.filled(turn), ALL_RANKS);
        }
    }
}

template <gr_precision PRECISION, int COLUMNS>
__device__ void multiply(const gr_mma_arguments &arguments) {
    ring<COLUMNS> r;
    r.initialize(CLUSTER * CONSUMERS);
    synchronize_cluster();

    int rank = blockIdx.x % CLUSTER;
    auto for_each_tile = [&](auto work) {
        unsigned count = tile_count(arguments.p, CLUSTER * GR_WGMMA_ROWS, COLUMNS);
        for (unsigned number = blockIdx.x / CLUSTER; number < count;
             number += gridDim.x / CLUSTER) {
            tile t = find_tile(arguments, number, CLUSTER * GR_WGMMA_ROWS, COLUMNS);
            t.first[A] += rank * GR_WGMMA_ROWS;
            work(t);
        }
    };
    // Both producers write into the stage, so both must hear that it is free.
    auto give_back = [](unsigned barrier) {
        if (threadIdx.x % 32 < CLUSTER)
            arrive_in_block(barrier, threadIdx.x % 32);
    };
    unsigned turn = 0;
    int warp = __shfl_sync(~0U, threadIdx.x / 32, 0); // tells the compiler that all lanes agree
    if (warp < CONSUMERS) {
        grow_registers<CONSUMER_REGISTERS>();
        for_each_tile(
            [&](tile t) { consume_tile<PRECISION>(arguments, t, r, turn, warp, give_back); });
    } else {
        shrink_registers<PRODUCER_REGISTERS>();
        if (threadIdx.x == 32 * CONSUMERS)
            for_each_tile([&](tile t) { produce_tile(arguments, t, r, turn, rank); });
    }
    __syncwarp();
    synchronize_cluster(); // a block must outlive the arrivals that the other sends it
}

GR_MMA_KERNELS(wgmma_cluster_256, GR_WGMMA_THREADS, multiply, 256)
GR_MMA_KERNELS(wgmma_cluster_192, GR_WGMMA_THREADS, multiply, 192)
