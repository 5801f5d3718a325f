// What the kernels of the top rung share: finding a product in the batch, and storing its results.
#pragma once

#include "element.cuh"
#include "gemm/problem.h"

// Every result passes through this on its way to C, in an array of one or four neighbours of a row.
// Define it first to fuse a map onto the product.
#ifdef GR_EPILOGUE
constexpr bool HAS_EPILOGUE = true;
#else
constexpr bool HAS_EPILOGUE = false;
#define GR_EPILOGUE(values, item, row, column)
#endif

// A program that compiles at run time needs only one kernel of a file, and can say so.
#ifndef GR_IS_WANTED
#define GR_IS_WANTED(name) true
#endif

__device__ inline int64_t batch_offset(const gr_gpu_batch &batch, const int64_t *strides,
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

// A long map is too slow to compile once for each of a thread's 128 results, so the loop that
// stores stays a loop. But registers cannot be indexed. So each turn stores the first few
// accumulators, and then this moves the rest up to take their places.
template <int COUNT, typename Array> __device__ void drop_first(Array &accumulators) {
    constexpr int ALL = sizeof accumulators / sizeof(float);
#pragma unroll
    for (int i = 0; i < ALL; i++)
        ((float *)accumulators)[i] = i + COUNT < ALL ? ((float *)accumulators)[i + COUNT] : 0;
}

// ---- One element of C, or four as a vector

template <gr_dtype DTYPE> __device__ uint32_t round_pair(float low, float high) {
#if __CUDA_ARCH__ >= 800
    uint32_t pair;
    if constexpr (DTYPE == GR_F16)
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    else
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
#else
    return DTYPE == GR_F16 ? f32_to_f16(low) | (uint32_t)f32_to_f16(high) << 16
                           : f32_to_bf16(low) | (uint32_t)f32_to_bf16(high) << 16;
#endif
}

template <gr_dtype DTYPE> struct elements_of {
    void *c;

    template <int N> __device__ void read(int64_t place, float (&run)[N]) const {
        if constexpr (N == 1) {
            run[0] = load_real(c, DTYPE, place);
        } else if constexpr (DTYPE == GR_F32) {
            float4 four = *(float4 *)((float *)c + place);
            run[0] = four.x, run[1] = four.y, run[2] = four.z, run[3] = four.w;
        } else {
            uint64_t four = *(uint64_t *)((uint16_t *)c + place);
#pragma unroll
            for (int i = 0; i < N; i++)
                run[i] = DTYPE == GR_F16 ? f16_to_f32(four >> 16 * i) : bf16_to_f32(four >> 16 * i);
        }
    }

    // By __stwb, because the compiler now and then splits a plain store of a vector.
    template <int N> __device__ void write(int64_t place, const float (&run)[N]) const {
        if constexpr (N == 1)
            store(c, DTYPE, place, run[0]);
        else if constexpr (DTYPE == GR_F32)
            __stwb((float4 *)((float *)c + place), {run[0], run[1], run[2], run[3]});
        else
            __stwb((uint2 *)((uint16_t *)c + place),
                   {round_pair<DTYPE>(run[0], run[1]), round_pair<DTYPE>(run[2], run[3])});
    }
};

// One product's C.
struct output {
    const gr_cuda_product &p;
    unsigned item;
    int64_t start;

    __device__ output(const gr_cuda_product &product, unsigned number)
        : p(product), item(number), start(batch_offset(p.batch, p.c_batch_strides, item)) {}

    template <typename Use> __device__ void with_elements(Use use) const {
        if (p.c_dtype == GR_F32)
            use(elements_of<GR_F32>{p.c});
        else if (p.c_dtype == GR_F16)
            use(elements_of<GR_F16>{p.c});
        else
            use(elements_of<GR_BF16>{p.c});
    }

    // Stores runs of N neighbours, each `spacing` rows below the last. All are inside C, and N is 1
    // unless p.c_takes_vectors. Each stage takes all the runs, so that their loads overlap. The
    // roundings are spelled out, or the compiler might choose others beside an epilogue.
    template <int RUNS, int N>
    __device__ void store_runs(int64_t row, int spacing, int64_t column,
                               float (&sums)[RUNS][N]) const {
        int64_t place = start + row * p.c_row_stride + column * (N == 1 ? p.c_column_stride : 1);
        int64_t step = spacing * p.c_row_stride;
        float old[RUNS][N] = {};
        if (p.beta != 0)
            with_elements([&](auto c) {
#pragma unroll
                for (int i = 0; i < RUNS; i++) {
                    c.read(place + i * step, old[i]);
#pragma unroll
                    for (int j = 0; j < N; j++)
                        old[i][j] = __fmul_rn(p.beta, old[i][j]);
                }
            });
#pragma unroll
        for (int i = 0; i < RUNS; i++) {
#pragma unroll
            for (int j = 0; j < N; j++)
                sums[i][j] = __fmaf_rn(p.alpha, sums[i][j], old[i][j]);
            GR_EPILOGUE(sums[i], item, row + i * spacing, column);
        }
        with_elements([&](auto c) {
#pragma unroll
            for (int i = 0; i < RUNS; i++)
                c.write(place + i * step, sums[i]);
        });
    }

    __device__ void store(int64_t row, int64_t column, float sum) const {
        float sums[1][1] = {{sum}};
        if (row < p.m && column < p.n)
            store_runs(row, 0, column, sums);
    }

    // A column of a product with few rows, of whose sums each lane of the warp has a part. Lane r
    // stores row r, so an epilogue is compiled only once.
    template <int ROWS>
    __device__ void store_warp_sums(int64_t column, float (&parts)[ROWS]) const {
        int lane = threadIdx.x % 32;
        float sum = 0;
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            if (row == p.m)
                break;
            for (int distance = 16; distance > 0; distance /= 2)
                parts[row] += __shfl_xor_sync(~0U, parts[row], distance);
            sum = row == lane ? parts[row] : sum;
        }
        store(lane, column, sum);
    }

    // Four neighbours in a row, from a multiple of four.
    __device__ void store_four(int64_t row, int64_t column, const float *four) const {
        float sums[1][4] = {{four[0], four[1], four[2], four[3]}};
        if (p.c_takes_vectors && row < p.m && column + 4 <= p.n)
            return store_runs(row, 0, column, sums);
#pragma unroll 1
        for (int i = 0; i < 4; i++) {
            store(row, column + i, sums[0][0]);
            drop_first<1>(sums);
        }
    }

    // The usual case in f32 is short enough to unroll: whole vectors of floats, and no epilogue.
    __device__ bool is_plain() const {
        return !HAS_EPILOGUE && p.c_dtype == GR_F32 && p.c_takes_vectors && p.n % 4 == 0;
    }

    __device__ void store_plain(int64_t row, int64_t column, const float *four) const {
        if (row >= p.m || column >= p.n)
            return;
        float4 *target = (float4 *)((float *)p.c + start + row * p.c_row_stride + column);
        float4 old = p.beta == 0 ? float4{} : *target;
        auto scale = [&](float sum, float c) {
            return __fmaf_rn(p.alpha, sum, __fmul_rn(p.beta, c));
        };
        *target = {scale(four[0], old.x), scale(four[1], old.y), scale(four[2], old.z),
                   scale(four[3], old.w)};
    }
};
