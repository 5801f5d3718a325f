// Races between streams: which earlier work a launch or a copy is not ordered after.
// A copy leaves no records in memory. It is remembered as two regions, so its size costs nothing.
#include "checks/state.h"

#include <string.h>

static sim_checker the_checker;

static sim_past_work *work_number(sim_checker *checker, uint64_t number) {
    return &checker->history[number % SIM_HISTORY];
}

static sim_past_work *begin_work(sim_checker *checker, const sim_order *order) {
    if (checker->now > SIM_LAST_TIME / 4) { // start afresh, long before a record's time overflows
        sim_drop_all_cells();
        for (sim_shared *shared = checker->shared; shared < checker->shared + SIM_MAX_CLUSTER;
             shared++) {
            if (shared->memory.cells)
                memset(shared->memory.cells, 0, shared->capacity / 4 * sizeof(sim_cell));
            memset(shared->visits, 0, sizeof shared->visits);
        }
        memset(checker->fences, 0, sizeof checker->fences);
        memset(checker->warps, 0, sizeof checker->warps);
        memset(checker->lanes, 0, sizeof checker->lanes);
        checker->now = 0;
        checker->work_count = 0;
    }
    uint64_t number = checker->work_count++;
    sim_past_work *work = work_number(checker, number);
    *work = (sim_past_work){.start = ++checker->now,
                            .ticket = order->ticket,
                            .stream = order->stream,
                            .timeline = order->timeline};
    checker->work = work;

    size_t count = 0;
    for (uint64_t i = number < SIM_HISTORY ? 0 : number - SIM_HISTORY + 1; i < number; i++) {
        const sim_past_work *earlier = work_number(checker, i);
        if (earlier->ticket > order->after.tickets[earlier->timeline]) {
            checker->unordered[count] = earlier;
            checker->unordered_end[count++] = work_number(checker, i + 1)->start;
        }
    }
    checker->unordered_count = count;
    checker->work_floor = count ? checker->unordered[0]->start : work->start;
    return work;
}

const sim_past_work *sim_unordered_work_at(const sim_checker *checker, uint32_t time) {
    size_t low = 0, high = checker->unordered_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (time < checker->unordered[middle]->start)
            high = middle;
        else if (time >= checker->unordered_end[middle])
            low = middle + 1;
        else
            return checker->unordered[middle];
    }
    return NULL;
}

sim_checker *sim_check_launch(const sim_launch *launch, const sim_order *order, uint64_t devices,
                              gpusim_counters *counters) {
    sim_checker *checker = &the_checker;
    sim_past_work *work = begin_work(checker, order);
    work->kernel = launch->kernel;
    work->block_shape = launch->block;
    work->cluster_shape = launch->cluster;
    checker->devices = devices;
    checker->counters = counters;
    checker->block_count = 0;
    checker->threads = (uint32_t)sim_volume(launch->block);
    checker->block_warps = (int)(checker->threads + SIM_WARP_SIZE - 1) / SIM_WARP_SIZE;
    checker->warp_count = checker->block_warps * (int)sim_volume(launch->cluster);
    memset(checker->cached, 0, sizeof checker->cached);
    return checker;
}

void sim_forget_kernel(const sim_kernel *kernel) {
    for (size_t i = 0; i < SIM_HISTORY; i++)
        if (the_checker.history[i].kernel == kernel)
            the_checker.history[i].kernel = NULL;
}

static bool touches(const sim_region *region, uint64_t address, size_t size) {
    if (!region->address || address + size <= region->address)
        return false;
    // The first row that ends after the address.
    uint64_t first_end = region->address + region->width;
    uint64_t row = address < first_end ? 0 : (address - first_end) / region->pitch + 1;
    return row < region->height && region->address + row * region->pitch < address + size;
}

// Returns the unordered copy that conflicts with an access to these bytes, or NULL.
static const sim_past_work *conflicting_copy(const sim_checker *checker, uint64_t address,
                                             size_t size, bool writing, bool *wrote) {
    for (size_t i = 0; i < checker->unordered_count; i++) {
        const sim_past_work *copy = checker->unordered[i];
        *wrote = touches(&copy->to, address, size);
        if (*wrote || (writing && touches(&copy->from, address, size)))
            return copy;
    }
    return NULL;
}

bool sim_check_against_copies(const sim_checker *checker, const sim_access *access, int lane,
                              sim_fault *fault) {
    bool wrote;
    const sim_past_work *copy = conflicting_copy(checker, access->addresses[lane], access->size,
                                                 access->kind != SIM_READ, &wrote);
    return !copy || sim_fail(fault, SIM_RACE, lane, "%s meets %s",
                             sim_describe_access(checker, access, lane, false).text,
                             sim_describe_copy(copy, wrote).text);
}

static bool fail_copy(sim_fault *fault, bool writing, sim_phrase earlier) {
    return sim_fail(fault, SIM_RACE, 0, "its %s meets %s", writing ? "write" : "read",
                    earlier.text);
}

static bool check_row_against_kernels(const sim_checker *checker, const sim_allocation *allocation,
                                      uint64_t address, size_t size, bool writing,
                                      sim_fault *fault) {
    for (uint64_t at = address, end = address + size; at < end; at = (at | 3) + 1) {
        const sim_cell *cell = &allocation->cells[at / 4 - allocation->address / 4];
        unsigned bytes = ((1U << (end - at < 4 ? end - at : 4)) - 1) << at % 4;
        const uint64_t records[] = {cell->write, writing ? cell->read : 0};
        for (int i = 0; i < 2; i++) {
            uint32_t time = sim_time_of(records[i]);
            if (time >= checker->work_floor && sim_bytes_of(records[i]) & bytes &&
                sim_unordered_work_at(checker, time))
                return fail_copy(fault, writing, sim_describe_record(checker, records[i], i == 0));
        }
    }
    return true;
}

static bool check_region(sim_checker *checker, const sim_region *region, bool writing,
                         sim_fault *fault) {
    sim_allocation *allocation = sim_allocation_at(region->address);
    if (!allocation)
        return true;
    bool copied = allocation->last_copy >= checker->work_floor;
    bool launched = allocation->last_launch >= checker->work_floor;
    allocation->last_copy = checker->now;
    for (size_t row = 0; row < region->height; row++) {
        uint64_t address = region->address + row * region->pitch;
        bool wrote;
        const sim_past_work *copy =
            copied ? conflicting_copy(checker, address, region->width, writing, &wrote) : NULL;
        if (copy)
            return fail_copy(fault, writing, sim_describe_copy(copy, wrote));
        if (launched &&
            !check_row_against_kernels(checker, allocation, address, region->width, writing, fault))
            return false;
    }
    return true;
}

bool sim_check_copy(const sim_region *to, const sim_region *from, const sim_order *order,
                    sim_fault *fault) {
    sim_checker *checker = &the_checker;
    sim_past_work *work = begin_work(checker, order);
    work->to = *to;
    work->from = *from;
    return check_region(checker, from, false, fault) && check_region(checker, to, true, fault);
}
