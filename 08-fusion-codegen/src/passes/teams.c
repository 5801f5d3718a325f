// Shares a kernel's elements out among a GPU's threads. The choices that change the code go into
// the IR, and are coarse, so that a new size seldom makes a new one. The rest become words.
#include "passes/kernel_ir.h"

#include "backend/element.h"

enum {
    WARP = 32,
    RUNS_PER_THREAD = 4,      // in an elementwise kernel, as in the preludes
    FEWEST_FOR_RUNS = 512,    // elements: a smaller kernel costs only its launch
    LONG_ROW = 16384,         // a longer one gets the largest team
    ROW_BYTES_A_THREAD = 128, // of such a team: half of the 64 registers that it may have
    SHORTEST_BAND = 32,       // rows, whose sums then add little to the traffic
    FEWEST_ROWS_A_TEAM = 8,   // of a band
};

// A warp reduces without a barrier, so a team grows past one only when its registers are full.
gr_row_team gr_team_for(int64_t columns, gr_fusing fusing) {
    int threads = 1, slots = columns > WARP ? GR_SLOTS : 1;
    while (threads < WARP && (int64_t)threads * slots < columns)
        threads *= 2;
    while (threads < GR_THREADS && (int64_t)threads * slots * GR_HELD_STRIPS < columns)
        threads *= 2;
    if (columns > LONG_ROW)
        return (gr_row_team){fusing.largest_team, slots, 1};
    return (gr_row_team){threads, slots, GR_THREADS / threads};
}

int64_t gr_count_bands(int64_t rows, int64_t columns, gr_fusing fusing) {
    int band = FEWEST_ROWS_A_TEAM * gr_team_for(columns, fusing).in_a_block;
    return gr_divide_up(rows, band > SHORTEST_BAND ? band : SHORTEST_BAND);
}

// ---- Runs of neighbouring elements, which one instruction moves

// Whether each of the operand's rows is of neighbours, and starts on a multiple of `run` of them.
static bool has_runs(const gr_kernel_ir *ir, const gr_operand *operand, const int64_t *words,
                     int64_t run) {
    const uint8_t *strides = ir->layouts[operand->layout].strides;
    bool aligned = gr_is_real(operand->dtype) && strides[ir->axes - 1] == 1 &&
                   words[operand->word] % (run * (int64_t)gr_element_size(operand->dtype)) == 0;
    for (int axis = 0; axis < ir->axes - 1; axis++)
        aligned &= (strides[axis] <= 1 ? strides[axis] : words[strides[axis]]) % run == 0;
    return aligned;
}

// 16 bytes of the widest type. Any more, and each load of a warp would skip half of every sector.
// In an epilogue the GEMM chooses, and this only says whether the operands can follow it.
static int choose_run(const gr_kernel_ir *ir, const int64_t *words, gr_fusing fusing) {
    if (fusing.longest_run == 1 || (ir->is_epilogue && !fusing.epilogue_has_runs))
        return 1;
    int run = GR_SLOTS;
    for (int i = 0; i < ir->operand_count && !ir->is_epilogue; i++)
        if (gr_moves_per_element(ir, i) && ir->operands[i].dtype == GR_F32)
            run = GR_SLOTS / 2;
    for (int i = 0; i < ir->operand_count; i++)
        if (gr_moves_per_element(ir, i) && !has_runs(ir, &ir->operands[i], words, run))
            return 1;
    int64_t rows = words[GR_ROWS_WORD], columns = words[GR_COLUMNS_WORD];
    bool fills_runs = columns > WARP || (!gr_has_teams(ir) && columns % run == 0);
    return fills_runs && rows * columns >= FEWEST_FOR_RUNS ? run : 1;
}

// ---- Indices

