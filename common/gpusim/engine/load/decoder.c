// Finds the family that knows an instruction, and hands it the modifiers.
#include "engine/load/decoder.h"

#include "base/alloc.h"
#include "engine/run/machine.h"

#include <stdio.h>

enum { OPCODE_SLOTS = 1024, READABLE_OPERANDS = 5 };

void sim_index_opcodes(sim_loader *loader) {
    uint32_t *slots = sim_checked(loader, gr_alloc(OPCODE_SLOTS, sizeof *slots));
    loader->opcode_index = (sim_index){slots, OPCODE_SLOTS};
    for (const sim_opcode *const *family = loader->module->instructions->families; *family;
         family++) {
        for (const sim_opcode *opcode = *family; opcode->name; opcode++) {
            uint32_t at = sim_hash(0, (sim_text){opcode->name, (int)strlen(opcode->name)});
            while (slots[at % OPCODE_SLOTS])
                at++;
            SIM_APPEND(loader, loader->opcodes, opcode); // NOLINT(bugprone-sizeof-expression)
            slots[at % OPCODE_SLOTS] = (uint32_t)loader->opcodes.count;
        }
    }
}

int sim_take_any(sim_decoder *d, const char *words) {
    for (uint32_t left = d->modifiers_left; left; left &= left - 1) {
        int at = __builtin_ctz(left), index = sim_word_index(d->statement->modifiers[at], words);
        if (index >= 0) {
            d->modifiers_left &= ~(1U << at);
            return index;
        }
    }
    return -1;
}

bool sim_take(sim_decoder *d, const char *word) {
    return sim_take_any(d, word) == 0;
}

sim_type sim_take_type(sim_decoder *d) {
    for (uint32_t left = d->modifiers_left; left; left &= left - 1) {
        int at = __builtin_ctz(left);
        sim_type type = sim_type_named(d->statement->modifiers[at]);
        if (type) {
            d->modifiers_left &= ~(1U << at);
            return type;
        }
    }
    return SIM_NO_TYPE;
}

sim_space sim_take_space(sim_decoder *d) {
    int space = sim_take_any(d, "global shared local const param");
    if (space >= 0)
        return (sim_space)space;
    int shared = sim_take_any(d, "shared::cta shared::cluster");
    if (shared >= 0)
        return shared ? SIM_CLUSTER : SIM_SHARED;
    return sim_take_any(d, "param::entry param::func") >= 0 ? SIM_PARAM : SIM_GENERIC;
}

int sim_take_vector(sim_decoder *d) {
    return 1 << (sim_take_any(d, "v2 v4 v8") + 1);
}

void sim_require_target(sim_decoder *d, int target) {
    if (target > d->needed_target)
        d->needed_target = target;
}

static void emit(sim_loader *loader, sim_instruction in, int line) {
    sim_operand *operands =
        sim_keep(loader, NULL,
                 (in.operand_count > READABLE_OPERANDS ? in.operand_count : READABLE_OPERANDS) *
                     sizeof *operands);
    for (int i = 0; i < in.operand_count; i++)
        operands[i] = in.operands[i];
    in.operands = operands;
    in.ptx_line = line;
    in.location = loader->location;
    SIM_APPEND(loader, loader->module->code, in);
}

void sim_emit_hidden(sim_loader *loader, sim_instruction instruction, int line) {
    instruction.hidden = true;
    emit(loader, instruction, line);
}

static bool unsupported(sim_warp *warp, const sim_instruction *in, uint32_t lanes) {
    return sim_fail(warp->fault, SIM_UNSUPPORTED, sim_first_lane(lanes), "%s",
                    (const char *)in->data);
}

static void spell(const sim_statement *statement, char *text, size_t size) {
    sim_text opcode = statement->opcode.text;
    size_t used = (size_t)snprintf(text, size, "%.*s", opcode.length, opcode.start);
    for (int i = 0; i < statement->modifier_count && used < size; i++)
        used += (size_t)snprintf(text + used, size - used, ".%.*s", statement->modifiers[i].length,
                                 statement->modifiers[i].start);
}

// Makes the instruction one that faults, or refuses the module if the operands are at fault.
static void reject(sim_decoder *d, bool known) {
    char name[160], text[320];
    spell(d->statement, name, sizeof name);
    int target = d->loader->module->target;
    if (!known)
        snprintf(text, sizeof text, "gpusim lacks the instruction `%s`", name);
    else if (d->lacking)
        snprintf(text, sizeof text, "gpusim lacks the operand `%.*s` of `%s`",
                 d->lacking->name.length, d->lacking->name.start, name);
    else if (d->needed_target > target)
        snprintf(text, sizeof text, "`%s` needs sm_%d, and the module's target is sm_%d", name,
                 d->needed_target, target);
    else
        sim_refuse(d->loader, SIM_BAD_PTX, d->statement->opcode.line, "`%s`: %s", name, d->problem);
    const char *kept = sim_keep_text(d->loader, (sim_text){text, (int)strlen(text)});
    d->in = (sim_instruction){.run = unsupported, .data = kept};
    d->label = NULL;
}

static bool ask_families(sim_decoder *d) {
    const sim_decoder fresh = *d;
    sim_loader *loader = d->loader;
    const uint32_t *slots = loader->opcode_index.slots;
    sim_text name = d->statement->opcode.text;
    size_t code_count = loader->module->code.count;
    for (uint32_t at = sim_hash(0, name); slots[at % OPCODE_SLOTS]; at++) {
        const sim_opcode *opcode = loader->opcodes.items[slots[at % OPCODE_SLOTS] - 1];
        if (!sim_is(name, opcode->name))
            continue;
        d->in.mode = (uint8_t)opcode->mode;
        sim_handler *run = opcode->decode(d);
        d->in.run = run;
        if (run && !d->modifiers_left)
            return true;
        *d = fresh;
        loader->module->code.count = code_count;
    }
    return false;
}

void sim_decode(sim_loader *loader, const sim_statement *statement) {
    sim_operand operands[SIM_MAX_OPERANDS];
    sim_decoder d = {loader, statement, .in.operands = operands, .operands = operands,
                     .modifiers_left = (1U << statement->modifier_count) - 1};
    bool known = ask_families(&d);
    if (known && sim_peek(&d))
        sim_complain(&d, "there are too many operands");
    if (!known || d.lacking || d.problem[0] || d.needed_target > loader->module->target)
        reject(&d, known);
    if (d.label)
        SIM_APPEND(
            loader, loader->label_uses,
            (sim_label_use){(uint32_t)loader->module->code.count, loader->scope, d.label->name});
    d.in.guard = statement->guard;
    d.in.guard_negated = statement->guard_negated;
    emit(loader, d.in, statement->opcode.line);
}
