// Reading A and B of any type and strides, and writing C likewise. Operand 0 is A, and 1 is B.
#extension GL_EXT_shader_16bit_storage : require
#include "element.glsl"
#include "gemm/product.glsl"

ARRAY(0, readonly, uint16_t, 2, a_halves)
ARRAY(1, readonly, uint16_t, 2, b_halves)
ARRAY(2, , uint16_t, 2, c_halves)

layout(constant_id = 11) const uint c_dtype = F32;

// Where the matrices of one product of the batch start.
index_t a_start, b_start, c_start;

void find_matrices(uint item) {
    a_start = b_start = c_start = 0;
    for (uint axis = p.batch_rank; axis-- > 0; item /= p.batch_sizes[axis]) {
        uint place = item % p.batch_sizes[axis];
        a_start += place * index_t(p.a.batch_strides[axis]);
        b_start += place * index_t(p.b.batch_strides[axis]);
        c_start += place * index_t(p.c.batch_strides[axis]);
    }
}

uint line_count(uint operand) {
    return operand == 0 ? p.m : p.n;
}

index_t place_of(uint operand, uint line, uint k) {
    return operand == 0 ? a_start + line * index_t(p.a.line_stride) + k * index_t(p.a.depth_stride)
                        : b_start + line * index_t(p.b.line_stride) + k * index_t(p.b.depth_stride);
}

// Zero outside the matrix. Without `converts`, it is plain f32.
float load_one(uint operand, uint line, uint k, bool converts) {
    if (line >= line_count(operand) || k >= p.k)
        return 0;
    index_t place = place_of(operand, line, k);
    if (!converts || p.dtype == F32) {
        float value = operand == 0 ? AT(a_floats, place) : AT(b_floats, place);
        return converts ? round_to_precision(value, p.rounding) : value;
    }
    uint bits = operand == 0 ? uint(AT(a_halves, place)) : uint(AT(b_halves, place));
    return p.dtype == F16 ? f16_to_f32(bits) : bf16_to_f32(bits);
}

// Between a float and the bits of a C of halves.
uint to_half(float value) {
    return c_dtype == F16 ? f32_to_f16(value) : f32_to_bf16(value);
}

float from_half(uint bits) {
    return c_dtype == F16 ? f16_to_f32(bits) : bf16_to_f32(bits);
}

float load_c(index_t place) {
    return c_dtype == F32 ? AT(c_floats, place) : from_half(uint(AT(c_halves, place)));
}

void store_one(uint item, uint row, uint column, float sum) {
    if (row >= p.m || column >= p.n)
        return;
    index_t place = c_start + row * index_t(p.c.line_stride) + column * index_t(p.c.depth_stride);
    float value = p.beta == 0 ? p.alpha * sum : p.alpha * sum + p.beta * load_c(place);
    value = EPILOGUE(value, item, row, column);
    if (c_dtype == F32)
        AT(c_floats, place) = value;
    else
        AT(c_halves, place) = uint16_t(to_half(value));
}
