// wmma.load, wmma.store and wmma.mma.
//
// PTX does not say which lane holds which element, and GPUs differ. So there are two layouts here,
// with nothing in common, and a kernel that counts on either fails under the other.
#include "engine/families/tile.h"
#include "engine/run/memory.h"

#include <inttypes.h>

enum { A, B, C };
enum { MOST_ELEMENTS = 32 * 16, POINTER_ALIGNMENT = 32 };

// `count` says which.
static const struct {
    int m, n, k;
} shapes[] = {{16, 16, 16}, {32, 8, 16}, {8, 32, 16}, {16, 16, 8}};

typedef struct matrix {
    sim_fragment fragment;
    int rows, columns;
} matrix;

static matrix matrix_of(const sim_instruction *in, int which, sim_type type, int first) {
    int rows = which == B ? shapes[in->count].k : shapes[in->count].m;
    int columns = which == A ? shapes[in->count].k : shapes[in->count].n;
    int registers = rows * columns / SIM_WARP_SIZE / sim_per_register(type);
    if (type == SIM_F16 && which != C)
        registers = 8; // whatever the shape, so some elements are held twice
    return (matrix){{first, registers, type}, rows, columns};
}

// The element's number, in row-major order.
static int element_of(const sim_warp *warp, const matrix *x, int lane, int value) {
    int last = x->rows * x->columns - 1; // all ones
    return warp->block->launch->wmma_layout ? last - ((value * SIM_WARP_SIZE + lane) & last)
                                            : (lane * sim_value_count(x->fragment) + value) & last;
}

// A matrix in memory. Its lines are its rows, or with `flags` set its columns.
typedef struct stored {
    int lines, line_bytes, element_bytes;
    char *chunks[MOST_ELEMENTS * 4 / SIM_CHUNK_BYTES]; // the first of each line, then the second
} stored;

static bool locate(sim_warp *warp, const sim_instruction *in, const matrix *x, sim_access_kind kind,
                   stored *memory) {
    memory->element_bytes = 4 / sim_per_register(in->type);
    memory->lines = in->flags ? x->columns : x->rows;
    memory->line_bytes = (in->flags ? x->rows : x->columns) * memory->element_bytes;
    uint64_t addresses[SIM_WARP_SIZE];
    sim_addresses(warp, in, in->result_count, in->space, addresses);
    const uint64_t *strides = sim_values(warp, in, in->operand_count - 2);
    uint64_t start = addresses[0], pitch = (uint32_t)strides[0] * (uint64_t)memory->element_bytes;
    uint32_t agree = sim_lanes_equal(addresses, start, UINT64_MAX) &
                     sim_lanes_equal(strides, strides[0], UINT32_MAX);
    if (agree != SIM_ALL_LANES)
        return sim_fail(warp->fault, SIM_BARRIER, sim_first_lane(~agree),
                        "all threads of a warp must give wmma the same address and stride");
    if (start % POINTER_ALIGNMENT || pitch % SIM_CHUNK_BYTES)
        return sim_fail(warp->fault, SIM_MISALIGNED, 0,
                        "a wmma matrix must start on a multiple of 32 bytes, with lines a multiple "
                        "of 16 apart; this one starts %" PRIu64 " past one, with lines %" PRIu64
                        " apart",
                        start % POINTER_ALIGNMENT, pitch);

    uint64_t chunks[sizeof memory->chunks / sizeof *memory->chunks];
    int count = memory->lines * memory->line_bytes / SIM_CHUNK_BYTES;
    for (int i = 0; i < count; i++)
        chunks[i] = start + i % memory->lines * pitch + i / memory->lines * SIM_CHUNK_BYTES;
    return sim_locate_chunks(warp, in->space, (sim_access){.kind = kind}, chunks, count,
                             memory->chunks);
}

static char *address_of(const sim_instruction *in, const matrix *x, const stored *memory,
                        int element) {
    int row = element / x->columns, column = element % x->columns;
    int line = in->flags ? column : row, byte = (in->flags ? row : column) * memory->element_bytes;
    return memory->chunks[byte / SIM_CHUNK_BYTES * memory->lines + line] + byte % SIM_CHUNK_BYTES;
}

// `mode` says which matrix. A store has no results.
static bool move(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    bool loads = in->result_count;
    matrix x = matrix_of(in, in->mode, in->type, loads ? 0 : 2);
    stored memory = {0};
    if (!sim_whole_warp(warp, lanes, "wmma") ||
        !locate(warp, in, &x, loads ? SIM_READ : SIM_WRITE, &memory))
        return false;
    for (int value = 0; value < sim_value_count(x.fragment); value++) {
        for (int lane = 0; lane < SIM_WARP_SIZE; lane++) {
            char *place = address_of(in, &x, &memory, element_of(warp, &x, lane, value));
            uint32_t bits = loads ? 0 : sim_get_bits(warp, in, x.fragment, lane, value);
            memcpy(loads ? (char *)&bits : place, loads ? place : (char *)&bits,
                   (size_t)memory.element_bytes);
            if (loads)
                sim_set_bits(warp, in, x.fragment, lane, value, bits);
        }
    }
    return true;
}

