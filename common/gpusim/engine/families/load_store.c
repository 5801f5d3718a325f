// Loads and stores, in every state space.
#include "engine/families/families.h"
#include "engine/run/memory.h"

// `stored` is NULL for a load.
SIM_INLINE bool locate(sim_warp *warp, const sim_instruction *in, const uint64_t *const *stored,
                       uint32_t lanes, char **host) {
    uint64_t addresses[SIM_WARP_SIZE];
    sim_addresses(warp, in, in->result_count, in->space, addresses);
    sim_access access = {.kind = stored ? SIM_WRITE : SIM_READ,
                         .strong = in->flags & SIM_STRONG,
                         .acquire = in->flags & SIM_ACQUIRE,
                         .release = in->flags & SIM_RELEASE,
                         .size = (uint32_t)sim_bits(in->type) / 8 * in->count,
                         .lanes = lanes,
                         .addresses = addresses,
                         .stored = stored,
                         .element_size = (uint32_t)sim_bits(in->type) / 8};
    return sim_locate(warp, in->space, access, host);
}

// Each copy has a constant size, so that it is one move.
static inline uint64_t read_bytes(const char *from, size_t size) {
    uint32_t word;
    uint16_t half;
    uint64_t value;
    switch (size) {
    case 4:
        return *(uint32_t *)memcpy(&word, from, 4);
    case 8:
        return *(uint64_t *)memcpy(&value, from, 8);
    case 2:
        return *(uint16_t *)memcpy(&half, from, 2);
    default:
        return (unsigned char)*from;
    }
}

static inline void write_bytes(char *to, uint64_t value, size_t size) {
    if (size == 4)
        memcpy(to, &value, 4);
    else if (size == 8)
        memcpy(to, &value, 8);
    else if (size == 2)
        memcpy(to, &value, 2);
    else
        *to = (char)value;
}

SIM_INLINE bool load_lanes(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    char *host[SIM_WARP_SIZE];
    if (!locate(warp, in, NULL, lanes, host))
        return false;
    warp->polled |= in->flags & SIM_STRONG;
    size_t size = (size_t)sim_bits(in->type) / 8;
    uint64_t sign = sim_is_signed(in->type) ? UINT64_C(1) << (8 * size - 1) : 0;
    for (int i = 0; i < in->count; i++) {
        uint64_t *row = sim_values(warp, in, i);
        if (lanes == SIM_ALL_LANES && size == 4) { // by far the commonest
            for (int lane = 0; lane < SIM_WARP_SIZE; lane++)
                row[lane] = (read_bytes(host[lane] + i * size, 4) ^ sign) - sign;
            continue;
        }
        SIM_EACH_LANE (lane, lanes)
            row[lane] = (read_bytes(host[lane] + i * size, size) ^ sign) - sign;
    }
    return true;
}

// A named parameter of the kernel, at an offset that the decoder has checked.
static bool load_parameter(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    const char *bytes = (const char *)warp->block->launch->parameters + in->value;
    size_t size = (size_t)sim_bits(in->type) / 8;
    for (int i = 0; i < in->count; i++)
        sim_fill(sim_values(warp, in, i), sim_extend(read_bytes(bytes + i * size, size), in->type),
                 lanes);
    return true;
}

SIM_INLINE bool store_lanes(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    char *host[SIM_WARP_SIZE];
    const uint64_t *rows[8];
    for (int i = 0; i < in->count; i++)
        rows[i] = sim_values(warp, in, 2 + i);
    if (!locate(warp, in, rows, lanes, host))
        return false;
    if (in->space != SIM_LOCAL && in->space != SIM_PARAM)
        warp->block->cluster->idle_polls = 0;
    size_t size = (size_t)sim_bits(in->type) / 8;
    for (int i = 0; i < in->count; i++)
        SIM_EACH_LANE (lane, lanes)
            write_bytes(host[lane] + i * size, rows[i][lane], size);
    return true;
}

SIM_VECTORIZED(load, load_lanes)
SIM_VECTORIZED(store, store_lanes)

int sim_take_ordering(sim_decoder *d) {
    static const int flags[] = {0,
                                SIM_STRONG,
                                SIM_STRONG,
                                SIM_STRONG | SIM_ACQUIRE,
                                SIM_STRONG | SIM_RELEASE,
                                SIM_STRONG | SIM_ACQUIRE | SIM_RELEASE};
    int ordering = sim_take_any(d, "weak volatile relaxed acquire release acq_rel");
    sim_take(d, "mmio");
    sim_take_any(d, "cta cluster gpu sys");
    return ordering < 0 ? 0 : flags[ordering];
}

void sim_take_cache_hints(sim_decoder *d) {
    while (sim_take_any(d, "nc ca cg cs lu cv wb wt L1::evict_normal L1::evict_unchanged "
                           "L1::evict_first L1::evict_last L1::no_allocate L2::evict_normal "
                           "L2::evict_first L2::evict_last L2::64B L2::128B L2::256B") >= 0)
        continue;
    if (sim_take(d, "L2::cache_hint")) {
        sim_require_target(d, 80);
        sim_next_group(d);
    }
}

static bool take_access(sim_decoder *d) {
    sim_instruction *in = &d->in;
    in->space = sim_take_space(d);
    in->type = sim_take_type(d);
    in->count = (uint8_t)sim_take_vector(d);
    in->flags = (uint8_t)sim_take_ordering(d);
    if (in->type == SIM_B128) {
        in->type = SIM_B64;
        in->count *= 2;
    }
    if (sim_bits(in->type) * in->count > 128)
        sim_require_target(d, 100);
    return sim_bits(in->type) >= 8 && sim_bits(in->type) * in->count <= 256;
}

static bool names_parameter(sim_decoder *d) {
    const sim_group *group = sim_peek(d);
    if (d->in.space != SIM_PARAM || !group || group->bracket != '[' || group->count != 1)
        return false;
    const sim_term *term = &d->statement->terms[group->first];
    uint32_t size = (uint32_t)sim_bits(d->in.type) / 8 * d->in.count;
    d->in.value = (uint32_t)(term->value + term->addend - SIM_PARAM_WINDOW);
    return term->kind == SIM_TERM_KERNEL_PARAMETER && term->addend < term->size &&
           term->addend + size <= term->size;
}

static sim_handler *decode_load(sim_decoder *d) {
    if (!take_access(d))
        return NULL;
    sim_results(d, d->in.count);
    bool parameter = names_parameter(d);
    sim_address(d, d->in.space);
    sim_take_cache_hints(d);
    return parameter ? load_parameter : load;
}

static sim_handler *decode_store(sim_decoder *d) {
    if (!take_access(d))
        return NULL;
    sim_address(d, d->in.space);
    sim_sources(d, d->in.type, d->in.count);
    sim_take_cache_hints(d);
    return store;
}

static bool advise(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    if (in->result_count)
        sim_fill(sim_values(warp, in, 0), 0, lanes);
    return true;
}

// There is no cache to advise. `mode` says whether the instruction makes a policy.
static sim_handler *decode_advice(sim_decoder *d) {
    if (d->in.mode) {
        sim_require_target(d, 80);
        sim_result(d);
    }
    d->modifiers_left = 0;
    d->next_group = d->statement->group_count;
    return advise;
}

const sim_opcode sim_load_store_opcodes[] = {
    {"ld", decode_load, 0},
    {"ldu", decode_load, 0},
    {"st", decode_store, 0},
    {"prefetch", decode_advice, false},
    {"prefetchu", decode_advice, false},
    {"applypriority", decode_advice, false},
    {"createpolicy", decode_advice, true},
    {0},
};
