// The kernels with clusters that check_cute.py runs on gpusim. CUTLASS's own pipeline says which
// block signals which, and CuTe which blocks a multicast goes to. Each computes C = A·Bᵀ in tiles
// of 64 × 64. The blocks of a cluster that need the same tile of A or B each load a slice of it.

// CuTe includes <mutex>, which would call two functions that only _GNU_SOURCE declares.
#undef _GLIBCXX_USE_PTHREAD_COND_CLOCKWAIT
#undef _GLIBCXX_USE_PTHREAD_MUTEX_CLOCKLOCK

#include <cute/tensor.hpp>
#include <cutlass/pipeline/sm90_pipeline.hpp>

using namespace cute;

enum { SIDE = 64, STAGES = 2, CONSUMERS = 128 };
using Pipeline = cutlass::PipelineTmaAsync<STAGES>;

struct alignas(1024) Storage {
    half_t a[STAGES][SIDE * SIDE], b[STAGES][SIDE * SIDE];
    float c[SIDE * SIDE];
    Pipeline::SharedStorage barriers;
};

// Loads this block's slice of a tile for all the blocks that differ from it only along `axis`.
template <int axis, typename Cluster>
__device__ void share(const TmaDescriptor *map, uint64_t *barrier, half_t *tile, int step,
                      int row) {
    dim3 place = block_id_in_cluster();
    auto coordinates = make_coord((int)place.x, (int)place.y);
    uint16_t blocks = create_tma_multicast_mask<axis>(make_layout(Cluster{}), coordinates);
    int first = get<axis>(coordinates) * (SIDE / size<axis>(Cluster{}));
    SM90_TMA_LOAD_MULTICAST_2D::copy(map, barrier, blocks,
                                     (uint64_t)TMA::CacheHintSm90::EVICT_NORMAL,
                                     tile + first * SIDE, step * SIDE, row + first);
}

template <typename Cluster>
__device__ void produce(Pipeline &pipeline, Storage &s, const TmaDescriptor *a,
                        const TmaDescriptor *b, int steps) {
    auto state = cutlass::make_producer_start_state<Pipeline>();
    for (int step = 0; step < steps; step++, ++state) {
        pipeline.producer_acquire(state);
        uint64_t *barrier = pipeline.producer_get_barrier(state);
        share<1, Cluster>(a, barrier, s.a[state.index()], step, blockIdx.x * SIDE);
        share<0, Cluster>(b, barrier, s.b[state.index()], step, blockIdx.y * SIDE);
    }
    pipeline.producer_tail(state); // which keeps the block alive for the others' last signals
}

__device__ void consume(Pipeline &pipeline, Storage &s, const TmaDescriptor *c, int steps) {
    auto layout = tile_to_shape(GMMA::Layout_K_SW128_Atom<half_t>{}, Shape<_64, _64>{});
    auto mma = make_tiled_mma(SM90_64x64x16_F32F16F16_SS<GMMA::Major::K, GMMA::Major::K>{});
    auto mine = mma.get_slice(threadIdx.x);
    Tensor output =
        mine.partition_C(make_tensor(make_smem_ptr(s.c), Shape<_64, _64>{}, LayoutRight{}));
    Tensor sums = mine.make_fragment_C(output);
    clear(sums);
    Pipeline::PipelineState state;
    for (int step = 0; step < steps; step++, ++state) {
        pipeline.consumer_wait(state);
        Tensor left = make_tensor(make_smem_ptr(s.a[state.index()]), layout);
        Tensor right = make_tensor(make_smem_ptr(s.b[state.index()]), layout);
        warpgroup_fence_operand(sums);
        warpgroup_arrive();
        gemm(mma, mine.partition_fragment_A(left), mine.partition_fragment_B(right), sums);
        warpgroup_commit_batch();
        warpgroup_wait<0>();
        warpgroup_fence_operand(sums);
        // One thread signals for the warpgroup, and gpusim wants each warp to have waited.
        cutlass::arch::NamedBarrier::sync(CONSUMERS, 0);
        pipeline.consumer_release(state);
    }
    copy(sums, output);
    tma_store_fence();
    cutlass::arch::NamedBarrier::sync(CONSUMERS, 0);
    if (threadIdx.x == 0) {
        SM90_TMA_STORE_2D::copy(c, s.c, blockIdx.y * SIDE, blockIdx.x * SIDE);
        tma_store_arrive();
        tma_store_wait<0>();
    }
}

template <typename Cluster>
__device__ void multiply(const TmaDescriptor *a, const TmaDescriptor *b, const TmaDescriptor *c,
                         int k) {
    extern __shared__ Storage storage[];
    bool consumes = threadIdx.x < CONSUMERS;
    Pipeline::Params settings;
    settings.transaction_bytes = 2 * SIDE * SIDE * sizeof(half_t);
    settings.role =
        consumes ? Pipeline::ThreadCategory::Consumer : Pipeline::ThreadCategory::Producer;
    settings.is_leader = threadIdx.x == CONSUMERS;
    settings.num_consumers = CONSUMERS;
    Pipeline pipeline(storage->barriers, settings, Cluster{});
    cutlass::pipeline_init_arrive_relaxed(size(Cluster{}));
    cutlass::pipeline_init_wait(size(Cluster{}));
    if (consumes)
        consume(pipeline, *storage, c, k / SIDE);
    else if (settings.is_leader)
        produce<Cluster>(pipeline, *storage, a, b, k / SIDE);
}

#define CLUSTER(x, y)                                                                     \
    extern "C" __global__ void __cluster_dims__(x, y) cluster_##x##_##y(                  \
        const __grid_constant__ TmaDescriptor a, const __grid_constant__ TmaDescriptor b, \
        const __grid_constant__ TmaDescriptor c, int k) {                                 \
        multiply<Shape<Int<x>, Int<y>>>(&a, &b, &c, k);                                   \
    }

CLUSTER(2, 1)
CLUSTER(1, 2)
CLUSTER(2, 2)
CLUSTER(4, 2)
