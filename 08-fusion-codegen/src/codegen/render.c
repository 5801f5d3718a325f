// The parts of a kernel's function that are the same on the CPU and on a GPU.
#include "codegen/renderer.h"

#include "backend/element.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void gr_line(gr_renderer *r, const char *format, ...) {
    char text[512];
    va_list values;
    va_start(values, format);
    int length = vsnprintf(text, sizeof text, format, values);
    va_end(values);
    r->depth -= *text == '}';
    if (r->out)
        gr_string_printf(r->out, "%*s%s\n", 4 * r->depth, "", text);
    r->depth += length > 0 && text[strlen(text) - 1] == '{';
}

void gr_close_braces(gr_renderer *r, int depth) {
    while (r->depth > depth)
        gr_line(r, "}");
}

// ---- Values

void gr_declare(gr_renderer *r, int value, const char *expression) {
    gr_line(r, r->ir->values[value].integer ? "const int64_t %s = %s;" : r->dialect->real,
            GR_NAME(r, value), expression);
}

void gr_define(gr_renderer *r, int value) {
    gr_declare(r, value, gr_expression_of(r->dialect, r->kernel, value).text);
}

void gr_define_all(gr_renderer *r, gr_level level, int phase) {
    for (int i = 0; i < r->ir->value_count; i++) {
        const gr_value *v = &r->ir->values[i];
        bool is_literal = v->kind == GR_CONSTANT && !gr_word_of(r->kernel, i);
        if (r->live[i] && v->level == level && v->phase == phase && v->kind != GR_ROW_REDUCTION &&
            !is_literal)
            gr_define(r, i);
    }
}

bool gr_reduces_in(const gr_renderer *r, int value, int phase) {
    const gr_value *v = &r->ir->values[value];
    return r->live[value] && v->kind == GR_ROW_REDUCTION && v->phase == phase;
}

const char *gr_reduction_name(const gr_value *reduction) {
    return reduction->op == GR_REDUCE_SUM ? "sum" : "largest";
}

void gr_store(gr_renderer *r, int operand) {
    const gr_operand *p = &r->ir->operands[operand];
    gr_line(
        r, "store_%s(%s, %s, %s);", gr_element_name(p->dtype), gr_operand_name(r->ir, operand).text,
        gr_index_of(r->ir, operand, p->use == GR_WRITE ? "j" : NULL).text, GR_NAME(r, p->value));
}

bool gr_is_stored_per_element(const gr_operand *operand) {
    return operand->use == GR_WRITE || operand->use == GR_ADD_COLUMNS;
}

bool gr_has_last_pass(const gr_kernel_ir *ir) {
    bool stores = ir->is_epilogue;
    for (int i = 0; i < ir->operand_count; i++)
        stores |= gr_is_stored_per_element(&ir->operands[i]);
    return stores;
}

// ---- The frame

static void write_heading(gr_renderer *r) {
    const char *piece = r->ir->is_epilogue ? r->dialect->epilogue_function : r->dialect->function;
    while (*piece) {
        gr_phrase text = {""};
        for (; *piece && *piece != '\n'; piece++) {
            if (*piece == '$')
                gr_append(&text, "%s", r->kernel->name);
            else if (*piece == '#' || *piece == '@')
                gr_append(&text, "%d", *piece == '#' ? r->kernel->word_count : r->ir->threads);
            else
                gr_append(&text, "%c", *piece);
        }
        gr_line(r, "%s", text.text);
        piece += *piece == '\n';
    }
}

static bool is_narrow(const gr_renderer *r) {
    return r->dialect->fusing.for_gpu && !r->ir->is_wide;
}

static gr_phrase index_word(const gr_renderer *r, int word) {
    gr_phrase text = {""};
    gr_append(&text, is_narrow(r) ? "uint(word(%d))" : "word(%d)", word);
    return text;
}

