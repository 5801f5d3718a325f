// A kernel and a launch of it: what the driver, the engine and the checker all know of them.
#pragma once

#include "checks/checker.h"

#include <gpusim.h>

typedef struct sim_parameter {
    uint32_t offset, size;
} sim_parameter;

typedef struct sim_kernel {
    const char *name;
    const sim_parameter *parameters;
    uint32_t parameter_count, parameter_bytes;
    uint32_t static_shared_bytes, local_bytes;
    uint32_t max_threads;                     // from .maxntid, or 0
    sim_dim3 required_block;                  // from .reqntid, or zeros
    sim_dim3 required_cluster;                // from .reqnctapercluster, or zeros
    uint32_t max_cluster;                     // from .maxclusterrank, or 0
    bool needs_cluster, grid_counts_clusters; // .explicitcluster, and .blocksareclusters
    int ptx_target;                           // 75 for .target sm_75
    // Names an instruction: "kernel.cu:12", or "PTX line 80" without line information.
    void (*describe_site)(const struct sim_kernel *kernel, int site, char *text, size_t size);
} sim_kernel;

typedef struct sim_launch {
    const sim_kernel *kernel;
    sim_dim3 grid, block, cluster; // a launch without clusters has one block in each
    bool has_clusters;
    uint32_t dynamic_shared_bytes;
    const void *parameters;
    int wmma_layout; // 0 or 1
    sim_checker *checker;
} sim_launch;
