// Reducing a row in GLSL, in the order that gpu_teams.h describes. A subgroup's size is the
// driver's choice, so all goes through shared memory.
shared float parts[THREADS * 8];

float ordered_sum(float a, float b) {
    precise float sum = a + b; // so that no driver regroups a chain of them
    return sum;
}

float larger(float a, float b) {
    return (is_nan(a) || a > b) ? a : b;
}

#define combine_sum(a, b) a = ordered_sum(a, b)
#define combine_largest(a, b) a = larger(a, b)

#include "prelude/gpu_teams.h"

float reduce_team(slot_values own, uint thread, uint team, uint run, uint slots, bool sums) {
    share_slots(own, thread, team, run, slots);
    const uint lane = thread & (team - 1), first = (thread - lane) * slots, strip = team * slots;
    ROLLED for (uint distance = 1; distance < strip; distance *= 2) {
        ROLLED for (uint i = 2 * distance * lane; i < strip; i += 2 * distance * team) {
            const float a = parts[first + i], b = parts[first + i + distance];
            parts[first + i] = sums ? ordered_sum(a, b) : larger(a, b);
        }
        barrier();
    }
    const float result = parts[first];
    barrier();
    return result;
}

#define team_sum(own) reduce_team(own, thread, team, RUN, SLOTS, true)
#define team_largest(own) reduce_team(own, thread, team, RUN, SLOTS, false)
