// Unpacks each quantized format into one form, in registers. It is the vector form of the table in
// backend/weight_blocks.h, against which it is tested.
//
// Each lane works on a column of its own. So a column's scale is one lane of a vector of scales,
// and no sum ever has to cross lanes.
#pragma once

#include "weights/vectors.h"

enum { STEPS = GR_RUN / 4 }; // a lane holds four codes

// A run of 32 weights from each of LANES columns: weight = scale · (code − zero) − minimum.
typedef struct weight_run {
    words codes[STEPS]; // byte i of codes[s] belongs to weight 4·s + i
    floats scales[2];   // one for the whole run, or one for each half
    floats minimum;
} weight_run;

typedef struct coding {
    int bits, zero, scales;
    bool has_minimum;
} coding;

static const coding codings[GR_WEIGHT_FORMATS] = {
    [GR_WEIGHTS_Q8_0] = {8, SIGNED_CODES ? 0 : 128, 1, false},
    [GR_WEIGHTS_Q4_0] = {4, 8, 1, false},
    [GR_WEIGHTS_Q5_0] = {5, 16, 1, false},
    [GR_WEIGHTS_Q4_1] = {4, 0, 1, true},
    [GR_WEIGHTS_Q5_1] = {5, 0, 1, true},
    [GR_WEIGHTS_Q4_K] = {4, 0, 1, true},
    [GR_WEIGHTS_Q5_K] = {5, 0, 1, true},
    [GR_WEIGHTS_Q6_K] = {6, 32, 2, false},
};

// The block that lies `offset` bytes into each of LANES columns.
typedef struct blocks {
    const uint8_t *const *columns;
    int64_t offset;
} blocks;

// Transposes 16 bytes of each block, from byte `at` on: lane j of out[w] is word w of column j.
GR_INLINE void load_words(blocks b, int64_t at, words *out) {
    words parts[4];
    GR_UNROLL
    for (int64_t j = 0; j < 4; j++)
        parts[j] = load_parts(b.columns + j, b.offset + at);
    words even_low = zip_low(parts[0], parts[2]), even_high = zip_high(parts[0], parts[2]);
    words odd_low = zip_low(parts[1], parts[3]), odd_high = zip_high(parts[1], parts[3]);
    out[0] = zip_low(even_low, odd_low);
    out[1] = zip_high(even_low, odd_low);
    out[2] = zip_low(even_high, odd_high);
    out[3] = zip_high(even_high, odd_high);
}

// Takes `count` bits, from bit `from` on, out of each of 16 bytes, and puts them at bit `to` of as
// many codes.
GR_INLINE void add_bits(blocks b, int64_t at, int64_t from, int count, int to, words *codes) {
    words bytes[4];
    load_words(b, at, bytes);
    GR_UNROLL
    for (int64_t s = 0; s < 4; s++) {
        words moved = from > to ? bytes[s] >> (int)(from - to) : bytes[s] << (int)(to - from);
        codes[s] |= moved & (((1U << count) - 1) << to) * EACH_BYTE;
    }
}

// The same for 32 bytes, which is a whole run.
GR_INLINE void add_run_bits(blocks b, int64_t at, int64_t from, int count, int to, words *codes) {
    add_bits(b, at, from, count, to, codes);
    add_bits(b, at + 16, from, count, to, codes + 4);
}

GR_INLINE floats low_f16(words x) {
    return widen_f16(__builtin_convertvector(x, halves));
}

// The f16 at byte `at` of each block.
GR_INLINE floats load_f16(blocks b, int64_t at) {
    halves bits = {0};
    GR_UNROLL
    for (int64_t j = 0; j < LANES; j++) {
        uint16_t one;
        memcpy(&one, b.columns[j] + b.offset + at, sizeof one);
        bits[j] = one;
    }
    return widen_f16(bits);
}

GR_INLINE floats to_floats(integers x) {
    return __builtin_convertvector(x, floats);
}

// An f16 scale, and 32 signed bytes. Flipping the top bit of one adds 128, and makes it unsigned.
GR_INLINE void unpack_q8_0(blocks b, weight_run *run) {
    run->scales[0] = load_f16(b, 0);
    add_run_bits(b, 2, 0, 8, 0, run->codes);
    GR_UNROLL
    for (int64_t s = 0; s < STEPS; s++)
        run->codes[s] ^= SIGNED_CODES ? 0 : 128 * EACH_BYTE;
}

// 16 bytes whose low nibbles belong to the first 16 codes, and whose high ones to the others.
GR_INLINE void add_nibbles(blocks b, int64_t at, words *codes) {
    add_bits(b, at, 0, 4, 0, codes);
    add_bits(b, at, 4, 4, 0, codes + 4);
}

// An f16 scale, and the nibbles.
GR_INLINE void unpack_q4_0(blocks b, weight_run *run) {
    run->scales[0] = load_f16(b, 0);
    add_nibbles(b, 2, run->codes);
}

