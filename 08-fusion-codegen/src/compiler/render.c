// Writes a kernel's function. Each value is computed in the outermost loop that it can be: once,
// once for each row, or for each element. A row takes one pass for each phase of its reductions,
// and a last one that stores. Nothing is stored before that, so a kernel may write over its own
// input.
#include "compiler/expression.h"

#include "tensor/element.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef struct renderer {
    gr_page *page; // NULL in the trial run, which finds the values that are worth keeping
    const gr_dialect *dialect;
    const gr_kernel *kernel;
    const gr_form *form;
    int depth;
    int pass; // over the row, from 1
    bool live[GR_MOST_VALUES];
    int computed_in[GR_MOST_VALUES]; // the last pass in which each element's value had a name
    int kept_in[GR_MOST_VALUES];     // its row of the scratch memory, from 1
    int kept_count;
    int loops, all_loops; // that lay out terms: so far, and as the trial run counted
} renderer;

GR_PRINTF(2, 3) static void line(renderer *r, const char *format, ...) {
    char text[512];
    va_list values;
    va_start(values, format);
    int length = vsnprintf(text, sizeof text, format, values);
    va_end(values);
    r->depth -= *text == '}';
    if (r->page)
        gr_put(r->page, "%*s%s\n", 4 * r->depth, "", text);
    r->depth += length > 0 && text[strlen(text) - 1] == '{';
}

// Writes one of the dialect's pieces, and returns the depth to come back to.
static int begin(renderer *r, const char *piece) {
    int depth = r->depth;
    while (*piece) {
        char text[256];
        size_t used = 0;
        for (; *piece && *piece != '\n'; piece++) {
            char *end = text + used;
            size_t room = sizeof text - used;
            const char *row = r->form->axes > 1 ? "quotient(place, columns)" : "0";
            used += (size_t)(*piece == '$'   ? snprintf(end, room, "%s", r->kernel->name)
                             : *piece == '#' ? snprintf(end, room, "%d", r->kernel->word_count)
                             : *piece == '@' ? snprintf(end, room, "%s", row)
                                             : snprintf(end, room, "%c", *piece));
        }
        line(r, "%.*s", (int)used, text);
        piece += *piece == '\n';
    }
    return depth;
}

static void end(renderer *r, int depth) {
    while (r->depth > depth)
        line(r, "}");
}

#define NAME(value) gr_name_of(r->kernel, value).text

static void declare(renderer *r, int value, const char *expression) {
    line(r, "%s %s = %s;", r->form->values[value].integer ? "const int64_t" : r->dialect->real,
         NAME(value), expression);
}

static void define(renderer *r, int value) {
    declare(r, value, gr_expression_of(r->dialect, r->kernel, value).text);
}

// ---- The values of elements

static void keep(renderer *r, int value) {
    if (!r->kept_in[value])
        r->kept_in[value] = ++r->kept_count;
}

static bool is_costly(const gr_value *v) {
    return v->kind == GR_APPLY && !v->integer && v->op >= GR_MAP_DIV;
}

// Gives the value a name in this pass, if it has none outside the loop.
static void need(renderer *r, int value) {
    const gr_value *v = &r->form->values[value];
    int last = r->computed_in[value];
    if (v->level != GR_PER_ELEMENT || last == r->pass)
        return;
    r->computed_in[value] = r->pass;
    if (last && r->dialect->keeps && is_costly(v))
        keep(r, value);
    if (last && r->kept_in[value]) {
        char kept[32];
        snprintf(kept, sizeof kept, "kept_%d[j]", r->kept_in[value]);
        declare(r, value, kept);
        return;
    }
    for (int i = 0; gr_has_sources(v) && i < GR_MAX_INPUTS && v->in[i] != GR_NONE; i++)
        need(r, v->in[i]);
    define(r, value);
    if (r->kept_in[value])
        line(r, "kept_%d[j] = %s;", r->kept_in[value], NAME(value));
}

// ---- Reductions

static bool folds_in(const renderer *r, int value, int phase) {
    const gr_value *v = &r->form->values[value];
    return r->live[value] && v->kind == GR_FOLD && v->phase == phase;
}

static const char *fold_name(const gr_value *fold) {
    return fold->op == GR_REDUCE_SUM ? "sum" : "largest";
}

// Terms that lie in memory side by side are folded where they are.
static bool is_plain_row(const renderer *r, int value) {
    const gr_value *v = &r->form->values[value];
    const gr_port *port = &r->form->ports[v->kind == GR_LOAD ? v->in[0] : 0];
    return v->kind == GR_LOAD && port->dtype == GR_F32 &&
           r->form->layouts[port->layout].strides[r->form->axes - 1] == 1;
}

