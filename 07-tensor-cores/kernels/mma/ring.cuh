// Hopper's ring of stages, and what the warps that drain it do for one tile of C.
#pragma once

#include "mma/hopper.cuh"
#include "mma/strips.cuh"
#include "mma/tiles.cuh"

constexpr int CONSUMERS = 8; // warps: two warpgroups, each with one box of A
constexpr int BOX_BYTES = GR_BOX_LINES * GR_TILE_BYTES, A_BOXES = GR_WGMMA_ROWS / GR_BOX_LINES;

// A block starts with 168 registers for each thread. The producer's warpgroup gives most of its own
// to the consumers, who hold up to 128 accumulators and an epilogue's values besides.
constexpr int PRODUCER_REGISTERS = 40, CONSUMER_REGISTERS = 232;

// A stage has A's boxes and then B's. Both sides count their turns, one for each stage that they
// fill or drain.
template <int COLUMNS> struct ring {
    static constexpr unsigned B_BOXES = COLUMNS / GR_BOX_LINES;
    static constexpr unsigned STAGE_BYTES = (A_BOXES + B_BOXES) * BOX_BYTES;
    static constexpr unsigned STAGES = GR_WGMMA_RING_BYTES / STAGE_BYTES;
    strip *strips;
    unsigned start;

    __device__ ring() {
        extern __shared__ uint4 space[];
        strips = (strip *)space;
        start = (shared_address(strips + CONSUMERS) + 1023) & ~1023U; // where the swizzle repeats
    }
    __device__ unsigned box(unsigned turn, int which, int number) const {
        return start + turn % STAGES * STAGE_BYTES + (which * A_BOXES + number) * BOX_BYTES;
    }
    __device__ unsigned filled(unsigned turn) const {
        return start + GR_WGMMA_RING_BYTES + turn % STAGES * 16;
    }
    __device__ unsigned drained(unsigned turn) const {
        return filled(turn) + 8;
    }

    // A stage is drained when so many warps have given it back. A barrier must follow this.
    __device__ void initialize(int readers) const {
        if (threadIdx.x < STAGES) {
            initialize_barrier(filled(threadIdx.x), 1);
            initialize_barrier(drained(threadIdx.x), readers);
            fence_for_copies();
        }
    }
};
static_assert(sizeof(strip[CONSUMERS]) == GR_WGMMA_STRIP_BYTES);

__device__ inline unsigned tile_count(const gr_cuda_product &p, int rows, int columns) {
    return p.batch.count * tiles_along(p.m, rows) * tiles_along(p.n, columns);
}

// Which matrix of its tensor map an operand is in.
__device__ inline int map_item(const gr_mma_arguments &arguments, const tile &t, int which) {
    return arguments.operands[which].item_pitch ? t.operand_item : 0;
}

// One step is 32 bytes of each line of a K-major box, and 16 whole lines of any other.
template <bool K_MAJOR> __device__ uint64_t describe_step(unsigned box, int step) {
    return K_MAJOR ? describe(box + step * GR_STEP_BYTES)
                   : describe(box + step * 16 * GR_TILE_BYTES, BOX_BYTES);
}

template <gr_precision PRECISION, int COLUMNS, bool A_K_MAJOR, bool B_K_MAJOR, typename GiveBack>
__device__ void drain(float (&accumulators)[COLUMNS / 2], layouts<A_K_MAJOR, B_K_MAJOR>,
                      const ring<COLUMNS> &r, unsigned &turn, int depth, int warp,
                      GiveBack give_back) {
    pin(accumulators);
    for (int byte = 0; byte < depth; byte += GR_TILE_BYTES, turn++) {
        wait_for_phase(r.filled(turn), turn / r.STAGES);
        begin_products();
#pragma unroll
        for (int step = 0; step < GR_TILE_BYTES / GR_STEP_BYTES; step++)
            wgmma<PRECISION, A_K_MAJOR, B_K_MAJOR>(
                accumulators, describe_step<A_K_MAJOR>(r.box(turn, A, warp / 4), step),
                describe_step<B_K_MAJOR>(r.box(turn, B, 0), step));
        commit_products();
        // These products keep the tensor cores busy while the last turn's stage is given back.
        wait_for_products<1>();
        if (byte > 0)
            give_back(r.drained(turn - 1));
    }
    wait_for_products<0>();
    pin(accumulators);
    if (depth > 0)
        give_back(r.drained(turn - 1));
}

// A warp's 16 rows of the tile. It calls give_back(barrier) when it is done with a stage.
template <gr_precision PRECISION, int COLUMNS, typename GiveBack>
__device__ void consume_tile(const gr_mma_arguments &arguments, const tile &t,
                             const ring<COLUMNS> &r, unsigned &turn, int warp, GiveBack give_back) {
    float accumulators[COLUMNS / 2] = {};
    with_layouts<PRECISION>(arguments, [&](auto layouts) {
        drain<PRECISION>(accumulators, layouts, r, turn, arguments.depth, warp, give_back);
    });
    store_strips<false>(output(arguments.p, t.item), t.first[A] + STRIP_ROWS * warp, t.first[B],
                        accumulators, r.strips[warp]);
}
