// Gives memory to the arrays that live only within a program. One is alive from the first step that
// uses it to the last, and two whose lives do not meet can have the same slot.
#include "passes/program.h"

#include "base/alloc.h"

#include <inttypes.h>

enum { MOST_USES = GR_COMPOUND_OPERANDS + GR_BATCH_WORDS };

// Lists the step's arrays that need a slot.
static int list_uses(const gr_program *program, const gr_step *step, int *uses) {
    int count = 0, kept = 0;
    for (int i = 0; step->has_work && i < gr_operand_count(&step->work); i++)
        uses[count++] = step->arrays[i];
    for (int j = step->first_launch; j < step->first_launch + step->launch_count; j++)
        for (int operand = 0; operand < program->launches[j].kernel->ir->operand_count; operand++)
            uses[count++] = program->launches[j].arrays[operand];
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

// Whether a launch reads each element of the one array only where it writes that of the other.
static bool can_overwrite(const gr_launch_arguments *launch, int read, int write) {
    const gr_operand *in = &launch->kernel->ir->operands[read];
    const gr_operand *out = &launch->kernel->ir->operands[write];
    for (int i = 0; i < launch->kernel->ir->operand_count; i++)
        if (i != read && i != write &&
            (launch->arrays[i] == launch->arrays[read] ||
             launch->arrays[i] == launch->arrays[write]))
            return false;
    return in->use == GR_READ && !in->is_read_only && out->use == GR_WRITE &&
           in->dtype == out->dtype && in->layout == out->layout &&
           launch->words[in->word] == launch->words[out->word];
}

// A kernel's result may take the slot of an input that ends with it, as the gradient of the logits
// takes theirs. The CPU then writes to lines that are in its cache already.
static void work_in_place(gr_program *program, int step, const int *last_use, int *busy_until) {
    const gr_step *now = &program->steps[step];
    if (now->has_work || now->launch_count != 1)
        return;
    const gr_launch_arguments *launch = &program->launches[now->first_launch];
    int count = launch->kernel->ir->operand_count;
    for (int write = 0; write < count; write++) {
        gr_array *result = &program->arrays[launch->arrays[write]];
        for (int read = 0; read < count && result->slot == GR_NONE; read++) {
            const gr_array *input = &program->arrays[launch->arrays[read]];
            if (gr_has_own_buffer(result) || input->slot == GR_NONE ||
                busy_until[input->slot] != step || last_use[launch->arrays[write]] == step ||
                result->bytes != input->bytes || !can_overwrite(launch, read, write))
                continue;
            result->slot = input->slot;
            busy_until[result->slot] = last_use[launch->arrays[write]];
        }
    }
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
        work_in_place(program, step, last_use, busy_until);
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

void gr_print_memory(gr_string_buffer *out, const gr_program *program) {
    int64_t in_slots = 0, unplanned = 0;
    for (int slot = 0; slot < program->slot_count; slot++) {
        gr_string_printf(out, "slot %d, %" PRId64 " bytes:", slot, program->slot_bytes[slot]);
        for (int i = 0; i < program->array_count; i++)
            if (program->arrays[i].slot == slot)
                gr_string_printf(out, " a%d", i);
        gr_string_printf(out, "\n");
        in_slots += program->slot_bytes[slot];
    }
    for (int i = 0; i < program->trace.buffer_count; i++)
        unplanned += gr_has_own_buffer(&program->arrays[i]) ? 0 : program->arrays[i].bytes;
    gr_string_printf(out, "%" PRId64 " bytes serve for temporaries of %" PRId64 " bytes\n",
                     in_slots, unplanned);
}
