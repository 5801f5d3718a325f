// The barriers of a block. A warp arrives once all its lanes that have not exited wait at one.
//
// As on hardware since sm_70, a barrier for the whole block does not wait for threads that have
// exited, so an early `return` is fine. A thread that went around the barrier, and ran code that
// comes after it, is a fault: on hardware its exit releases the others, but nothing held it back.
#include "base/alloc.h"
#include "engine/run/machine.h"

enum { RESULT, NUMBER, THREADS, PREDICATE }; // the operands

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare
#define EACH_PATH(path, warp)                                                               \
    for (sim_path *path = (warp)->paths; path < (warp)->paths + (warp)->path_count; path++) \
        if (path->lanes)
// NOLINTEND(bugprone-macro-parentheses)

static sim_path *first_path(sim_warp *warp) {
    sim_path *path = warp->paths;
    while (!path->lanes)
        path++;
    return path;
}

static uint32_t operand(sim_warp *warp, const sim_path *path, int which) {
    sim_use_frame(warp, path->frame);
    return (uint32_t)sim_values(warp, &warp->code[path->site], which)[sim_first_lane(path->lanes)];
}

static bool is_aligned(const sim_warp *warp, const sim_path *path) {
    return warp->code[path->site].flags & SIM_BARRIER_ALIGNED;
}

static bool wait_apart(sim_warp *warp, const sim_path *path, sim_warp *other_warp,
                       const sim_path *other) {
    char place[160];
    sim_describe_site(warp->block->launch->kernel, (int)other->site, place, sizeof place);
    sim_dim3 thread = sim_thread_index(other_warp, sim_first_lane(other->lanes));
    sim_fail(warp->fault, SIM_BARRIER, sim_first_lane(path->lanes),
             "the thread waits here for thread (%u,%u,%u), which waits at another place, %s",
             thread.x, thread.y, thread.z, place);
    return sim_blame(warp, path->site);
}

// `search` has room for two entries for each instruction of the kernel.
static bool leads_to(const sim_block *block, uint32_t from, uint32_t to) {
    const sim_function *kernel = &block->module->functions.items[block->entry->function];
    uint32_t count = kernel->end - kernel->entry, depth = 0;
    uint32_t *seen = memset(block->search.items, 0, count * sizeof *seen), *stack = seen + count;
    seen[from - kernel->entry] = true;
    stack[depth++] = from;
    while (depth) {
        uint32_t site = stack[--depth], next;
        for (uint32_t i = 0; (next = sim_successor(block->module, site, i)) != SIM_NOWHERE; i++) {
            if (!seen[next - kernel->entry])
                stack[depth++] = next;
            seen[next - kernel->entry] = true;
        }
    }
    return seen[to - kernel->entry];
}

static uint32_t site_in_kernel(const sim_warp *warp, const sim_path *path) {
    uint32_t site = path->site;
    for (uint32_t at = path->frame; at; at = warp->storage.frames.items[at].parent)
        site = warp->storage.frames.items[at].call_site;
    return site;
}

static bool check_exited_lane(sim_warp *waiter, const sim_warp *warp, int lane) {
    sim_block *block = waiter->block;
    const sim_path *path = first_path(waiter);
    uint32_t barrier = site_in_kernel(waiter, path), work = (uint32_t)warp->last_work.lane[lane];
    if (warp->code[work].rank <= warp->code[barrier].rank ||
        (barrier == block->excused_barrier && work == block->excused_work))
        return true;
    uint32_t *search = gr_grow(block->search.items, &block->search.capacity,
                               2 * block->module->code.count, sizeof *search);
    if (!search)
        return sim_out_of_memory(waiter) || sim_blame(waiter, path->site);
    block->search.items = search;
    if (leads_to(block, barrier, work) && !leads_to(block, work, barrier)) {
        char place[160];
        sim_describe_site(block->launch->kernel, (int)work, place, sizeof place);
        sim_fail(warp->fault, SIM_BARRIER, lane,
                 "the thread skipped this barrier, at which others of its block wait, and went on "
                 "to %s",
                 place);
        return sim_blame(warp, path->site);
    }
    block->excused_barrier = barrier;
    block->excused_work = work;
    return true;
}

// __syncthreads() is one place that the whole block comes to.
static bool check_whole_block(sim_block *block, const sim_barrier *barrier) {
    if (!barrier->waiting)
        return true;
    sim_warp *first = &block->warps[sim_first_lane(barrier->waiting)];
    const sim_path *place = first_path(first);
    for (int i = 0; i < block->warp_count; i++) {
        sim_warp *warp = &block->warps[i];
        if (barrier->waiting >> i & 1) {
            const sim_path *path = first_path(warp);
            if (path->site != place->site && is_aligned(warp, path) && is_aligned(first, place))
                return wait_apart(warp, path, first, place);
        }
        SIM_EACH_LANE (lane, warp->threads & ~warp->live)
            if (!check_exited_lane(first, warp, (int)lane))
                return false;
    }
    return true;
}

static void pass(sim_warp *warp, uint32_t threads, uint32_t votes) {
    EACH_PATH (path, warp) {
        const sim_instruction *in = &warp->code[path->site];
        if (in->mode >= SIM_BARRIER_POPC) {
            uint32_t verdict = in->mode == SIM_BARRIER_AND ? votes == threads : votes > 0;
            sim_use_frame(warp, path->frame);
            sim_fill(sim_values(warp, in, RESULT), in->mode == SIM_BARRIER_POPC ? votes : verdict,
                     path->lanes);
        }
        sim_move(warp, path, path->lanes, path->site + 1, path->frame);
    }
    warp->arrived = false;
}

void sim_pass_barrier(sim_warp *warp) {
    pass(warp, 0, 0);
}

