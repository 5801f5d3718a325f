// The ways in which files store numbers, and how each becomes one of the engine's types.
#pragma once

#include "backend/element.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are read on little-endian hosts");

// Turns `count` stored elements into as many of the encoding's `dtype`.
typedef void gr_decoder(const void *stored, void *values, int64_t count);

// Elements are stored in blocks: of one, unless the encoding is quantized.
typedef struct gr_encoding {
    const char *name;
    int block_elements, block_bytes;
    bool loadable;
    gr_dtype dtype;     // what it is loaded as, always without loss
    gr_decoder *decode; // NULL if the bytes are of that type already, or of a weight format
} gr_encoding;

// By its name in lower case, such as "f32" or "q8_0". NULL if there is none.
const gr_encoding *gr_encoding_named(const char *name);

// The size of `count` elements, which fill whole blocks.
uint64_t gr_stored_bytes(const gr_encoding *encoding, int64_t count);

void gr_reverse_bytes(void *number, size_t size);

// Turns `count` big-endian elements of a loadable encoding, or of u64, into little-endian ones.
void gr_swap_byte_order(const gr_encoding *encoding, void *stored, int64_t count);
