// On a GPU a thread takes runs of neighbouring elements. In each pass it first loads all the runs
// that it needs, so that they are on their way together, and then goes through their elements.
// In a kernel that reduces, a team of threads shares a row, as passes/teams.c has decided.
#include "codegen/renderer.h"

#include "backend/element.h"

#include <string.h>

typedef struct gpu_renderer {
    gr_renderer *r;
    const gr_kernel_ir *ir;
    bool has_runs;                // and so a loop over each one's elements
    bool needed[GR_MOST_VALUES];  // for each element, in this pass
    bool loaded[GR_MOST_VALUES];  // into registers, by this pass or one before
    const char *this_run, *count; // the subscript of a thread's run, and its number of elements
} gpu_renderer;

static void need(gpu_renderer *g, int value) {
    const gr_value *v = &g->ir->values[value];
    if (v->level != GR_PER_ELEMENT || g->needed[value])
        return;
    g->needed[value] = true;
    for (int i = 0; i < gr_source_count(v); i++)
        need(g, v->in[i]);
}

// ---- A pass

// Defines `first`, the column at which a run starts. Only in a team has a thread several at once.
static void begin_runs(gpu_renderer *g) {
    gr_renderer *r = g->r;
    if (gr_has_teams(g->ir)) {
        gr_line(r, "UNROLLED(r, RUNS) {");
        gr_line(r, "const %s first = strip + (r * team + lane) * RUN;", r->index);
        gr_line(r, "if (first < end) {");
    }
}

// An epilogue's few scalars, and those of a kernel with no second pass, are loaded where needed.
static bool is_loaded_ahead(const gpu_renderer *g, int value) {
    return g->ir->values[value].kind == GR_LOAD && (g->ir->run > 1 || gr_has_teams(g->ir));
}

static void load_runs(gpu_renderer *g) {
    gr_renderer *r = g->r;
    const gr_kernel_ir *ir = g->ir;
    int loads[GR_MOST_OPERANDS], count = 0, outside = r->depth;
    for (int i = 0; i < ir->value_count; i++) {
        if (!g->needed[i] || !is_loaded_ahead(g, i) || g->loaded[i])
            continue;
        g->loaded[i] = ir->held_strips > 0;
        loads[count++] = ir->values[i].in[0];
        const char *type = ir->run > 1 ? "run_bits" : ir->values[i].integer ? "int64_t" : "float";
        gr_line(r, "%s held_%d%s;", type, ir->values[i].in[0], gr_has_teams(ir) ? "[RUNS]" : "");
    }
    if (count)
        begin_runs(g);
    for (int i = 0; i < count; i++) {
        const gr_operand *operand = &ir->operands[loads[i]];
        gr_phrase place = gr_operand_name(ir, loads[i]);
        gr_append(&place, ", %s", gr_index_of(ir, loads[i], "first").text);
        if (ir->run > 1)
            gr_line(r, "held_%d%s = load_run_%s(%s, RUN, %s, %s);", loads[i], g->this_run,
                    gr_element_name(operand->dtype), place.text, g->count,
                    operand->is_read_only ? "READ_ONLY" : "WRITABLE");
        else
            gr_line(r, "held_%d%s = load_%s(%s);", loads[i], g->this_run,
                    gr_element_name(operand->dtype), place.text);
    }
    gr_close_braces(r, outside);
}

// Defines `j`, the column, and the values that the pass needs there.
static void begin_elements(gpu_renderer *g) {
    gr_renderer *r = g->r;
    if (g->has_runs)
        gr_line(r, "UNROLLED(e, RUN) {");
    gr_line(r, "const %s j = first%s;", r->index, g->has_runs ? " + e" : "");
    if (g->ir->is_ragged)
        gr_line(r, "if (j < columns) {");
    for (int i = 0; i < g->ir->value_count; i++) {
        if (!g->needed[i])
            continue;
        int operand = g->ir->values[i].in[0];
        gr_phrase held = {""};
        if (!is_loaded_ahead(g, i))
            held = gr_expression_of(r->dialect, r->kernel, i);
        else if (g->ir->run > 1)
            gr_append(&held, "element_%s(held_%d%s, e)",
                      gr_element_name(g->ir->operands[operand].dtype), operand, g->this_run);
        else
            gr_append(&held, "held_%d%s", operand, g->this_run);
        gr_declare(r, i, held.text);
    }
}

// Loads what has been marked as needed, and begins a run. Returns the depth to come back to.
static int begin_pass(gpu_renderer *g) {
    gr_renderer *r = g->r;
    int outside = r->depth;
    if (g->ir->phases && !g->ir->held_strips)
        gr_line(r, "ROLLED for (%s strip = 0; strip < end; strip += SLOTS * team) {", r->index);
    load_runs(g);
    begin_runs(g);
    return outside;
}

