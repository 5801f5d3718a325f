// What the kernels of the top rung share: finding a product in the batch, and storing its results.
#pragma once

#include "gemm/problem.h"

// Every result passes through this on its way to C. Define it first to fuse a map onto the product.
#ifndef GR_EPILOGUE
#define GR_EPILOGUE(value, item, row, column) (value)
#define GR_STORE_LOOP _Pragma("unroll")
template <typename Sums> struct finished {
    const Sums &sums;
    __device__ explicit finished(const Sums &from) : sums(from) {}
};
#else
// A long map is too slow to compile once for each of a thread's 128 results, so the loop that
// stores stays a loop. It walks a copy of the sums, which could not live in registers if it indexed
// them.
#define GR_STORE_LOOP _Pragma("unroll 1")
template <typename Sums> struct finished {
    Sums sums;
    __device__ explicit finished(const Sums &from) {
#pragma unroll
        for (int i = 0; i < sizeof sums / sizeof(float); i++)
            ((float *)sums)[i] = ((const float *)from)[i];
    }
};
#endif

// A program that compiles at run time needs only one kernel of a file, and can say so.
#ifndef GR_IS_WANTED
#define GR_IS_WANTED(name) true
#endif

__device__ inline int64_t batch_offset(const gr_cuda_batch &batch, const int64_t *strides,
                                       unsigned item) {
    int64_t offset = 0;
#pragma unroll
    for (int axis = GR_BATCH_AXES - 1; axis >= 0; axis--) {
        if (axis < batch.rank) {
            offset += item % (unsigned)batch.sizes[axis] * strides[axis];
            item /= (unsigned)batch.sizes[axis];
        }
    }
    return offset;
}

// One product's C.
struct output {
    const gr_cuda_product &p;
    unsigned item;
    float *c;

    __device__ output(const gr_cuda_product &product, unsigned number)
        : p(product), item(number), c(p.c + batch_offset(p.batch, p.c_batch_strides, item)) {}

    __device__ float result(int64_t row, int64_t column, float sum, float old) const {
        return GR_EPILOGUE(p.alpha * sum + p.beta * old, item, row, column);
    }

    __device__ void store(int64_t row, int64_t column, float sum) const {
        float *target = c + row * p.c_row_stride + column * p.c_column_stride;
        if (row < p.m && column < p.n)
            *target = result(row, column, sum, p.beta == 0 ? 0 : *target);
    }

    // Two neighbours in a row, from an even column.
    __device__ void store_pair(int64_t row, int64_t column, float first, float second) const {
        if (!p.c_takes_vectors) {
            store(row, column, first);
            store(row, column + 1, second);
        } else if (row < p.m && column < p.n) {
            float2 *target = (float2 *)(c + row * p.c_row_stride + column);
            float2 old = p.beta == 0 ? float2{} : *target;
            *target = {result(row, column, first, old.x), result(row, column + 1, second, old.y)};
        }
    }

    // Four neighbours in a row, where p.c_takes_vectors.
    __device__ void store_vector(int64_t row, int64_t column, const float *sums) const {
        if (row >= p.m || column >= p.n)
            return;
        float4 *target = (float4 *)(c + row * p.c_row_stride + column);
        float4 old = p.beta == 0 ? float4{} : *target;
        *target = {result(row, column, sums[0], old.x), result(row, column + 1, sums[1], old.y),
                   result(row, column + 2, sums[2], old.z),
                   result(row, column + 3, sums[3], old.w)};
    }
};