// D, A, B and C, as the operands stand. `mode` is C's type.
static void list_operands(const sim_instruction *in, matrix x[4]) {
    const int which[] = {C, A, B, C};
    const sim_type types[] = {in->type, in->source_type, in->source_type, in->mode};
    for (int i = 0, first = 0; i < 4; first += x[i++].fragment.registers)
        x[i] = matrix_of(in, which[i], types[i], first);
}

static bool multiply(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    if (!sim_whole_warp(warp, lanes, "wmma"))
        return false;
    matrix x[4];
    list_operands(in, x);
    float values[4][MOST_ELEMENTS] = {0};
    for (int i = 1; i < 4; i++)
        for (int value = 0; value < sim_value_count(x[i].fragment); value++)
            for (int lane = 0; lane < SIM_WARP_SIZE; lane++)
                values[i][element_of(warp, &x[i], lane, value)] = sim_to_float(
                    sim_get_bits(warp, in, x[i].fragment, lane, value), x[i].fragment.type);
    sim_multiply_tiles(warp, x->rows, x->columns, x[1].columns, values[1], values[2], values[3]);
    for (int value = 0; value < sim_value_count(x->fragment); value++)
        for (int lane = 0; lane < SIM_WARP_SIZE; lane++)
            sim_set_bits(warp, in, x->fragment, lane, value,
                         sim_from_float(values[3][element_of(warp, x, lane, value)], in->type));
    return true;
}

static bool takes_inputs(sim_decoder *d, sim_type type) {
    sim_require_target(d, type == SIM_F16 ? 75 : 80);
    return shapes[d->in.count].k == 8 ? type == SIM_TF32 : type == SIM_F16 || type == SIM_BF16;
}

static bool is_sum_type(sim_type type) {
    return type == SIM_F32 || type == SIM_F16;
}

static sim_handler *decode_move(sim_decoder *d, bool loads) {
    sim_instruction *in = &d->in;
    int which = sim_take_any(d, loads ? "a b c" : "- - d"), order = sim_take_any(d, "row col");
    in->type = sim_take_type(d);
    in->space = sim_take_space(d);
    if (which < 0 || order < 0 || !(which == C ? is_sum_type(in->type) : takes_inputs(d, in->type)))
        return NULL;
    in->mode = (uint8_t)which;
    in->flags = (uint8_t)order;
    matrix x = matrix_of(in, which, in->type, 0);
    if (loads)
        sim_results(d, x.fragment.registers);
    sim_address(d, in->space);
    if (!loads)
        sim_sources(d, in->type == SIM_F32 ? SIM_F32 : SIM_B32, x.fragment.registers);
    if (sim_peek(d))
        sim_source(d, SIM_U32);
    else
        sim_append_operand(d, sim_constant(d->loader, (uint64_t)(order ? x.rows : x.columns)));
    return move;
}

// For f16 inputs the types are D's and C's. Otherwise A's and B's stand between them.
static sim_handler *decode_multiply(sim_decoder *d) {
    sim_instruction *in = &d->in;
    in->type = sim_take_type(d);
    sim_type second = sim_take_type(d), third = sim_take_type(d);
    in->source_type = third ? second : SIM_F16;
    in->mode = third ? sim_take_type(d) : second;
    int orders = 0;
    while (sim_take_any(d, "row col") >= 0)
        orders++;
    if (orders != 2 || (third && third != second) || !takes_inputs(d, in->source_type) ||
        !is_sum_type(in->type) || !is_sum_type(in->mode))
        return NULL;
    matrix x[4];
    list_operands(in, x);
    sim_results(d, x->fragment.registers);
    for (int i = 1; i < 4; i++)
        sim_sources(d, x[i].fragment.type == SIM_F32 ? SIM_F32 : SIM_B32, x[i].fragment.registers);
    return multiply;
}

static sim_handler *decode(sim_decoder *d) {
    int verb = sim_take_any(d, "store load mma");
    int shape = sim_take_any(d, "m16n16k16 m32n8k16 m8n32k16 m16n16k8");
    if (verb < 0 || shape < 0)
        return NULL;
    d->in.count = (uint8_t)shape;
    sim_handler *run = verb == 2 ? decode_multiply(d) : decode_move(d, verb);
    return sim_take_whole_warp(d) ? run : NULL;
}

const sim_opcode sim_wmma_opcodes[] = {{"wmma", decode, 0}, {0}};