void gr_begin_function(gr_renderer *r) {
    const gr_kernel_ir *ir = r->ir;
    write_heading(r);
    gr_line(r, "const %s rows = %s, columns = %s;", r->index, index_word(r, GR_ROWS_WORD).text,
            index_word(r, GR_COLUMNS_WORD).text);
    for (int axis = 1; axis < ir->axes - 1; axis++)
        gr_line(r, "const %s size_%d = %s;", r->index, axis,
                index_word(r, GR_FIXED_WORDS + axis - 1).text);
    for (int i = 0; i < ir->layout_count; i++)
        for (int axis = 0; axis < ir->axes; axis++)
            if (ir->layouts[i].strides[axis] > 1)
                gr_line(r, "const %s stride_%d = %s;", r->index, ir->layouts[i].strides[axis],
                        index_word(r, ir->layouts[i].strides[axis]).text);
    for (int i = 0; i < ir->operand_count; i++)
        gr_line(r, "const array %s = word(%d);", gr_operand_name(ir, i).text, ir->operands[i].word);
}

gr_phrase gr_quotient(const gr_renderer *r, const char *dividend, const char *divisor, int number) {
    gr_phrase text = {""};
    if (is_narrow(r))
        gr_append(&text, "times_reciprocal(%s, word(%d))", dividend, r->ir->reciprocals[number]);
    else
        gr_append(&text, "quotient(%s, %s)", dividend, divisor);
    return text;
}

// The row's place along each axis but the first, whose place is then up_to_0.
static void split_row(gr_renderer *r) {
    int last = r->ir->axes - 2;
    if (last > 0)
        gr_line(r, "const %s up_to_%d = row;", r->index, last);
    for (int axis = last; axis > 0; axis--) {
        gr_phrase up_to = {""}, size = {""};
        gr_append(&up_to, "up_to_%d", axis);
        gr_append(&size, "size_%d", axis);
        gr_line(r, "const %s up_to_%d = %s, i_%d = %s - up_to_%d * %s;", r->index, axis - 1,
                gr_quotient(r, up_to.text, size.text, axis).text, axis, up_to.text, axis - 1,
                size.text);
    }
}

void gr_begin_row(gr_renderer *r) {
    const gr_kernel_ir *ir = r->ir;
    split_row(r);
    for (int i = 0, last = ir->axes - 2; i < ir->layout_count; i++) {
        gr_phrase sum = {""};
        for (int axis = 0; axis <= last; axis++) {
            int stride = ir->layouts[i].strides[axis];
            const char *place = axis ? "%si_%d" : last ? "%sup_to_%d" : "%srow";
            if (stride)
                gr_append(&sum, place, *sum.text ? " + " : "", axis);
            if (stride > 1)
                gr_append(&sum, " * stride_%d", stride);
        }
        if (*sum.text)
            gr_line(r, "const %s at_%d = %s;", r->index, i, sum.text);
    }
    gr_define_all(r, GR_PER_ROW, 0);
}

static void find_live_values(gr_renderer *r) {
    const gr_kernel_ir *ir = r->ir;
    r->live[ir->result] = ir->is_epilogue;
    for (int i = 0; i < ir->operand_count; i++)
        r->live[ir->operands[i].value] |= ir->operands[i].use != GR_READ;
    for (int i = ir->value_count - 1; i >= 0; i--) {
        const gr_value *v = &ir->values[i];
        for (int j = 0; r->live[i] && j < gr_source_count(v); j++)
            r->live[v->in[j]] = true;
    }
}

int gr_render(gr_string_buffer *out, const gr_dialect *dialect, const gr_kernel *kernel) {
    for (const char *ops = kernel->ops; *ops;) {
        size_t length = strlen(ops);
        while (length > 96 || (ops[length] && ops[length] != ' '))
            length--;
        gr_string_printf(out, "%s// %.*s\n", ops == kernel->ops ? "\n" : "", (int)length, ops);
        ops += length + (ops[length] == ' ');
    }
    gr_renderer r = {out, dialect, kernel, .ir = kernel->ir};
    r.index = is_narrow(&r) ? "uint" : "int64_t";
    find_live_values(&r);
    int scratch_rows = 0;
    if (dialect->fusing.for_gpu)
        gr_render_for_gpu(&r);
    else
        scratch_rows = gr_render_for_cpu(&r);
    gr_close_braces(&r, 0);
    return scratch_rows;
}
