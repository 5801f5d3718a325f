// wgmma: four warps multiply 64×k by k×n, straight from shared memory, while they go on with other
// work. Each warp has 16 rows of the result and needs nothing of the others, so each runs alone.
#include "engine/families/tile.h"
#include "engine/run/memory.h"

#include <stdio.h>

enum { ROWS = 16, GROUP_WARPS = 4, DEPTH_BYTES = 32, CORE = 8 };
enum { A_IN_REGISTERS = 1 }; // a flag

// After D and A. The last two are there for 16-bit inputs only, and otherwise read as zeros.
enum { B_DESCRIPTOR, KEEP_D, SIGN_OF_A, SIGN_OF_B, A_TRANSPOSED, B_TRANSPOSED };

// An operand in shared memory is made of "core matrices": 8 rows of one 16-byte chunk each.
// Its lines are A's rows or B's columns. A row of a core runs along k, or if transposed across
// lines.
typedef struct operand {
    uint32_t start, leading, stride, span; // the descriptor's, in bytes
    bool transposed;
    int first_line, lines;
    int line_step, depth_step; // in the dense matrix that it is read into
} operand;

static operand described(uint64_t descriptor, bool transposed) {
    static const uint32_t spans[] = {16, 128, 64, 32};
    return (operand){.start = (descriptor & 0x3fff) << 4,
                     .leading = (descriptor >> 16 & 0x3fff) << 4,
                     .stride = (descriptor >> 32 & 0x3fff) << 4,
                     .span = spans[descriptor >> 62],
                     .transposed = transposed};
}

// The address of the chunk that starts at this line and k.
static uint32_t chunk_address(const operand *x, uint32_t line, uint32_t k, uint32_t element_bytes) {
    bool swizzled = x->span > SIM_CHUNK_BYTES;
    uint32_t offset;
    if (!x->transposed) {
        offset = line % CORE * x->span + line / CORE * x->stride +
                 k * element_bytes / SIM_CHUNK_BYTES * (swizzled ? SIM_CHUNK_BYTES : x->leading);
    } else {
        uint32_t byte = line * element_bytes;
        offset = k % CORE * x->span + k / CORE * (swizzled ? x->stride : x->leading) +
                 byte % x->span + byte / x->span * (swizzled ? x->leading : x->stride);
    }
    return sim_swizzled(x->start + offset, x->span);
}

// The line and k at which chunk number `i` starts. Eight in a row make a core matrix.
static sim_place chunk_start(const operand *x, int i, int per_chunk) {
    int core = i / CORE, line = core / 2 * CORE, half = core % 2;
    return x->transposed ? (sim_place){line, half * CORE + i % CORE}
                         : (sim_place){line + i % CORE, half * per_chunk};
}

static bool read_shared(sim_warp *warp, const operand *x, sim_type type, float *values) {
    enum { MOST_CHUNKS = SIM_TILE_COLUMNS * DEPTH_BYTES / SIM_CHUNK_BYTES };
    int element_bytes = 4 / sim_per_register(type), per_chunk = SIM_CHUNK_BYTES / element_bytes;
    int count = x->lines * DEPTH_BYTES / SIM_CHUNK_BYTES;
    uint64_t addresses[MOST_CHUNKS];
    char *chunks[MOST_CHUNKS];
    for (int i = 0; i < count; i++) {
        sim_place at = chunk_start(x, i, per_chunk);
        addresses[i] = chunk_address(x, (uint32_t)(x->first_line + at.row), (uint32_t)at.column,
                                     (uint32_t)element_bytes);
    }
    sim_access access = {.kind = SIM_READ, .by_proxy = true};
    if (!sim_locate_chunks(warp, SIM_SHARED, access, addresses, count, chunks))
        return false;

    sim_queue *queue = &warp->flights.queues[SIM_PRODUCTS];
    int step = x->transposed ? x->line_step : x->depth_step;
    for (int i = 0; i < count; i++) {
        sim_place at = chunk_start(x, i, per_chunk);
        union {
            uint16_t halves[8];
            uint32_t words[4];
        } chunk;
        memcpy(&chunk, chunks[i], sizeof chunk);
        for (int j = 0; j < per_chunk; j++)
            values[at.row * x->line_step + at.column * x->depth_step + j * step] =
                sim_to_float(element_bytes == 2 ? chunk.halves[j] : chunk.words[j], type);
        if (!sim_take_off(warp, &queue->flights, queue->commits[0], 0, addresses[i],
                          SIM_CHUNK_BYTES, false))
            return false;
    }
    return true;
}

static bool may_multiply(sim_warp *warp, uint32_t lanes, uint64_t descriptors) {
    if (!sim_whole_warp(warp, lanes, "wgmma"))
        return false;
    if ((warp->index | (GROUP_WARPS - 1)) >= warp->block->warp_count)
        return sim_fail(warp->fault, SIM_BARRIER, 0, "wgmma needs all four warps of a warpgroup");
    if (descriptors >> 49 & 7)
        return sim_fail(warp->fault, SIM_UNSUPPORTED, 0,
                        "gpusim lacks the base offset of a wgmma descriptor");
    return warp->flights.fenced ||
           sim_fail(warp->fault, SIM_RACE, 0, "no wgmma.fence came before the first wgmma");
}

