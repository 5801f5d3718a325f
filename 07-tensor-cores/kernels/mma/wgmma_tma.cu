// On Hopper the warps have trades. One thread, the producer, has the copy engine fill a ring of
// stages. Eight consumer warps multiply straight out of them. A block stays for many tiles of C, so
// the producer is already loading the next while the consumers store the last.
#include "mma/ring.cuh"

// The copy engine swizzles, and fills what lies outside the matrix with zeros.
template <int COLUMNS>
__device__ void produce_tile(const gr_mma_arguments &arguments, const tile &t,
                             const ring<COLUMNS> &r, unsigned &turn) {
    for (int byte = 0; byte < arguments.depth; byte += GR_TILE_BYTES, turn++) {
        wait_for_phase(r.drained(turn), turn / r.STAGES - 1);
        arrive_expecting(r.filled(turn), r.STAGE_BYTES);
        for (int which = A; which <= B; which++) {
            for (int box = 0; box < (which == A ? A_BOXES : r.B_BOXES); box++) {
                corner at = find_box(arguments, t, which, box, byte);
                load_box(r.box(turn, which, box), arguments.maps[which], at.byte, at.line,
                         map_item(arguments, t, which), r.filled(turn));
            }
        }
    }
}

template <gr_precision PRECISION, int COLUMNS>
__device__ void multiply(const gr_mma_arguments &arguments) {
    ring<COLUMNS> r;
    r.initialize(CONSUMERS);
    __syncthreads();

    auto for_each_tile = [&](auto work) {
        unsigned count = tile_count(arguments.p, GR_WGMMA_ROWS, COLUMNS);
        for (unsigned number = blockIdx.x; number < count; number += gridDim.x)
            work(find_tile(arguments, number, GR_WGMMA_ROWS, COLUMNS));
    };
    auto give_back = [](unsigned barrier) {
        if (threadIdx.x % 32 == 0)
            arrive(barrier);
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
            for_each_tile([&](tile t) { produce_tile(arguments, t, r, turn); });
    }
}

GR_MMA_KERNELS(wgmma_256, GR_WGMMA_THREADS, multiply, 256)
GR_MMA_KERNELS(wgmma_192, GR_WGMMA_THREADS, multiply, 192)
GR_MMA_KERNELS(wgmma_64, GR_WGMMA_THREADS, multiply, 64)
