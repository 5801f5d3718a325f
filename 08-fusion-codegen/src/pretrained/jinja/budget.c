// Counts memory, steps and depth, and ends a rendering that fails.
#include "budget.h"

#include "base/alloc.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

struct block {
    struct block *next;
    int64_t bytes[]; // aligned for any value
};

static _Noreturn void leave(interpreter *j, gr_status status, char *cause, const char *ending) {
    gr_make_printable(cause); // it may quote the template
    if (j->line)
        gr_fail(j->error, status, "line %d: %s%s", j->line, cause, ending);
    else
        gr_fail(j->error, status, "%s%s", cause, ending);
    longjmp(j->way_out, 1);
}

void gr_jinja_fail(interpreter *j, const char *format, ...) {
    char cause[400];
    va_list values;
    va_start(values, format);
    vsnprintf(cause, sizeof cause, format, values);
    va_end(values);
    leave(j, GR_FORMAT, cause, "");
}

void gr_jinja_refuse(interpreter *j, const char *format, ...) {
    char cause[400];
    va_list values;
    va_start(values, format);
    vsnprintf(cause, sizeof cause, format, values);
    va_end(values);
    leave(j, GR_UNSUPPORTED, cause, " is not supported");
}

void gr_jinja_out_of_memory(interpreter *j) {
    gr_no_memory(j->error);
    longjmp(j->way_out, 1);
}

void *gr_jinja_allocate(interpreter *j, size_t count, size_t size) {
    enum { OVERHEAD = 32 }; // our link, and the C library's records
    if (count > GR_JINJA_MOST_MEMORY / size ||
        j->bytes + count * size + OVERHEAD > GR_JINJA_MOST_MEMORY)
        gr_jinja_fail(j, "the template needs more than %d MiB of memory",
                      GR_JINJA_MOST_MEMORY >> 20);
    j->bytes += count * size + OVERHEAD;
    spend_on_bytes(j, count * size);

    struct block *block = gr_alloc(1, sizeof *block + count * size);
    if (!block)
        gr_jinja_out_of_memory(j);
    block->next = j->blocks;
    j->blocks = block;
    return block->bytes;
}

void gr_jinja_free_all(interpreter *j) {
    while (j->blocks) {
        struct block *next = j->blocks->next;
        gr_free(j->blocks);
        j->blocks = next;
    }
}

void gr_jinja_spend(interpreter *j, size_t steps) {
    j->steps += steps;
    if (j->steps > j->most_steps)
        gr_jinja_fail(j, "the template takes more than %zu steps", j->most_steps);
}

void gr_jinja_descend(interpreter *j) {
    gr_jinja_spend(j, 1);
    if (++j->depth > GR_JINJA_MOST_DEPTH)
        gr_jinja_fail(j, "nested more than %d deep", GR_JINJA_MOST_DEPTH);
}
