// The gather instruction. It moves bits, whatever they mean, unless the table has a format. Zero is
// all zeros in every type.
#version 460
#include "backend/lookup.glsl"
#include "weights.glsl"

layout(constant_id = 2) const uint table_format = PLAIN; // as in gr_gpu_lookup

ARRAY_OF_ANY_TYPE(LISTED, writeonly, listed)
ARRAY_OF_ANY_TYPE(TABLE, readonly, table)

void main() {
    if (thread_number() >= p.lines_count)
        return;
    offsets_t at = locate_line(thread_number());
    int64_t index = index_at(at[INDICES]);
    bool good = check_index(index);
    index_t to = at[LISTED], row = index_t(index) * index_t(p.table_stride), from = row + at[TABLE];
    if (table_format != PLAIN)
        AT(listed_words, to) = good ? floatBitsToUint(decode_one(table_format, row, uint(at[TABLE]))) : 0;
    else if (p.dtype == F32 || p.dtype == I32)
        AT(listed_words, to) = good ? AT(table_words, from) : 0;
    else if (p.dtype == I64)
        AT(listed_longs, to) = good ? AT(table_longs, from) : 0;
    else if (p.dtype == U8)
        AT(listed_bytes, to) = uint8_t(good ? uint(AT(table_bytes, from)) : 0);
    else
        AT(listed_halves, to) = uint16_t(good ? uint(AT(table_halves, from)) : 0);
}
