// What gpusim offers beyond the CUDA driver API: its counters. They describe the PTX, not the
// machine code that a GPU would make of it, and they are never a time.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Later versions only append.
typedef struct gpusim_counters {
    uint64_t launches;
    uint64_t warp_instructions, thread_instructions;
    uint64_t branches, divergent_branches;
    // For each warp-wide access to global memory: the distinct bytes that its threads asked for,
    // and the 32-byte sectors that hold them.
    uint64_t load_bytes, load_sectors, store_bytes, store_sectors;
    // Warp-wide accesses to shared memory, and the extra passes that bank conflicts added to them.
    uint64_t shared_accesses, bank_conflicts;
    // The 4-byte words of global memory that each launch reads, and those that it writes, in bytes.
    // Each counts once, however often the launch touches it.
    uint64_t distinct_load_bytes, distinct_store_bytes;
    uint64_t matrix_operations; // of the tensor cores, where a multiply-add is two
} gpusim_counters;

#ifdef __cplusplus
extern "C" {
#endif

// The sums over the finished launches of the kernel of that name, or of all kernels for NULL, since
// the last reset. `size` is sizeof *counters.
void gpusimGetCounters(const char *kernel, gpusim_counters *counters, size_t size);
void gpusimResetCounters(void);

#ifdef __cplusplus
}
#endif
