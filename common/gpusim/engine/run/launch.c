// Runs a grid, one block after another, and the warps of a block in turns.
#include "base/alloc.h"
#include "engine/run/machine.h"

void sim_block_destroy(sim_block *block) {
    if (!block)
        return;
    for (int i = 0; i < block->spare_count; i++)
        sim_storage_free(&block->spare_storage[i]);
    sim_free_flights(block);
    gr_free(block->exchange.items);
    gr_free(block->search.items);
    gr_free(block);
}

sim_dim3 sim_thread_index(const sim_warp *warp, int lane) {
    sim_dim3 size = warp->block->launch->block;
    uint32_t thread = (uint32_t)(warp->index * SIM_WARP_SIZE + lane);
    return (sim_dim3){thread % size.x, thread / size.x % size.y, thread / size.x / size.y};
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

static bool run_block(sim_block *block) {
    const sim_launch *launch = block->launch;
    uint32_t shared_bytes = launch->kernel->static_shared_bytes + launch->dynamic_shared_bytes;
    if (!sim_check_begin_block(launch->checker, block->index, shared_bytes, block->warps->fault))
        return sim_blame(block->warps, first_site(block));
    memset(block->barriers, 0, sizeof block->barriers);
    sim_forget_flights(block);
    block->live_warps = (uint32_t)sim_low_bits(block->warp_count);
    block->idle_polls = 0;
    for (int i = 0; i < block->warp_count; i++) {
        sim_warp *warp = &block->warps[i];
        warp->live = warp->threads;
        warp->carry = 0;
        warp->polled = warp->arrived = false;
    }

    while (block->live_warps) {
        bool any_ran = false;
        for (int i = 0; i < block->warp_count; i++) {
            sim_warp *warp = &block->warps[i];
            if (!warp->live || (warp->started && !sim_can_run(warp)))
                continue;
            if ((!warp->started && !start_warp(warp)) || !sim_run_warp(warp))
                return false;
            if (!warp->live)
                end_warp(warp);
            any_ran = true;
        }
        if (!any_ran)
            return sim_report_deadlock(block);
    }
    return true;
}

static bool run_grid(sim_block *block) {
    sim_dim3 grid = block->launch->grid, *at = &block->index;
    for (at->z = 0; at->z < grid.z; at->z++)
        for (at->y = 0; at->y < grid.y; at->y++)
            for (at->x = 0; at->x < grid.x; at->x++)
                if (!run_block(block))
                    return false;
    return true;
}

bool sim_run(const sim_launch *launch, gpusim_counters *counters, sim_fault *fault) {
    const sim_entry *entry = (const sim_entry *)launch->kernel;
    sim_module *module = entry->module;
    uint64_t threads = (uint64_t)launch->block.x * launch->block.y * launch->block.z;
    if (threads == 0 || threads > (uint64_t)SIM_MAX_WARPS * SIM_WARP_SIZE)
        return sim_fail(fault, SIM_UNSUPPORTED, 0, "a block must have 1 to 1024 threads");
    sim_block *block = atomic_exchange(&module->spare_block, NULL);
    if (!block)
        block = gr_alloc(1, sizeof *block);
    if (!block)
        return sim_fail(fault, SIM_NO_MEMORY, 0, "the host has no memory for a block");

    block->launch = launch;
    block->entry = entry;
    block->module = module;
    block->counters = counters;
    block->ticks = 0;
    block->warp_count = (int)(threads + SIM_WARP_SIZE - 1) / SIM_WARP_SIZE;
    for (int i = 0; i < block->warp_count; i++) {
        sim_warp *warp = &block->warps[i];
        warp->banks[0] = module->constants.items;
        warp->block = block;
        warp->checker = launch->checker;
        warp->fault = fault;
        warp->code = module->code.items;
        warp->index = i;
        warp->threads = (uint32_t)sim_low_bits((int)threads - i * SIM_WARP_SIZE);
    }
    bool finished = run_grid(block);
    for (int i = 0; i < block->warp_count; i++)
        end_warp(&block->warps[i]);
    sim_block_destroy(atomic_exchange(&module->spare_block, block));
    return finished;
}
