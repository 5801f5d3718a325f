// Decoding the weights in slot 1, by the table of backend/weight_blocks.h. A "line" is a run of
// whole blocks, such as a row of a table. It is named by its offset in bytes, which is even.
// Include arrays.glsl and element.glsl first, with 16-bit storage.
#include "backend/weight_blocks.h"

ARRAY(1, readonly, uint16_t, 2, weight_halves)
ARRAY(1, readonly, uvec2, 8, weight_vectors)

// gr_weight_format. The formats of the table follow these, in its order.
const uint PLAIN = 0, F16_WEIGHTS = 1, BF16_WEIGHTS = 2;

uint two_bytes_at(index_t place) {
    return uint(AT(weight_halves, place / 2));
}

float widen_weight(uint format, uint bits) {
    return format == F16_WEIGHTS ? f16_to_f32(bits) : bf16_to_f32(bits);
}

vec4 decode_halves(uint format, index_t first, uint left) {
    uvec4 bits = uvec4(0);
    if (left >= 4 && (placement.skipped[1] | uint(first)) % 8 == 0) {
        uvec2 pairs = AT(weight_vectors, first / 8);
        bits = uvec4(pairs.x, pairs.x >> 16, pairs.y, pairs.y >> 16) & 0xFFFFu;
    } else {
        [[unroll]] for (uint i = 0; i < 4; i++)
            if (i < left)
                bits[i] = two_bytes_at(first + 2 * i);
    }
    return vec4(widen_weight(format, bits.x), widen_weight(format, bits.y),
                widen_weight(format, bits.z), widen_weight(format, bits.w));
}

#define BYTE_AT(offset) (two_bytes_at(block + (offset)) >> (offset) % 2 * 8 & 255u)
#define HALF_AT(offset) f16_to_f32(two_bytes_at(block + (offset)))
#define WORD_AT(offset) (two_bytes_at(block + (offset)) | two_bytes_at(block + (offset) + 2) << 16)
#define DECODE(NAME, name, elements, bytes, zero, scale, minimum, codes)                 \
    if (format == ++row) {                                                               \
        index_t block = line + k / elements * bytes;                                     \
        uint e = k % elements;                                                           \
        uvec4 four = uvec4(codes) >> uvec4(0, 8, 16, 24) & 255u;                         \
        decoded = float(scale) * vec4(ivec4(four) - zero) - float(minimum);              \
    }

// Elements k to k + 3 of a line, where k is a multiple of four. Only `left` of them need exist, and
// the others are zero. `format` is a specialization constant, so the driver keeps one branch.
vec4 decode_four(uint format, index_t line, uint k, uint left) {
    vec4 decoded = vec4(0);
    if (format <= BF16_WEIGHTS)
        decoded = decode_halves(format, line + 2 * index_t(k), left);
    uint row = BF16_WEIGHTS;
    GR_WEIGHT_BLOCKS(DECODE)
    return decoded;
}

float decode_one(uint format, index_t line, uint k) {
    return decode_four(format, line, k / 4 * 4, k % 4 + 1)[k % 4];
}