static bool fits_32_bits(const gr_kernel_ir *ir, const gr_launch_arguments *arguments,
                         gr_fusing fusing) {
    bool fits =
        arguments->words[GR_ROWS_WORD] * arguments->words[GR_COLUMNS_WORD] < fusing.index_limit;
    for (int i = 0; i < ir->operand_count; i++)
        fits &= arguments->spans[i] / (int64_t)gr_element_size(ir->operands[i].dtype) <
                fusing.index_limit;
    return fits;
}

static bool add_reciprocal(gr_kernel_ir *ir, int64_t *words, int number, int64_t divisor) {
    if (ir->is_wide)
        return true;
    if (ir->word_count == GR_MOST_WORDS)
        return false;
    ir->reciprocals[number] = ir->word_count;
    words[ir->word_count++] = gr_reciprocal_of(divisor);
    return true;
}

// ---- Blocks

static bool share_elements(gr_kernel_ir *ir, int64_t *words) {
    int64_t runs = gr_divide_up(words[GR_COLUMNS_WORD], ir->run);
    words[GR_BLOCKS_WORD] =
        gr_divide_up(words[GR_ROWS_WORD] * runs, (int64_t)GR_THREADS * RUNS_PER_THREAD);
    return ir->axes == 1 || add_reciprocal(ir, words, 0, runs);
}

// Single elements make eight times the code that runs do, so only one strip of them is held.
static bool holds_row(const gr_kernel_ir *ir, int64_t columns, int64_t strips, gr_fusing fusing) {
    if (ir->run == 1 && strips > 1 && !ir->sums_columns)
        return false;
    if (ir->threads == GR_THREADS)
        return columns <= fusing.longest_held_row;
    int64_t bytes = 0;
    for (int i = 0; i < ir->operand_count; i++)
        if (ir->operands[i].use == GR_READ && gr_moves_per_element(ir, i))
            bytes += strips * GR_SLOTS * (int64_t)gr_element_size(ir->operands[i].dtype);
    return bytes <= ROW_BYTES_A_THREAD;
}

static bool share_rows(gr_kernel_ir *ir, int64_t *words, gr_fusing fusing) {
    int64_t rows = words[GR_ROWS_WORD], columns = words[GR_COLUMNS_WORD];
    gr_row_team team = gr_team_for(columns, fusing);
    if (!ir->phases && team.threads > GR_THREADS)
        team.threads = GR_THREADS; // the columns' sums do not depend on how they are shared
    int64_t strips = gr_divide_up(columns, (int64_t)team.threads * team.slots);
    ir->threads = (int16_t)(team.threads * team.in_a_block);
    ir->slots = (int16_t)team.slots;
    words[GR_TEAM_WORD] = __builtin_ctz((unsigned)team.threads);
    words[GR_BLOCKS_WORD] = ir->sums_columns ? gr_count_bands(rows, columns, fusing)
                                             : gr_divide_up(rows, team.in_a_block);
    if (ir->phases) {
        ir->held_strips = (int16_t)(holds_row(ir, columns, strips, fusing) ? strips : 0);
        return true;
    }
    // With no row to reduce, each strip can have a block of its own.
    ir->held_strips = 1;
    words[GR_BLOCKS_WORD] *= strips;
    return add_reciprocal(ir, words, 0, strips);
}

bool gr_share_among_threads(gr_kernel_ir *ir, gr_launch_arguments *arguments, gr_fusing fusing) {
    int64_t *words = arguments->words;
    words[GR_BLOCKS_WORD] = words[GR_TEAM_WORD] = 0;
    ir->threads = GR_THREADS;
    ir->is_wide = !fits_32_bits(ir, arguments, fusing);
    ir->run = (int16_t)choose_run(ir, words, fusing);
    ir->is_ragged = !ir->is_epilogue && words[GR_COLUMNS_WORD] % ir->run != 0;
    for (int axis = 1; axis < ir->axes - 1; axis++)
        if (!add_reciprocal(ir, words, axis, words[GR_FIXED_WORDS + axis - 1]))
            return false;
    return ir->is_epilogue ||
           (gr_has_teams(ir) ? share_rows(ir, words, fusing) : share_elements(ir, words));
}
