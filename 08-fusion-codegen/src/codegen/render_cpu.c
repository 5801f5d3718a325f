// On the CPU one thread has a whole row, and scratch memory to keep values in from one pass to the
// next.
#include "codegen/renderer.h"

#include "backend/element.h"

#include <string.h>

typedef struct cpu_renderer {
    gr_renderer *r;
    int pass;                        // over the row, from 1
    int computed_in[GR_MOST_VALUES]; // the last pass in which each element's value had a name
    int kept_in[GR_MOST_VALUES];     // its row of the scratch memory, from 1
    int kept_count;
    int loops, all_loops; // that lay out terms: so far, and as the trial run counted
} cpu_renderer;

static void begin_columns(gr_renderer *r, const char *first, const char *end) {
    gr_line(r, "_Pragma(\"omp simd\")");
    gr_line(r, "for (int64_t j = %s; j < %s; j++) {", first, end);
}

static void keep(cpu_renderer *c, int value) {
    if (!c->kept_in[value])
        c->kept_in[value] = ++c->kept_count;
}

static bool is_costly(const gr_value *v) {
    return v->kind == GR_APPLY && !v->integer && v->op >= GR_MAP_DIV;
}

// Gives the value a name in this pass, if it has none outside the loop.
static void need(cpu_renderer *c, int value) {
    const gr_value *v = &c->r->ir->values[value];
    int last = c->computed_in[value];
    if (v->level != GR_PER_ELEMENT || last == c->pass)
        return;
    c->computed_in[value] = c->pass;
    if (last && is_costly(v))
        keep(c, value);
    if (last && c->kept_in[value]) {
        gr_phrase kept = {""};
        gr_append(&kept, "kept_%d[j]", c->kept_in[value]);
        gr_declare(c->r, value, kept.text);
        return;
    }
    for (int i = 0; i < gr_source_count(v); i++)
        need(c, v->in[i]);
    gr_define(c->r, value);
    if (c->kept_in[value])
        gr_line(c->r, "kept_%d[j] = %s;", c->kept_in[value], GR_NAME(c->r, value));
}

// Terms that lie in memory side by side are reduced where they are.
static bool is_plain_row(const gr_kernel_ir *ir, int value) {
    const gr_value *v = &ir->values[value];
    const gr_operand *operand = &ir->operands[v->kind == GR_LOAD ? v->in[0] : 0];
    return v->kind == GR_LOAD && operand->dtype == GR_F32 &&
           ir->layouts[operand->layout].strides[ir->axes - 1] == 1;
}

// While a row is being reduced in the cache, the memory would stand idle. So each loop asks for the
// next row of some of the arrays.
static void begin_strips(cpu_renderer *c) {
    gr_renderer *r = c->r;
    const gr_kernel_ir *ir = r->ir;
    gr_line(r, "for (int64_t strip = 0; strip < columns; strip += STRIP) {");
    gr_line(r, "const int64_t end = strip + STRIP < columns ? strip + STRIP : columns;");
    for (int i = 0, streams = 0; c->all_loops && i < ir->operand_count; i++) {
        const gr_operand *operand = &ir->operands[i];
        const uint8_t *strides = ir->layouts[operand->layout].strides;
        if (operand->use <= GR_WRITE && ir->axes > 1 && strides[ir->axes - 2] &&
            strides[ir->axes - 1] == 1 && streams++ % c->all_loops == c->loops)
            gr_line(r, "fetch_%s(%s, %s + columns + strip, end - strip);",
                    gr_element_name(operand->dtype), gr_operand_name(ir, i).text,
                    gr_index_of(ir, i, NULL).text);
    }
    c->loops++;
    begin_columns(r, "strip", "end");
}

// The loop only lays the terms out. The prelude's function reduces them.
static void reduce(cpu_renderer *c) {
    gr_renderer *r = c->r;
    const gr_kernel_ir *ir = r->ir;
    int outside = r->depth;
    for (int i = 0; i < ir->value_count; i++) {
        int term = ir->values[i].in[0];
        if (!gr_reduces_in(r, i, c->pass) || is_plain_row(ir, term))
            continue;
        if (r->depth == outside)
            begin_strips(c);
        keep(c, term);
        need(c, term);
        if (ir->values[term].level != GR_PER_ELEMENT)
            gr_line(r, "kept_%d[j] = %s;", c->kept_in[term], GR_NAME(r, term));
    }
    gr_close_braces(r, outside);
    for (int i = 0; i < ir->value_count; i++) {
        if (!gr_reduces_in(r, i, c->pass))
            continue;
        int term = ir->values[i].in[0], operand = ir->values[term].in[0];
        if (is_plain_row(ir, term))
            gr_line(r, "const float %s = row_%s((const float *)%s + %s, columns);", GR_NAME(r, i),
                    gr_reduction_name(&ir->values[i]), gr_operand_name(ir, operand).text,
                    gr_index_of(ir, operand, NULL).text);
        else
            gr_line(r, "const float %s = row_%s(kept_%d, columns);", GR_NAME(r, i),
                    gr_reduction_name(&ir->values[i]), c->kept_in[term]);
    }
}

static void store_elements(cpu_renderer *c) {
    gr_renderer *r = c->r;
    const gr_kernel_ir *ir = r->ir;
    int outside = r->depth;
    begin_columns(r, "left", "right");
    if (ir->is_epilogue)
        need(c, ir->result);
    for (int i = 0; i < ir->operand_count; i++)
        if (gr_is_stored_per_element(&ir->operands[i]))
            need(c, ir->operands[i].value);
    for (int i = 0; i < ir->operand_count; i++) {
        gr_phrase array = gr_operand_name(ir, i);
        if (ir->operands[i].use == GR_WRITE)
            gr_store(r, i);
        else if (ir->operands[i].use == GR_ADD_COLUMNS)
            gr_line(r, "store_f32(%s, j, load_f32(%s, j) + %s);", array.text, array.text,
                    GR_NAME(r, ir->operands[i].value));
    }
    if (ir->is_epilogue)
        gr_line(r, r->dialect->finish, GR_NAME(r, ir->result));
    gr_close_braces(r, outside);
}

static void render(cpu_renderer *c) {
    gr_renderer *r = c->r;
    memset(c->computed_in, 0, sizeof c->computed_in);
    gr_begin_function(r);
    for (int i = 1; i <= c->kept_count; i++)
        gr_line(r, "float *const kept_%d = scratch + %d * word(%d);", i, i - 1, GR_TEAM_WORD);
    gr_define_all(r, GR_ONCE, 0);
    gr_line(r, "for (int64_t row = top; row < bottom; row++) {");
    gr_begin_row(r);
    for (c->pass = 1; c->pass <= r->ir->phases; c->pass++) {
        reduce(c);
        gr_define_all(r, GR_PER_ROW, c->pass);
    }
    if (gr_has_last_pass(r->ir))
        store_elements(c);
    for (int i = 0; i < r->ir->operand_count; i++)
        if (r->ir->operands[i].use == GR_WRITE_ROW)
            gr_store(r, i);
}

// A trial run finds the values that are worth keeping.
int gr_render_for_cpu(gr_renderer *r) {
    gr_renderer trial = *r;
    trial.out = NULL;
    cpu_renderer c = {.r = &trial};
    render(&c);
    c.r = r;
    c.all_loops = c.loops;
    c.loops = 0;
    render(&c);
    return c.kept_count;
}
