// The engine's only way to global and shared memory. The checker owns both, so it sees every
// access: it checks bounds, alignment, initialization and races, and counts sectors and bank
// conflicts. The driver begins it for each launch. The engine runs one cluster at a time.
// Warps and threads are numbered through the whole cluster, in the order of its blocks' ranks.
#pragma once

#include "fault.h"

#include <stddef.h>

typedef struct sim_checker sim_checker;

// Generic addresses of shared, local, constant and parameter memory lie below this, and every
// global address at or above it. A global address is also its own generic address.
#define SIM_FIRST_GLOBAL_ADDRESS (UINT64_C(1) << 40)

typedef enum sim_access_kind { SIM_READ, SIM_WRITE, SIM_UPDATE } sim_access_kind;

// One instruction of one warp.
typedef struct sim_access {
    sim_access_kind kind;
    // An atomic, or volatile, relaxed, acquire or release. Two of these never race with each other.
    bool strong;
    bool acquire, release;
    uint32_t size; // bytes for each lane, a power of two, and the alignment they need
    int warp;
    int owner;     // of shared memory: the rank of its block
    bool by_proxy; // it is a read of wgmma or TMA, which go through the asynchronous proxy
    uint32_t lanes;
    const uint64_t *addresses; // by lane; for shared memory, offsets in the owner's
    int site;                  // the instruction, for the kernel's describe_site
    // For a write, its values by element and then by lane: threads that store the same value do not
    // race. Without them, threads that store to one place by the same instruction are taken to
    // agree.
    const uint64_t *const *stored;
    uint32_t element_size;
    bool swap; // a compare-and-swap, whose first guess may come from an ordinary read
} sim_access;

// Each fills in, for the active lanes, where the bytes are on the host. The engine then moves them.
bool sim_check_global(sim_checker *checker, const sim_access *access, char **host,
                      sim_fault *fault);
bool sim_check_shared(sim_checker *checker, const sim_access *access, char **host,
                      sim_fault *fault);

// A new cluster starts, with shared memory that has not been written; one of its blocks ends.
bool sim_check_begin_cluster(sim_checker *checker, sim_dim3 first_block, uint32_t shared_bytes,
                             sim_fault *fault);
bool sim_check_end_block(sim_checker *checker, int rank, sim_fault *fault);

// What orders accesses. At a barrier, what the `arrived` warps did before it happens before what
// the `waiting` warps do after it; both are sets of the warps of the block of that rank.
void sim_check_barrier(sim_checker *checker, int rank, uint32_t arrived, uint32_t waiting);

// For each warp, a time before which all that it did is ordered before some point, and one before
// which its stores have also passed a proxy fence on the way there.
typedef struct sim_warp_clock {
    uint32_t times[SIM_MAX_CLUSTER * SIM_MAX_WARPS], fenced[SIM_MAX_CLUSTER * SIM_MAX_WARPS];
} sim_warp_clock;

// A barrier in two halves, for a warp that arrives and goes on: only what it did before it arrived
// is ordered before those that wait. The caller keeps the arrivals, which start as zeros.
typedef sim_warp_clock sim_arrivals;

void sim_check_arrive(sim_checker *checker, sim_arrivals *arrivals, int warp);
void sim_check_wait(sim_checker *checker, const sim_arrivals *arrivals, int warp);

// The cluster's barrier. A relaxed arrival orders only what came before the warp's last fence.
void sim_check_relaxed_arrive(sim_checker *checker, sim_arrivals *arrivals, int warp);
void sim_check_cluster_met(sim_checker *checker);
void sim_check_cluster_wait(sim_checker *checker, const sim_arrivals *arrivals, int warp);

void sim_check_warp_barrier(sim_checker *checker, int warp, uint32_t lanes);
void sim_check_fence(sim_checker *checker, int warp, uint32_t lanes);
void sim_check_proxy_fence(sim_checker *checker, int warp);

// Whole words of shared memory that asynchronous work writes or reads. Its access is checked like
// any other first. From then until it lands, to read what it writes or to write them is a race.
typedef struct sim_span {
    uint32_t offset, bytes;
    int owner, thread, site;
    bool writes;
} sim_span;

void sim_check_takeoff(sim_checker *checker, const sim_span *span);
void sim_check_landing(sim_checker *checker, const sim_span *span);
