// From a weight format to f32, on the host: the table of weight_blocks.h, expanded for C.
#include "backend/element.h"
#include "backend/weight_format.h"

#include <string.h>

gr_weight_format gr_weight_format_named(const char *name) {
    gr_weight_format format = GR_WEIGHTS_PLAIN;
    while (format < GR_WEIGHT_FORMATS && strcmp(gr_layout_of_weights(format).name, name) != 0)
        format++;
    return format;
}

static uint16_t two_bytes(const uint8_t *at) {
    return (uint16_t)(at[0] | at[1] << 8);
}

static uint32_t four_bytes(const uint8_t *at) {
    return two_bytes(at) | (uint32_t)two_bytes(at + 2) << 16;
}

#define BYTE_AT(offset) ((uint32_t)block[offset])
#define HALF_AT(offset) gr_f16_to_f32(two_bytes(block + (offset)))
#define WORD_AT(offset) four_bytes(block + (offset))

enum { RUN = 16 }; // elements that share a scale and a minimum

static void decode_run(const uint8_t *codes, int zero, float scale, float minimum, float *values) {
    for (int i = 0; i < RUN; i++)
        values[i] = scale * (float)(codes[i] - zero) - minimum;
}

#define DEFINE_DECODER(NAME, name, elements, bytes, zero, scale, minimum, codes)      \
    static void decode_##name(const uint8_t *block, float *values) {                  \
        uint32_t words[(elements) / 4];                                               \
        for (uint32_t e = 0; e < (elements); e += 4)                                  \
            words[e / 4] = (codes);                                                   \
        for (uint32_t e = 0; e < (elements); e += RUN)                                \
            decode_run((const uint8_t *)words + e, zero, scale, minimum, values + e); \
    }
GR_WEIGHT_BLOCKS(DEFINE_DECODER)

static void decode_f32(const uint8_t *block, float *value) {
    memcpy(value, block, sizeof *value);
}

static void decode_f16(const uint8_t *block, float *value) {
    *value = HALF_AT(0);
}

static void decode_bf16(const uint8_t *block, float *value) {
    *value = gr_bf16_to_f32(two_bytes(block));
}

#define LIST_DECODER(NAME, name, ...) [GR_WEIGHTS_##NAME] = decode_##name,

void gr_decode_weights(gr_weight_format format, const void *buffer, int64_t first, int64_t count,
                       float *values) {
    static void (*const decoders[])(const uint8_t *, float *) = {
        decode_f32, decode_f16, decode_bf16, GR_WEIGHT_BLOCKS(LIST_DECODER)};
    gr_weight_layout layout = gr_layout_of_weights(format);
    const uint8_t *block = (const uint8_t *)buffer + gr_weight_bytes(format, first);
    for (int64_t i = 0; i < count; i += layout.block_elements, block += layout.block_bytes)
        decoders[format](block, values + i);
}
