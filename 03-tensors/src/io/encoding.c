// The table of encodings, and the decoders that widen integers.
#include "io/encoding.h"

#include "backend/weight_format.h"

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

#define QUANTIZED(NAME, name, elements, bytes, ...) {#name, elements, bytes, true, GR_F32, NULL},

// Known by its size alone, so that a file which holds it can still be checked and listed.
#define LISTED(label, elements, bytes) \
    { .name = (label), .block_elements = (elements), .block_bytes = (bytes) }

// clang-format off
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
    GR_WEIGHT_BLOCKS(QUANTIZED)
    LISTED("u64", 1, 8),
    LISTED("c64", 1, 8),
    LISTED("f8_e4m3", 1, 1),
    LISTED("f8_e5m2", 1, 1),
    LISTED("q2_k", 256, 84),
    LISTED("q3_k", 256, 110),
};
// clang-format on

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

// The numbers in a quantized block that are wider than a byte. A size of 0 stands for none.
enum { MOST_WIDE_FIELDS = 3 };
static const struct {
    int offset, size;
} wide_fields[GR_WEIGHT_FORMATS][MOST_WIDE_FIELDS] = {
    [GR_WEIGHTS_Q8_0] = {{0, 2}},
    [GR_WEIGHTS_Q4_0] = {{0, 2}},
    [GR_WEIGHTS_Q5_0] = {{0, 2}, {2, 4}},
    [GR_WEIGHTS_Q4_1] = {{0, 2}, {2, 2}},
    [GR_WEIGHTS_Q5_1] = {{0, 2}, {2, 2}, {4, 4}},
    [GR_WEIGHTS_Q4_K] = {{0, 2}, {2, 2}},
    [GR_WEIGHTS_Q5_K] = {{0, 2}, {2, 2}},
    [GR_WEIGHTS_Q6_K] = {{208, 2}},
};

void gr_swap_byte_order(const gr_encoding *encoding, void *stored, int64_t count) {
    gr_weight_format format = gr_weight_format_named(encoding->name);
    for (int64_t i = 0; i < count / encoding->block_elements; i++) {
        char *block = (char *)stored + i * encoding->block_bytes;
        if (encoding->block_elements == 1)
            gr_reverse_bytes(block, (size_t)encoding->block_bytes);
        else
            for (int j = 0; j < MOST_WIDE_FIELDS; j++)
                gr_reverse_bytes(block + wide_fields[format][j].offset,
                                 (size_t)wide_fields[format][j].size);
    }
}
