// A run is up to eight neighbouring elements, which move as one vector where they all exist. Its
// length `run` is always a constant, so its words are registers, and the unused ones vanish.
#pragma once

struct run_bits {
    uint32_t words[8];
};

// What no thread writes may come through the read-only cache, and ahead of any store.
constexpr bool READ_ONLY = true, WRITABLE = false;

// The compiler may split a plain access to a vector into one for each element, but not an
// intrinsic.
template <typename Vector> __device__ __forceinline__ Vector load_vector(array a, bool read_only) {
    return read_only ? __ldg((const Vector *)a) : __ldca((const Vector *)a);
}

template <typename Bits> __device__ __forceinline__ Bits bits_in(const run_bits &from, uint e) {
    return sizeof(Bits) == 4 ? from.words[e] : from.words[e / 2] >> e % 2 * 16;
}

// The elements are set in rising order.
template <typename Bits> __device__ __forceinline__ void set_bits(run_bits &to, uint e, Bits bits) {
    if (sizeof(Bits) == 4)
        to.words[e] = bits;
    else
        to.words[e / 2] = e % 2 ? to.words[e / 2] | (uint32_t)bits << 16 : bits;
}

template <typename Bits>
__device__ __forceinline__ run_bits load_run_bits(array a, uint run, uint count, bool read_only) {
    run_bits to;
    const uint bytes = run * sizeof(Bits);
    if (count < run || bytes < 8) {
        UNROLLED(e, 8) set_bits<Bits>(to, e, e < count ? ((const Bits *)a)[e] : 0);
    } else if (bytes == 8) {
        const uint2 v = load_vector<uint2>(a, read_only);
        to.words[0] = v.x, to.words[1] = v.y;
    } else {
        UNROLLED(i, 2) {
            if (16 * i < bytes) {
                const uint4 v = load_vector<uint4>(a + 16 * i, read_only);
                to.words[4 * i] = v.x, to.words[4 * i + 1] = v.y;
                to.words[4 * i + 2] = v.z, to.words[4 * i + 3] = v.w;
            }
        }
    }
    return to;
}

template <typename Bits>
__device__ __forceinline__ void store_run_bits(array a, uint run, uint count,
                                               const run_bits &from) {
    const uint32_t *w = from.words;
    const uint bytes = run * sizeof(Bits);
    if (count < run || bytes < 8) {
        UNROLLED(e, 8) {
            if (e < count)
                ((Bits *)a)[e] = bits_in<Bits>(from, e);
        }
    } else if (bytes == 8) {
        __stwb((uint2 *)a, make_uint2(w[0], w[1]));
    } else {
        UNROLLED(i, 2) {
            if (16 * i < bytes)
                __stwb((uint4 *)a + i,
                       make_uint4(w[4 * i], w[4 * i + 1], w[4 * i + 2], w[4 * i + 3]));
        }
    }
}

#define RUNS_OF(name, Bits, widen, narrow)                                                        \
    __device__ __forceinline__ run_bits load_run_##name(array a, int64_t i, uint run, uint count, \
                                                        bool read_only) {                         \
        return load_run_bits<Bits>(a + i * sizeof(Bits), run, count, read_only);                  \
    }                                                                                             \
    __device__ __forceinline__ void store_run_##name(array a, int64_t i, uint run, uint count,    \
                                                     const run_bits &from) {                      \
        store_run_bits<Bits>(a + i * sizeof(Bits), run, count, from);                             \
    }                                                                                             \
    __device__ __forceinline__ float element_##name(const run_bits &from, uint e) {               \
        return widen(bits_in<Bits>(from, e));                                                     \
    }                                                                                             \
    __device__ __forceinline__ void set_element_##name(run_bits &to, uint e, float x) {           \
        set_bits<Bits>(to, e, narrow(x));                                                         \
    }

RUNS_OF(f32, uint32_t, __uint_as_float, __float_as_uint)
RUNS_OF(f16, uint16_t, f16_to_f32, f32_to_f16)
RUNS_OF(bf16, uint16_t, bf16_to_f32, nearest_bf16)
