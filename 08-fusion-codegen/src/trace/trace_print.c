// Instructions and traces, as text.
#include "trace/trace.h"

#include "base/text.h"
#include "tensor/core.h"

#include <inttypes.h>

const char *gr_map_name(gr_map_op op) {
    static const char *const names[] = {
        "copy",  "negate", "add",        "sub",     "mul",    "max",   "min",
        "equal", "less",   "less_equal", "mul_add", "select", "div",   "sqrt",
        "exp",   "log",    "tanh",       "erf",     "cos",    "index", "random"};
    _Static_assert(sizeof names / sizeof *names == GR_MAP_OP_COUNT, "one name for each op");
    return names[op];
}

const char *gr_op_name(const gr_instruction *work) {
    static const char *const kinds[] = {
        [GR_MATMUL] = "matmul", [GR_GATHER] = "gather", [GR_SCATTER_ADD] = "scatter_add"};
    if (work->kind == GR_COMPOUND)
        return work->compound->name;
    if (work->kind == GR_REDUCE)
        return work->reduce == GR_REDUCE_SUM ? "sum" : "largest";
    return work->kind == GR_MAP ? gr_map_name(work->map) : kinds[work->kind];
}

// A view that is not dense shows its strides.
static void print_view(gr_string_buffer *out, const gr_view *view, int number, char letter) {
    if (number == GR_NONE) {
        gr_string_printf(out, "%s", gr_decimal_of(view->constant, 9).text);
        return;
    }
    gr_string_printf(out, "%c%d", letter, number);
    if (view->offset)
        gr_string_printf(out, "+%" PRId64, view->offset);
    for (int axis = 0; !gr_is_dense(view) && axis < view->shape.rank; axis++)
        gr_string_printf(out, "%s%" PRId64 "%s", axis ? "," : "<", view->strides[axis],
                         axis == view->shape.rank - 1 ? ">" : "");
    if (view->format != GR_WEIGHTS_PLAIN)
        gr_string_printf(out, " in %s", gr_layout_of_weights(view->format).name);
}

void gr_print_instruction(gr_string_buffer *out, const gr_instruction *work, const int *numbers,
                          char letter) {
    const gr_compound *compound = work->kind == GR_COMPOUND ? work->compound : NULL;
    const gr_view *results = compound ? compound->out : &work->out;
    for (int i = 0; i < (compound ? compound->outputs : 1); i++) {
        gr_string_printf(out, "%s", i ? ", " : "");
        print_view(out, &results[i], numbers[gr_first_output(work) + i], letter);
        gr_string_printf(out, " %s %s", gr_element_name(results[i].dtype),
                         gr_describe_shape(results[i].shape).text);
    }
    gr_string_printf(out, " %s %s(", gr_accumulates(work) ? "+=" : "=", gr_op_name(work));
    for (int i = 0; i < (compound ? compound->inputs : work->inputs); i++) {
        gr_string_printf(out, "%s", i ? ", " : "");
        print_view(out, compound ? &compound->in[i] : &work->in[i], numbers[i], letter);
    }
    gr_string_printf(out, ")");
}

void gr_print_trace(gr_string_buffer *out, const gr_trace *sealed) {
    size_t at = 0;
    for (int i = 0; i < sealed->length; i++) {
        gr_instruction work;
        gr_compound room;
        int numbers[GR_COMPOUND_OPERANDS];
        gr_trace_read(sealed, &at, &work, &room, numbers);
        gr_print_instruction(out, &work, numbers, 'b');
        gr_string_printf(out, "\n");
    }
    gr_string_printf(out, "released:");
    for (int i = 0; i < sealed->buffer_count; i++)
        if (!gr_trace_facts(sealed, i).survives)
            gr_string_printf(out, " b%d", i);
    gr_string_printf(out, "\n");
}
