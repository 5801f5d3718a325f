// Global and shared memory are the checker's. Local, constant and parameter memory are checked
// here.
#include "engine/run/memory.h"

#include <inttypes.h>

sim_space sim_space_of(uint64_t address) {
    switch (address / SIM_WINDOW_SIZE) {
    case SIM_SHARED_WINDOW / SIM_WINDOW_SIZE:
        return (address - SIM_SHARED_WINDOW) >> SIM_OFFSET_BITS ? SIM_CLUSTER : SIM_SHARED;
    case SIM_LOCAL_WINDOW / SIM_WINDOW_SIZE:
    case SIM_ARGUMENT_WINDOW / SIM_WINDOW_SIZE:
        return SIM_LOCAL;
    case SIM_CONST_WINDOW / SIM_WINDOW_SIZE:
        return SIM_CONST;
    case SIM_PARAM_WINDOW / SIM_WINDOW_SIZE:
        return SIM_PARAM;
    default:
        return SIM_GLOBAL;
    }
}

// Some bytes of one space, as a thread sees them.
typedef struct region {
    const char *name;
    uint64_t address, size;
    char *host;
    bool writable;
} region;

static region const_region(const sim_module *module, uint64_t address) {
    if (!module->consts.count)
        return (region){"constant memory", SIM_CONST_WINDOW, 0, NULL, false};
    size_t low = 0, high = module->consts.count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(module->consts.items[middle].address <= address ? &low : &high) = middle;
    }
    const sim_const_variable *variable = &module->consts.items[low];
    return (region){"a constant variable", variable->address, variable->size, variable->host,
                    false};
}

static region region_of(const sim_warp *warp, sim_space space, uint64_t address, uint32_t lane) {
    const sim_launch *launch = warp->block->launch;
    const sim_storage *storage = &warp->storage;
    if (space == SIM_CONST)
        return const_region(warp->block->module, address);
    if (address - SIM_ARGUMENT_WINDOW < SIM_WINDOW_SIZE / 2)
        return (region){"the arguments of calls", SIM_ARGUMENT_WINDOW,
                        warp->frame->top.argument_bytes, sim_stack_of(&storage->arguments, lane),
                        true};
    if (space == SIM_PARAM)
        return (region){"the kernel's parameters", SIM_PARAM_WINDOW,
                        launch->kernel->parameter_bytes, (char *)launch->parameters, false};
    return (region){"the thread's local memory", SIM_LOCAL_WINDOW, warp->frame->top.local_bytes,
                    sim_stack_of(&storage->local, lane), true};
}

static bool locate_private(sim_warp *warp, sim_space space, const sim_access *access, char **host) {
    const char *verb = access->kind == SIM_READ ? "read" : "write";
    SIM_EACH_LANE (lane, access->lanes) {
        uint64_t address = access->addresses[lane];
        region r = region_of(warp, space, address, lane);
        uint64_t offset = address - r.address;
        if (offset > r.size || access->size > r.size - offset)
            return sim_fail(warp->fault, SIM_OUT_OF_BOUNDS, (int)lane,
                            "a %s of %u bytes at offset %" PRId64 " of %s, which has %" PRIu64
                            " bytes",
                            verb, access->size, (int64_t)offset, r.name, r.size);
        if (address & (access->size - 1))
            return sim_fail(warp->fault, SIM_MISALIGNED, (int)lane,
                            "a %s of %u bytes at offset %" PRIu64 " of %s", verb, access->size,
                            offset, r.name);
        if (access->kind != SIM_READ && !r.writable)
            return sim_fail(warp->fault, SIM_OUT_OF_BOUNDS, (int)lane,
                            "a write to %s, which a kernel may only read", r.name);
        host[lane] = r.host + offset;
    }
    return true;
}

// The lanes go to the checker in groups, one for each block whose memory they touch.
static bool locate_in_cluster(sim_warp *warp, sim_access access, char **host) {
    uint64_t offsets[SIM_WARP_SIZE] = {0};
    uint32_t lanes_at[SIM_MAX_CLUSTER] = {0};
    int blocks = warp->block->cluster->block_count;
    SIM_EACH_LANE (lane, access.lanes) {
        int rank = sim_rank_of(warp, access.addresses[lane]);
        if (rank >= blocks)
            return sim_fail(
                warp->fault, SIM_OUT_OF_BOUNDS, (int)lane,
                "an access to shared memory that belongs to none of the cluster's %d blocks",
                blocks);
        lanes_at[rank] |= 1U << lane;
        offsets[lane] = sim_offset_of(access.addresses[lane]);
    }
    access.addresses = offsets;
    for (access.owner = 0; access.owner < blocks; access.owner++) {
        access.lanes = lanes_at[access.owner];
        if (access.lanes && !sim_check_shared(warp->checker, &access, host, warp->fault))
            return false;
    }
    return true;
}

static bool locate_in(sim_warp *warp, sim_space space, const sim_access *access, char **host) {
    if (space == SIM_GLOBAL)
        return sim_check_global(warp->checker, access, host, warp->fault);
    if (space == SIM_SHARED)
        return sim_check_shared(warp->checker, access, host, warp->fault);
    if (space == SIM_CLUSTER)
        return locate_in_cluster(warp, *access, host);
    return locate_private(warp, space, access, host);
}

bool sim_locate(sim_warp *warp, sim_space space, sim_access access, char **host) {
    access.warp = warp->number;
    access.owner = warp->block->rank;
    access.site = (int)warp->path->site;
    if (space != SIM_GENERIC)
        return locate_in(warp, space, &access, host);

    uint64_t addresses[SIM_WARP_SIZE] = {0};
    uint32_t lanes_in[SIM_GENERIC] = {0};
    SIM_EACH_LANE (lane, access.lanes) {
        sim_space found = sim_space_of(access.addresses[lane]);
        lanes_in[found] |= 1U << lane;
        addresses[lane] = access.addresses[lane] -
                          (found == SIM_SHARED || found == SIM_CLUSTER ? SIM_SHARED_WINDOW : 0);
    }
    access.addresses = addresses;
    for (int each = 0; each < SIM_GENERIC; each++) {
        access.lanes = lanes_in[each];
        if (access.lanes && !locate_in(warp, (sim_space)each, &access, host))
            return false;
    }
    return true;
}

// The checker charges each chunk to some lane, though others may hold its elements. The warp acts
// as one here, so its own accesses before and after are no race.
bool sim_locate_chunks(sim_warp *warp, sim_space space, sim_access access,
                       const uint64_t *addresses, int count, char **host) {
    if (access.kind != SIM_READ)
        warp->block->cluster->idle_polls = 0;
    sim_check_warp_barrier(warp->checker, warp->number, SIM_ALL_LANES);
    for (int first = 0; first < count; first += SIM_WARP_SIZE) {
        access.size = 16;
        access.lanes = (uint32_t)sim_low_bits(count - first);
        access.addresses = addresses + first;
        if (!sim_locate(warp, space, access, host + first))
            return false;
    }
    sim_check_warp_barrier(warp->checker, warp->number, SIM_ALL_LANES);
    return true;
}

bool sim_locate_bytes(sim_warp *warp, sim_access_kind kind, int lane, uint64_t address,
                      uint32_t count, char **host) {
    uint64_t addresses[SIM_WARP_SIZE];
    char *found[SIM_WARP_SIZE] = {0};
    sim_access access = {.kind = kind, .size = 1, .lanes = 1U << lane, .addresses = addresses};
    while (count--) {
        addresses[lane] = address + count;
        if (!sim_locate(warp, SIM_GLOBAL, access, found))
            return false;
    }
    *host = found[lane];
    return true;
}
