// What CUDA and GLSL share of a team's sums. Each supplies `parts`, which is shared memory for
// eight floats a thread, barrier() and combine_sum().
//
// A strip has a slot for each of its columns, which reduces that column of every strip. Then
// neighbouring slots are combined in pairs, and pairs of pairs. That order does not depend on which
// thread has which slot, so it is the same for runs of any length.
struct slot_values {
    float at[8];
};

GR_SCALAR_FUNCTION slot_values slots_of(float start) {
    slot_values own;
    UNROLLED(s, 8) own.at[s] = start;
    return own;
}

// Lays the slots out in the order of their columns, one team after another.
GR_SCALAR_FUNCTION void share_slots(slot_values own, uint thread, uint team, uint run, uint slots) {
    const uint lane = thread & (team - 1);
    UNROLLED(s, 8) {
        if (s < slots)
            parts[(thread - lane) * slots + (s / run * team + lane) * run + s % run] = own.at[s];
    }
    barrier();
}

// Each team has summed the same columns of other rows. Their sums are added in pairs too, and as
// many as `left` are stored from `first` on.
GR_SCALAR_FUNCTION void store_team_sums(array to, int64_t first, int64_t left, slot_values own,
                                        uint thread, uint team, uint run, uint slots) {
    share_slots(own, thread, team, run, slots);
    const uint strip = team * slots, whole = THREADS * slots;
    ROLLED for (uint distance = strip; distance < whole; distance *= 2) {
        ROLLED for (uint i = thread; i < whole; i += THREADS) {
            if ((i & (2 * distance - 1)) < strip)
                combine_sum(parts[i], parts[i + distance]);
        }
        barrier();
    }
    ROLLED for (uint i = thread; i < strip && i < left; i += THREADS) {
        store_f32(to, first + i, parts[i]);
    }
    barrier();
}

#define store_sums(to, first, left, own) \
    store_team_sums(to, first, left, own, thread, team, RUN, SLOTS)
