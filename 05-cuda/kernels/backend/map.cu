// The map instruction. The op and the types are arguments, not template parameters: memory sets the
// pace, so choosing costs little, and the driver has three kernels to compile, not hundreds.
#include "backend/jobs.h"
#include "backend/scalar_ops.cuh"
#include "backend/walk.cuh"
#include "element.cuh"

// Any views and types, one element at a time.
template <typename T> __device__ void map(const gr_cuda_map_job &job, const T (&constants)[3]) {
    for (int64_t i = grid_thread(); i < job.walk.count; i += grid_threads()) {
        auto at = locate<4>(job.walk, i);
        T x[3][1], y[1] = {};
        for (int n = 0; n < 3; n++) {
            const gr_cuda_array &in = job.in[n];
            x[n][0] = in.start ? load<T>(in.start, in.dtype, at.of[1 + n]) : constants[n];
        }
        apply(job.op, x, i, y);
        store(job.out.start, job.out.dtype, at.of[0], y[0]);
    }
}

extern "C" __global__ void map_reals(const __grid_constant__ gr_cuda_map_job job) {
    map(job, job.real_constants);
}

extern "C" __global__ void map_integers(const __grid_constant__ gr_cuda_map_job job) {
    map(job, job.integer_constants);
}

// f32, four neighbours at a time. Each input is a constant, or repeats one element along the
// fastest axis, or is made of aligned float4s, as the output is.
extern "C" __global__ void map_vectors(const __grid_constant__ gr_cuda_map_job job) {
    for (int64_t i = grid_thread(); i < job.walk.count; i += grid_threads()) {
        auto at = locate<4>(job.walk, i);
        float x[3][4], y[4] = {};
        for (int n = 0; n < 3; n++) {
            const float *in = (const float *)job.in[n].start;
            float4 four;
            if (job.walk.axes[0].strides[1 + n] != 0)
                four = *(const float4 *)(in + at.of[1 + n]);
            else
                four.x = four.y = four.z = four.w = in ? in[at.of[1 + n]] : job.real_constants[n];
            x[n][0] = four.x, x[n][1] = four.y, x[n][2] = four.z, x[n][3] = four.w;
        }
        apply(job.op, x, i, y);
        *(float4 *)((float *)job.out.start + at.of[0]) = make_float4(y[0], y[1], y[2], y[3]);
    }
}