static bool release_if_complete(sim_block *block, sim_barrier *barrier) {
    if (!barrier->arrivals || (barrier->expected ? barrier->arrivals < barrier->expected
                                                 : (block->live_warps & ~barrier->arrived) != 0))
        return true;
    if (!barrier->expected) {
        if (!check_whole_block(block, barrier))
            return false;
        barrier->arrived = (uint32_t)sim_low_bits(block->warp_count); // to exit is to arrive
    }
    sim_checker *checker = block->launch->checker;
    sim_check_barrier(checker, block->rank, barrier->arrived & ~barrier->gone, barrier->waiting);
    SIM_EACH_LANE (index, barrier->gone ? barrier->waiting : 0)
        sim_check_wait(checker, &block->before_going[barrier - block->barriers],
                       block->warps[index].number);
    uint32_t threads = 0, votes = 0;
    SIM_EACH_LANE (index, barrier->waiting) {
        sim_warp *warp = &block->warps[index];
        EACH_PATH (path, warp) {
            const sim_instruction *in = &warp->code[path->site];
            if (in->mode < SIM_BARRIER_POPC)
                continue;
            sim_use_frame(warp, path->frame);
            uint32_t holds = sim_true_lanes(sim_values(warp, in, PREDICATE));
            threads += (uint32_t)__builtin_popcount(path->lanes);
            votes += (uint32_t)__builtin_popcount(path->lanes & holds);
        }
    }
    SIM_EACH_LANE (index, barrier->waiting)
        pass(&block->warps[index], threads, votes);
    *barrier = (sim_barrier){0};
    return true;
}

// Lanes may wait at two instructions that name one barrier, or one half of the cluster's.
static bool is_same_barrier(sim_warp *warp, const sim_path *a, const sim_path *b) {
    const sim_instruction *first = &warp->code[a->site], *second = &warp->code[b->site];
    if (a->site != b->site && (is_aligned(warp, a) || is_aligned(warp, b)))
        return false;
    if ((first->flags | second->flags) & SIM_BARRIER_OF_CLUSTER)
        return first->flags == second->flags && first->mode == second->mode;
    return operand(warp, a, NUMBER) == operand(warp, b, NUMBER);
}

static bool arrive(sim_warp *warp) {
    sim_block *block = warp->block;
    const sim_path *first = first_path(warp);
    EACH_PATH (path, warp)
        if (!is_same_barrier(warp, path, first))
            return wait_apart(warp, path, warp, first);
    if (warp->code[first->site].flags & SIM_BARRIER_OF_CLUSTER)
        return sim_reach_cluster_barrier(warp, first);

    uint32_t number = operand(warp, first, NUMBER), threads = operand(warp, first, THREADS);
    sim_barrier *barrier = &block->barriers[number % SIM_BARRIER_COUNT];
    int lane = sim_first_lane(first->lanes);
    if (number >= SIM_BARRIER_COUNT || threads % SIM_WARP_SIZE) {
        sim_fail(warp->fault, SIM_BARRIER, lane,
                 "barrier %u for %u threads: barriers are numbered 0 to 15, and count whole warps",
                 number, threads);
        return sim_blame(warp, first->site);
    }
    uint32_t expected = threads / SIM_WARP_SIZE, all = (uint32_t)block->warp_count;
    if (barrier->arrivals &&
        (expected ? expected : all) != (barrier->expected ? barrier->expected : all)) {
        sim_fail(warp->fault, SIM_BARRIER, lane,
                 "the warps at barrier %u disagree on how many threads it is for", number);
        return sim_blame(warp, first->site);
    }
    barrier->expected = expected;
    barrier->arrivals++;
    barrier->arrived |= 1U << warp->index;
    if (warp->code[first->site].mode == SIM_BARRIER_ARRIVE) {
        if (!barrier->gone)
            block->before_going[number] = (sim_arrivals){0};
        barrier->gone |= 1U << warp->index;
        sim_check_arrive(warp->checker, &block->before_going[number], warp->number);
        sim_pass_barrier(warp);
    } else {
        barrier->waiting |= 1U << warp->index;
        warp->arrived = true;
    }
    return release_if_complete(block, barrier);
}

bool sim_settle_barriers(sim_warp *warp) {
    sim_block *block = warp->block;
    if (!warp->live) {
        block->live_warps &= ~(1U << warp->index);
        for (int i = 0; i < SIM_BARRIER_COUNT; i++)
            if (!release_if_complete(block, &block->barriers[i]))
                return false;
        sim_settle_cluster(block->cluster);
        return true;
    }
    EACH_PATH (path, warp)
        if (path->state != SIM_AT_BARRIER)
            return true;
    return warp->arrived || arrive(warp);
}

bool sim_report_deadlock(sim_block *block) {
    // A warp that is stuck within itself is the cause, and those that wait for it only the effect.
    sim_warp *warp = &block->warps[sim_first_lane(block->live_warps)];
    SIM_EACH_LANE (index, block->live_warps)
        if (warp->arrived && !block->warps[index].arrived)
            warp = &block->warps[index];
    const sim_path *stuck = first_path(warp);
    SIM_EACH_LANE (index, warp->arrived ? block->live_warps : 1U << warp->index)
        EACH_PATH (path, &block->warps[index])
            if (path->site != stuck->site)
                return wait_apart(warp, stuck, &block->warps[index], path);
    sim_fail(warp->fault, SIM_BARRIER, sim_first_lane(stuck->lanes), "%s",
             stuck->state == SIM_AT_BARRIER
                 ? "the barrier waits for more threads than will ever reach it"
                 : "the lanes that this instruction waits for give different masks");
    return sim_blame(warp, stuck->site);
}
