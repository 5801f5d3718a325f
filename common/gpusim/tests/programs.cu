// The kernels of test_programs.c. `t` is always the thread's index.
#include "maths.h"
#include "scalar.h"

#include <stdio.h>

#define KERNEL extern "C" __global__ void

static __device__ unsigned thread_index() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

// The shuffle needs the warp to meet again after the function. Neighbours swap their results.
#define SCALAR_KERNEL(function)                           \
    KERNEL run_##function(uint32_t *values) {             \
        unsigned t = thread_index();                      \
        values[t] = __shfl_xor_sync(~0u, function(t), 1); \
    }
SCALAR_KERNEL(nested_loops)
SCALAR_KERNEL(local_array)
SCALAR_KERNEL(structures)
SCALAR_KERNEL(many_cases)

// With CUDA 13.0, an H100 gets a shuffle wrong after optimized recursion in which the lanes parted.
// So only the -G build, which it gets right, has one here.
#ifdef __CUDACC_DEBUG__
SCALAR_KERNEL(recursion)
#else
KERNEL run_recursion(uint32_t *values) {
    values[thread_index()] = recursion(thread_index() ^ 1);
}
#endif

__device__ uint32_t (*functions[])(uint32_t) = {nested_loops, many_cases, structures};

KERNEL function_pointers(uint32_t *values) {
    unsigned t = thread_index();
    values[t] = functions[t % 3](t);
}

KERNEL partial_masks(uint32_t (*out)[32]) {
    unsigned t = threadIdx.x;
    if (t >= 28) {
        return;
    }
    unsigned thirds = __ballot_sync(0x0fffffff, t % 3 == 0);
    if (t % 3 == 0) {
        out[0][t] = __shfl_sync(thirds, t * t, (t + 3) % 30);
        out[1][t] = __ballot_sync(thirds, t % 2);
        out[2][t] = __all_sync(thirds, t % 3 == 0) + 2 * __any_sync(thirds, t == 1);
    } else {
        out[1][t] = __match_any_sync(0x0fffffff & ~thirds, t / 8);
    }
    // Since Volta, the lanes of one shuffle may come from different branches.
    if (t % 2) {
        out[3][t] = 3 * __shfl_xor_sync(0x0fffffff, t + 100, 1);
    } else {
        out[4][t] = __shfl_xor_sync(0x0fffffff, t + 200, 1) + 1;
    }
}

// Two warps fill a slot and two others empty it, five times.
KERNEL named_barriers(uint32_t *sums) {
    __shared__ uint32_t slot[64];
    unsigned t = threadIdx.x;
    for (unsigned round = 1; round <= 5; round++) {
        if (t >= 64) {
            slot[t - 64] = round * t;
            asm volatile("bar.arrive 1, 128;" ::: "memory");
            asm volatile("bar.sync 2, 128;" ::: "memory");
        } else {
            asm volatile("bar.sync 1, 128;" ::: "memory");
            sums[t] += slot[63 - t];
            asm volatile("bar.arrive 2, 128;" ::: "memory");
        }
    }
}

KERNEL counting_barriers(uint32_t (*out)[3]) {
    unsigned t = threadIdx.x;
    out[t][0] = __syncthreads_count(t % 5 == 0);
    out[t][1] = !!__syncthreads_and(t < 69) + 2 * !!__syncthreads_and(t < 70);
    out[t][2] = !!__syncthreads_or(t == 69) + 2 * !!__syncthreads_or(t == 70);
}

// The lanes name the rows backwards. Each element is its own index.
KERNEL load_matrices(uint32_t (*out)[6]) {
    __shared__ __align__(16) uint16_t rows[32][8];
    unsigned t = threadIdx.x, address = __cvta_generic_to_shared(rows[31 - t]), *d = out[t];
    for (unsigned column = 0; column < 8; column++) {
        rows[t][column] = 8 * t + column;
    }
    __syncwarp();
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%6];"
                 "ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%4, %5}, [%6];"
                 : "=r"(d[0]), "=r"(d[1]), "=r"(d[2]), "=r"(d[3]), "=r"(d[4]), "=r"(d[5])
                 : "r"(address)
                 : "memory");
}

KERNEL atomics(uint32_t *histogram, double *sum, uint32_t *tickets) {
    __shared__ uint32_t bins[7];
    unsigned t = thread_index();
    if (threadIdx.x < 7) {
        bins[threadIdx.x] = 0;
    }
    __syncthreads();
    atomicAdd(&bins[t * t % 7], 1);
    atomicAdd(sum, 0.5 * t);
    tickets[atomicAdd(&histogram[7], 1)] = t;
    __syncthreads();
    if (threadIdx.x < 7) {
        atomicAdd(&histogram[threadIdx.x], bins[threadIdx.x]);
    }
}

// Lanes of one warp wait for each other here, which needs each to make progress by itself.
KERNEL spin_lock(uint32_t *lock, uint32_t *total) {
    while (atomicCAS(lock, 0, 1) != 0) {
    }
    __threadfence();
    *total = *(volatile uint32_t *)total + thread_index();
    __threadfence();
    atomicExch(lock, 0);
}

static __device__ uint32_t block_sum(uint32_t value) {
    __shared__ uint32_t tree[64];
    tree[threadIdx.x] = value;
    for (unsigned half = 32; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) {
            tree[threadIdx.x] += tree[threadIdx.x + half];
        }
    }
    return threadIdx.x == 0 ? tree[0] : 0;
}

__device__ unsigned blocks_done;

KERNEL last_block_sums(uint32_t *partial, uint32_t *total) {
    __shared__ bool last;
    uint32_t sum = block_sum(thread_index());
    if (threadIdx.x == 0) {
        partial[blockIdx.x] = sum;
        __threadfence();
        last = atomicInc(&blocks_done, gridDim.x - 1) == gridDim.x - 1;
        __threadfence();
    }
    __syncthreads();
    if (last) {
        sum = block_sum(threadIdx.x < gridDim.x ? partial[threadIdx.x] : 0);
        if (threadIdx.x == 0) {
            *total = sum;
        }
    }
}

__constant__ int16_t from_host[4];
__constant__ float halves[4] = {0.5f, -1.5f}; // the rest are zero
__device__ int squares[4] = {0, 1, 4, 9};
__device__ int *into_squares = &squares[2];
__device__ const char *word = "warp";

CALLED int read_through(const int *anywhere) {
    return *anywhere;
}

KERNEL variables(int (*out)[5]) {
    __shared__ int shared[4];
    int t = threadIdx.x, local = -t;
    shared[t] = 10 * t;
    const int *spaces[] = {&local, &shared[t], &squares[t], &out[t][0]};
    out[t][0] = from_host[t];
    out[t][1] = (int)(2 * halves[t]);
    out[t][2] = into_squares[t - 2];
    out[t][3] = word[t];
    out[t][4] = read_through(spaces[t]);
}

// Each block is one function.
KERNEL maths(float *singles, double *doubles) {
    unsigned t = thread_index(), index = 0;
#define APPLY(name, low, high, ulps)      \
    if (blockIdx.x == index++) {          \
        singles[t] = name##f(singles[t]); \
        doubles[t] = name(doubles[t]);    \
    }
    MATHS_FUNCTIONS(APPLY)
}

KERNEL print(const int *number) {
    if (threadIdx.x == 33) {
        printf("%d|%5u|%-4x|%lld|%c|%s|%.2f|%e|100%%\n", *number, threadIdx.x, 255, -(1ll << 40),
               'z', word, 1.5f * *number, 1e-3);
        printf("no arguments\n");
    }
}