// The 32 fifth bits, from byte `at` of `head` on. A step needs four of them, one in each byte.
// Multiplying by `spread` makes four copies, 7 bits apart, so that copy i has its bit i in byte i.
GR_INLINE void add_fifth_bits(const words *head, int at, words *codes) {
    uint32_t spread = 1 | 1 << 7 | 1 << 14 | 1 << 21;
    __asm__("" : "+r"(spread)); // if gcc knew it, it would use slower shifts and additions
    GR_UNROLL
    for (int s = 0; s < STEPS; s += 2) {
        int byte = at + s / 2;
        words fifths = head[byte / 4] >> byte % 4 * 8;
        codes[s] |= (fifths & 0x0F) * (spread << 4) & 16 * EACH_BYTE;
        codes[s + 1] |= (fifths & 0xF0) * spread & 16 * EACH_BYTE;
    }
}

// As Q4_0, with the fifth bits after the scale.
GR_INLINE void unpack_q5_0(blocks b, weight_run *run) {
    words head[4];
    load_words(b, 0, head);
    run->scales[0] = low_f16(head[0]);
    add_nibbles(b, 6, run->codes);
    add_fifth_bits(head, 2, run->codes);
}

// As Q4_0 and Q5_0, with a second f16 after the scale: the weight that code 0 stands for.
GR_INLINE void unpack_q4_1_or_q5_1(blocks b, bool has_fifth_bits, weight_run *run) {
    words head[4];
    load_words(b, 0, head);
    run->scales[0] = low_f16(head[0]);
    run->minimum = -low_f16(head[0] >> 16);
    add_nibbles(b, has_fifth_bits ? 8 : 4, run->codes);
    if (has_fifth_bits)
        add_fifth_bits(head, 4, run->codes);
}

// Eight runs. Two f16 values multiply each run's 6-bit scale and minimum, which are packed into 12
// bytes. From byte `at` on, each 32 bytes hold the nibbles of two runs.
GR_INLINE void unpack_q4_k(blocks b, int64_t at, int64_t r, weight_run *run) {
    words head[4];
    load_words(b, 0, head);
    words scales = head[1] & 63 * EACH_BYTE, minimums = head[2] & 63 * EACH_BYTE;
    if (r >= 4) { // the low four bits are in the last word, the top two in the others' spare bits
        scales = (head[3] & 15 * EACH_BYTE) | (head[1] >> 2 & 48 * EACH_BYTE);
        minimums = (head[3] >> 4 & 15 * EACH_BYTE) | (head[2] >> 2 & 48 * EACH_BYTE);
    }
    int shift = (int)(r % 4 * 8);
    run->scales[0] = low_f16(head[0]) * to_floats((integers)(scales >> shift & 63));
    run->minimum = low_f16(head[0] >> 16) * to_floats((integers)(minimums >> shift & 63));
    add_run_bits(b, at + r / 2 * 32, r % 2 * 4, 4, 0, run->codes);
}

// As Q4_K, with 32 bytes before the nibbles. Bit r of each is a fifth bit of run r.
GR_INLINE void unpack_q5_k(blocks b, int64_t r, weight_run *run) {
    unpack_q4_k(b, 48, r, run);
    add_run_bits(b, 16, r, 1, 4, run->codes);
}

// Eight runs: 128 bytes of nibbles, 64 bytes with the top two bits, a signed byte as the scale of
// each half of a run, and an f16 that multiplies those. Each four runs have half of the bytes.
GR_INLINE void unpack_q6_k(blocks b, int64_t r, weight_run *run) {
    add_run_bits(b, r / 4 * 64 + r % 2 * 32, r % 4 / 2 * 4, 4, 0, run->codes);
    add_run_bits(b, 128 + r / 4 * 32, r % 4 * 2, 2, 4, run->codes);
    words scales[4];
    load_words(b, 192, scales);
    GR_UNROLL
    for (int64_t half = 0; half < 2; half++) {
        integers scale = (integers)(scales[r / 2] << (int)(24 - r % 2 * 16 - half * 8)) >> 24;
        run->scales[half] = load_f16(b, 208) * to_floats(scale);
    }
}

// Run number r of the blocks. It sets only those scales, and the minimum, that the format has.
GR_INLINE void unpack(gr_weight_format format, blocks b, int64_t r, weight_run *run) {
    GR_UNROLL
    for (int64_t s = 0; s < STEPS; s++)
        run->codes[s] = (words){0};
    if (format == GR_WEIGHTS_Q8_0)
        unpack_q8_0(b, run);
    else if (format == GR_WEIGHTS_Q4_0)
        unpack_q4_0(b, run);
    else if (format == GR_WEIGHTS_Q5_0)
        unpack_q5_0(b, run);
    else if (format == GR_WEIGHTS_Q4_1 || format == GR_WEIGHTS_Q5_1)
        unpack_q4_1_or_q5_1(b, format == GR_WEIGHTS_Q5_1, run);
    else if (format == GR_WEIGHTS_Q4_K)
        unpack_q4_k(b, 16, r, run);
    else if (format == GR_WEIGHTS_Q5_K)
        unpack_q5_k(b, r, run);
    else
        unpack_q6_k(b, r, run);
}