// `value` is n.
static bool multiply(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    sim_type type = in->source_type;
    int n = (int)in->value, k = DEPTH_BYTES / 4 * sim_per_register(type);
    sim_fragment sums = {0, in->result_count, in->type}, held = {in->result_count, 4, type};
    bool in_registers = in->flags & A_IN_REGISTERS;
    uint64_t rest[B_TRANSPOSED + 1];
    for (int i = 0; i <= B_TRANSPOSED; i++)
        rest[i] = sim_values(warp, in, held.first + (in_registers ? held.registers : 1) + i)[0];
    uint64_t a_descriptor = in_registers ? 0 : sim_values(warp, in, held.first)[0];
    if (!may_multiply(warp, lanes, a_descriptor | rest[B_DESCRIPTOR]))
        return false;

    operand left = described(a_descriptor, rest[A_TRANSPOSED]);
    left.first_line = warp->index % GROUP_WARPS * ROWS;
    left.lines = ROWS, left.line_step = k, left.depth_step = 1;
    operand right = described(rest[B_DESCRIPTOR], rest[B_TRANSPOSED]);
    right.lines = n, right.line_step = 1, right.depth_step = n;

    float a[ROWS * SIM_TILE_DEPTH] = {0}, b[SIM_TILE_DEPTH * SIM_TILE_COLUMNS];
    float c[ROWS * SIM_TILE_COLUMNS];
    if (in_registers)
        sim_read_a(warp, in, held, k, a);
    if ((!in_registers && !read_shared(warp, &left, type, a)) ||
        !read_shared(warp, &right, type, b))
        return false;
    for (int i = 0; (int32_t)(rest[SIGN_OF_A] ^ rest[SIGN_OF_B]) < 0 && i < ROWS * k; i++)
        a[i] = -a[i];
    if (rest[KEEP_D] & 1)
        sim_read_c(warp, in, sums, n, c);
    else
        memset(c, 0, sizeof *c * ROWS * (size_t)n);
    sim_multiply_tiles(warp, ROWS, n, k, a, b, c);
    sim_write_c(warp, in, sums, n, c);
    return sim_await_results(warp);
}

static bool fence(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    (void)in, (void)lanes;
    warp->flights.fenced = true;
    return true;
}

static bool commit(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    (void)in;
    sim_commit(warp, SIM_PRODUCTS, lanes);
    return true;
}

static bool wait(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    sim_wait_for_groups(warp, SIM_PRODUCTS, lanes, (uint32_t)sim_values(warp, in, 0)[0]);
    sim_check_warp_barrier(warp->checker, warp->number, lanes);
    return true;
}

static int take_width(sim_decoder *d, int k) {
    for (int n = 8; n <= SIM_TILE_COLUMNS; n += 8) {
        char shape[32];
        snprintf(shape, sizeof shape, "m64n%dk%d", n, k);
        if (sim_take(d, shape))
            return n;
    }
    return 0;
}

static sim_handler *decode_multiply(sim_decoder *d) {
    sim_instruction *in = &d->in;
    sim_type sums = in->type = sim_take_type(d), inputs = in->source_type = sim_take_type(d);
    bool halves = inputs == SIM_F16 || inputs == SIM_BF16;
    int n = take_width(d, halves ? 16 : 8);
    if (!n || sim_take_type(d) != inputs || !(halves || inputs == SIM_TF32) ||
        !(sums == SIM_F32 || (sums == SIM_F16 && inputs == SIM_F16)))
        return NULL;
    in->value = (uint32_t)n;
    sim_results(d, ROWS * n / SIM_WARP_SIZE / sim_per_register(sums));
    bool in_registers = sim_peek(d) && sim_peek(d)->count > 1;
    in->flags = in_registers ? A_IN_REGISTERS : 0;
    sim_sources(d, in_registers ? SIM_B32 : SIM_B64, in_registers ? 4 : 1);
    for (int i = 0; i <= B_TRANSPOSED; i++) {
        if (i < A_TRANSPOSED || (halves && (i == B_TRANSPOSED || !in_registers)))
            sim_source(d, SIM_B64);
        else
            sim_append_operand(d, 0);
    }
    return multiply;
}

static void require_hopper(sim_decoder *d) {
    sim_require_target(d, 90);
    if (!d->loader->module->target_specific)
        sim_complain(d, "it needs the target sm_90a");
}

static sim_handler *decode_wgmma(sim_decoder *d) {
    static sim_handler *const simple[] = {fence, commit, wait};
    int verb = sim_take_any(d, "fence commit_group wait_group");
    require_hopper(d);
    sim_handler *run = verb >= 0                  ? simple[verb]
                       : sim_take(d, "mma_async") ? decode_multiply(d)
                                                  : NULL;
    if (run == wait)
        sim_source(d, SIM_U32);
    return sim_take_whole_warp(d) ? run : NULL;
}

// Warps hand registers to each other with this. Here each has as many as it names.
static sim_handler *decode_setmaxnreg(sim_decoder *d) {
    require_hopper(d);
    sim_source(d, SIM_U32);
    bool known = sim_take_any(d, "inc dec") >= 0 && sim_take(d, "u32");
    return known && sim_take_whole_warp(d) ? sim_no_work : NULL;
}

const sim_opcode sim_wgmma_opcodes[] = {
    {"wgmma", decode_wgmma, 0},
    {"setmaxnreg", decode_setmaxnreg, 0},
    {0},
};
