// What a family uses to turn one parsed instruction into a handler and its operands.
//
// A family's decode function takes the modifiers that it knows, in any order, and then the operands
// from left to right. It returns the handler, or NULL for a form that is not its own, and then the
// next family with that opcode is asked. A modifier that nobody takes makes the instruction
// `unsupported`, so none is ever ignored by accident.
#pragma once

#include "engine/load/loader.h"

enum { SIM_MAX_MODIFIERS = 24, SIM_MAX_GROUPS = 24 };

// One operand as it was written: a term, or terms in brackets. [a, {b, c}] has three.
typedef struct sim_group {
    int bracket;    // '{', '[', '(' or 0
    bool after_bar; // the p of d|p
    int first, count;
} sim_group;

typedef struct sim_statement {
    sim_token opcode;
    sim_text modifiers[SIM_MAX_MODIFIERS];
    sim_group groups[SIM_MAX_GROUPS];
    sim_term terms[SIM_MAX_OPERANDS];
    int modifier_count, group_count, term_count;
    sim_operand guard;
    bool guard_negated;
} sim_statement;

typedef struct sim_decoder {
    sim_loader *loader;
    const sim_statement *statement;
    sim_instruction in; // for the family to fill in; `mode` starts as the opcode's
    uint32_t modifiers_left;
    int next_group;
    int needed_target;
    const sim_term *label, *lacking;
    char problem[128]; // the first thing wrong with the operands
    sim_operand *operands;
} sim_decoder;

typedef struct sim_opcode {
    const char *name; // up to the first dot; NULL ends a family's table
    sim_handler *(*decode)(sim_decoder *d);
    int mode;
} sim_opcode;

void sim_decode(sim_loader *loader, const sim_statement *statement);

// Modifiers. `words` are separated by spaces, and the result is a position among them, or -1.
bool sim_take(sim_decoder *d, const char *word);
int sim_take_any(sim_decoder *d, const char *words);
sim_type sim_take_type(sim_decoder *d);   // the first that is left, or SIM_NO_TYPE
sim_space sim_take_space(sim_decoder *d); // SIM_GENERIC if there is none
int sim_take_vector(sim_decoder *d);      // 1 if there is none
void sim_require_target(sim_decoder *d, int target);

// Operands. Each call takes the next group, and appends to the instruction's operands.
const sim_group *sim_peek(const sim_decoder *d); // NULL after the last
const sim_group *sim_next_group(sim_decoder *d); // takes one and appends nothing
void sim_result(sim_decoder *d);
void sim_second_result(sim_decoder *d); // the p of d|p, or a row that nobody reads
void sim_results(sim_decoder *d, int count);
void sim_source(sim_decoder *d, sim_type type);
void sim_sources(sim_decoder *d, sim_type type, int count);            // {a, b}
void sim_result_and_sources(sim_decoder *d, sim_type type, int count); // d, a, b
void sim_address(sim_decoder *d, sim_space space); // appends two: a base and an offset
void sim_label(sim_decoder *d);                    // sets `target`

// For operands of other shapes.
sim_operand sim_operand_of(sim_decoder *d, const sim_term *term, sim_type type);
void sim_append_operand(sim_decoder *d, sim_operand operand);
void sim_complain(sim_decoder *d, const char *format, ...) GR_PRINTF(2, 3);
