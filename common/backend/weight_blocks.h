// The quantized blocks of weights: the one table of decoders that every back end expands.
//
// A block keeps each of its elements as a *code*, a whole number of a few bits, and stands for
//
//     scale · (code − zero) − minimum
//
// where the scale and the minimum are the same over each aligned run of 16 elements. In f32 only
// the formula's last step can round, so it gives the same bits with or without a fused multiply.
//
// A row is X(NAME, name, elements, bytes, zero, scale, minimum, codes). The last three are
// expressions in e, the unsigned place of an element in its block, which is a multiple of 4.
// `codes` is a 32-bit word whose bytes, from the lowest, are the codes of elements e to e + 3.
// They mean the same in C, CUDA and GLSL, once the back end has supplied three ways to read the
// block, at an offset in bytes:
//
//     BYTE_AT(offset)   one byte, as an unsigned of 32 bits
//     HALF_AT(offset)   an f16, as a float
//     WORD_AT(offset)   four bytes, little-endian, at an offset that is even and no more than that
#ifndef VULKAN // which a GLSL compiler defines
#pragma once
#endif

// clang-format off

// From each of the four bytes at `offset`, the `width` bits that start at bit `first`.
#define GR_BIT_FIELDS(offset, first, width) \
    ((WORD_AT(offset) >> (first)) & (0x01010101U * ((1U << (width)) - 1U)))

// The product has copies of the four low bits at 0, 7, 14 and 21, so bit i lands in byte i.
#define GR_BITS_TO_BYTES(bits) ((((bits) & 15U) * 0x00204081U) & 0x01010101U)

// q5_0 and q5_1 keep the fifth bit of element e as bit e of the four bytes at `offset`.
#define GR_FIFTH_BITS(offset) (GR_BITS_TO_BYTES(BYTE_AT((offset) + e / 8U) >> e % 8U) << 4)

// q4_k and q5_k give run j of 32 elements a scale and a minimum of 6 bits, in bytes 4 to 15.
// Runs 0 to 3 have a byte for each. The others have half a byte, and the spare bits of those.
#define GR_RUN_SCALE(j) \
    ((j) < 4U ? BYTE_AT(4U + (j)) & 63U : (BYTE_AT(8U + (j)) & 15U) | (BYTE_AT(j) >> 6 << 4))
#define GR_RUN_MINIMUM(j) \
    ((j) < 4U ? BYTE_AT(8U + (j)) & 63U : (BYTE_AT(8U + (j)) >> 4) | (BYTE_AT(4U + (j)) >> 6 << 4))

// Flipping the top bit of a signed byte adds 128 to it. q4_1 and q5_1 store the value of code 0,
// which is the negative of what the formula subtracts.
#define GR_WEIGHT_BLOCKS(X)                                                                      \
    X(Q8_0, q8_0, 32, 34, 128, HALF_AT(0U), 0.0F,                                                \
      WORD_AT(2U + e) ^ 0x80808080U)                                                             \
    X(Q4_0, q4_0, 32, 18, 8, HALF_AT(0U), 0.0F,                                                  \
      GR_BIT_FIELDS(2U + e % 16U, e / 16U * 4U, 4))                                              \
    X(Q5_0, q5_0, 32, 22, 16, HALF_AT(0U), 0.0F,                                                 \
      GR_BIT_FIELDS(6U + e % 16U, e / 16U * 4U, 4) | GR_FIFTH_BITS(2U))                          \
    X(Q4_1, q4_1, 32, 20, 0, HALF_AT(0U), -HALF_AT(2U),                                          \
      GR_BIT_FIELDS(4U + e % 16U, e / 16U * 4U, 4))                                              \
    X(Q5_1, q5_1, 32, 24, 0, HALF_AT(0U), -HALF_AT(2U),                                          \
      GR_BIT_FIELDS(8U + e % 16U, e / 16U * 4U, 4) | GR_FIFTH_BITS(4U))                          \
    X(Q4_K, q4_k, 256, 144, 0,                                                                   \
      HALF_AT(0U) * GR_RUN_SCALE(e / 32U), HALF_AT(2U) * GR_RUN_MINIMUM(e / 32U),                \
      GR_BIT_FIELDS(16U + e / 64U * 32U + e % 32U, e / 32U % 2U * 4U, 4))                        \
    X(Q5_K, q5_k, 256, 176, 0,                                                                   \
      HALF_AT(0U) * GR_RUN_SCALE(e / 32U), HALF_AT(2U) * GR_RUN_MINIMUM(e / 32U),                \
      GR_BIT_FIELDS(48U + e / 64U * 32U + e % 32U, e / 32U % 2U * 4U, 4) |                       \
          (GR_BIT_FIELDS(16U + e % 32U, e / 32U, 1) << 4))                                       \
    X(Q6_K, q6_k, 256, 210, 32,                                                                  \
      HALF_AT(208U) * ((BYTE_AT(192U + e / 16U) ^ 128U) - 128.0F), 0.0F,                         \
      GR_BIT_FIELDS(e / 128U * 64U + e % 64U, e / 64U % 2U * 4U, 4) |                            \
          (GR_BIT_FIELDS(128U + e / 128U * 32U + e % 32U, e / 32U % 4U * 2U, 2) << 4))

// clang-format on
