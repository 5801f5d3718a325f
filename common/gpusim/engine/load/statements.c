// The body of a function: scopes, labels, guards and line information.
#include "engine/load/loader.h"

enum { MAX_NESTING = 200, INLINING_SEARCH = 512 };

void sim_skip_statement(sim_loader *loader) {
    while (!sim_accept(loader, ';')) {
        if (loader->token.kind == SIM_END)
            sim_unexpected(loader, "`;`");
        sim_advance(loader);
    }
}

static sim_location read_position(sim_loader *loader) {
    sim_location position = {.file = sim_read_count(loader)};
    position.line = sim_read_count(loader);
    position.column = sim_read_count(loader);
    return position;
}

// The call's own .loc came a little earlier, and says where that in turn was inlined.
static uint32_t find_call(sim_loader *loader, sim_location call) {
    sim_module *module = loader->module;
    size_t count = module->locations.count;
    for (size_t i = count - 1; i > 0 && count - i < INLINING_SEARCH; i--) {
        const sim_location *earlier = &module->locations.items[i];
        if (earlier->line == call.line && earlier->column == call.column &&
            earlier->file == call.file)
            return (uint32_t)i;
    }
    SIM_APPEND(loader, module->locations, call);
    return (uint32_t)count;
}

// .loc 2 102 5, function_name $L__info_string0, inlined_at 1 23 11
static void read_location(sim_loader *loader) {
    sim_module *module = loader->module;
    sim_location location = read_position(loader);
    while (sim_accept(loader, ',')) {
        if (sim_is(sim_expect(loader, SIM_NAME, "`inlined_at`").text, "inlined_at")) {
            location.inlined_at = find_call(loader, read_position(loader));
        } else {
            if (!sim_accept(loader, SIM_DOTTED))
                sim_expect(loader, SIM_NAME, "a label");
            sim_read_addend(loader);
        }
    }
    if (location.line == 0) // the compiler's own code, best blamed on the line before
        return;
    loader->location = (uint32_t)module->locations.count;
    SIM_APPEND(loader, module->locations, location);
}

static void read_file(sim_loader *loader) {
    sim_file file = {.number = sim_read_count(loader)};
    do // a folder may come first
        file.path = sim_keep_text(loader, sim_expect(loader, SIM_STRING, "a file's name").text);
    while (loader->token.kind == SIM_STRING);
    while (sim_accept(loader, ','))
        sim_read_number(loader);
    SIM_APPEND(loader, loader->module->files, file);
}

static void skip_section(sim_loader *loader) {
    sim_expect(loader, SIM_DOTTED, "a section's name");
    sim_expect(loader, '{', "`{`");
    while (!sim_accept(loader, '}')) {
        if (loader->token.kind == SIM_END)
            sim_unexpected(loader, "`}`");
        sim_advance(loader);
    }
}

bool sim_read_debug_directive(sim_loader *loader) {
    if (sim_accept_dotted(loader, "loc"))
        read_location(loader);
    else if (sim_accept_dotted(loader, "file"))
        read_file(loader);
    else if (sim_accept_dotted(loader, "section"))
        skip_section(loader);
    else if (sim_accept_dotted(loader, "pragma"))
        sim_skip_statement(loader);
    else
        return false;
    return true;
}

// The table becomes code: a branch that holds its length and jumps over one branch for each entry.
static void read_branch_table(sim_loader *loader) {
    sim_module *module = loader->module;
    uint32_t head = (uint32_t)module->code.count;
    sim_emit_hidden(loader, (sim_instruction){.flow = SIM_BRANCH}, loader->token.line);
    do {
        sim_token label = sim_expect(loader, SIM_NAME, "a label");
        SIM_APPEND(loader, loader->label_uses,
                   (sim_label_use){(uint32_t)module->code.count, loader->scope, label.text});
        sim_emit_hidden(loader, (sim_instruction){.flow = SIM_BRANCH}, label.line);
    } while (sim_accept(loader, ','));
    sim_expect(loader, ';', "`;`");
    module->code.items[head].target = (uint32_t)module->code.count;
    module->code.items[head].value = (uint32_t)module->code.count - head - 1;
}

static void read_label(sim_loader *loader, sim_text name) {
    sim_declare(loader, (sim_term){SIM_TERM_LABEL, loader->module->code.count, .name = name});
    if (sim_accept_dotted(loader, "branchtargets"))
        read_branch_table(loader);
    else if (sim_accept_dotted(loader, "callprototype") || sim_accept_dotted(loader, "calltargets"))
        sim_skip_statement(loader);
}

static void read_guarded(sim_loader *loader) {
    sim_term guard = sim_read_term(loader);
    if (guard.kind != SIM_TERM_REGISTER)
        sim_bad_ptx(loader, "the guard `%.*s` is not a declared register", guard.name.length,
                    guard.name.start);
    sim_read_instruction(loader, sim_expect(loader, SIM_NAME, "an instruction"),
                         2 * (uint32_t)guard.value + 1, guard.negated);
}

static void resolve_labels(sim_loader *loader) {
    sim_instruction *code = loader->module->code.items;
    for (size_t i = 0; i < loader->label_uses.count; i++) {
        const sim_label_use *use = &loader->label_uses.items[i];
        sim_instruction *in = &code[use->site];
        sim_term label;
        if (!sim_look_up(loader, use->scope, use->name, &label) || label.kind != SIM_TERM_LABEL)
            sim_refuse(loader, SIM_BAD_PTX, in->ptx_line, "there is no label `%.*s` here",
                       use->name.length, use->name.start);
        in->target = (uint32_t)label.value;
        const sim_instruction *head = &code[in->target];
        if (in->flow == SIM_TABLE_BRANCH && (head->flow != SIM_BRANCH || !head->value))
            sim_refuse(loader, SIM_BAD_PTX, in->ptx_line, "`%.*s` is not a list of branch targets",
                       use->name.length, use->name.start);
    }
    loader->label_uses.count = 0;
}

void sim_read_body(sim_loader *loader) {
    int depth = 0, line = 0;
    do {
        line = loader->token.line;
        if (sim_accept(loader, '{')) {
            if (++depth > MAX_NESTING)
                sim_bad_ptx(loader, "braces are nested more than %d deep", MAX_NESTING);
            sim_open_scope(loader);
        } else if (sim_accept(loader, '}')) {
            depth--;
            sim_close_scope(loader);
        } else if (sim_accept(loader, '@')) {
            read_guarded(loader);
        } else if (loader->token.kind == SIM_NAME) {
            sim_token name = sim_advance(loader);
            if (sim_accept(loader, ':'))
                read_label(loader, name.text);
            else
                sim_read_instruction(loader, name, 0, false);
        } else if (!sim_accept(loader, ';') && !sim_read_debug_directive(loader) &&
                   !sim_read_variables(loader, sim_accept_dotted(loader, "extern"))) {
            sim_unexpected(loader, "an instruction or `}`");
        }
    } while (depth > 0);
    sim_handler *leave = loader->module->instructions->leave;
    sim_emit_hidden(loader, (sim_instruction){.run = leave, .flow = SIM_LEAVE}, line);
    resolve_labels(loader);
}
