// Runs one warp. Its lanes part at branches and meet again, and every lane gets its turn.
//
// The lanes at one place form a path. The deepest call goes first, and within a call the path of
// lowest rank (see load/order.c), until it catches up with another. That order only keeps lanes
// together. Results do not depend on it, since collectives and barriers wait for their lanes.
#include "engine/run/machine.h"

enum {
    PATIENCE = 1 << 16,  // the turns of a loop before others may run
    POLL_COST = 1 << 11, // how many of those a turn that polls counts for
    HOPELESS = 1 << 22,  // turns that poll, with no write between them
};

const uint64_t sim_lane_bits[SIM_WARP_SIZE] = {
    1U << 0,  1U << 1,  1U << 2,  1U << 3,  1U << 4,  1U << 5,  1U << 6,  1U << 7,
    1U << 8,  1U << 9,  1U << 10, 1U << 11, 1U << 12, 1U << 13, 1U << 14, 1U << 15,
    1U << 16, 1U << 17, 1U << 18, 1U << 19, 1U << 20, 1U << 21, 1U << 22, 1U << 23,
    1U << 24, 1U << 25, 1U << 26, 1U << 27, 1U << 28, 1U << 29, 1U << 30, 1U << 31};

static uint32_t rank_on_arrival(const sim_instruction *from, const sim_instruction *to) {
    return to->rank > from->rank ? to->rank : to->loop_end;
}

static void go_round(sim_warp *warp) {
    warp->patience -= warp->polled ? POLL_COST : 1;
    warp->block->cluster->idle_polls += warp->polled;
    warp->polled = false;
}

sim_path *sim_move(sim_warp *warp, sim_path *from, uint32_t lanes, uint32_t site, uint32_t frame) {
    const sim_instruction *to = &warp->code[site], *last = &warp->code[from->site];
    sim_path moved = {lanes, site, frame, to->rank, SIM_READY, false};
    if (frame == from->frame && to->rank <= last->rank) {
        moved.rank = to->loop_end;
        go_round(warp);
        moved.resting = warp->patience <= 0;
    }
    from->lanes &= ~lanes;
    sim_path *path = warp->paths;
    if (!from->lanes)
        path = from;
    else
        while (path < warp->paths + warp->path_count && path->lanes)
            path++;
    warp->path_count += path == warp->paths + warp->path_count;
    *path = moved;
    return path;
}

// Joins the paths that have met, and drops the empty ones.
static void merge_paths(sim_warp *warp) {
    int count = 0;
    for (int i = 0; i < warp->path_count; i++) {
        sim_path path = warp->paths[i], *same = warp->paths;
        if (!path.lanes)
            continue;
        while (same < warp->paths + count &&
               (same->site != path.site || same->frame != path.frame || same->state != path.state))
            same++;
        if (same == warp->paths + count) {
            warp->paths[count++] = path;
        } else {
            same->lanes |= path.lanes;
            same->resting = same->resting && path.resting;
        }
    }
    warp->path_count = count;
}

bool sim_can_run(const sim_warp *warp) {
    for (int i = 0; i < warp->path_count; i++)
        if (warp->paths[i].lanes && warp->paths[i].state == SIM_READY)
            return true;
    return false;
}

static bool goes_before(const sim_warp *warp, const sim_path *a, const sim_path *b) {
    const sim_frame *frames = warp->storage.frames.items;
    if (a->resting != b->resting)
        return b->resting;
    if (frames[a->frame].depth != frames[b->frame].depth)
        return frames[a->frame].depth > frames[b->frame].depth;
    return a->rank < b->rank;
}

// Also gives the rank at which the chosen path will have caught up with another.
static sim_path *choose_path(sim_warp *warp, uint32_t *limit) {
    sim_path *best = NULL, *end = warp->paths + warp->path_count;
    for (sim_path *path = warp->paths; path < end; path++)
        if (path->state == SIM_READY && (!best || goes_before(warp, path, best)))
            best = path;
    if (!best)
        return NULL;
    bool all_rested = best->resting;
    *limit = UINT32_MAX;
    for (sim_path *path = warp->paths; path < end; path++) {
        path->resting = path->resting && !all_rested;
        if (path != best && path->state == SIM_READY && !path->resting &&
            path->frame == best->frame && path->rank < *limit)
            *limit = path->rank;
    }
    return best;
}

