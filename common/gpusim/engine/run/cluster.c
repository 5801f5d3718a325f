// The barrier of a cluster. It has two halves: a warp arrives and goes on, and later waits until
// every warp of the cluster has arrived or exited.
#include "engine/run/machine.h"

static bool is_waiting(const sim_warp *warp) {
    return warp->live && warp->waits_for_cluster;
}

static void leave(sim_warp *warp) {
    sim_check_cluster_wait(warp->checker, &warp->block->cluster->completed, warp->number);
    warp->awaited_phases = 0;
    warp->waits_for_cluster = false;
    sim_pass_barrier(warp);
}

bool sim_is_awaited_by_cluster(const sim_block *block) {
    return block->live_warps & ~block->cluster_arrivals;
}

void sim_settle_cluster(sim_cluster *cluster) {
    bool any = false;
    for (int rank = 0; rank < cluster->block_count; rank++) {
        if (sim_is_awaited_by_cluster(cluster->blocks[rank]))
            return;
        any |= cluster->blocks[rank]->cluster_arrivals != 0;
    }
    if (!any)
        return;

    for (int rank = 0; rank < cluster->block_count; rank++) {
        sim_block *block = cluster->blocks[rank];
        SIM_EACH_LANE (index, (uint32_t)sim_low_bits(block->warp_count) & ~block->cluster_arrivals)
            sim_check_arrive(block->launch->checker, &cluster->arriving,
                             block->warps[index].number);
        block->cluster_arrivals = 0;
    }
    sim_check_cluster_met(cluster->blocks[0]->launch->checker);
    cluster->completed = cluster->arriving;
    cluster->phases++;
    cluster->idle_polls = 0;
    for (int rank = 0; rank < cluster->block_count; rank++)
        for (int index = 0; index < cluster->blocks[rank]->warp_count; index++)
            if (is_waiting(&cluster->blocks[rank]->warps[index]))
                leave(&cluster->blocks[rank]->warps[index]);
}

static bool refuse(sim_warp *warp, const sim_path *path, const char *why) {
    sim_fail(warp->fault, SIM_BARRIER, sim_first_lane(path->lanes), "%s", why);
    return sim_blame(warp, path->site);
}

bool sim_reach_cluster_barrier(sim_warp *warp, const sim_path *path) {
    const sim_instruction *in = &warp->code[path->site];
    sim_block *block = warp->block;
    sim_cluster *cluster = block->cluster;
    if (in->mode == SIM_BARRIER_ARRIVE) {
        if (block->cluster_arrivals >> warp->index & 1)
            return refuse(warp, path,
                          "the thread arrives twice in one phase of the cluster's barrier");
        (in->flags & SIM_BARRIER_RELAXED ? sim_check_relaxed_arrive : sim_check_arrive)(
            warp->checker, &cluster->arriving, warp->number);
        block->cluster_arrivals |= 1U << warp->index;
        warp->awaited_phases = cluster->phases + 1;
        sim_pass_barrier(warp);
        sim_settle_cluster(cluster);
    } else if (!warp->awaited_phases) {
        return refuse(warp, path,
                      "the thread waits at the cluster's barrier, where it has not arrived");
    } else if (warp->awaited_phases <= cluster->phases) {
        leave(warp);
    } else {
        warp->arrived = warp->waits_for_cluster = true;
    }
    return true;
}
