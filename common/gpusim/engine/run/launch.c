// Runs a grid, one cluster after another, and all the warps of a cluster in turns.
#include "base/alloc.h"
#include "engine/run/machine.h"

static void destroy_block(sim_block *block) {
    if (!block)
        return;
    for (int i = 0; i < block->spare_count; i++)
        sim_storage_free(&block->spare_storage[i]);
    sim_free_flights(block);
    gr_free(block->exchange.items);
    gr_free(block->search.items);
    gr_free(block);
}

void sim_cluster_destroy(sim_cluster *cluster) {
    for (int rank = 0; cluster && rank < SIM_MAX_CLUSTER; rank++)
        destroy_block(cluster->blocks[rank]);
    gr_free(cluster);
}

sim_dim3 sim_thread_index(const sim_warp *warp, int lane) {
    return sim_place_of((uint32_t)(warp->index * SIM_WARP_SIZE + lane), warp->block->launch->block);
}

bool sim_blame(const sim_warp *warp, uint32_t site) {
    sim_fault *fault = warp->fault;
    fault->block = warp->block->index;
    fault->thread = sim_thread_index(warp, fault->lane < 0 ? 0 : fault->lane);
    fault->file = sim_source_line(warp->block->module, site, &fault->line);
    const char *outer = sim_calling_line(warp->block->module, site, &fault->calling_line);
    fault->kernel_file = outer != fault->file ? outer : NULL;
    fault->ptx_line = warp->code[site].ptx_line;
    return false;
}

bool sim_out_of_memory(const sim_warp *warp) {
    return sim_fail(warp->fault, SIM_NO_MEMORY, 0, "the host has no memory for the threads' state");
}

static uint32_t first_site(const sim_block *block) {
    return block->module->functions.items[block->entry->function].entry;
}

static bool start_warp(sim_warp *warp) {
    sim_block *block = warp->block;
    warp->storage =
        block->spare_count ? block->spare_storage[--block->spare_count] : (sim_storage){0};
    warp->storage.frames.count = 0;
    warp->started = true;
    warp->path = NULL;
    if (sim_open_frame(warp, block->entry->function, warp->threads) == SIM_NOWHERE)
        return sim_blame(warp, first_site(block));
    warp->paths[0] = (sim_path){.lanes = warp->threads, .site = first_site(block)};
    warp->path_count = 1;
    sim_fill(warp->last_work.lane, first_site(block), SIM_ALL_LANES);
    return true;
}

static void end_warp(sim_warp *warp) {
    if (warp->started)
        warp->block->spare_storage[warp->block->spare_count++] = warp->storage;
    warp->started = false;
}

static void start_block(sim_block *block) {
    sim_dim3 cluster = block->cluster->index, size = block->launch->cluster;
    sim_dim3 at = sim_place_of((uint32_t)block->rank, size);
    block->index =
        (sim_dim3){cluster.x * size.x + at.x, cluster.y * size.y + at.y, cluster.z * size.z + at.z};
    memset(block->barriers, 0, sizeof block->barriers);
    sim_forget_flights(block);
    block->live_warps = (uint32_t)sim_low_bits(block->warp_count);
    block->cluster_arrivals = 0;
    for (int i = 0; i < block->warp_count; i++) {
        sim_warp *warp = &block->warps[i];
        warp->live = warp->threads;
        warp->carry = warp->awaited_phases = 0;
        warp->polled = warp->arrived = warp->waits_for_cluster = false;
    }
}

// Gives each warp that can run a turn.
static bool take_turns(sim_block *block, bool *any_ran) {
    for (int i = 0; i < block->warp_count; i++) {
        sim_warp *warp = &block->warps[i];
        if (!warp->live || (warp->started && !sim_can_run(warp)))
            continue;
        if ((!warp->started && !start_warp(warp)) || !sim_run_warp(warp))
            return false;
        if (!warp->live)
            end_warp(warp);
        if (!block->live_warps && !sim_check_end_block(warp->checker, block->rank, warp->fault))
            return sim_blame(warp, (uint32_t)warp->last_work.lane[0]);
        *any_ran = true;
    }
    return true;
}

