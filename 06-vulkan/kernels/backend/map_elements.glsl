// A map over any views and types, one element to a thread, in the arithmetic of `number`. The types
// are arguments, and so is the op while OP is 0: memory sets the pace, so choosing costs little,
// and it saves hundreds of pipelines.
#include "backend/map.glsl"

ARRAY_OF_ANY_TYPE(0, writeonly, result)
ARRAY_OF_ANY_TYPE(1, readonly, first)
ARRAY_OF_ANY_TYPE(2, readonly, second)
ARRAY_OF_ANY_TYPE(3, readonly, third)
STORES(result)
LOADS(first)
LOADS(second)
LOADS(third)

void main() {
    uint64_t place = thread_number();
    if (place >= p.walk_count)
        return;
    offsets_t at = locate(place);
    number a = p.constants[0], b = p.constants[1], c = p.constants[2];
    if (p.dtypes[1] != CONSTANT)
        first_load(p.dtypes[1], at[1], a);
    if (p.dtypes[2] != CONSTANT)
        second_load(p.dtypes[2], at[2], b);
    if (p.dtypes[3] != CONSTANT)
        third_load(p.dtypes[3], at[3], c);
    result_store(p.dtypes[0], at[0], apply(OP != 0 ? OP : p.op, a, b, c, int64_t(place)));
}
