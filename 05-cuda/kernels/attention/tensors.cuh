// How attention's kernels read and write tensors of any type, and which keys a query
// may see.
#pragma once

#include "backend/attention.h"
#include "element.cuh"
#include "gpu/attention_arguments.h"

__device__ inline void *start_of(const gr_gpu_tensor &tensor) {
    void *start = (void *)tensor.address;
    __builtin_assume(__isGlobal(start));
    return start;
}

// One head of one sample. It is read and written in runs of four elements along a row, and all
// that lies outside it reads as zero.
struct matrix {
    const gr_gpu_tensor &tensor;
    int64_t first;
    int rows, columns;

    __device__ matrix(const gr_gpu_tensor &tensor, int sample, int head, int rows, int columns)
        : tensor(tensor), first(sample * tensor.sample_stride + head * tensor.head_stride),
          rows(rows), columns(columns) {}

    __device__ int64_t place(int row, int column) const {
        return first + row * tensor.row_stride + column * tensor.column_stride;
    }

    __device__ void *run_at(int row, int column) const {
        int size = tensor.dtype == GR_F32 ? 4 : 2;
        return (char *)start_of(tensor) + (first + column) * size +
               row * (tensor.row_stride * size);
    }

    // The float of a row, in a tensor that has just one for each.
    __device__ float &at(int row) const {
        return ((float *)start_of(tensor))[place(row, 0)];
    }

    // Starts to load a run. Nothing waits for memory until `widen` looks at the bits.
    __device__ uint4 fetch(int row, int column) const {
        uint4 bits = {};
        bool inside = row < rows && column < columns;
        if (inside && tensor.dtype == GR_F32)
            bits = *(const uint4 *)run_at(row, column);
        if (inside && tensor.dtype != GR_F32)
            *(uint2 *)&bits = *(const uint2 *)run_at(row, column);
        return bits;
    }

    __device__ float4 widen(uint4 bits) const {
        if (tensor.dtype == GR_F32)
            return {__uint_as_float(bits.x), __uint_as_float(bits.y), __uint_as_float(bits.z),
                    __uint_as_float(bits.w)};
        if (tensor.dtype == GR_F16)
            return {f16_to_f32(bits.x), f16_to_f32(bits.x >> 16), f16_to_f32(bits.y),
                    f16_to_f32(bits.y >> 16)};
        return {bf16_to_f32(bits.x), bf16_to_f32(bits.x >> 16), bf16_to_f32(bits.y),
                bf16_to_f32(bits.y >> 16)};
    }

    __device__ unsigned narrow(float low, float high) const {
        return tensor.dtype == GR_F16 ? f32_to_f16(low) | (unsigned)f32_to_f16(high) << 16
                                      : f32_to_bf16(low) | (unsigned)f32_to_bf16(high) << 16;
    }

    __device__ void write(int row, int column, float4 four) const {
        if (row >= rows || column >= columns)
            return;
        if (tensor.dtype == GR_F32)
            *(float4 *)run_at(row, column) = four;
        else
            *(uint2 *)run_at(row, column) = {narrow(four.x, four.y), narrow(four.z, four.w)};
    }
};

// What a mask of either kind adds to a score.
__device__ inline float bias_at(const matrix &mask, int query, int key) {
    if (query >= mask.rows || key >= mask.columns)
        return 0;
    const void *start = start_of(mask.tensor);
    if (mask.tensor.dtype == GR_U8)
        return ((const uint8_t *)start)[mask.place(query, key)] ? 0 : -INFINITY;
    return load_real(start, (gr_dtype)mask.tensor.dtype, mask.place(query, key));
}

// The keys that one sample's queries see, but for the mask.
struct horizon {
    int length, lead; // query i sees no key past i + lead

    __device__ horizon(const gr_gpu_attention &p, int sample) : length(p.key_count) {
        if (p.lengths.address) {
            int given = ((const int *)start_of(p.lengths))[sample * p.lengths.sample_stride];
            length = max(0, min(given, length));
        }
        lead = p.causality == GR_CAUSAL_FROM_START ? 0
               : p.causality == GR_CAUSAL_TO_END   ? length - p.query_count
                                                   : length;
    }

    __device__ int keys_of(int query) const {
        return min(query + lead + 1, length);
    }

    // A hidden key's score is −∞, whatever its product was.
    __device__ float score(float product, float scale, float bias, int query, int key) const {
        return key < keys_of(query) && bias != -INFINITY ? fmaf(product, scale, bias) : -INFINITY;
    }
};

// The hardware has an instruction for 2ˣ.
__device__ inline float quick_exp(float x) {
    float power = x * 1.44269504F;
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(power));
    return power;
}

// exp(score − largest), which must be 0 and not NaN while both are still −∞.
__device__ inline float weight_of(float score, float largest) {
    return quick_exp(score - (largest == -INFINITY ? 0 : largest));
}

// A query that saw no key has a total of 0. Its output is zeros, and its log_total +∞.
__device__ inline float inverse_of(float total) {
    return total == 0 ? 0 : __fdividef(1, total);
}

__device__ inline void write_log_total(const matrix &to, int query, float largest, float total) {
    float log_total = total == 0 ? INFINITY : largest + logf(total), *at = &to.at(query);
    *at = log_total;
    if (to.tensor.column_stride != 0)
        at[to.tensor.column_stride] = total == 0 ? 1 : total * quick_exp(largest - log_total);
}

__device__ inline float4 operator*(float factor, float4 a) {
    return {factor * a.x, factor * a.y, factor * a.z, factor * a.w};
}

__device__ inline void add_scaled(float4 &sum, float factor, float4 a) {
    sum = {fmaf(factor, a.x, sum.x), fmaf(factor, a.y, sum.y), fmaf(factor, a.z, sum.z),
           fmaf(factor, a.w, sum.w)};
}
