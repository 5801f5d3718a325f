// The table of encodings, and the decoders that widen integers and expand quantized blocks.
#include "io/encoding.h"

#include <string.h>

static void decode_bool(const void *stored, void *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        ((uint8_t *)values)[i] = ((const uint8_t *)stored)[i] != 0;
}

static void decode_i8(const void *stored, void *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        ((int32_t *)values)[i] = (int32_t)((const int8_t *)stored)[i];
}

static void decode_i16(const void *stored, void *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        ((int32_t *)values)[i] = ((const int16_t *)stored)[i];
}

static void decode_u16(const void *stored, void *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        ((int32_t *)values)[i] = ((const uint16_t *)stored)[i];
}

static void decode_u32(const void *stored, void *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        ((int64_t *)values)[i] = ((const uint32_t *)stored)[i];
}

// A quantized block is 32 small integers and the one f16 that scales them all.
enum { BLOCK = 32 };

typedef struct q8_0_block {
    uint16_t scale;
    int8_t steps[BLOCK];
} q8_0_block;

typedef struct q4_0_block {
    uint16_t scale;
    uint8_t pairs[BLOCK / 2]; // element j in the low half of byte j, and j + 16 in its high half
} q4_0_block;

static void decode_q8_0(const void *stored, void *values, int64_t count) {
    const q8_0_block *block = stored;
    for (float *out = values; count > 0; count -= BLOCK, out += BLOCK, block++) {
        float scale = gr_f16_to_f32(block->scale);
        for (int j = 0; j < BLOCK; j++)
            out[j] = scale * (float)block->steps[j];
    }
}

static void decode_q4_0(const void *stored, void *values, int64_t count) {
    const q4_0_block *block = stored;
    for (float *out = values; count > 0; count -= BLOCK, out += BLOCK, block++) {
        float scale = gr_f16_to_f32(block->scale);
        for (int j = 0; j < BLOCK / 2; j++) {
            out[j] = scale * (float)((block->pairs[j] & 15) - 8);
            out[j + BLOCK / 2] = scale * (float)((block->pairs[j] >> 4) - 8);
        }
    }
}

// Known by its size alone, so that a file which holds it can still be checked and listed.
#define LISTED(label, elements, bytes) \
    { .name = (label), .block_elements = (elements), .block_bytes = (bytes) }

static const gr_encoding encodings[] = {
    {"f32", 1, 4, true, GR_F32, NULL},
    {"f64", 1, 8, true, GR_F64, NULL},
    {"f16", 1, 2, true, GR_F16, NULL},
    {"bf16", 1, 2, true, GR_BF16, NULL},
    {"i32", 1, 4, true, GR_I32, NULL},
    {"i64", 1, 8, true, GR_I64, NULL},
    {"u8", 1, 1, true, GR_U8, NULL},
    {"bool", 1, 1, true, GR_U8, decode_bool},
    {"i8", 1, 1, true, GR_I32, decode_i8},
    {"i16", 1, 2, true, GR_I32, decode_i16},
    {"u16", 1, 2, true, GR_I32, decode_u16},
    {"u32", 1, 4, true, GR_I64, decode_u32},
    {"q8_0", BLOCK, sizeof(q8_0_block), true, GR_F32, decode_q8_0},
    {"q4_0", BLOCK, sizeof(q4_0_block), true, GR_F32, decode_q4_0},
    LISTED("u64", 1, 8),
    LISTED("c64", 1, 8),
    LISTED("f8_e4m3", 1, 1),
    LISTED("f8_e5m2", 1, 1),
    LISTED("q4_1", 32, 20),
    LISTED("q5_0", 32, 22),
    LISTED("q5_1", 32, 24),
    LISTED("q2_k", 256, 84),
    LISTED("q3_k", 256, 110),
    LISTED("q4_k", 256, 144),
    LISTED("q5_k", 256, 176),
    LISTED("q6_k", 256, 210),
};

const gr_encoding *gr_encoding_named(const char *name) {
    for (size_t i = 0; i < sizeof encodings / sizeof encodings[0]; i++)
        if (strcmp(encodings[i].name, name) == 0)
            return &encodings[i];
    return NULL;
}

uint64_t gr_stored_bytes(const gr_encoding *encoding, int64_t count) {
    return (uint64_t)(count / encoding->block_elements) * (uint64_t)encoding->block_bytes;
}

void gr_reverse_bytes(void *number, size_t size) {
    uint8_t *bytes = number;
    for (size_t i = 0; i < size / 2; i++) {
        uint8_t first = bytes[i];
        bytes[i] = bytes[size - 1 - i];
        bytes[size - 1 - i] = first;
    }
}

void gr_swap_byte_order(const gr_encoding *encoding, void *stored, int64_t count) {
    // In a quantized block only the scale is wider than a byte.
    size_t size = encoding->block_elements > 1 ? sizeof(uint16_t) : (size_t)encoding->block_bytes;
    for (int64_t i = 0; i < count / encoding->block_elements; i++)
        gr_reverse_bytes((char *)stored + i * encoding->block_bytes, size);
}
