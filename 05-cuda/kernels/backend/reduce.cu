// The reduce instruction. Each thread reduces a few terms, and a tree reduces the team's results.
// The order is fixed and nothing is atomic, so a sum has the same bits every time.
#include "backend/arguments.h"
#include "backend/scalar_ops.cuh"
#include "backend/walk.cuh"
#include "element.cuh"

template <gr_map_op OP, typename T> __device__ T combine(T a, T b) {
    T x[3][1] = {{a}, {b}}, y[1];
    apply(OP, x, 0, y);
    return y[0];
}

// Reduces terms first, first + step, ... below `end` into `total`. Unrolling the two common cases
// puts several loads in flight at once.
template <gr_map_op OP, typename T>
__device__ T reduce_terms(const gr_cuda_reduce_arguments &arguments, T total, int64_t origin,
                          int64_t first, int64_t end, int step) {
    int span = (int)(end - first); // a part is short
    if constexpr (sizeof(T) == sizeof(float)) {
        if (arguments.in.dtype == GR_F32 && arguments.pass.terms.rank == 1) {
            int64_t stride = arguments.pass.terms.axes[0].strides[0];
            const float *term = (const float *)arguments.in.start + origin + first * stride;
            int count = (span + step - 1) >> (__ffs(step) - 1); // `step` is a power of two
            if (arguments.pass.vectors) {
#pragma unroll 4
                for (int n = 0; n < count; n++, term += step * stride) {
                    float4 v = *(const float4 *)term;
                    total = combine<OP>(total,
                                        combine<OP>(combine<OP>(v.x, v.y), combine<OP>(v.z, v.w)));
                }
            } else {
#pragma unroll 4
                for (int n = 0; n < count; n++, term += step * stride)
                    total = combine<OP>(total, *term);
            }
            return total;
        }
    }
#pragma unroll 1
    for (int n = 0; n < span; n += step) {
        int64_t offset = origin + locate<1>(arguments.pass.terms, first + n).of[0];
        total = combine<OP>(total, load<T>(arguments.in.start, arguments.in.dtype, offset));
    }
    return total;
}

// Leaves the whole team's result with its first thread. Its threads are `spacing` apart.
// They meet in shared memory while they are in different warps, and by shuffles after that.
template <gr_map_op OP, typename T> __device__ T reduce_team(T total, int team, int spacing) {
    __shared__ T totals[GR_BLOCK_THREADS];
    int thread = threadIdx.y * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (int distance = team / 2 * spacing; distance >= spacing; distance /= 2) {
        if (distance < GR_WARP) {
            total = combine<OP>(total, __shfl_xor_sync(~0U, total, distance));
        } else {
            totals[thread] = total;
            __syncthreads();
            total = combine<OP>(total, totals[thread ^ distance]);
            __syncthreads();
        }
    }
    return total;
}

template <gr_map_op OP, typename T>
__device__ void reduce(const gr_cuda_reduce_arguments &arguments, T none) {
    bool along_x = arguments.pass.team_along_x;
    int team = along_x ? blockDim.x : blockDim.y, rank = along_x ? threadIdx.x : threadIdx.y;
    int teams = along_x ? blockDim.y : blockDim.x, slot = along_x ? threadIdx.y : threadIdx.x;

    for (int64_t part = blockIdx.y; part < arguments.pass.parts; part += gridDim.y) {
        int64_t begin = part * arguments.pass.part_length,
                end = min(begin + arguments.pass.part_length, arguments.pass.terms.count);
        for (int64_t first = (int64_t)blockIdx.x * teams; first < arguments.pass.outputs.count;
             first += (int64_t)gridDim.x * teams) {
            int64_t output = first + slot;
            bool exists =
                output < arguments.pass.outputs.count; // a spare team still meets the barriers
            auto at = locate<2>(arguments.pass.outputs, output);
            T total = exists ? reduce_terms<OP>(arguments, none, at.of[0], begin + rank, end, team)
                             : none;
            total = reduce_team<OP>(total, team, along_x ? 1 : blockDim.x);
            if (exists && rank == 0)
                store(arguments.out.start, arguments.out.dtype,
                      arguments.pass.parts == 1 ? at.of[1] : output * arguments.pass.parts + part,
                      total);
        }
    }
}

extern "C" __global__ void sum_reals(const __grid_constant__ gr_cuda_reduce_arguments arguments) {
    reduce<GR_MAP_ADD>(arguments, -0.0F); // adding this changes nothing, not even a zero's sign
}

extern "C" __global__ void max_reals(const __grid_constant__ gr_cuda_reduce_arguments arguments) {
    reduce<GR_MAP_MAX>(arguments, -INFINITY);
}

extern "C" __global__ void
sum_integers(const __grid_constant__ gr_cuda_reduce_arguments arguments) {
    reduce<GR_MAP_ADD, int64_t>(arguments, 0);
}

extern "C" __global__ void
max_integers(const __grid_constant__ gr_cuda_reduce_arguments arguments) {
    reduce<GR_MAP_MAX, int64_t>(arguments, INT64_MIN);
}
