// A GPU has no instruction that divides integers. A divisor is the same for all threads, though, so
// the host works out its reciprocal once, and each thread multiplies.
#include "passes/fusing.h"

// The multiplier is 2^(31 + shift) / divisor, rounded up. With 2^shift ≥ divisor, that rounding
// adds less than 1 / divisor to a quotient, which never carries it past a whole number.
int64_t gr_reciprocal_of(int64_t divisor) {
    int64_t shift = 0;
    while (INT64_C(1) << shift < divisor)
        shift++;
    int64_t multiplier = ((INT64_C(1) << (31 + shift)) + divisor - 1) / divisor;
    return shift << 32 | multiplier;
}
