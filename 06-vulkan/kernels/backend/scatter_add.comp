// The scatter-add instruction; gpu/plan.h explains lines, owners and sharers.
//
// Atomic adds would take an element's terms in another order on every run. Here each element of
// the table belongs to one thread, which meets its terms in rising order.
#version 460
#include "backend/lookup.glsl"

layout(constant_id = 1) const bool BY_OWNER = false;

LOCATOR(locate_sharer, sharers)
ARRAY_OF_ANY_TYPE(LISTED, readonly, terms)
ARRAY_OF_ANY_TYPE(TABLE, , table)
LOADS(terms)
LOADS(table)
STORES(table)

int64_t index_of_term(offsets_t line, uint k) {
    return index_at(line[INDICES] + k * index_t(p.index_stride));
}

// Adds term number `k` of a line to the element that `index` names.
void add_term(offsets_t line, uint k, index_t index) {
    index_t target = line[TABLE] + index * index_t(p.table_stride);
    float term, total;
    terms_load(p.dtype, line[LISTED] + k * index_t(p.term_stride), term);
    table_load(p.dtype, target, total);
    precise float sum = total + term;
    table_store_real(p.dtype, target, sum);
}

// For lines that are short or many: a thread takes a whole line.
void scatter_by_line() {
    if (thread_number() >= p.lines_count)
        return;
    offsets_t line = locate_line(thread_number());
    for (uint k = 0; k < uint(p.line_length); k++) {
        int64_t index = index_of_term(line, k);
        if (check_index(index))
            add_term(line, k, index_t(index));
    }
}

shared index_t chosen[THREADS];
shared uint votes[THREADS / 32]; // a bit for each thread

// For long lines, as in an embedding's gradient. A workgroup reads a line's indices together, and
// votes on which of them end in its owner's bits. Then each thread that has a line adds those
// terms.
void scatter_by_owner() {
    uint thread = gl_LocalInvocationIndex, low_bits = (1u << p.owner_bits) - 1;
    uint owner = group_number() & low_bits, rest = group_number() >> p.owner_bits;
    uint groups_per_line = uint((p.sharers_count + THREADS - 1) / THREADS);
    uint64_t sharer = uint64_t(rest % groups_per_line) * THREADS + thread;
    offsets_t line = locate_line(rest / groups_per_line) + locate_sharer(sharer);

    for (uint first = 0; first < uint(p.line_length); first += THREADS) {
        if (thread < votes.length())
            votes[thread] = 0;
        barrier();
        if (first + thread < uint(p.line_length)) {
            int64_t index = index_of_term(line, first + thread);
            chosen[thread] = index_t(index);
            if ((uint(index) & low_bits) == owner && check_index(index))
                atomicOr(votes[thread / 32], 1u << thread % 32);
        }
        barrier();
        for (uint word = 0; word < votes.length() && sharer < p.sharers_count; word++) {
            for (uint left = votes[word]; left != 0; left &= left - 1) {
                uint voter = word * 32 + findLSB(left);
                add_term(line, first + voter, chosen[voter]);
            }
        }
        barrier();
    }
}

void main() {
    if (BY_OWNER)
        scatter_by_owner();
    else
        scatter_by_line();
}