static bool run_cluster(sim_cluster *cluster) {
    cluster->idle_polls = cluster->phases = 0;
    for (int rank = 0; rank < cluster->block_count; rank++)
        start_block(cluster->blocks[rank]);
    sim_block *first = cluster->blocks[0];
    const sim_launch *launch = first->launch;
    uint32_t shared_bytes = launch->kernel->static_shared_bytes + launch->dynamic_shared_bytes;
    if (!sim_check_begin_cluster(launch->checker, first->index, shared_bytes, first->warps->fault))
        return sim_blame(first->warps, first_site(first));

    for (bool any_ran = true; any_ran;) {
        any_ran = false;
        for (int rank = 0; rank < cluster->block_count; rank++)
            if (!take_turns(cluster->blocks[rank], &any_ran))
                return false;
    }
    // Of blocks that are stuck, one that the cluster's barrier waits for is the cause.
    sim_block *stuck = NULL;
    for (int rank = 0; rank < cluster->block_count; rank++) {
        sim_block *block = cluster->blocks[rank];
        if (block->live_warps && (!stuck || !sim_is_awaited_by_cluster(stuck)))
            stuck = block;
    }
    return !stuck || sim_report_deadlock(stuck);
}

static bool run_grid(sim_cluster *cluster, const sim_launch *launch) {
    sim_dim3 grid = launch->grid, size = launch->cluster, *at = &cluster->index;
    for (at->z = 0; at->z < grid.z / size.z; at->z++)
        for (at->y = 0; at->y < grid.y / size.y; at->y++)
            for (at->x = 0; at->x < grid.x / size.x; at->x++)
                if (!run_cluster(cluster))
                    return false;
    return true;
}

// Makes the cluster's block of that rank ready for the launch. False if memory is short.
static bool prepare_block(sim_cluster *cluster, int rank, const sim_launch *launch,
                          gpusim_counters *counters, sim_fault *fault) {
    if (!cluster->blocks[rank])
        cluster->blocks[rank] = gr_alloc(1, sizeof(sim_block));
    sim_block *block = cluster->blocks[rank];
    if (!block)
        return false;
    int threads = (int)sim_volume(launch->block);
    block->launch = launch;
    block->entry = (const sim_entry *)launch->kernel;
    block->module = block->entry->module;
    block->counters = counters;
    block->cluster = cluster;
    block->rank = rank;
    block->ticks = 0;
    block->warp_count = (threads + SIM_WARP_SIZE - 1) / SIM_WARP_SIZE;
    for (int i = 0; i < block->warp_count; i++) {
        sim_warp *warp = &block->warps[i];
        warp->banks[0] = block->module->constants.items;
        warp->block = block;
        warp->checker = launch->checker;
        warp->fault = fault;
        warp->code = block->module->code.items;
        warp->index = i;
        warp->number = rank * block->warp_count + i;
        warp->threads = (uint32_t)sim_low_bits(threads - i * SIM_WARP_SIZE);
    }
    return true;
}

bool sim_run(const sim_launch *launch, gpusim_counters *counters, sim_fault *fault) {
    sim_module *module = ((const sim_entry *)launch->kernel)->module;
    sim_cluster *cluster = atomic_exchange(&module->spare_cluster, NULL);
    if (!cluster)
        cluster = gr_alloc(1, sizeof *cluster);
    int count = (int)sim_volume(launch->cluster), ready = 0;
    while (cluster && ready < count && prepare_block(cluster, ready, launch, counters, fault))
        ready++;
    if (!cluster || ready < count) {
        sim_cluster_destroy(cluster);
        return sim_fail(fault, SIM_NO_MEMORY, 0, "the host has no memory for a block");
    }

    cluster->block_count = count;
    cluster->arriving = (sim_arrivals){0};
    bool finished = run_grid(cluster, launch);
    for (int rank = 0; rank < count; rank++)
        for (int i = 0; i < cluster->blocks[rank]->warp_count; i++)
            end_warp(&cluster->blocks[rank]->warps[i]);
    sim_cluster_destroy(atomic_exchange(&module->spare_cluster, cluster));
    return finished;
}
