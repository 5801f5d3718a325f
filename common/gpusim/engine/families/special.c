// The special registers, such as %tid.x.
#include "engine/families/families.h"

typedef enum special {
    THREAD,
    BLOCK_SIZE,
    BLOCK,
    GRID_SIZE,
    CLUSTER,
    CLUSTER_COUNT,
    BLOCK_IN_CLUSTER,
    CLUSTER_SIZE,
    RANK,
    RANK_COUNT,
    HAS_CLUSTERS,
    LANE,
    WARP,
    WARP_LIMIT,
    LANES_EQ,
    LANES_LT,
    LANES_LE,
    LANES_GT,
    LANES_GE,
    CLOCK,
    CLOCK_HIGH,
    DYNAMIC_SHARED,
    TOTAL_SHARED,
    ZERO,
    ONE,
} special;

// There is one multiprocessor.
static const char *const names[] = {
    [THREAD] = "%tid",
    [BLOCK_SIZE] = "%ntid",
    [BLOCK] = "%ctaid",
    [GRID_SIZE] = "%nctaid",
    [CLUSTER] = "%clusterid",
    [CLUSTER_COUNT] = "%nclusterid",
    [BLOCK_IN_CLUSTER] = "%cluster_ctaid",
    [CLUSTER_SIZE] = "%cluster_nctaid",
    [RANK] = "%cluster_ctarank",
    [RANK_COUNT] = "%cluster_nctarank",
    [HAS_CLUSTERS] = "%is_explicit_cluster",
    [LANE] = "%laneid",
    [WARP] = "%warpid",
    [WARP_LIMIT] = "%nwarpid",
    [LANES_EQ] = "%lanemask_eq",
    [LANES_LT] = "%lanemask_lt",
    [LANES_LE] = "%lanemask_le",
    [LANES_GT] = "%lanemask_gt",
    [LANES_GE] = "%lanemask_ge",
    [CLOCK] = "%clock %clock64 %globaltimer %globaltimer_lo",
    [CLOCK_HIGH] = "%clock_hi %globaltimer_hi",
    [DYNAMIC_SHARED] = "%dynamic_smem_size",
    [TOTAL_SHARED] = "%total_smem_size %aggr_smem_size",
    [ZERO] = "%smid",
    [ONE] = "%nsmid %gridid",
};

void sim_find_special(sim_term *term, int component) {
    static const char *const lacking[] = {"%envreg", "%pm", "%reserved_smem", "%current_graph"};
    for (size_t i = 0; i < sizeof lacking / sizeof *lacking; i++)
        if (strncmp(term->name.start, lacking[i], strlen(lacking[i])) == 0)
            term->kind = SIM_TERM_OPAQUE;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (sim_word_index(term->name, names[i]) >= 0) {
            term->kind = i <= CLUSTER_SIZE && component < 0 ? SIM_TERM_OPAQUE : SIM_TERM_SPECIAL;
            term->value = 4 * i + (size_t)(component < 0 ? 0 : component);
            return;
        }
    }
}

static uint32_t component_of(sim_dim3 vector, uint32_t component) {
    return (const uint32_t[]){vector.x, vector.y, vector.z, 0}[component];
}

static uint64_t uniform_value(const sim_warp *warp, special which, uint32_t component) {
    const sim_launch *launch = warp->block->launch;
    switch (which) {
    case BLOCK_SIZE:
        return component_of(launch->block, component);
    case BLOCK:
        return component_of(warp->block->index, component);
    case GRID_SIZE:
        return component_of(launch->grid, component);
    case CLUSTER:
        return component_of(warp->block->cluster->index, component);
    case CLUSTER_COUNT:
        return component_of((sim_dim3){launch->grid.x / launch->cluster.x,
                                       launch->grid.y / launch->cluster.y,
                                       launch->grid.z / launch->cluster.z},
                            component);
    case BLOCK_IN_CLUSTER:
        return component_of(sim_place_of((uint32_t)warp->block->rank, launch->cluster), component);
    case CLUSTER_SIZE:
        return component_of(launch->cluster, component);
    case RANK:
        return (uint64_t)warp->block->rank;
    case RANK_COUNT:
        return sim_volume(launch->cluster);
    case HAS_CLUSTERS:
        return launch->has_clusters;
    case WARP:
        return (uint64_t)warp->index;
    case WARP_LIMIT:
        return SIM_MAX_WARPS;
    // The clocks tell no time. They only advance, so that a loop which waits on one ends.
    case CLOCK:
        return warp->block->ticks += 1024;
    case CLOCK_HIGH:
        return warp->block->ticks >> 32;
    case DYNAMIC_SHARED:
        return launch->dynamic_shared_bytes;
    case TOTAL_SHARED:
        return launch->dynamic_shared_bytes + launch->kernel->static_shared_bytes;
    default:
        return which == ONE;
    }
}

static void thread_indices(const sim_warp *warp, uint32_t component, uint64_t *values) {
    sim_dim3 size = warp->block->launch->block, at = sim_thread_index(warp, 0);
    for (int lane = 0; lane < SIM_WARP_SIZE; lane++) {
        values[lane] = component == 0 ? at.x : component == 1 ? at.y : component == 2 ? at.z : 0;
        if (++at.x < size.x)
            continue;
        at.x = 0;
        if (++at.y == size.y) {
            at.y = 0;
            at.z++;
        }
    }
}

bool sim_read_special(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    special which = (special)(in->value / 4);
    uint64_t *row = sim_values(warp, in, 0);
    if (which == THREAD) {
        uint64_t values[SIM_WARP_SIZE];
        thread_indices(warp, in->value % 4, values);
        sim_write(row, values, lanes);
    } else if (which == LANE || (which >= LANES_EQ && which <= LANES_GE)) {
        SIM_EACH_LANE (lane, lanes) {
            uint32_t own = 1U << lane, below = own - 1;
            const uint32_t masks[] = {own, below, below | own, ~(below | own), ~below};
            row[lane] = which == LANE ? lane : masks[which - LANES_EQ];
        }
    } else {
        sim_fill(row, uniform_value(warp, which, in->value % 4), lanes);
    }
    return true;
}
