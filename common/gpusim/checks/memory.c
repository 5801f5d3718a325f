// Allocations, kept in the order of their addresses.
#include "checks/memory.h"

#include "base/alloc.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { GAP = 1 << 28, NEAR = 1 << 24, REMEMBERED = 64 };

static sim_allocation **allocations;
static size_t count, capacity;
static uint64_t next_address = SIM_FIRST_DEVICE_ADDRESS + GAP;

// The latest releases, so that a report can call a stale pointer by its name.
static struct { uint64_t address, size; } released[REMEMBERED];
static size_t release_count;

void *sim_lazy_alloc(size_t bytes) {
    if (bytes < SIM_LAZY_BYTES)
        return gr_alloc(bytes, 1);
    void *block = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return block == MAP_FAILED ? NULL : block;
}

void sim_lazy_free(void *block, size_t bytes) {
    if (bytes < SIM_LAZY_BYTES)
        gr_free(block);
    else if (block)
        munmap(block, bytes);
}

static size_t words_in(size_t size) {
    return (size + 3) / 4;
}

// A pinned range may start in the middle of a word, so it can reach into one more.
static size_t cell_bytes(const sim_allocation *allocation) {
    return (words_in(allocation->size) + 1) * sizeof(sim_cell);
}

// How many allocations start at or below the address.
static size_t rank(uint64_t address) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (allocations[middle]->address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static sim_allocation *insert(sim_allocation fields) {
    void *grown = gr_grow(allocations, &capacity, count + 1, sizeof(void *));
    if (!grown)
        return NULL;
    allocations = grown;
    sim_allocation *allocation = gr_alloc(1, sizeof *allocation);
    if (!allocation)
        return NULL;
    *allocation = fields;
    size_t at = rank(fields.address);
    memmove(allocations + at + 1, allocations + at, (count++ - at) * sizeof(void *));
    return allocations[at] = allocation;
}

sim_allocation *sim_allocate(int device, size_t size, size_t alignment) {
    // No better aligned than was asked, so that a program cannot come to rely on more.
    sim_allocation fields = {.address = next_address + alignment,
                             .size = size,
                             .device = device,
                             .host = sim_lazy_alloc(size),
                             .written = sim_lazy_alloc(words_in(size))};
    sim_allocation *allocation = fields.host && fields.written ? insert(fields) : NULL;
    if (allocation) {
        next_address += (2 * size / GAP + 2) * GAP;
    } else {
        sim_lazy_free(fields.host, size);
        sim_lazy_free(fields.written, words_in(size));
    }
    return allocation;
}

sim_allocation *sim_pin(void *pinned, size_t size) {
    return insert((sim_allocation){
        .address = (uintptr_t)pinned, .size = size, .device = SIM_HOST, .host = pinned});
}

void sim_release(sim_allocation *allocation) {
    size_t after = rank(allocation->address);
    memmove(allocations + after - 1, allocations + after, (count-- - after) * sizeof(void *));
    released[release_count % REMEMBERED].address = allocation->address;
    released[release_count++ % REMEMBERED].size = allocation->size;
    if (allocation->device != SIM_HOST) {
        sim_lazy_free(allocation->host, allocation->size);
        sim_lazy_free(allocation->written, words_in(allocation->size));
    }
    sim_lazy_free(allocation->cells, cell_bytes(allocation));
    gr_free(allocation);
}

static sim_allocation *at_or_below(uint64_t address) {
    size_t after = rank(address);
    return after ? allocations[after - 1] : NULL;
}

sim_allocation *sim_allocation_at(uint64_t address) {
    sim_allocation *below = at_or_below(address);
    return below && address - below->address < below->size ? below : NULL;
}

bool sim_any_allocation_in(uint64_t address, size_t size) {
    const sim_allocation *below = at_or_below(address + size - 1);
    return below && below->address + below->size > address;
}

void sim_describe_address(uint64_t address, char *text, size_t size) {
    for (size_t i = 0; i < REMEMBERED; i++)
        if (address - released[i].address < released[i].size) {
            snprintf(text, size, "in an allocation of %" PRIu64 " bytes that has been freed",
                     released[i].size);
            return;
        }
    const sim_allocation *near = at_or_below(address + NEAR);
    if (near && address < near->address + 2 * near->size + NEAR)
        snprintf(text, size, "at offset %" PRId64 " of an allocation of %zu bytes",
                 (int64_t)(address - near->address), near->size);
    else
        snprintf(text, size, "at 0x%" PRIx64 ", in no allocation,", address);
}

bool sim_add_cells(sim_allocation *allocation) {
    if (!allocation->cells)
        allocation->cells = sim_lazy_alloc(cell_bytes(allocation));
    return allocation->cells != NULL;
}

void sim_drop_all_cells(void) {
    for (size_t i = 0; i < count; i++) {
        sim_allocation *allocation = allocations[i];
        sim_lazy_free(allocation->cells, cell_bytes(allocation));
        allocation->cells = NULL;
        allocation->last_launch = allocation->last_copy = 0;
    }
}

void sim_carry_written(sim_allocation *to, size_t to_offset, const sim_allocation *from,
                       size_t from_offset, size_t size) {
    const uint8_t *source = from ? from->written : NULL;
    for (size_t done = 0; to->written && done < size;) {
        size_t at = to_offset + done, source_at = from_offset + done, words = (size - done) / 4;
        uint8_t *word = &to->written[at / 4];
        if (words && at % 4 == 0 && (!source || source_at % 4 == 0)) {
            if (source)
                memmove(word, source + source_at / 4, words);
            else
                memset(word, 0xf, words);
            done += 4 * words;
        } else {
            unsigned bit = source ? source[source_at / 4] >> source_at % 4 & 1 : 1;
            *word = (*word & ~(1U << at % 4)) | bit << at % 4;
            done++;
        }
    }
}