static void end_pass(gpu_renderer *g, int outside) {
    gr_close_braces(g->r, outside);
    memset(g->needed, 0, sizeof g->needed);
}

// The element's number among all that the thread has of a strip, or of a row that it holds.
static const char *slot_number(const gpu_renderer *g) {
    return g->has_runs ? "(r * RUN + e)" : "r";
}

static gr_phrase start_of(const gr_renderer *r, gr_reduce_op op) {
    gr_phrase start = {""};
    gr_append(&start, r->dialect->literal,
              op == GR_REDUCE_SUM ? "0.0f" : "real_of_bits(0xFF800000U)");
    return start;
}

// Each slot of each thread reduces its own terms, and then the team reduces the slots.
static void reduce(gpu_renderer *g, int phase) {
    gr_renderer *r = g->r;
    const gr_value *values = g->ir->values;
    int reductions[GR_MOST_VALUES], count = 0;
    for (int i = 0; i < g->ir->value_count; i++)
        if (gr_reduces_in(r, i, phase))
            reductions[count++] = i;
    for (const int *i = reductions; i < reductions + count; i++) {
        gr_line(r, "slot_values parts_%d = slots_of(%s);", *i, start_of(r, values[*i].op).text);
        need(g, values[*i].in[0]);
    }
    int outside = begin_pass(g);
    begin_elements(g);
    for (const int *i = reductions; i < reductions + count; i++)
        gr_line(r, "combine_%s(parts_%d.at[%s %% SLOTS], %s);", gr_reduction_name(&values[*i]), *i,
                slot_number(g), GR_NAME(r, values[*i].in[0]));
    end_pass(g, outside);
    for (const int *i = reductions; i < reductions + count; i++)
        gr_line(r, "const float %s = team_%s(parts_%d);", GR_NAME(r, *i),
                gr_reduction_name(&values[*i]), *i);
}

static void put_element(gpu_renderer *g, int number) {
    gr_renderer *r = g->r;
    const gr_operand *operand = &g->ir->operands[number];
    if (operand->use == GR_ADD_COLUMNS)
        gr_line(r, "combine_sum(sums_%d[%s / SLOTS].at[%s %% SLOTS], %s);", number, slot_number(g),
                slot_number(g), GR_NAME(r, operand->value));
    else if (operand->use == GR_WRITE && g->ir->run > 1)
        gr_line(r, "set_element_%s(made_%d, e, %s);", gr_element_name(operand->dtype), number,
                GR_NAME(r, operand->value));
    else if (operand->use == GR_WRITE)
        gr_store(r, number);
}

static void store_elements(gpu_renderer *g) {
    gr_renderer *r = g->r;
    const gr_kernel_ir *ir = g->ir;
    if (ir->is_epilogue)
        need(g, ir->result);
    for (int i = 0; i < ir->operand_count; i++)
        if (gr_is_stored_per_element(&ir->operands[i]))
            need(g, ir->operands[i].value);
    int outside = begin_pass(g), in_run = r->depth;
    for (int i = 0; ir->run > 1 && i < ir->operand_count; i++)
        if (ir->operands[i].use == GR_WRITE)
            gr_line(r, "run_bits made_%d;", i);
    begin_elements(g);
    for (int i = 0; i < ir->operand_count; i++)
        put_element(g, i);
    if (ir->is_epilogue)
        gr_line(r, r->dialect->finish, GR_NAME(r, ir->result));
    gr_close_braces(r, in_run);
    for (int i = 0; ir->run > 1 && i < ir->operand_count; i++)
        if (ir->operands[i].use == GR_WRITE)
            gr_line(r, "store_run_%s(%s, %s, RUN, %s, made_%d);",
                    gr_element_name(ir->operands[i].dtype), gr_operand_name(ir, i).text,
                    gr_index_of(ir, i, "first").text, g->count, i);
    end_pass(g, outside);
}

// ---- How a thread finds its row

static void begin_epilogue(gr_renderer *r) {
    gr_line(r, "const %s row = %s(given_row), first = %s(given_column);", r->index, r->index,
            r->index);
    gr_define_all(r, GR_ONCE, 0);
}

// All the rows' runs are numbered through, and neighbouring threads take neighbouring runs.
static void begin_elementwise(gr_renderer *r) {
    const char *index = r->index;
    gr_line(r, "const uint RUN = %d;", r->ir->run);
    gr_line(r, "const %s runs = (columns + RUN - 1) / RUN, start = %s(block) * RUNS_PER_BLOCK;",
            index, index);
    gr_line(r, "const %s end = smaller(rows * runs, start + RUNS_PER_BLOCK);", index);
    // A thread with no elements must not read what another is about to write.
    gr_line(r, "if (start + thread >= end)");
    gr_line(r, "    return;");
    gr_define_all(r, GR_ONCE, 0);
    gr_line(r, "ROLLED for (%s place = start + thread; place < end; place += THREADS) {", index);
    gr_line(r, "const %s row = %s, first = (place - row * runs) * RUN;", index,
            r->ir->axes > 1 ? gr_quotient(r, "place", "runs", 0).text : "0");
}

