// One pass of a reduction, in the arithmetic of `number`; gpu/plan.h explains the terms.
// Each thread reduces a few terms, and a tree in shared memory reduces the team's results. The
// order is fixed and owes nothing to subgroups, so a sum has the same bits every time, on every
// device.
#include "backend/common.glsl"
#include "backend/scalar_ops.glsl" // OP is ADD or MAX

layout(constant_id = 2) const bool VECTORS = false;

ARGUMENTS {
    WALK(outputs);
    WALK(terms);
    uint64_t parts, part_length;
    uint team, team_along_x, vectors, padding;
    int64_t integer_start; // what a reduction starts from
    float real_start;
    uint in_dtype, out_dtype;
} p;

LOCATOR(locate_output, outputs)
LOCATOR(locate_term, terms)
ARRAY_OF_ANY_TYPE(0, readonly, source)
ARRAY(0, readonly, vec4, 16, source_vectors)
ARRAY_OF_ANY_TYPE(1, writeonly, result)
LOADS(source)
STORES(result)

shared number totals[THREADS];

// Not `apply`: glslc inlines every call, and would copy all the elementary functions each time.
number combine(number a, number b) {
    uint op = OP, rows = 0;
    GR_MAP_OPS(NUMBER)
    precise number c = 0, y = 0;
    GR_MAP_OPS_SHARED(APPLY)
    return y;
}

number term_at(index_t place) {
#ifdef REALS
    if (VECTORS) {
        vec4 v = AT(source_vectors, place / 4);
        return combine(combine(v.x, v.y), combine(v.z, v.w));
    }
#endif
    number term;
    source_load(p.in_dtype, place, term);
    return term;
}

// Reduces terms first, first + team, ... below `end`. The common case, f32 along one axis, takes
// four at a time, which puts several loads in flight at once.
number reduce_terms(number total, index_t origin, uint64_t first, uint64_t end) {
    uint count = first < end ? (uint(end - first) + p.team - 1) >> findLSB(p.team) : 0, n = 0;
#ifdef REALS
    if (p.terms_rank == 1 && p.in_dtype == F32) {
        index_t stride = index_t(p.terms_axes[0].strides[0]), step = p.team * stride;
        index_t at = origin + index_t(first) * stride;
        for (; n + 4 <= count; n += 4, at += 4 * step) {
            vec4 v;
            [[unroll]] for (uint i = 0; i < 4; i++)
                v[i] = VECTORS ? term_at(at + i * step)
                               : uintBitsToFloat(AT(source_words, at + i * step));
            total = combine(total, combine(combine(v.x, v.y), combine(v.z, v.w)));
        }
    }
#endif
    for (; n < count; n++)
        total = combine(total, term_at(origin + locate_term(first + n * p.team)[0]));
    return total;
}

void main() {
    uint thread = gl_LocalInvocationIndex, teams = THREADS >> findLSB(p.team);
    bool along_x = p.team_along_x != 0;
    uint rank = along_x ? thread & (p.team - 1) : thread >> findLSB(teams);
    uint slot = along_x ? thread >> findLSB(p.team) : thread & (teams - 1);
    uint part = group_number() % uint(p.parts);
    uint64_t place = uint64_t(group_number() / uint(p.parts)) * teams + slot;
    bool exists = place < p.outputs_count; // a spare team still meets the barriers

#ifdef REALS
    number total = p.real_start;
#else
    number total = p.integer_start;
#endif
    offsets_t at = locate_output(place);
    uint64_t begin = part * p.part_length, end = min(begin + p.part_length, p.terms_count);
    if (exists)
        total = reduce_terms(total, at[0], begin + rank, end);

    // The upper half of the team hands its totals to the lower half, again and again.
    for (uint left = p.team / 2; left > 0; left /= 2) {
        if (rank >= left && rank < 2 * left)
            totals[thread] = total;
        barrier();
        if (rank < left)
            total = combine(total, totals[thread + left * (along_x ? 1 : teams)]);
    }
    if (exists && rank == 0)
        result_store(p.out_dtype, p.parts == 1 ? at[1] : index_t(place * p.parts + part), total);
}
