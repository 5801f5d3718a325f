// Turns operands into rows. One that is neither a register nor a constant, such as %tid.x, !%p or
// the address of a local variable, is computed into a new register by a hidden instruction.
#include "engine/load/decoder.h"

#include <stdarg.h>
#include <stdio.h>

enum { SINK = 1 }; // register 0

void sim_complain(sim_decoder *d, const char *format, ...) {
    if (d->problem[0])
        return;
    va_list values;
    va_start(values, format);
    vsnprintf(d->problem, sizeof d->problem, format, values);
    va_end(values);
}

const sim_group *sim_peek(const sim_decoder *d) {
    return d->next_group < d->statement->group_count ? &d->statement->groups[d->next_group] : NULL;
}

const sim_group *sim_next_group(sim_decoder *d) {
    const sim_group *group = sim_peek(d);
    if (group)
        d->next_group++;
    else
        sim_complain(d, "there are too few operands");
    return group;
}

void sim_append_operand(sim_decoder *d, sim_operand operand) {
    if (d->in.operand_count == SIM_MAX_OPERANDS)
        sim_complain(d, "there are too many operands");
    else
        d->operands[d->in.operand_count++] = operand;
}

static sim_operand computed(sim_decoder *d, sim_handler *run, uint64_t value, sim_operand source) {
    sim_operand operands[] = {2 * sim_new_rows(d->loader, 1) + 1, source};
    sim_instruction in = {run, operands, .value = (uint32_t)value, .operand_count = 2};
    sim_emit_hidden(d->loader, in, d->statement->opcode.line);
    return operands[0];
}

sim_operand sim_operand_of(sim_decoder *d, const sim_term *term, sim_type type) {
    sim_loader *loader = d->loader;
    const sim_instruction_set *set = loader->module->instructions;
    switch (term->kind) {
    case SIM_TERM_INTEGER:
    case SIM_TERM_F32:
    case SIM_TERM_F64:
        return sim_constant(loader, term->negated ? !term->value : sim_number_as(term, type));
    case SIM_TERM_REGISTER: {
        sim_operand row = 2 * (uint32_t)term->value + 1;
        if (term->addend)
            return computed(d, set->add_value, term->addend, row);
        return term->negated ? computed(d, set->invert, 0, row) : row;
    }
    case SIM_TERM_SPECIAL:
        return computed(d, set->read_special, term->value, 0);
    case SIM_TERM_GLOBAL:
    case SIM_TERM_CONST:
    case SIM_TERM_KERNEL_PARAMETER:
        return sim_constant(loader, term->value + term->addend);
    case SIM_TERM_LOCAL:
        return computed(d, set->local_address, term->value + term->addend, 0);
    case SIM_TERM_ARGUMENT:
        return computed(d, set->argument_address, term->value + term->addend, 0);
    case SIM_TERM_SHARED:
        return computed(d, set->shared_address, term->value, sim_constant(loader, term->addend));
    case SIM_TERM_FUNCTION:
        loader->module->functions.items[term->value].address_taken = true;
        return sim_constant(loader, SIM_FUNCTION_WINDOW + term->value);
    case SIM_TERM_OPAQUE:
        d->lacking = term;
        return 0;
    default:
        sim_complain(d, "`%.*s` is not a declared register or variable", term->name.length,
                     term->name.start);
        return 0;
    }
}

// The terms of the next group, if it has `count` of them. One term may stand with no braces.
static const sim_term *next_terms(sim_decoder *d, int count) {
    const sim_group *group = sim_next_group(d);
    if (!group)
        return NULL;
    if (group->bracket != '[' && group->count == count)
        return &d->statement->terms[group->first];
    sim_complain(d, "operand %d should be %d value%s", d->next_group, count, count > 1 ? "s" : "");
    return NULL;
}

void sim_results(sim_decoder *d, int count) {
    const sim_term *terms = next_terms(d, count);
    for (int i = 0; terms && i < count; i++) {
        const sim_term *term = &terms[i];
        bool is_register = term->kind == SIM_TERM_REGISTER && !term->negated && !term->addend;
        if (!is_register && term->kind != SIM_TERM_SINK)
            sim_complain(d, "`%.*s` is not a declared register", term->name.length,
                         term->name.start);
        sim_append_operand(d, is_register ? 2 * (uint32_t)term->value + 1 : SINK);
    }
    d->in.result_count = d->in.operand_count;
}

void sim_result(sim_decoder *d) {
    sim_results(d, 1);
}

void sim_second_result(sim_decoder *d) {
    if (sim_peek(d) && sim_peek(d)->after_bar) {
        sim_result(d);
    } else {
        sim_append_operand(d, SINK);
        d->in.result_count = d->in.operand_count;
    }
}

void sim_sources(sim_decoder *d, sim_type type, int count) {
    const sim_term *terms = next_terms(d, count);
    for (int i = 0; terms && i < count; i++)
        sim_append_operand(d, sim_operand_of(d, &terms[i], type));
}

void sim_source(sim_decoder *d, sim_type type) {
    sim_sources(d, type, 1);
}

void sim_result_and_sources(sim_decoder *d, sim_type type, int count) {
    sim_result(d);
    for (int i = 0; i < count; i++)
        sim_source(d, type);
}

void sim_address(sim_decoder *d, sim_space space) {
    const sim_group *group = sim_next_group(d);
    if (!group || group->bracket != '[' || group->count != 1) {
        sim_complain(d, "operand %d should be an address in brackets", d->next_group);
        return;
    }
    const sim_term *written = &d->statement->terms[group->first];
    sim_term base = *written;
    uint64_t offset = base.addend;
    base.addend = 0;
    if (base.kind == SIM_TERM_SHARED && space == SIM_GENERIC)
        offset += SIM_SHARED_WINDOW;
    sim_append_operand(d,
                       sim_operand_of(d, base.kind == SIM_TERM_OPAQUE ? written : &base, SIM_U64));
    sim_append_operand(d, sim_constant(d->loader, offset));
}

void sim_label(sim_decoder *d) {
    d->label = next_terms(d, 1);
}
