// Kernels with a planted fault, which `planted` = 0 corrects. Each gets two buffers of 256 ints:
// `a` holds 0, 1, 2... and `b` has never been written. The tests find lines by their comments.
#include <cassert>

#define KERNEL(name) extern "C" __global__ void name(int *a, int *b, int planted)

KERNEL(overrun) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < 256 + planted)
        b[i] = i; // overrun
}

KERNEL(underrun) {
    b[threadIdx.x] = a[(int)threadIdx.x - planted]; // underrun
}

KERNEL(shared_overrun) {
    extern __shared__ int tile[];
    tile[threadIdx.x + planted] = 1; // shared_overrun
}

KERNEL(misaligned_vector) {
    *(int4 *)b = *(const int4 *)(a + 4 + planted); // misaligned_vector
}

KERNEL(unwritten_global) {
    if (threadIdx.x != 5 || !planted)
        b[threadIdx.x] = 1;
    __syncthreads();
    a[threadIdx.x] = b[threadIdx.x ^ 1]; // unwritten_global
}

KERNEL(unwritten_byte) {
    if (threadIdx.x < 4 - planted)
        ((char *)b)[threadIdx.x] = threadIdx.x;
    __syncthreads();
    a[threadIdx.x] = *b; // unwritten_byte
}

KERNEL(stale_shared) {
    extern __shared__ int tile[];
    if (blockIdx.x == 0 || !planted)
        tile[threadIdx.x] = 1;
    __syncthreads();
    b[blockIdx.x * 32 + threadIdx.x] = tile[31 - threadIdx.x]; // stale_shared
}

KERNEL(read_too_soon) {
    extern __shared__ int tile[];
    tile[threadIdx.x] = threadIdx.x; // read_too_soon, earlier
    if (!planted)
        __syncthreads();
    b[threadIdx.x] = tile[threadIdx.x % 32]; // read_too_soon
}

KERNEL(overwrite_too_soon) {
    extern __shared__ int tile[];
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    b[threadIdx.x] = tile[threadIdx.x % 32]; // overwrite_too_soon, earlier
    if (!planted)
        __syncthreads();
    tile[threadIdx.x] = -1; // overwrite_too_soon
}

KERNEL(lockstep) {
    extern __shared__ int tile[];
    tile[threadIdx.x] = threadIdx.x; // lockstep, earlier
    if (!planted)
        __syncwarp();
    b[threadIdx.x] = tile[threadIdx.x ^ 1]; // lockstep
}

KERNEL(half_warp_barrier) {
    extern __shared__ int tile[];
    tile[threadIdx.x] = threadIdx.x; // half_warp_barrier, earlier
    __syncwarp(threadIdx.x < 16 ? 0xffff : 0xffff0000);
    b[threadIdx.x] = tile[threadIdx.x ^ (planted ? 16 : 8)]; // half_warp_barrier
}

KERNEL(named_barrier) {
    extern __shared__ int tile[];
    if (threadIdx.x < 32) {
        if (planted)
            asm volatile("bar.arrive 1, 64;" ::: "memory");
        tile[threadIdx.x] = 1; // named_barrier, earlier
        if (!planted)
            asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else {
        asm volatile("bar.sync 1, 64;" ::: "memory");
        b[threadIdx.x] = tile[threadIdx.x - 32]; // named_barrier
    }
}

KERNEL(lanes_disagree) {
    *b = 7 + planted * (threadIdx.x == 3); // lanes_disagree
}

KERNEL(warps_disagree) {
    extern __shared__ int tile[];
    tile[threadIdx.x % 32] = 7 + planted * (threadIdx.x / 32); // warps_disagree
}

KERNEL(blocks_disagree) {
    b[threadIdx.x] = 7 + planted * blockIdx.x; // blocks_disagree
}

KERNEL(halves_of_a_word) {
    ((short *)b)[threadIdx.x >> planted] = threadIdx.x; // halves_of_a_word
}

KERNEL(unguarded_sum) {
    if (planted)
        *a += 1; // unguarded_sum
    else
        atomicAdd(a, 1);
}

KERNEL(last_block_sums) {
    __shared__ bool last;
    if (threadIdx.x == 0) {
        b[blockIdx.x] = blockIdx.x; // last_block_sums, earlier
        if (!planted)
            __threadfence();
        last = atomicAdd(a, 1) == gridDim.x - 1;
    }
    __syncthreads();
    if (last && threadIdx.x < gridDim.x)
        atomicAdd(a + 1, b[threadIdx.x]); // last_block_sums
}

KERNEL(locked_sum) {
    while (atomicCAS(a, 0, 1) != 0) {
    }
    __threadfence();
    a[1] += 1; // locked_sum
    if (!planted)
        __threadfence();
    atomicExch(a, 0);
}

KERNEL(swap_loop) {
    int seen = *a, guess;
    if (planted) {
        *a = seen + 1 + threadIdx.x; // swap_loop
        return;
    }
    do {
        guess = seen;
        seen = atomicCAS(a, guess, guess + 1);
    } while (seen != guess);
}

KERNEL(skipped_barrier) {
    if (threadIdx.x < 32 || !planted)
        asm volatile("bar.sync 0;" ::: "memory"); // skipped_barrier
    else
        asm volatile("bar.sync 1;" ::: "memory");
}

KERNEL(unknown_instruction) {
    if (planted)
        asm volatile("suq.width.b32 %0, [%1];" : "=r"(*b) : "l"(a)); // unknown_instruction
}

KERNEL(trapped) {
    if (planted)
        asm volatile("trap;"); // trapped
}

KERNEL(asserted) {
    assert(threadIdx.x + planted < 8); // asserted
}

KERNEL(copy) {
    b[threadIdx.x] = a[threadIdx.x]; // copy
}
