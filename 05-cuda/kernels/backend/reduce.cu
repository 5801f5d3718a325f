// The reduce instruction. Each thread folds a few terms, and a tree folds the team's results. The
// order is fixed and nothing is atomic, so a sum has the same bits every time.
#include "backend/jobs.h"
#include "backend/scalar_ops.cuh"
#include "backend/walk.cuh"
#include "element.cuh"

template <gr_map_op OP, typename T> __device__ T fold(T a, T b) {
    T x[3][1] = {{a}, {b}}, y[1];
    apply(OP, x, 0, y);
    return y[0];
}

// Folds terms first, first + step, ... below `end` into `total`. Unrolling the two common cases
// puts several loads in flight at once.
template <gr_map_op OP, typename T>
__device__ T fold_terms(const gr_cuda_reduce_job &job, T total, int64_t origin, int64_t first,
                        int64_t end, int step) {
    int span = (int)(end - first); // a part is short
    if constexpr (sizeof(T) == sizeof(float)) {
        if (job.in.dtype == GR_F32 && job.pass.terms.rank == 1) {
            int64_t stride = job.pass.terms.axes[0].strides[0];
            const float *term = (const float *)job.in.start + origin + first * stride;
            int count = (span + step - 1) >> (__ffs(step) - 1); // `step` is a power of two
            if (job.pass.vectors) {
#pragma unroll 4
                for (int n = 0; n < count; n++, term += step * stride) {
                    float4 v = *(const float4 *)term;
                    total = fold<OP>(total, fold<OP>(fold<OP>(v.x, v.y), fold<OP>(v.z, v.w)));
                }
            } else {
#pragma unroll 4
                for (int n = 0; n < count; n++, term += step * stride)
                    total = fold<OP>(total, *term);
            }
            return total;
        }
    }
#pragma unroll 1
    for (int n = 0; n < span; n += step) {
        int64_t offset = origin + locate<1>(job.pass.terms, first + n).of[0];
        total = fold<OP>(total, load<T>(job.in.start, job.in.dtype, offset));
    }
    return total;
}

// Leaves the whole team's result with its first member. Members are `spacing` threads apart. They
// meet in shared memory while they are in different warps, and by shuffles after that.
template <gr_map_op OP, typename T> __device__ T fold_team(T total, int team, int spacing) {
    __shared__ T totals[GR_BLOCK_THREADS];
    int thread = threadIdx.y * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (int distance = team / 2 * spacing; distance >= spacing; distance /= 2) {
        if (distance < GR_WARP) {
            total = fold<OP>(total, __shfl_xor_sync(~0U, total, distance));
        } else {
            totals[thread] = total;
            __syncthreads();
            total = fold<OP>(total, totals[thread ^ distance]);
            __syncthreads();
        }
    }
    return total;
}

template <gr_map_op OP, typename T> __device__ void reduce(const gr_cuda_reduce_job &job, T none) {
    bool along_x = job.pass.team_along_x;
    int team = along_x ? blockDim.x : blockDim.y, member = along_x ? threadIdx.x : threadIdx.y;
    int teams = along_x ? blockDim.y : blockDim.x, slot = along_x ? threadIdx.y : threadIdx.x;

    for (int64_t part = blockIdx.y; part < job.pass.parts; part += gridDim.y) {
        int64_t begin = part * job.pass.part_length,
                end = min(begin + job.pass.part_length, job.pass.terms.count);
        for (int64_t first = (int64_t)blockIdx.x * teams; first < job.pass.outputs.count;
             first += (int64_t)gridDim.x * teams) {
            int64_t output = first + slot;
            bool exists = output < job.pass.outputs.count; // a spare team still meets the barriers
            auto at = locate<2>(job.pass.outputs, output);
            T total =
                exists ? fold_terms<OP>(job, none, at.of[0], begin + member, end, team) : none;
            total = fold_team<OP>(total, team, along_x ? 1 : blockDim.x);
            if (exists && member == 0)
                store(job.out.start, job.out.dtype,
                      job.pass.parts == 1 ? at.of[1] : output * job.pass.parts + part, total);
        }
    }
}

extern "C" __global__ void sum_reals(const __grid_constant__ gr_cuda_reduce_job job) {
    reduce<GR_MAP_ADD>(job, -0.0F); // adding this changes nothing, not even a zero's sign
}

extern "C" __global__ void max_reals(const __grid_constant__ gr_cuda_reduce_job job) {
    reduce<GR_MAP_MAX>(job, -INFINITY);
}

extern "C" __global__ void sum_integers(const __grid_constant__ gr_cuda_reduce_job job) {
    reduce<GR_MAP_ADD, int64_t>(job, 0);
}

extern "C" __global__ void max_integers(const __grid_constant__ gr_cuda_reduce_job job) {
    reduce<GR_MAP_MAX, int64_t>(job, INT64_MIN);
}
