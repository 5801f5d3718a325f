// What an access would cost a GPU's memory system: sectors moved, and passes over the banks.
#include "checks/state.h"

enum { SECTOR = 32, BANKS = 32, BANK_WIDTH = 4, SLOTS = 64 };

// A set of at most 32 numbers.
typedef struct small_set {
    uint64_t used;
    uint64_t keys[SLOTS];
} small_set;

// Returns whether the key was new.
static inline bool add(small_set *set, uint64_t key) {
    unsigned slot = key * UINT64_C(0x9e3779b97f4a7c15) >> 58;
    for (; set->used >> slot & 1; slot = (slot + 1) % SLOTS)
        if (set->keys[slot] == key)
            return false;
    set->used |= UINT64_C(1) << slot;
    set->keys[slot] = key;
    return true;
}

// Counts the distinct addresses, and the distinct sectors that they start in.
static void count_distinct(const sim_access *access, uint32_t *places, uint32_t *sectors) {
    // Most warps walk upwards, and then each address need only be compared with the one before.
    uint64_t previous = 0;
    uint32_t rest = access->lanes, place_count = 0, sector_count = 0;
    for (; rest; rest &= rest - 1) {
        uint64_t address = access->addresses[__builtin_ctz(rest)];
        if (address < previous)
            break;
        place_count += address != previous;
        sector_count += address / SECTOR != previous / SECTOR;
        previous = address;
    }
    if (rest) {
        small_set place_set, sector_set;
        place_set.used = sector_set.used = place_count = sector_count = 0;
        for (rest = access->lanes; rest; rest &= rest - 1) {
            uint64_t address = access->addresses[__builtin_ctz(rest)];
            if (add(&place_set, address)) {
                place_count++;
                sector_count += add(&sector_set, address / SECTOR);
            }
        }
    }
    *places = place_count;
    *sectors = sector_count;
}

void sim_count_sectors(const sim_access *access, gpusim_counters *counters) {
    uint32_t places, sectors;
    count_distinct(access, &places, &sectors);
    bool load = access->kind == SIM_READ;
    *(load ? &counters->load_bytes : &counters->store_bytes) += places * access->size;
    *(load ? &counters->load_sectors : &counters->store_sectors) +=
        sectors * ((access->size + SECTOR - 1) / SECTOR);
}

// The passes that these lanes need: the most distinct words that they want from any one bank.
// A wide access takes a run of banks, so it is counted in units of 2^shift bytes.
static uint32_t passes(const uint64_t *addresses, uint32_t lanes, int shift) {
    const uint64_t bank_mask = (BANKS * BANK_WIDTH - 1) >> shift;
    uint64_t wanted[BANKS];
    uint32_t used = 0, rest = lanes;
    for (; rest; rest &= rest - 1) {
        uint64_t unit = addresses[__builtin_ctz(rest)] >> shift, bank = unit & bank_mask;
        if (used >> bank & 1 && wanted[bank] != unit)
            break;
        used |= 1U << bank;
        wanted[bank] = unit;
    }
    if (!rest)
        return 1;

    small_set units;
    units.used = 0;
    uint8_t depths[BANKS] = {0}, deepest = 0;
    for (rest = lanes; rest; rest &= rest - 1) {
        uint64_t unit = addresses[__builtin_ctz(rest)] >> shift;
        if (add(&units, unit) && ++depths[unit & bank_mask] > deepest)
            deepest++;
    }
    return deepest;
}

// Whether each active lane wants what the lane `distance` away wants, if that one is active.
static bool paired(const sim_access *access, int distance) {
    for (uint32_t rest = access->lanes; rest; rest &= rest - 1) {
        int lane = __builtin_ctz(rest), partner = lane ^ distance;
        if (access->lanes >> partner & 1 && access->addresses[lane] != access->addresses[partner])
            return false;
    }
    return true;
}

void sim_count_bank_conflicts(const sim_access *access, gpusim_counters *counters) {
    if (!access->lanes)
        return;
    // A pass moves 128 bytes, so 8-byte accesses go by half warps and 16-byte ones by quarters.
    // A load whose lanes pair up goes in groups twice as large.
    uint32_t unit = access->size > BANK_WIDTH ? access->size : BANK_WIDTH;
    int group = unit < BANKS * BANK_WIDTH ? BANKS * BANK_WIDTH / unit : 1;
    if (group < SIM_WARP_SIZE && access->kind == SIM_READ &&
        (paired(access, 1) || paired(access, 2)))
        group *= 2;

    counters->shared_accesses++;
    for (int first = 0; first < SIM_WARP_SIZE; first += group) {
        uint32_t lanes = access->lanes & UINT32_MAX >> (SIM_WARP_SIZE - group) << first;
        counters->bank_conflicts += passes(access->addresses, lanes, __builtin_ctz(unit)) - 1;
    }
}
