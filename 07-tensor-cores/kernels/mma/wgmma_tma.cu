// On Hopper the warps have trades. One thread, the producer, has the copy engine fill a ring of
// stages. Eight consumer warps multiply straight out of them. A block stays for many tiles of C, so
// the producer is already loading the next while the consumers store the last.
#include "mma/hopper.cuh"

constexpr int CONSUMERS = 8, GROUP_ROWS = 64; // warps; the rows of each four
constexpr int A_BYTES = GR_WGMMA_ROWS * GR_TILE_BYTES;

// Both sides count their turns, one for each stage that they fill or drain.
template <int COLUMNS> struct ring {
    static constexpr unsigned STAGE_BYTES = A_BYTES + COLUMNS * GR_TILE_BYTES;
    static constexpr unsigned STAGES = GR_WGMMA_RING_BYTES / STAGE_BYTES;
    unsigned start;

    __device__ unsigned stage(unsigned turn) const {
        return start + turn % STAGES * STAGE_BYTES;
    }
    __device__ unsigned filled(unsigned turn) const {
        return start + GR_WGMMA_RING_BYTES + turn % STAGES * 16;
    }
    __device__ unsigned drained(unsigned turn) const {
        return filled(turn) + 8;
    }
};

template <int COLUMNS> __device__ unsigned tile_count(const gr_cuda_product &p) {
    return p.batch.count * tiles_along(p.m, GR_WGMMA_ROWS) * tiles_along(p.n, COLUMNS);
}

// The copy engine swizzles, and fills what lies outside the matrix with zeros.
template <int COLUMNS> __device__ void produce(const gr_mma_job &job, ring<COLUMNS> r) {
    unsigned turn = 0;
    for (unsigned number = blockIdx.x; number < tile_count<COLUMNS>(job.p); number += gridDim.x) {
        tile t = find_tile(job.p, number, GR_WGMMA_ROWS, COLUMNS);
        for (int byte = 0; byte < job.depth; byte += GR_TILE_BYTES, turn++) {
            wait_for_phase(r.drained(turn), turn / r.STAGES - 1);
            arrive_expecting(r.filled(turn), r.STAGE_BYTES);
            for (int which = A; which <= B; which++)
                load_box(r.stage(turn) + which * A_BYTES, job.maps[which], byte, t.first[which],
                         job.operands[which].item_pitch ? t.item : 0, r.filled(turn));
        }
    }
}

template <gr_precision PRECISION, int COLUMNS>
__device__ void consume(const gr_mma_job &job, ring<COLUMNS> r, int warp) {
    bool speaks_for_warp = threadIdx.x % 32 == 0;
    unsigned turn = 0, own_rows = warp / 4 * GROUP_ROWS * GR_TILE_BYTES;
    for (unsigned number = blockIdx.x; number < tile_count<COLUMNS>(job.p); number += gridDim.x) {
        float sums[COLUMNS / 2] = {};
        pin(sums);
        for (int byte = 0; byte < job.depth; byte += GR_TILE_BYTES, turn++) {
            wait_for_phase(r.filled(turn), turn / r.STAGES);
            begin_products();
#pragma unroll
            for (int step = 0; step < GR_TILE_BYTES; step += GR_STEP_BYTES)
                wgmma<PRECISION>(sums, describe(r.stage(turn) + own_rows + step),
                                 describe(r.stage(turn) + A_BYTES + step));
            commit_products();
            // These products keep the tensor cores busy while the last turn's stage is given back.
            wait_for_products<1>();
            if (byte > 0 && speaks_for_warp)
                arrive(r.drained(turn - 1));
        }
        wait_for_products<0>();
        pin(sums);
        if (job.depth > 0 && speaks_for_warp)
            arrive(r.drained(turn - 1));

        tile t = find_tile(job.p, number, GR_WGMMA_ROWS, COLUMNS);
        output c(job.p, t.item);
        finished<decltype(sums)> done(sums);
        GR_STORE_LOOP
        for (int j = 0; j < COLUMNS / 8; j++)
            store_fragment(c, t.first[A] + 16 * warp, t.first[B] + 8 * j, &done.sums[4 * j]);
    }
}

template <gr_precision PRECISION, int COLUMNS> __device__ void multiply(const gr_mma_job &job) {
    extern __shared__ char space[];
    ring<COLUMNS> r = {(shared_address(space) + 1023) & ~1023U}; // where the swizzle repeats
    if (threadIdx.x < r.STAGES) {
        initialize_barrier(r.filled(threadIdx.x), 1);
        initialize_barrier(r.drained(threadIdx.x), CONSUMERS);
        fence_for_copies();
    }
    __syncthreads();
    int warp = __shfl_sync(~0U, threadIdx.x / 32, 0); // tells the compiler that all lanes agree
    if (warp < CONSUMERS)
        consume<PRECISION>(job, r, warp);
    else if (threadIdx.x % 32 == 0)
        produce(job, r);
}

GR_MMA_KERNELS(wgmma_wide, GR_WGMMA_THREADS, multiply, GR_WGMMA_WIDE)
GR_MMA_KERNELS(wgmma_narrow, GR_WGMMA_THREADS, multiply, GR_WGMMA_NARROW)
