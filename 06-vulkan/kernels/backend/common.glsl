// What all the back end's shaders share: the size of a workgroup, walks, and arrays of any type.
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_spirv_intrinsics : require
#include "arrays.glsl"
#include "element.glsl"

// SignedZeroInfNanPreserve, for 32 bits. Without it a driver may assume that no value is a NaN or
// an infinity, and that zero has no sign. GLSL has no word for it, so this is in SPIR-V's numbers.
spirv_execution_mode(capabilities = [4466], 4461, 32);

const uint THREADS = 128; // the most that every device offers
layout(local_size_x = THREADS) in;

uint64_t thread_number() {
    return uint64_t(group_number()) * THREADS + gl_LocalInvocationIndex;
}

// ---- gpu/walk.h

layout(constant_id = 0) const bool LONG_WALKS = false; // one has 2³² positions or more

struct axis_t {
    uint64_t size, magic;
    uint shift;
    u64vec4 strides;
};

#define WALK(name)         \
    uint64_t name##_count; \
    uint name##_rank;      \
    axis_t name##_axes[8]

#ifdef FAR
#define offsets_t u64vec4
#else
#define offsets_t uvec4
#endif

// A GPU multiplies 32 bits at a time, and for so short a place the magic's high half is enough.
uint64_t steps_past(axis_t axis, uint64_t place) {
    if (LONG_WALKS)
        return place / axis.size;
    uint high, low, first = min(axis.shift, 1);
    umulExtended(uint(place), uint(axis.magic >> 32) + 1, high, low);
    return (high + ((uint(place) - high) >> first)) >> (axis.shift - first);
}

// Defines `function`, which says where position number `place` of a walk is in each view. The
// slowest axis needs no division, so dense views, which have merged into one axis, need none at
// all.
#define LOCATOR(function, name)                                                 \
    offsets_t function(uint64_t place) {                                        \
        offsets_t at = offsets_t(0);                                            \
        uint slowest = p.name##_rank - 1;                                       \
        for (uint n = 0; n < slowest; n++) {                                    \
            axis_t axis = p.name##_axes[n];                                     \
            uint64_t rest = steps_past(axis, place);                            \
            index_t step = index_t(place) - index_t(rest) * index_t(axis.size); \
            at += step * offsets_t(axis.strides);                               \
            place = rest;                                                       \
        }                                                                       \
        return at + index_t(place) * offsets_t(p.name##_axes[slowest].strides); \
    }

// ---- Elements, converted as backend/element.h says

#define ARRAY_OF_ANY_TYPE(slot, access, name)       \
    ARRAY(slot, access, uint8_t, 1, name##_bytes)   \
    ARRAY(slot, access, uint16_t, 2, name##_halves) \
    ARRAY(slot, access, uint, 4, name##_words)      \
    ARRAY(slot, access, int64_t, 8, name##_longs)

// Defines name_load(dtype, i, value), for a float and a real type or an int64_t and an integer one.
#define LOADS(name)                                                      \
    void name##_load(uint dtype, index_t i, out float value) {           \
        if (dtype == F32) {                                              \
            value = uintBitsToFloat(AT(name##_words, i));                \
        } else {                                                         \
            uint bits = uint(AT(name##_halves, i));                      \
            value = dtype == F16 ? f16_to_f32(bits) : bf16_to_f32(bits); \
        }                                                                \
    }                                                                    \
    void name##_load(uint dtype, index_t i, out int64_t value) {         \
        if (dtype == I64)                                                \
            value = AT(name##_longs, i);                                 \
        else if (dtype == I32)                                           \
            value = int(AT(name##_words, i));                            \
        else                                                             \
            value = int(uint(AT(name##_bytes, i)));                      \
    }

// Defines name_store(dtype, i, value), for a float or an int64_t and any type.
#define STORES(name)                                                             \
    void name##_store_real(uint dtype, index_t i, float value) {                 \
        if (dtype == F32)                                                        \
            AT(name##_words, i) = floatBitsToUint(value);                        \
        else                                                                     \
            AT(name##_halves, i) =                                               \
                uint16_t(dtype == F16 ? f32_to_f16(value) : f32_to_bf16(value)); \
    }                                                                            \
    void name##_store_integer(uint dtype, index_t i, int64_t value) {            \
        if (dtype == I64)                                                        \
            AT(name##_longs, i) = value;                                         \
        else if (dtype == I32)                                                   \
            AT(name##_words, i) = uint(value);                                   \
        else                                                                     \
            AT(name##_bytes, i) = uint8_t(uint(value));                          \
    }                                                                            \
    void name##_store(uint dtype, index_t i, float value) {                      \
        if (dtype < I32)                                                         \
            name##_store_real(dtype, i, value);                                  \
        else                                                                     \
            name##_store_integer(dtype, i, real_to_integer(value));              \
    }                                                                            \
    void name##_store(uint dtype, index_t i, int64_t value) {                    \
        if (dtype < I32)                                                         \
            name##_store_real(dtype, i, float(value));                           \
        else                                                                     \
            name##_store_integer(dtype, i, value);                               \
    }