// While a row is being folded in the cache, the memory would stand idle. So each loop asks for the
// next row of some of the arrays.
static void begin_strips(renderer *r) {
    const gr_form *form = r->form;
    begin(r, r->dialect->strips);
    for (int i = 0, streams = 0; r->all_loops && i < form->port_count; i++) {
        const gr_port *port = &form->ports[i];
        const uint8_t *strides = form->layouts[port->layout].strides;
        if (port->use <= GR_WRITE && form->axes > 1 && strides[form->axes - 2] &&
            strides[form->axes - 1] == 1 && streams++ % r->all_loops == r->loops)
            line(r, "fetch_%s(%s, %s + columns + strip, end - strip);",
                 gr_element_name(port->dtype), gr_port_name(form, i).text,
                 gr_index_of(form, i, false).text);
    }
    r->loops++;
    begin(r, r->dialect->strip_columns);
}

// The loop only lays the terms out. The prelude's function folds them.
static void fold_alone(renderer *r, int phase) {
    const gr_form *form = r->form;
    int outside = r->depth;
    for (int i = 0; i < form->value_count; i++) {
        int term = form->values[i].in[0];
        if (!folds_in(r, i, phase) || is_plain_row(r, term))
            continue;
        if (r->depth == outside)
            begin_strips(r);
        keep(r, term);
        need(r, term);
        if (form->values[term].level != GR_PER_ELEMENT)
            line(r, "kept_%d[j] = %s;", r->kept_in[term], NAME(term));
    }
    end(r, outside);
    for (int i = 0; i < form->value_count; i++) {
        if (!folds_in(r, i, phase))
            continue;
        int term = form->values[i].in[0], port = form->values[term].in[0];
        if (is_plain_row(r, term))
            line(r, "const float %s = row_%s((const float *)%s + %s, columns);", NAME(i),
                 fold_name(&form->values[i]), gr_port_name(form, port).text,
                 gr_index_of(form, port, false).text);
        else
            line(r, "const float %s = row_%s(kept_%d, columns);", NAME(i),
                 fold_name(&form->values[i]), r->kept_in[term]);
    }
}

// Each member folds its own terms, and then the team folds those.
static void fold_as_team(renderer *r, int phase) {
    const gr_form *form = r->form;
    for (int i = 0; i < form->value_count; i++)
        if (folds_in(r, i, phase))
            line(r, "float %s = %s;", NAME(i),
                 form->values[i].op == GR_REDUCE_SUM ? "0.0f" : "real_of_bits(0xFF800000U)");
    int outside = begin(r, r->dialect->row_columns);
    for (int i = 0; i < form->value_count; i++) {
        if (!folds_in(r, i, phase))
            continue;
        need(r, form->values[i].in[0]);
        line(r, "%s = fold_%s(%s, %s);", NAME(i), fold_name(&form->values[i]), NAME(i),
             NAME(form->values[i].in[0]));
    }
    end(r, outside);
    for (int i = 0; i < form->value_count; i++)
        if (folds_in(r, i, phase))
            line(r, "%s = team_%s(%s);", NAME(i), fold_name(&form->values[i]), NAME(i));
}

// ---- The frame

static void define_all(renderer *r, gr_level level, int phase) {
    for (int i = 0; i < r->form->value_count; i++) {
        const gr_value *v = &r->form->values[i];
        bool is_literal = v->kind == GR_CONSTANT && !gr_word_of(r->kernel, i);
        if (r->live[i] && v->level == level && v->phase == phase && v->kind != GR_FOLD &&
            !is_literal)
            define(r, i);
    }
}

static void read_words(renderer *r) {
    const gr_form *form = r->form;
    line(r, "const int64_t rows = word(%d), columns = word(%d);", GR_ROWS_WORD, GR_COLUMNS_WORD);
    for (int axis = 1; axis < form->axes - 1; axis++)
        line(r, "const int64_t size_%d = word(%d);", axis, GR_FIXED_WORDS + axis - 1);
    for (int i = 0; i < form->layout_count; i++)
        for (int axis = 0; axis < form->axes; axis++)
            if (form->layouts[i].strides[axis] > 1)
                line(r, "const int64_t stride_%d = word(%d);", form->layouts[i].strides[axis],
                     form->layouts[i].strides[axis]);
    for (int i = 0; i < form->port_count; i++)
        line(r, "const array %s = word(%d);", gr_port_name(form, i).text, form->ports[i].word);
    for (int i = 1; i <= r->kept_count; i++)
        line(r, "float *const kept_%d = scratch + %d * word(%d);", i, i - 1, GR_TEAM_WORD);
}

