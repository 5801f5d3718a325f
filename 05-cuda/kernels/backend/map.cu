// The map instruction. The op and the types are arguments, not template parameters: memory sets the
// pace, so choosing costs little, and the driver has three kernels to compile, not hundreds.
#include "backend/arguments.h"
#include "backend/scalar_ops.cuh"
#include "backend/walk.cuh"
#include "element.cuh"

// Any views and types, one element at a time.
template <typename T>
__device__ void map(const gr_cuda_map_arguments &arguments, const T (&constants)[3]) {
    for (int64_t i = grid_thread(); i < arguments.walk.count; i += grid_threads()) {
        auto at = locate<4>(arguments.walk, i);
        T x[3][1], y[1] = {};
        for (int n = 0; n < 3; n++) {
            const gr_cuda_array &in = arguments.in[n];
            x[n][0] = in.start ? load<T>(in.start, in.dtype, at.of[1 + n]) : constants[n];
        }
        apply(arguments.op, x, i, y);
        store(arguments.out.start, arguments.out.dtype, at.of[0], y[0]);
    }
}

extern "C" __global__ void map_reals(const __grid_constant__ gr_cuda_map_arguments arguments) {
    map(arguments, arguments.real_constants);
}

extern "C" __global__ void map_integers(const __grid_constant__ gr_cuda_map_arguments arguments) {
    map(arguments, arguments.integer_constants);
}

// f32, four neighbours at a time. Each input is a constant, or repeats one element along the
// fastest axis, or is made of aligned float4s, as the output is.
extern "C" __global__ void map_vectors(const __grid_constant__ gr_cuda_map_arguments arguments) {
    for (int64_t i = grid_thread(); i < arguments.walk.count; i += grid_threads()) {
        auto at = locate<4>(arguments.walk, i);
        float x[3][4], y[4] = {};
        for (int n = 0; n < 3; n++) {
            const float *in = (const float *)arguments.in[n].start;
            float4 four;
            if (arguments.walk.axes[0].strides[1 + n] != 0)
                four = *(const float4 *)(in + at.of[1 + n]);
            else
                four.x = four.y = four.z = four.w =
                    in ? in[at.of[1 + n]] : arguments.real_constants[n];
            x[n][0] = four.x, x[n][1] = four.y, x[n][2] = four.z, x[n][3] = four.w;
        }
        apply(arguments.op, x, i, y);
        *(float4 *)((float *)arguments.out.start + at.of[0]) = make_float4(y[0], y[1], y[2], y[3]);
    }
}