// An instruction after which the lanes of the path are no longer simply together and ready.
static bool redirect(sim_warp *warp, const sim_instruction *in, uint32_t active) {
    sim_path *path = warp->path;
    uint32_t site = path->site;
    if (active != path->lanes)
        sim_move(warp, path, path->lanes & ~active, site + 1, path->frame);
    if (in->flow == SIM_BRANCH) {
        warp->block->counters->divergent_branches++;
        sim_move(warp, path, active, in->target, path->frame);
    } else if (in->flow == SIM_COLLECTIVE) {
        path->state = SIM_AT_COLLECTIVE;
    } else if (in->flow == SIM_BLOCK_BARRIER) {
        path->state = SIM_AT_BARRIER;
    } else if (!in->run(warp, in, active)) {
        return sim_blame(warp, site);
    }
    return true;
}

// The inner loop of the whole simulator.
static bool run_path(sim_warp *warp, sim_path *path, uint32_t limit) {
    const sim_instruction *code = warp->code, *in = &code[path->site], *work = NULL;
    const uint32_t lanes = path->lanes;
    uint64_t executed = 0, branches = 0;
    uint32_t active;
    enum { PAUSED, REDIRECTED, FAULTED } end = PAUSED;
    warp->path = path;
    sim_use_frame(warp, path->frame);
    for (;;) {
        active = lanes;
        if (in->guard) {
            uint32_t holds = sim_true_lanes(sim_row_of(warp, in->guard));
            active &= in->guard_negated ? ~holds : holds;
        }
        executed += !in->hidden;
        const sim_instruction *next = in + 1;
        if (in->flow == SIM_PLAIN ||
            (in->flow == SIM_COLLECTIVE && active && sim_all_have_come(warp, in, active))) {
            work = in;
            path->site = (uint32_t)(in - code);
            bool awaiting = warp->flights.issued > warp->flights.landed;
            if (active &&
                ((awaiting && !sim_check_awaited(warp, in)) || !in->run(warp, in, active))) {
                end = FAULTED;
                break;
            }
        } else {
            branches += !in->hidden && (in->flow == SIM_BRANCH || in->flow == SIM_TABLE_BRANCH);
            if (in->flow == SIM_BRANCH && active == lanes) {
                next = &code[in->target];
            } else if (active) {
                end = REDIRECTED;
                break;
            }
        }
        uint32_t rank = rank_on_arrival(in, next);
        if (next->rank <= in->rank)
            go_round(warp);
        in = next;
        if (rank >= limit || warp->patience <= 0) {
            path->rank = rank;
            path->resting = warp->patience <= 0;
            break;
        }
    }

    gpusim_counters *counters = warp->block->counters;
    counters->warp_instructions += executed;
    counters->thread_instructions += executed * (uint64_t)__builtin_popcount(lanes);
    counters->branches += branches;
    path->site = (uint32_t)(in - code);
    if (work && path->frame == 0)
        sim_fill(warp->last_work.lane, (uint64_t)(work - code), lanes);
    if (end == FAULTED)
        return sim_blame(warp, path->site);
    return end == PAUSED || redirect(warp, in, active);
}

bool sim_run_warp(sim_warp *warp) {
    warp->patience = PATIENCE;
    while (warp->patience > 0) {
        uint32_t limit;
        merge_paths(warp);
        sim_path *path = choose_path(warp, &limit);
        if (!path)
            break;
        if (warp->block->cluster->idle_polls > HOPELESS) {
            sim_fail(warp->fault, SIM_BARRIER, sim_first_lane(path->lanes),
                     "this loop waits for a write that no thread of its block or cluster makes; "
                     "blocks run one at a time and in order, so none can wait for a later one");
            return sim_blame(warp, path->site);
        }
        if (!run_path(warp, path, limit) || !sim_settle_collectives(warp) ||
            !sim_settle_barriers(warp))
            return false;
    }
    return true;
}
