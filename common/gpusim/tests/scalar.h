// Functions of one thread that both nvcc and the host's compiler build, so that the host's results
// are what a kernel must give.
#pragma once

#include <stdint.h>

#ifdef __CUDACC__
#define INLINED static __device__ inline
#define CALLED static __device__ __noinline__
#else
#define INLINED static inline
#define CALLED static inline
#endif

INLINED uint32_t nested_loops(uint32_t seed) {
    uint32_t sum = seed;
    for (uint32_t outer = 0; outer < seed % 7 + 1; outer++) {
        for (uint32_t value = seed + outer + 1; value != 1;) {
            value = value % 2 ? 3 * value + 1 : value / 2;
            if (value % 5 == 3) {
                continue;
            }
            sum = sum * 31 + value;
            if (sum % 61 == 0) {
                break;
            }
            if (sum % 509 == 1) {
                return ~sum;
            }
        }
        sum ^= outer << 8;
    }
    return sum;
}

CALLED void insert(uint16_t *sorted, int count, uint16_t item) {
    for (; count > 0 && sorted[count - 1] > item; count--) {
        sorted[count] = sorted[count - 1];
    }
    sorted[count] = item;
}

INLINED uint32_t local_array(uint32_t seed) {
    uint16_t sorted[24];
    int count = 5 + (int)(seed % 19);
    for (int i = 0; i < count; i++) {
        seed = seed * 1664525 + 1013904223;
        insert(sorted, i, (uint16_t)(seed >> 16));
    }
    return sorted[count / 2] * 65536u + sorted[seed % 5];
}

// Each call hands its own frame to the next.
CALLED uint32_t descend(uint32_t depth, const uint32_t *above) {
    uint32_t here[2] = {above[depth % 2] + depth, above[0] * 3};
    return depth < 2 ? here[1] : descend(depth - 1, here) * 5 + descend(depth - 2, here) + here[0];
}

INLINED uint32_t recursion(uint32_t seed) {
    uint32_t top[2] = {seed, seed * seed};
    return descend(seed % 7, top);
}

typedef struct mixed {
    int8_t tag;
    double weight;
    int16_t parts[3];
} mixed;

CALLED mixed rotate(mixed item, int16_t by) {
    mixed rotated = {(int8_t)(item.tag - by), item.weight / 4, {item.parts[2], by, item.parts[0]}};
    return rotated;
}

INLINED uint32_t structures(uint32_t seed) {
    mixed item = {(int8_t)(seed % 100), 64.0 * seed, {-1, 2, (int16_t)seed}};
    for (uint32_t turn = 0; turn < seed % 4; turn++) {
        item = rotate(item, (int16_t)(30 * turn + 7));
    }
    return (uint32_t)(item.tag + (int)item.weight + 1000 * item.parts[seed % 3]);
}

INLINED uint32_t many_cases(uint32_t seed) {
    uint32_t value = seed;
    for (int round = 0; round < 6; round++) {
        // clang-format off
        switch (value % 13) {
        case 0: value += 77; break;
        case 1: value *= value; break;
        case 2: value = value / 3 + seed; break;
        case 3: value ^= 0x5a5a; break;
        case 4: return value + (uint32_t)round;
        case 5: value <<= 3; break;
        case 6: value = ~value; break;
        case 7: value %= 1009; break;
        case 8: value -= seed * 9; break;
        case 9: value = (uint32_t)((uint64_t)value * 0x9e3779b97f4a7c15u / (seed + 1) >> 7); break;
        case 11: value |= 0x100; break;
        default: value++;
        }
        // clang-format on
    }
    return value;
}