// A band is every `bands`-th set of as many rows as the block has teams.
static void begin_band(gr_renderer *r) {
    const gr_kernel_ir *ir = r->ir;
    const char *index = r->index;
    if (ir->phases) {
        gr_line(r, "const %s bands = %s(word(0)), band = block, strip = 0;", index, index);
    } else {
        gr_line(r,
                "const %s blocks = %s(word(0)), strips = ((columns - 1) >> team_bits) / SLOTS + 1;",
                index, index);
        gr_line(r, "const %s bands = %s, band = %s;", index,
                gr_quotient(r, "blocks", "strips", 0).text,
                gr_quotient(r, "block", "strips", 0).text);
        gr_line(r, "const %s strip = (block - band * strips) * SLOTS * team;", index);
    }
    for (int i = 0; i < ir->operand_count; i++) {
        if (ir->operands[i].use != GR_ADD_COLUMNS)
            continue;
        gr_line(r, "slot_values sums_%d[%d];", i, ir->held_strips);
        gr_line(r, "UNROLLED(s, %d) sums_%d[s] = slots_of(%s);", ir->held_strips, i,
                start_of(r, GR_REDUCE_SUM).text);
    }
    gr_line(r, "ROLLED for (%s top = band * teams; top < rows; top += bands * teams) {", index);
}

static void end_band(gr_renderer *r) {
    gr_close_braces(r, 1);
    gr_line(r, "UNROLLED(s, %d) {", r->ir->held_strips);
    gr_line(r, "const %s first = strip + s * SLOTS * team;", r->index);
    for (int i = 0; i < r->ir->operand_count; i++)
        if (r->ir->operands[i].use == GR_ADD_COLUMNS)
            gr_line(r,
                    "store_sums(%s, int64_t(band) * columns + first, columns - first, sums_%d[s]);",
                    gr_operand_name(r->ir, i).text, i);
}

// A team past the last row has no elements, but still has to come to the barriers.
static void begin_teams(gr_renderer *r) {
    const gr_kernel_ir *ir = r->ir;
    const char *index = r->index;
    gr_line(r, "const uint RUN = %d, SLOTS = %d, RUNS = %d;", ir->run, ir->slots,
            (ir->held_strips ? ir->held_strips : 1) * ir->slots / ir->run);
    gr_line(r, "const uint team_bits = uint(word(%d)), team = 1u << team_bits;", GR_TEAM_WORD);
    gr_line(r, "const uint teams = %du >> team_bits, lane = thread & (team - 1);", ir->threads);
    gr_define_all(r, GR_ONCE, 0);
    if (ir->sums_columns)
        begin_band(r);
    else
        gr_line(r, "const %s top = %s(block) * teams%s;", index, index,
                ir->held_strips ? ", strip = 0" : "");
    gr_line(r, "const %s wanted = top + (thread >> team_bits);", index);
    gr_line(r, "const %s row = smaller(wanted, rows - 1), end = wanted < rows ? columns : 0;",
            index);
}

static void store_rows(gr_renderer *r) {
    for (int i = 0, outside = r->depth; i < r->ir->operand_count; i++) {
        if (r->ir->operands[i].use != GR_WRITE_ROW)
            continue;
        if (r->depth == outside)
            gr_line(r, "if (lane == 0 && wanted < rows) {");
        gr_store(r, i);
    }
}

void gr_render_for_gpu(gr_renderer *r) {
    const gr_kernel_ir *ir = r->ir;
    gpu_renderer g = {r, ir, ir->is_epilogue ? r->dialect->fusing.epilogue_has_runs : ir->run > 1,
                      .this_run = gr_has_teams(ir) ? "[r]" : "",
                      .count = ir->is_ragged ? "uint(smaller(columns - first, RUN))" : "RUN"};
    gr_begin_function(r);
    (ir->is_epilogue ? begin_epilogue : gr_has_teams(ir) ? begin_teams : begin_elementwise)(r);
    gr_begin_row(r);
    for (int phase = 1; phase <= ir->phases; phase++) {
        reduce(&g, phase);
        gr_define_all(r, GR_PER_ROW, phase);
    }
    if (gr_has_last_pass(ir))
        store_elements(&g);
    store_rows(r);
    if (ir->sums_columns)
        end_band(r);
}
