// What gather and scatter-add share: their arguments, which src/backend/indexed.c has in C, and
// reading and checking an index.
#include "backend/common.glsl"

const uint LISTED = 0, TABLE = 1, INDICES = 2; // the views of each walk, and the slots

ARGUMENTS {
    WALK(lines); // a gather walks through every element, and needs no more of the plan
    WALK(sharers);
    uint64_t line_length, term_stride, index_stride;
    uint by_owner, owner_bits;
    int64_t table_size, table_stride;
    uint dtype, index_dtype;
    int tag;
} p;

LOCATOR(locate_line, lines)
ARRAY_OF_ANY_TYPE(INDICES, readonly, indices)
LOADS(indices)
ARRAY(3, , int, 4, fault) // a gr_index_fault

int64_t index_at(index_t place) {
    int64_t index;
    indices_load(p.index_dtype, place, index);
    return index;
}

int clamp_to_int(int64_t value) {
    return int(clamp(value, -2147483648L, 2147483647L));
}

// Many threads may report at once. They differ only in the index, and any one of those will do.
bool check_index(int64_t index) {
    if (index >= 0 && index < p.table_size)
        return true;
    atomicExchange(AT(fault, 0), p.tag);
    atomicExchange(AT(fault, 1), clamp_to_int(index));
    atomicExchange(AT(fault, 2), clamp_to_int(p.table_size));
    return false;
}
