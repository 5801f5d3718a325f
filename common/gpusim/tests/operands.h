// The values on which an instruction is tried: each type's edge cases, then random ones.
#pragma once

#include <stdint.h>

enum { CASES = 1024 };

typedef struct operand_type {
    const char *name;
    int bits;          // of its register; 1 for a predicate
    int exponent_bits; // 0 for an integer
    int fraction_bits;
} operand_type;

// A PTX type, or "count" for shifts and bit positions, or "byte" for those up to 255. Exits on any
// other name.
const operand_type *operand_type_named(const char *name);

// The operand at `position` (0 for the first) in one of the CASES. The first two operands meet in
// every pair of edge cases.
uint64_t operand_value(const operand_type *type, int position, int index);

// Replaces every NaN by one pattern, since PTX leaves most payloads open.
uint64_t operand_canonical(const operand_type *type, uint64_t value);
