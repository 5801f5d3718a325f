// The syntax that every instruction shares: an opcode, modifiers, and operands in groups.
#include "engine/load/decoder.h"

// The x of %tid.x or of a vector register.
static int read_component(sim_loader *loader) {
    int index = loader->token.kind == SIM_DOTTED
                    ? sim_word_index(loader->token.text, "x y z w r g b a")
                    : -1;
    if (index >= 0)
        sim_advance(loader);
    return index < 0 ? index : index % 4;
}

static sim_term read_name(sim_loader *loader) {
    sim_text name = sim_advance(loader).text;
    sim_term term = {.kind = SIM_TERM_LABEL, .name = name}; // which may be yet to come
    if (sim_is(name, "_")) {
        term.kind = SIM_TERM_SINK;
    } else if (sim_look_up(loader, loader->scope, name, &term)) {
        int component = term.rows > 1 ? read_component(loader) : -1;
        if (component >= 0 && component < term.rows) {
            term.value += (uint64_t)component;
            term.rows = 1;
        } else if (component >= 0) {
            sim_bad_ptx(loader, "`%.*s` has no such component", name.length, name.start);
        }
    } else if (sim_is(name, "WARP_SZ")) {
        term = (sim_term){SIM_TERM_INTEGER, SIM_WARP_SIZE, .name = name};
    } else if (name.start[0] == '%') {
        loader->module->instructions->find_special(&term, read_component(loader));
    }
    return term;
}

sim_term sim_read_term(sim_loader *loader) {
    bool negated = sim_accept(loader, '!');
    int kind = loader->token.kind;
    if (kind != SIM_NAME && kind != SIM_NUMBER && kind != '-' && kind != '~')
        sim_unexpected(loader, "an operand");
    sim_term term = kind == SIM_NAME ? read_name(loader) : sim_read_number(loader);
    term.negated = negated;
    if (term.kind == SIM_TERM_INTEGER)
        term.value += sim_read_addend(loader);
    else
        term.addend = sim_read_addend(loader);
    return term;
}

// A vector register stands for the list of its rows.
static void add_term(sim_loader *loader, sim_statement *statement) {
    sim_term term = sim_read_term(loader);
    if (term.kind == SIM_TERM_REGISTER && loader->token.kind == SIM_DOTTED) {
        sim_advance(loader); // the .b0 or .h1 of a video instruction
        term.kind = SIM_TERM_OPAQUE;
    }
    for (int i = 0; i == 0 || i < term.rows; i++, term.value++) {
        if (statement->term_count == SIM_MAX_OPERANDS)
            sim_bad_ptx(loader, "an instruction has too many operands");
        statement->terms[statement->term_count++] = term;
    }
}

static void read_list(sim_loader *loader, sim_statement *statement, int closer) {
    if (sim_accept(loader, closer))
        return;
    do {
        if (closer == ']' && sim_accept(loader, '{'))
            read_list(loader, statement, '}');
        else
            add_term(loader, statement);
    } while (sim_accept(loader, ','));
    sim_expect(loader, closer, "`,` or a closing bracket");
}

static void read_group(sim_loader *loader, sim_statement *statement, bool after_bar) {
    if (statement->group_count == SIM_MAX_GROUPS)
        sim_bad_ptx(loader, "an instruction has too many operands");
    sim_group group = {loader->token.kind, after_bar, statement->term_count, 0};
    if (sim_accept(loader, '{')) {
        read_list(loader, statement, '}');
    } else if (sim_accept(loader, '[')) {
        read_list(loader, statement, ']');
        sim_accept_dotted(loader, "unified");
    } else if (sim_accept(loader, '(')) {
        read_list(loader, statement, ')');
    } else {
        add_term(loader, statement);
        group.bracket = statement->term_count - group.first > 1 ? '{' : 0;
    }
    group.count = statement->term_count - group.first;
    statement->groups[statement->group_count++] = group;
}

void sim_read_instruction(sim_loader *loader, sim_token opcode, sim_operand guard, bool negated) {
    sim_statement statement; // too large to clear for every instruction
    statement.opcode = opcode;
    statement.guard = guard;
    statement.guard_negated = negated;
    statement.modifier_count = statement.group_count = statement.term_count = 0;
    while (loader->token.kind == SIM_DOTTED) {
        if (statement.modifier_count == SIM_MAX_MODIFIERS)
            sim_bad_ptx(loader, "an instruction has too many modifiers");
        statement.modifiers[statement.modifier_count++] = sim_advance(loader).text;
    }
    if (loader->token.kind != ';') {
        bool after_bar = false;
        do {
            read_group(loader, &statement, after_bar);
            after_bar = sim_accept(loader, '|');
        } while (after_bar || sim_accept(loader, ','));
    }
    sim_expect(loader, ';', "`,` or `;`");
    sim_decode(loader, &statement);
}
