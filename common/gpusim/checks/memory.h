// The address space of all devices: what is allocated, and which bytes have been written.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Device addresses start above any host pointer, so that the host cannot follow one by mistake.
// They lie far apart and are never used twice: an overrun or a stale pointer hits nothing.
#define SIM_FIRST_DEVICE_ADDRESS (UINT64_C(1) << 48)

enum { SIM_HOST = -1 };

// The last write to a 4-byte word, and one read of it, each a record of checks/state.h.
typedef struct sim_cell {
    uint64_t write, read;
} sim_cell;

typedef struct sim_allocation {
    uint64_t address;
    size_t size;
    int device; // or SIM_HOST for pinned memory, whose address is its host pointer
    char *host;
    uint8_t *written;                // for each word, a bit for each byte; NULL for pinned memory
    sim_cell *cells;                 // NULL until a kernel touches the allocation
    uint32_t last_launch, last_copy; // the times at which they last touched it
    void *owner;                     // the driver's
} sim_allocation;

// Zeroed memory that costs nothing until it is touched. From 64 KiB on it starts on a page.
enum { SIM_LAZY_BYTES = 1 << 16 };
void *sim_lazy_alloc(size_t bytes);
void sim_lazy_free(void *block, size_t bytes);

// These return NULL if the host's memory is short. `pinned` stays the caller's.
sim_allocation *sim_allocate(int device, size_t size, size_t alignment);
sim_allocation *sim_pin(void *pinned, size_t size);
void sim_release(sim_allocation *allocation);

sim_allocation *sim_allocation_at(uint64_t address); // or NULL
bool sim_any_allocation_in(uint64_t address, size_t size);

// "at offset 260 of an allocation of 256 bytes"
void sim_describe_address(uint64_t address, char *text, size_t size);

bool sim_add_cells(sim_allocation *allocation);
void sim_drop_all_cells(void);

// Gives bytes of `to` the written state of those of `from`, or marks them written for NULL.
void sim_carry_written(sim_allocation *to, size_t to_offset, const sim_allocation *from,
                       size_t from_offset, size_t size);
