// Right kernels for clusters of any shape.
#include <cooperative_groups.h>

namespace groups = cooperative_groups;

enum { FACTS = 16 };

__device__ unsigned block_number() {
    return blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
}

extern "C" __global__ void describe(unsigned *facts) {
    __shared__ int word;
    groups::cluster_group cluster = groups::this_cluster();
    dim3 sizes[] = {__clusterIdx(), __clusterGridDimInClusters(), cluster.block_index(),
                    cluster.dim_blocks()};
    unsigned *own = facts + FACTS * block_number();
    for (dim3 size : sizes)
        *own++ = size.x, *own++ = size.y, *own++ = size.z;
    *own++ = cluster.block_rank();
    *own++ = cluster.num_blocks();
    *own++ = __clusterDimIsSpecified();
    *own = cluster.query_shared_rank(cluster.map_shared_rank(&word, cluster.num_blocks() - 1));
}

// A histogram whose bins are dealt out to the blocks of each cluster, one to a block.
extern "C" __global__ void histogram(unsigned *counts) {
    __shared__ unsigned bin;
    groups::cluster_group cluster = groups::this_cluster();
    if (threadIdx.x == 0)
        bin = 0;
    cluster.sync();
    unsigned rank = threadIdx.x % cluster.num_blocks();
    atomicAdd(cluster.map_shared_rank(&bin, rank), (rank + 1) * (block_number() + 1));
    cluster.sync();
    if (threadIdx.x == 0)
        counts[block_number()] = bin;
}

// The barrier does not wait for threads that have exited, be they lanes, warps or whole blocks.
extern "C" __global__ void __cluster_dims__(4) some_exit(unsigned *seen) {
    if (threadIdx.x == 0)
        seen[blockIdx.x] = blockIdx.x + 1;
    if (blockIdx.x > 0 || threadIdx.x > 2)
        return;
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
    seen[4 + threadIdx.x] = seen[1 + threadIdx.x];
}
