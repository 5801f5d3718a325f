// The shape of a launch's clusters, and its limits.
#include "driver/driver.h"

#include <limits.h>
#include <string.h>

const sim_dim3 *sim_cluster_asked(const CUlaunchConfig *config, sim_dim3 *storage) {
    const sim_dim3 *asked = NULL;
    for (const CUlaunchAttribute *a = config->attrs; a && a < config->attrs + config->numAttrs;
         a++) {
        if (a->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
            *storage =
                (sim_dim3){a->value.clusterDim.x, a->value.clusterDim.y, a->value.clusterDim.z};
            asked = storage;
        }
    }
    return asked;
}

static bool multiply(uint32_t *size, uint32_t factor, uint32_t limit) {
    bool fits = *size <= limit / factor;
    *size *= fits ? factor : 1;
    return fits;
}

const char *sim_choose_cluster(sim_launch *launch, const sim_dim3 *asked) {
    const sim_kernel *kernel = launch->kernel;
    const sim_dim3 *required = kernel->required_cluster.x ? &kernel->required_cluster : NULL;
    launch->has_clusters = asked || required;
    sim_dim3 size = launch->cluster = asked ? *asked : required ? *required : (sim_dim3){1, 1, 1};
    sim_dim3 *grid = &launch->grid;
    if (asked && required && memcmp(asked, required, sizeof size) != 0)
        return "the cluster is not the one that the kernel's .reqnctapercluster requires";
    if (kernel->needs_cluster && !launch->has_clusters)
        return "the kernel has .explicitcluster, and the launch gives no cluster";
    if (size.x > SIM_MAX_CLUSTER || size.y > SIM_MAX_CLUSTER || size.z > SIM_MAX_CLUSTER ||
        sim_volume(size) < 1 || sim_volume(size) > SIM_MAX_CLUSTER)
        return "a cluster has 1 to 8 blocks";
    if (sim_volume(size) > 1 && sim_machine()->architecture->number < 90)
        return "clusters need sm_90";
    if (kernel->max_cluster && sim_volume(size) > kernel->max_cluster)
        return "the cluster is larger than the kernel's .maxclusterrank";
    if (kernel->grid_counts_clusters &&
        !(multiply(&grid->x, size.x, INT_MAX) && multiply(&grid->y, size.y, SIM_MAX_GRID_YZ) &&
          multiply(&grid->z, size.z, SIM_MAX_GRID_YZ)))
        return "the clusters have more blocks than a grid may";
    if (grid->x % size.x || grid->y % size.y || grid->z % size.z)
        return "the grid is no whole number of clusters";
    return NULL;
}

// An upper bound: a card's multiprocessors come in groups, and a cluster must lie within one.
CUresult cuOccupancyMaxActiveClusters(int *numClusters, CUfunction func,
                                      const CUlaunchConfig *config) {
    SIM_REQUIRE(numClusters && config);
    int blocks;
    SIM_TRY(cuOccupancyMaxActiveBlocksPerMultiprocessor(
        &blocks, func, (int)(config->blockDimX * config->blockDimY * config->blockDimZ),
        config->sharedMemBytes));
    SIM_LOCK();
    sim_launch launch = {.kernel = func->kernel,
                         .grid = {config->gridDimX, config->gridDimY, config->gridDimZ}};
    sim_dim3 asked;
    if (sim_choose_cluster(&launch, sim_cluster_asked(config, &asked)) || !launch.has_clusters)
        return CUDA_ERROR_INVALID_CLUSTER_SIZE;
    *numClusters =
        blocks * sim_machine()->architecture->processors / (int)sim_volume(launch.cluster);
    return CUDA_SUCCESS;
}
