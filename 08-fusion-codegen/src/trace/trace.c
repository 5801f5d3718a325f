// Instructions to numbers, and back.
#include "trace/trace.h"

#include "backend/element.h"
#include "base/alloc.h"
#include "base/hash.h"

#include <string.h>

enum {
    VIEW_WORDS = 3 + 2 * GR_MAX_RANK, // at most
    PRIMITIVE_WORDS = 8 + (GR_OUT + 1) * VIEW_WORDS,
    COMPOUND_HEAD_WORDS = offsetof(gr_compound, in) / sizeof(int64_t),
    COMPOUND_WORDS = 1 + COMPOUND_HEAD_WORDS + GR_COMPOUND_OPERANDS * VIEW_WORDS,
    FACT_WORDS = 2,
};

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
    *word++ = (int64_t)(number + 1) << 16 | view->format << 8 | view->dtype;
    *word++ = number == GR_NONE ? bits_of(view->constant) : view->offset;
    for (int axis = 0; axis < view->shape.rank; axis++) {
        *word++ = view->shape.sizes[axis];
        *word++ = view->strides[axis];
    }
    return word;
}

static const int64_t *read_view(const int64_t *word, int rank, gr_view *view, int *number) {
    *number = (int)(*word >> 16) - 1;
    *view = (gr_view){.dtype = (gr_dtype)(*word & 255), .shape.rank = rank};
    view->format = (gr_weight_format)(*word++ >> 8 & 255);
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

gr_view *gr_compound_view(gr_compound *compound, int operand) {
    int output = operand - GR_COMPOUND_INPUTS;
    if (output < 0)
        return operand < compound->inputs ? &compound->in[operand] : NULL;
    return output < compound->outputs ? &compound->out[output] : NULL;
}

// All that comes before its views is kept as bytes. Then each view has its rank in front.
static bool append_compound(gr_trace *trace, gr_compound *compound, const int *numbers) {
    int64_t *word = make_room(trace, COMPOUND_WORDS);
    if (!word)
        return false;
    *word++ = GR_COMPOUND;
    memcpy(word, compound, COMPOUND_HEAD_WORDS * sizeof *word);
    word += COMPOUND_HEAD_WORDS;
    for (int i = 0; i < GR_COMPOUND_OPERANDS; i++) {
        const gr_view *view = gr_compound_view(compound, i);
        if (view) {
            *word = view->shape.rank;
            word = write_view(word + 1, view, numbers[i]);
        }
    }
    trace->size = (size_t)(word - trace->words);
    trace->length++;
    trace->outline = gr_hash(gr_hash(trace->outline, compound->name, sizeof compound->name),
                             numbers, GR_COMPOUND_OPERANDS * sizeof *numbers);
    return true;
}

static const int64_t *read_compound(const int64_t *word, gr_compound *compound, int *numbers) {
    memcpy(compound, word, COMPOUND_HEAD_WORDS * sizeof *word);
    word += COMPOUND_HEAD_WORDS;
    for (int i = 0; i < GR_COMPOUND_OPERANDS; i++) {
        gr_view *view = gr_compound_view(compound, i);
        numbers[i] = GR_NONE;
        if (view)
            word = read_view(word + 1, (int)*word, view, &numbers[i]);
    }
    return word;
}

bool gr_trace_append(gr_trace *trace, const gr_instruction *work, const int *numbers) {
    if (work->kind == GR_COMPOUND)
        return append_compound(trace, work->compound, numbers);
    int64_t *word = make_room(trace, PRIMITIVE_WORDS);
    if (!word)
        return false;
    const int64_t *head = word;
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

    trace->outline = gr_hash(trace->outline + (uint64_t)head[0] + ((uint64_t)head[1] << 24),
                             numbers, (GR_OUT + 1) * sizeof *numbers);
    if (work->kind == GR_MAP || work->kind == GR_REDUCE) {
        trace->maps++;
        trace->map_bytes +=
            (double)gr_shape_count(&work->out.shape) * (double)gr_element_size(work->out.dtype);
    }
    return true;
}

void gr_trace_read(const gr_trace *trace, size_t *at, gr_instruction *work, gr_compound *room,
                   int numbers[GR_COMPOUND_OPERANDS]) {
    const int64_t *word = trace->words + *at;
    int rank = (int)(*word >> 16);
    *work =
        (gr_instruction){.kind = (gr_instruction_kind)(*word & 255), .inputs = *word >> 8 & 255};
    word++;
    if (work->kind == GR_COMPOUND) {
        work->compound = room;
        *at = (size_t)(read_compound(word, room, numbers) - trace->words);
        return;
    }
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
    trace->sealed = true;
    return true;
}

// Each step of a hash waits for the one before, so four run side by side.
uint64_t gr_trace_hash(const gr_trace *trace, uint64_t seed) {
    uint64_t lanes[4] = {0};
    size_t at = 0;
    for (; at + 4 <= trace->size; at += 4)
        for (int i = 0; i < 4; i++)
            lanes[i] = gr_hash_step(lanes[i], (uint64_t)trace->words[at + i]);
    for (; at < trace->size; at++)
        seed = gr_hash_step(seed, (uint64_t)trace->words[at]);
    return gr_hash(seed, lanes, sizeof lanes);
}

gr_buffer_facts gr_trace_facts(const gr_trace *sealed, int number) {
    gr_buffer_facts facts;
    size_t back = FACT_WORDS * (size_t)(sealed->buffer_count - number);
    memcpy(&facts, sealed->words + sealed->size - back, sizeof facts);
    return facts;
}