// The row's place along each axis, and from that where it starts in each layout.
static void locate_row(renderer *r) {
    const gr_form *form = r->form;
    int last = form->axes - 2;
    if (last > 0)
        line(r, "const int64_t up_to_%d = row;", last);
    for (int axis = last; axis > 0; axis--)
        line(r,
             "const int64_t up_to_%d = quotient(up_to_%d, size_%d), i_%d = up_to_%d - up_to_%d * "
             "size_%d;",
             axis - 1, axis, axis, axis, axis, axis - 1, axis);
    for (int i = 0; i < form->layout_count; i++) {
        char sum[256] = "";
        for (int axis = 0, used = 0; axis <= last; axis++) {
            int stride = form->layouts[i].strides[axis];
            const char *place = axis ? "%si_%d" : last ? "%sup_to_%d" : "%srow";
            if (stride)
                used +=
                    snprintf(sum + used, sizeof sum - (size_t)used, place, used ? " + " : "", axis);
            if (stride > 1)
                used += snprintf(sum + used, sizeof sum - (size_t)used, " * stride_%d", stride);
        }
        if (*sum)
            line(r, "const int64_t at_%d = %s;", i, sum);
    }
}

static void store(renderer *r, int port) {
    const gr_port *p = &r->form->ports[port];
    gr_phrase array = gr_port_name(r->form, port);
    if (p->use == GR_ADD_COLUMNS)
        line(r, "store_f32(%s, j, load_f32(%s, j) + %s);", array.text, array.text, NAME(p->value));
    else
        line(r, "store_%s(%s, %s, %s);", gr_element_name(p->dtype), array.text,
             gr_index_of(r->form, port, p->use == GR_WRITE).text, NAME(p->value));
}

static bool is_stored_per_element(const gr_port *port) {
    return port->use == GR_WRITE || port->use == GR_ADD_COLUMNS;
}

static void store_all(renderer *r) {
    const gr_form *form = r->form;
    int outside = r->depth, per_element = form->is_epilogue, per_row = 0;
    for (int i = 0; i < form->port_count; i++) {
        per_element += is_stored_per_element(&form->ports[i]);
        per_row += form->ports[i].use == GR_WRITE_ROW;
    }
    if (per_element)
        begin(r, form->phases ? r->dialect->row_columns : r->dialect->element_columns);
    if (form->is_epilogue)
        need(r, form->result);
    for (int i = 0; i < form->port_count; i++)
        if (is_stored_per_element(&form->ports[i]))
            need(r, form->ports[i].value);
    for (int i = 0; i < form->port_count; i++)
        if (is_stored_per_element(&form->ports[i]))
            store(r, i);
    if (form->is_epilogue)
        line(r, r->dialect->finish, NAME(form->result));
    end(r, outside);

    if (per_row)
        begin(r, r->dialect->once_per_row);
    for (int i = 0; i < form->port_count; i++)
        if (form->ports[i].use == GR_WRITE_ROW)
            store(r, i);
}

static void render(renderer *r) {
    const gr_dialect *d = r->dialect;
    const gr_form *form = r->form;
    memset(r->computed_in, 0, sizeof r->computed_in);
    begin(r, form->is_epilogue ? d->epilogue_function : d->function);
    read_words(r);
    if (!form->is_epilogue && !form->phases)
        begin(r, d->guard);
    define_all(r, GR_ONCE, 0);
    begin(r, form->is_epilogue ? d->epilogue_rows : form->phases ? d->rows : d->elements);
    locate_row(r);
    define_all(r, GR_PER_ROW, 0);
    for (r->pass = 1; r->pass <= form->phases; r->pass++) {
        (d->keeps ? fold_alone : fold_as_team)(r, r->pass);
        define_all(r, GR_PER_ROW, r->pass);
    }
    store_all(r);
    end(r, 0);
}

static void find_live_values(renderer *r) {
    const gr_form *form = r->form;
    r->live[form->result] = form->is_epilogue;
    for (int i = 0; i < form->port_count; i++)
        r->live[form->ports[i].value] |= form->ports[i].use != GR_READ;
    for (int i = form->value_count - 1; i >= 0; i--) {
        const gr_value *v = &form->values[i];
        for (int j = 0; r->live[i] && gr_has_sources(v) && j < GR_MAX_INPUTS && v->in[j] != GR_NONE;
             j++)
            r->live[v->in[j]] = true;
    }
}

int gr_render(gr_page *page, const gr_dialect *dialect, const gr_kernel *kernel) {
    renderer r = {.dialect = dialect, .kernel = kernel, .form = kernel->form};
    find_live_values(&r);
    render(&r);
    r.page = page;
    r.all_loops = r.loops;
    r.loops = 0;
    for (const char *ops = kernel->ops; *ops;) {
        size_t length = strlen(ops);
        while (length > 96 || (ops[length] && ops[length] != ' '))
            length--;
        gr_put(page, "%s// %.*s\n", ops == kernel->ops ? "\n" : "", (int)length, ops);
        ops += length + (ops[length] == ' ');
    }
    render(&r);
    return r.kept_count;
}
