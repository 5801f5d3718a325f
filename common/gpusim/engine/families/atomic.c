// atom and red. The lanes of a warp take their turns from the lowest up.
#include "engine/families/families.h"
#include "engine/run/memory.h"

#include <math.h>

enum { ADD, MIN, MAX, EXCH, CAS, AND, OR, XOR, INC, DEC };

static uint64_t combine_floats(int op, sim_type type, uint64_t old, uint64_t b, bool flush) {
    double x = sim_widen(flush ? sim_flush(old, type) : old, type);
    double y = sim_widen(flush ? sim_flush(b, type) : b, type);
    uint64_t bits = sim_narrow(op == ADD   ? x + y
                               : op == MIN ? fmin(x, y)
                                           : fmax(x, y),
                               type, SIM_NEAREST);
    return flush ? sim_flush(bits, type) : bits;
}

static uint64_t combine(const sim_instruction *in, uint64_t old, uint64_t b, uint64_t c,
                        bool global) {
    sim_type type = sim_types[in->type].element;
    if (sim_is_float(type) && in->mode <= MAX) {
        // Global memory's adder flushes f32 subnormals, and shared memory's does not.
        uint64_t low = combine_floats(in->mode, type, old, b, global && type == SIM_F32);
        if (type == in->type)
            return low;
        return low | combine_floats(in->mode, type, old >> 16, b >> 16, false) << 16;
    }
    old = sim_extend(old, type);
    b = sim_extend(b, type);
    bool less = sim_is_signed(type) ? (int64_t)b < (int64_t)old : b < old;
    switch (in->mode) {
    case ADD:
        return old + b;
    case MIN:
        return less ? b : old;
    case MAX:
        return less ? old : b;
    case CAS:
        return old == b ? c : old;
    case AND:
        return old & b;
    case OR:
        return old | b;
    case XOR:
        return old ^ b;
    case INC:
        return old >= b ? 0 : old + 1;
    case DEC:
        return old == 0 || old > b ? b : old - 1;
    default:
        return b;
    }
}

static bool update(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    uint64_t addresses[SIM_WARP_SIZE];
    char *host[SIM_WARP_SIZE];
    size_t size = (size_t)sim_bits(in->type) / 8;
    int b_at = in->result_count + 2, c_at = in->mode == CAS ? b_at + in->count : b_at;
    sim_addresses(warp, in, in->result_count, in->space, addresses);
    sim_access access = {.kind = SIM_UPDATE,
                         .strong = true,
                         .acquire = in->flags & SIM_ACQUIRE,
                         .release = in->flags & SIM_RELEASE,
                         .size = (uint32_t)size * in->count,
                         .lanes = lanes,
                         .addresses = addresses,
                         .swap = in->mode == CAS};
    if (!sim_locate(warp, in->space, access, host))
        return false;
    bool changed = false;
    SIM_EACH_LANE (lane, lanes) {
        uint64_t old[8] = {0}, fresh[8] = {0};
        bool matches = true; // a 128-bit cas swaps both halves or neither
        for (int i = 0; i < in->count; i++) {
            uint64_t b = sim_values(warp, in, b_at + i)[lane];
            memcpy(&old[i], host[lane] + i * size, size);
            fresh[i] = combine(in, old[i], b, sim_values(warp, in, c_at + i)[lane],
                               addresses[lane] >= SIM_FIRST_GLOBAL_ADDRESS);
            matches = matches && (in->mode != CAS || in->count == 1 || old[i] == b);
        }
        for (int i = 0; matches && i < in->count; i++) {
            changed = changed || memcmp(&old[i], &fresh[i], size) != 0;
            memcpy(host[lane] + i * size, &fresh[i], size);
        }
        for (int i = 0; i < in->result_count; i++)
            sim_values(warp, in, i)[lane] = old[i];
    }
    if (changed)
        warp->block->cluster->idle_polls = 0;
    else if (in->result_count)
        warp->polled = true;
    return true;
}

// The opcode's mode says whether the old value is wanted.
static sim_handler *decode(sim_decoder *d) {
    sim_instruction *in = &d->in;
    bool returns = in->mode;
    int op = sim_take_any(d, "add min max exch cas and or xor inc dec");
    in->mode = (uint8_t)op;
    in->space = sim_take_space(d);
    in->type = sim_take_type(d);
    in->count = (uint8_t)sim_take_vector(d);
    in->flags = (uint8_t)sim_take_ordering(d);
    sim_take(d, "noftz");
    if (op < 0 || sim_bits(in->type) < 16 || sim_bits(in->type) * in->count > 128)
        return NULL;
    if (in->type == SIM_B128) {
        in->type = SIM_B64;
        in->count = 2;
    }
    if (in->count > 1 || sim_types[in->type].element == SIM_BF16)
        sim_require_target(d, 90);
    if (returns)
        sim_results(d, in->count);
    sim_address(d, in->space);
    sim_sources(d, in->type, in->count);
    if (op == CAS)
        sim_sources(d, in->type, in->count);
    sim_take_cache_hints(d);
    return update;
}

const sim_opcode sim_atomic_opcodes[] = {{"atom", decode, true}, {"red", decode, false}, {0}};
