// Gives memory to the arrays that live only within a program. One is alive from the first step that
// uses it to the last, and two whose lives do not meet can have the same slot.
#include "compiler/program.h"

#include "base/alloc.h"

#include <inttypes.h>

enum { MOST_USES = GR_OPERANDS + GR_MOST_WORDS };

// Lists the step's arrays that need a slot.
static int list_uses(const gr_program *program, const gr_step *step, int *uses) {
    int count = 0, kept = 0;
    for (int i = 0; step->has_work && i < GR_OPERANDS; i++)
        uses[count++] = step->arrays[i];
    for (int j = step->first_job; j < step->first_job + step->job_count; j++)
        for (int port = 0; port < program->jobs[j].kernel->form->port_count; port++)
            uses[count++] = program->jobs[j].arrays[port];
    for (int i = 0; i < count; i++)
        if (uses[i] != GR_NONE && !gr_has_own_buffer(&program->arrays[uses[i]]))
            uses[kept++] = uses[i];
    return kept;
}

// The free slot that is nearest in size, if that is within a factor of two. Of equals, the one that
// was used last, which may still be in a cache.
static int choose_slot(gr_program *program, const int *busy_until, int step, int64_t bytes) {
    int best = GR_NONE;
    int64_t least = bytes;
    for (int slot = 0; slot < program->slot_count; slot++) {
        int64_t size = program->slot_bytes[slot];
        int64_t misfit = size >= bytes ? size - bytes : 2 * (bytes - size);
        if (busy_until[slot] < step &&
            (misfit < least ||
             (misfit == least && (best == GR_NONE || busy_until[slot] > busy_until[best])))) {
            best = slot;
            least = misfit;
        }
    }
    if (best == GR_NONE)
        best = program->slot_count++;
    if (program->slot_bytes[best] < bytes)
        program->slot_bytes[best] = bytes;
    return best;
}

bool gr_plan_memory(gr_program *program) {
    size_t count = (size_t)program->array_count;
    int *last_use = gr_alloc(2 * count, sizeof *last_use), uses[MOST_USES];
    program->slot_bytes = gr_alloc(count, sizeof *program->slot_bytes);
    bool ok = last_use && program->slot_bytes;
    for (int step = 0; ok && step < program->step_count; step++)
        for (int i = list_uses(program, &program->steps[step], uses); i-- > 0;)
            last_use[uses[i]] = step;

    for (int step = 0; ok && step < program->step_count; step++) {
        int *busy_until = last_use + count;
        for (int i = 0, end = list_uses(program, &program->steps[step], uses); i < end; i++) {
            gr_array *array = &program->arrays[uses[i]];
            if (array->slot == GR_NONE) {
                array->slot = choose_slot(program, busy_until, step, array->bytes);
                busy_until[array->slot] = last_use[uses[i]];
            }
        }
    }
    gr_free(last_use);
    return ok;
}

void gr_print_memory(gr_page *page, const gr_program *program) {
    int64_t in_slots = 0, unplanned = 0;
    for (int slot = 0; slot < program->slot_count; slot++) {
        gr_put(page, "slot %d, %" PRId64 " bytes:", slot, program->slot_bytes[slot]);
        for (int i = 0; i < program->array_count; i++)
            if (program->arrays[i].slot == slot)
                gr_put(page, " a%d", i);
        gr_put(page, "\n");
        in_slots += program->slot_bytes[slot];
    }
    for (int i = 0; i < program->trace.buffer_count; i++)
        unplanned += gr_has_own_buffer(&program->arrays[i]) ? 0 : program->arrays[i].bytes;
    gr_put(page, "%" PRId64 " bytes serve for temporaries of %" PRId64 " bytes\n", in_slots,
           unplanned);
}
