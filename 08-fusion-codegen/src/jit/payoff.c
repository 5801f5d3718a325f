// The accounts of what fusion saves, and what it costs.
#include "jit/payoff.h"

#include <math.h>
#include <string.h>

// Rough costs. One that is off by a factor of two moves the moment of compiling by as much.
static const double planning_per_op = 5e3;
static const double compiler_start = 100e6, compiling_per_kernel = 30e6, compiling_per_value = 6e6;

// A loop will probably go on, and the disk cache will serve its next run too. So loops may spend
// ahead of their savings, all of a context's together by this much.
static const double credit = 10e9;
// So may a trace that writes this many bytes. Interpreted, it might not fit in memory.
static const double large_trace = 1e9;

// Moves the hash's tally to the front of the list. A new one takes the place of the oldest.
static gr_tally *recall(gr_tally tallies[GR_KNOWN_TRACES], uint64_t hash) {
    int at = 0;
    while (at < GR_KNOWN_TRACES - 1 && tallies[at].hash != hash)
        at++;
    gr_tally found = tallies[at];
    if (found.hash != hash) {
        gr_release_program(found.program);
        found = (gr_tally){.hash = hash};
    }
    memmove(tallies + 1, tallies, (size_t)at * sizeof *tallies);
    tallies[0] = found;
    return tallies;
}

gr_tally *gr_count_run(gr_history *history, const gr_trace *sealed, uint64_t hash,
                       gr_overheads overheads) {
    // A result that stays in a register is neither written nor read back.
    double saving =
        sealed->maps * overheads.per_launch + 2 * sealed->map_bytes * overheads.per_byte;
    gr_tally *trace = recall(history->traces, hash);
    gr_tally *outline = recall(history->outlines, sealed->outline);
    if (outline->runs == 0)
        outline->price = compiler_start; // for all we know
    trace->runs++, outline->runs++;
    outline->is_large = sealed->map_bytes >= large_trace;
    trace->saved += saving, outline->saved += saving, history->balance += saving;

    // A long trace's program takes megabytes, so only a loop keeps its own for long.
    gr_tally *older = &history->traces[4];
    if (older->program && older->program->trace.length > 1000 && older->runs < GR_RUNS_OF_A_LOOP) {
        gr_release_program(older->program);
        older->program = NULL;
    }
    return trace;
}

static bool can_afford(const gr_history *history, const gr_tally *tally, double cost) {
    bool has_credit = tally->runs >= GR_RUNS_OF_A_LOOP || tally->is_large;
    return cost <= tally->saved || (has_credit && cost <= history->balance + credit);
}

static void spend(gr_history *history, gr_tally *tally, double cost) {
    tally->saved = fmax(0, tally->saved - cost);
    history->balance -= cost;
}

bool gr_pay_for_planning(gr_history *history, const gr_trace *sealed) {
    double cost = sealed->length * planning_per_op;
    bool pays = can_afford(history, history->traces, cost) &&
                can_afford(history, history->outlines, history->outlines->price);
    if (pays)
        spend(history, history->traces, cost);
    return pays;
}

bool gr_pay_for_compiling(gr_history *history, const gr_kernel *new_kernels) {
    double price = new_kernels ? compiler_start : 0;
    for (const gr_kernel *kernel = new_kernels; kernel; kernel = kernel->next_new)
        price += compiling_per_kernel + kernel->ir->value_count * compiling_per_value;
    bool pays = can_afford(history, history->outlines, price);
    if (pays)
        spend(history, history->outlines, price);
    history->outlines->price = pays ? 0 : price;
    return pays;
}

void gr_forget_history(gr_history *history) {
    for (int i = 0; i < GR_KNOWN_TRACES; i++)
        gr_release_program(history->traces[i].program);
    *history = (gr_history){0};
}
