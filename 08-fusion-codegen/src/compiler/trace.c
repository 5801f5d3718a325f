// Instructions to numbers, and back.
#include "compiler/trace.h"

#include "base/alloc.h"
#include "base/text.h"
#include "tensor/core.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_WORDS = 8 + (GR_OUT + 1) * (3 + 2 * GR_MAX_RANK), FACT_WORDS = 2 };

static int64_t *make_room(gr_trace *trace, size_t count) {
    if (trace->size + count > trace->capacity) {
        int64_t *words =
            gr_grow(trace->words, &trace->capacity, trace->size + count, sizeof *words);
        if (!words)
            return NULL;
        trace->words = words;
    }
    return trace->words + trace->size;
}

static int64_t bits_of(double number) {
    int64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static double number_of(int64_t bits) {
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static int64_t *write_view(int64_t *word, const gr_view *view, int number) {
    *word++ = (int64_t)(number + 1) << 8 | view->dtype;
    *word++ = number == GR_NONE ? bits_of(view->constant) : view->offset;
    for (int axis = 0; axis < view->shape.rank; axis++) {
        *word++ = view->shape.sizes[axis];
        *word++ = view->strides[axis];
    }
    return word;
}

static const int64_t *read_view(const int64_t *word, int rank, gr_view *view, int *number) {
    *number = (int)(*word >> 8) - 1;
    *view = (gr_view){.dtype = (gr_dtype)(*word++ & 255), .shape.rank = rank};
    if (*number == GR_NONE)
        view->constant = number_of(*word++);
    else
        view->offset = *word++;
    for (int axis = 0; axis < rank; axis++) {
        view->shape.sizes[axis] = *word++;
        view->strides[axis] = *word++;
    }
    return word;
}

bool gr_trace_append(gr_trace *trace, const gr_instruction *work, const int numbers[GR_OPERANDS]) {
    int64_t *word = make_room(trace, MOST_WORDS);
    if (!word)
        return false;
    *word++ = work->kind | work->inputs << 8 | work->out.shape.rank << 16;
    if (work->kind == GR_MATMUL) {
        *word++ = bits_of(work->matmul.alpha);
        *word++ = bits_of(work->matmul.beta);
        *word++ = work->matmul.precision;
    } else if (work->kind == GR_MAP || work->kind == GR_REDUCE) {
        *word++ = work->kind == GR_MAP ? (int)work->map : (int)work->reduce;
    } else {
        *word++ = work->indexed.axis;
        *word++ = work->indexed.tag;
        *word++ = numbers[GR_FAULT];
    }
    word = write_view(word, &work->out, numbers[GR_OUT]);
    for (int i = 0; i < work->inputs; i++)
        word = write_view(word, &work->in[i], numbers[i]);
    trace->size = (size_t)(word - trace->words);
    trace->length++;
    return true;
}

void gr_trace_read(const gr_trace *trace, size_t *at, gr_instruction *work,
                   int numbers[GR_OPERANDS]) {
    const int64_t *word = trace->words + *at;
    int rank = (int)(*word >> 16);
    *work =
        (gr_instruction){.kind = (gr_instruction_kind)(*word & 255), .inputs = *word >> 8 & 255};
    word++;
    for (int i = 0; i < GR_OPERANDS; i++)
        numbers[i] = GR_NONE;
    if (work->kind == GR_MATMUL) {
        work->matmul.alpha = number_of(*word++);
        work->matmul.beta = number_of(*word++);
        work->matmul.precision = (gr_precision)*word++;
    } else if (work->kind == GR_MAP) {
        work->map = (gr_map_op)*word++;
    } else if (work->kind == GR_REDUCE) {
        work->reduce = (gr_reduce_op)*word++;
    } else {
        work->indexed.axis = (int)*word++;
        work->indexed.tag = (int32_t)*word++;
        numbers[GR_FAULT] = (int)*word++;
    }
    word = read_view(word, rank, &work->out, &numbers[GR_OUT]);
    for (int i = 0; i < work->inputs; i++)
        word = read_view(word, rank, &work->in[i], &numbers[i]);
    *at = (size_t)(word - trace->words);
}

bool gr_trace_seal(gr_trace *trace, gr_virtual *const *buffers) {
    if (!make_room(trace, FACT_WORDS * (size_t)trace->buffer_count + 1))
        return false;
    for (int i = 0; i < trace->buffer_count; i++, trace->size += FACT_WORDS) {
        gr_buffer_facts facts = {(int64_t)buffers[i]->bytes, buffers[i]->real != NULL,
                                 !buffers[i]->released};
        memcpy(trace->words + trace->size, &facts, sizeof facts);
    }
    return true;
}

gr_buffer_facts gr_trace_facts(const gr_trace *sealed, int number) {
    gr_buffer_facts facts;
    size_t back = FACT_WORDS * (size_t)(sealed->buffer_count - number);
    memcpy(&facts, sealed->words + sealed->size - back, sizeof facts);
    return facts;
}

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
    if (work->kind == GR_REDUCE)
        return work->reduce == GR_REDUCE_SUM ? "sum" : "largest";
    return work->kind == GR_MAP ? gr_map_name(work->map) : kinds[work->kind];
}

// A view that is not dense shows its strides.
static void print_view(gr_page *page, const gr_view *view, int number, char letter) {
    if (number == GR_NONE) {
        gr_put(page, "%s", gr_decimal_of(view->constant, 9).text);
        return;
    }
    gr_put(page, "%c%d", letter, number);
    if (view->offset)
        gr_put(page, "+%" PRId64, view->offset);
    for (int axis = 0; !gr_is_dense(view) && axis < view->shape.rank; axis++)
        gr_put(page, "%s%" PRId64 "%s", axis ? "," : "<", view->strides[axis],
               axis == view->shape.rank - 1 ? ">" : "");
}

void gr_print_instruction(gr_page *page, const gr_instruction *work, const int *numbers,
                          char letter) {
    print_view(page, &work->out, numbers[GR_OUT], letter);
    bool adds = work->kind == GR_SCATTER_ADD || (work->kind == GR_MATMUL && work->matmul.beta != 0);
    gr_put(page, " %s %s %s %s(", gr_element_name(work->out.dtype),
           gr_describe_shape(work->out.shape).text, adds ? "+=" : "=", gr_op_name(work));
    for (int i = 0; i < work->inputs; i++) {
        gr_put(page, "%s", i ? ", " : "");
        print_view(page, &work->in[i], numbers[i], letter);
    }
    gr_put(page, ")");
}

void gr_print_trace(gr_page *page, const gr_trace *sealed) {
    size_t at = 0;
    for (int i = 0; i < sealed->length; i++) {
        gr_instruction work;
        int numbers[GR_OPERANDS];
        gr_trace_read(sealed, &at, &work, numbers);
        gr_print_instruction(page, &work, numbers, 'b');
        gr_put(page, "\n");
    }
    gr_put(page, "released:");
    for (int i = 0; i < sealed->buffer_count; i++)
        if (!gr_trace_facts(sealed, i).survives)
            gr_put(page, " b%d", i);
    gr_put(page, "\n");
}
