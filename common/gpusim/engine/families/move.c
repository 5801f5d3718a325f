// Moves, packing, and the addresses of variables and state spaces.
#include "engine/families/families.h"
#include "engine/run/memory.h"

static uint64_t concatenated(const sim_instruction *in, uint64_t a, uint64_t b, uint64_t c,
                             uint64_t e) {
    int width = sim_bits(in->type) / in->count;
    uint64_t part = sim_low_bits(width), low = (a & part) | (b & part) << width;
    return in->count == 2 ? low : low | (c & part) << 2 * width | e << 3 * width;
}

static bool lies_in(uint64_t address, sim_space space) {
    if (space == SIM_GLOBAL)
        return address >= SIM_FIRST_GLOBAL_ADDRESS;
    sim_space found = sim_space_of(address);
    return found == space || (found == SIM_SHARED && space == SIM_CLUSTER);
}

SIM_LANEWISE(copy, a)
SIM_LANEWISE(pack, concatenated(in, a, b, c, e))
SIM_LANEWISE(invert, ~a)
SIM_LANEWISE(add_value, a + (uint64_t)(int32_t)in->value)
SIM_LANEWISE(shared_to_generic, (uint32_t)(a + SIM_SHARED_WINDOW))
SIM_LANEWISE(generic_to_shared, a - SIM_SHARED_WINDOW)
SIM_LANEWISE(test_space, lies_in(a, in->space))

bool sim_only_renames(const sim_instruction *in) {
    return in->run == copy;
}

bool sim_invert(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    return invert(warp, in, lanes);
}

bool sim_add_value(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    return add_value(warp, in, lanes);
}

bool sim_local_address(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    sim_fill(sim_values(warp, in, 0), SIM_LOCAL_WINDOW + warp->frame->base.local_bytes + in->value,
             lanes);
    return true;
}

bool sim_argument_address(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    sim_fill(sim_values(warp, in, 0),
             SIM_ARGUMENT_WINDOW + warp->frame->base.argument_bytes + in->value, lanes);
    return true;
}

// Each kernel has its own layout, which holds every variable that its code can name.
bool sim_shared_address(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    const sim_placement *placement = warp->block->entry->shared;
    while (placement->variable != in->value)
        placement++;
    sim_fill(sim_values(warp, in, 0), placement->offset + sim_values(warp, in, 1)[0], lanes);
    return true;
}

// Deals the bits of the sources out to the results, each in parts of equal width.
static bool regroup(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    int results = in->result_count, sources = in->operand_count - results;
    size_t bytes = (size_t)sim_bits(in->type) / 8 * in->count;
    size_t source_size = bytes / (size_t)sources, result_size = bytes / (size_t)results;
    SIM_EACH_LANE (lane, lanes) {
        // Whole words are copied, and each part overwrites the excess of the one before.
        char whole[72];
        for (int i = 0; i < sources; i++)
            memcpy(whole + i * source_size, &sim_values(warp, in, results + i)[lane], 8);
        for (int i = 0; i < results; i++) {
            uint64_t part;
            memcpy(&part, whole + i * result_size, 8);
            sim_values(warp, in, i)[lane] = part & sim_low_bits(8 * (int)result_size);
        }
    }
    return true;
}

static sim_handler *decode_mov(sim_decoder *d) {
    sim_instruction *in = &d->in;
    sim_type type = in->type = sim_take_type(d);
    int vector = sim_take_vector(d), bytes = sim_bits(type) / 8 * vector;
    int results = sim_peek(d) ? sim_peek(d)->count : 1;
    sim_results(d, results);
    int sources = sim_peek(d) ? sim_peek(d)->count : 1;
    // A number among the parts has the part's width, not the whole's.
    sim_sources(d, sources == 2 && type == SIM_B64 && vector == 1 ? SIM_B32 : type, sources);
    if (!type || bytes > 64)
        return NULL;
    if (results == 1 && sources == 1 && bytes <= 8)
        return copy;
    if (!results || !sources || !bytes || bytes % results || bytes % sources ||
        bytes > 8 * results || bytes > 8 * sources) {
        sim_complain(d, "the parts do not make up the type");
        return copy;
    }
    bool packs = results == 1 && vector == 1 && sources <= 4;
    in->count = (uint8_t)(packs ? sources : vector);
    return packs ? pack : regroup;
}

static sim_handler *decode_cvta(sim_decoder *d) {
    bool from_generic = sim_take(d, "to");
    sim_space space = sim_take_space(d);
    sim_type type = sim_take_type(d);
    sim_result_and_sources(d, type, 1);
    if (space == SIM_GENERIC || !sim_is_integer(type))
        return NULL;
    if (space != SIM_SHARED && space != SIM_CLUSTER)
        return copy;
    return from_generic ? generic_to_shared : shared_to_generic;
}

static sim_handler *decode_isspacep(sim_decoder *d) {
    d->in.space = sim_take_space(d);
    sim_result_and_sources(d, SIM_U64, 1);
    return d->in.space == SIM_GENERIC ? NULL : test_space;
}

const sim_opcode sim_move_opcodes[] = {
    {"mov", decode_mov, 0},
    {"cvta", decode_cvta, 0},
    {"isspacep", decode_isspacep, 0},
    {0},
};
