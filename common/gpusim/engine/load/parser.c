// The top level of a module: its header, and the heads of its kernels and functions.
#include "engine/load/loader.h"

#include <stdlib.h>

static void read_version(sim_loader *loader) {
    if (!sim_accept_dotted(loader, "version"))
        sim_unexpected(loader, "`.version`, with which PTX starts");
    sim_token token = sim_expect(loader, SIM_NUMBER, "a version");
    char *dot;
    long major = strtol(token.text.start, &dot, 10);
    long minor = *dot == '.' ? strtol(dot + 1, NULL, 10) : -1;
    if (minor < 0)
        sim_refuse(loader, SIM_BAD_PTX, token.line, "a version is written as 8.0");
    int newest = loader->options->newest_ptx;
    if (major > newest / 10 || (major == newest / 10 && minor > newest % 10))
        sim_refuse(loader, SIM_PTX_TOO_NEW, token.line,
                   "this is PTX %ld.%ld, and the driver reads up to %d.%d", major, minor,
                   newest / 10, newest % 10);
}

static void read_target(sim_loader *loader) {
    sim_module *module = loader->module;
    int line = loader->token.line, device = loader->options->architecture;
    if (!sim_accept_dotted(loader, "target"))
        sim_unexpected(loader, "`.target`");
    do {
        sim_text name = sim_expect(loader, SIM_NAME, "a target").text;
        if (strncmp(name.start, "sm_", 3) != 0 && strncmp(name.start, "compute_", 8) != 0)
            continue;
        char *end;
        long number = strtol(strchr(name.start, '_') + 1, &end, 10);
        module->target_specific = *end == 'a';
        if (number > device || (module->target_specific && number != device))
            sim_refuse(loader, SIM_WRONG_ARCHITECTURE, line,
                       "code for %.*s does not run on an sm_%d device", name.length, name.start,
                       device);
        module->target = number > 0 ? (int)number : 0;
    } while (sim_accept(loader, ','));
    if (!module->target)
        sim_refuse(loader, SIM_BAD_PTX, line, "the target names no architecture");
}

static void read_parameters(sim_loader *loader, sim_kernel *kernel) {
    if (!sim_accept(loader, '(') || sim_accept(loader, ')'))
        return;
    do {
        bool in_register = !kernel && sim_accept_dotted(loader, "reg");
        if (!in_register && !sim_accept_dotted(loader, "param"))
            sim_unexpected(loader, "`.param`");
        sim_declaration declaration = sim_read_declaration(loader);
        sim_slot slot = {.size = declaration.size};
        if (kernel) {
            slot.at =
                sim_reserve(loader, &kernel->parameter_bytes, slot.size, declaration.alignment);
            sim_declare(loader, (sim_term){SIM_TERM_KERNEL_PARAMETER, SIM_PARAM_WINDOW + slot.at,
                                           .size = slot.size, .name = declaration.name});
        } else {
            slot = in_register ? sim_declare_register(loader, &declaration)
                               : sim_declare_argument(loader, &declaration);
        }
        SIM_APPEND(loader, loader->slots, slot);
    } while (sim_accept(loader, ','));
    sim_expect(loader, ')', "`,` or `)`");
}

static sim_dim3 read_dimensions(sim_loader *loader) {
    sim_dim3 size = {sim_read_count(loader), 1, 1};
    if (sim_accept(loader, ','))
        size.y = sim_read_count(loader);
    if (sim_accept(loader, ','))
        size.z = sim_read_count(loader);
    return size;
}

static void read_tuning(sim_loader *loader, sim_kernel *kernel) {
    while (loader->token.kind == SIM_DOTTED) {
        if (sim_accept_dotted(loader, "maxntid")) {
            sim_dim3 most = read_dimensions(loader);
            kernel->max_threads = most.x * most.y * most.z;
        } else if (sim_accept_dotted(loader, "reqntid")) {
            kernel->required_block = read_dimensions(loader);
        } else if (sim_accept_dotted(loader, "reqnctapercluster")) {
            kernel->required_cluster = read_dimensions(loader);
        } else if (sim_accept_dotted(loader, "maxclusterrank")) {
            kernel->max_cluster = sim_read_count(loader);
        } else if (sim_accept_dotted(loader, "explicitcluster")) {
            kernel->needs_cluster = true;
        } else if (sim_accept_dotted(loader, "blocksareclusters")) {
            kernel->grid_counts_clusters = true;
        } else if (sim_accept_dotted(loader, "pragma")) {
            sim_skip_statement(loader);
        } else if (sim_word_index(loader->token.text,
                                  "minnctapersm maxnctapersm maxnreg noreturn abi_preserve "
                                  "abi_preserve_control") >= 0) {
            sim_advance(loader);
            if (loader->token.kind == SIM_NUMBER)
                read_dimensions(loader);
        } else {
            return;
        }
    }
}

// Its index. A function may be declared before it is defined.
static uint32_t declare_function(sim_loader *loader, sim_text name) {
    sim_module *module = loader->module;
    sim_term term;
    if (sim_look_up(loader, 0, name, &term) && term.kind == SIM_TERM_FUNCTION)
        return (uint32_t)term.value;
    uint32_t scope = loader->scope;
    loader->scope = 0;
    sim_declare(loader, (sim_term){SIM_TERM_FUNCTION, module->functions.count, .name = name});
    loader->scope = scope;
    SIM_APPEND(loader, module->functions, (sim_function){.name = sim_keep_text(loader, name)});
    return (uint32_t)module->functions.count - 1;
}

static void add_entry(sim_loader *loader, uint32_t index, sim_kernel kernel) {
    sim_module *module = loader->module;
    const sim_function *function = &module->functions.items[index];
    sim_parameter *parameters = sim_keep(loader, NULL, function->slot_count * sizeof *parameters);
    for (uint32_t i = 0; i < function->slot_count; i++)
        parameters[i] = (sim_parameter){function->slots[i].at, function->slots[i].size};
    kernel.name = function->name;
    kernel.parameters = parameters;
    kernel.parameter_count = function->slot_count;
    kernel.local_bytes = function->extent.local_bytes;
    kernel.ptx_target = module->target;
    kernel.describe_site = sim_describe_site;
    SIM_APPEND(loader, module->entries, (sim_entry){kernel, module, .function = index});
}

static void read_function(sim_loader *loader, bool is_kernel) {
    sim_module *module = loader->module;
    sim_kernel kernel = {0};
    loader->extent = (sim_extent){.rows = 1}; // row 0 takes the results that nobody wants
    loader->slots.count = 0;
    loader->location = 0;
    sim_open_scope(loader);
    if (!is_kernel)
        read_parameters(loader, NULL);
    uint32_t result_count = (uint32_t)loader->slots.count;
    uint32_t index = declare_function(loader, sim_expect(loader, SIM_NAME, "a name").text);
    read_parameters(loader, is_kernel ? &kernel : NULL);
    read_tuning(loader, &kernel);

    if (loader->token.kind == '{') {
        sim_function *function = &module->functions.items[index];
        if (function->defined)
            sim_bad_ptx(loader, "`%s` is defined twice", function->name);
        function->defined = true;
        function->is_kernel = is_kernel;
        function->result_count = result_count;
        function->slot_count = (uint32_t)loader->slots.count;
        function->slots =
            sim_keep(loader, loader->slots.items, loader->slots.count * sizeof(sim_slot));
        function->entry = (uint32_t)module->code.count;
        sim_read_body(loader);
        function->end = (uint32_t)module->code.count;
        function->extent = loader->extent;
        sim_rank_instructions(loader, function);
        if (is_kernel)
            add_entry(loader, index, kernel);
    } else {
        sim_expect(loader, ';', "`{` or `;`");
    }
    sim_close_scope(loader);
}

// .alias name, function;
static void read_alias(sim_loader *loader) {
    uint32_t alias = declare_function(loader, sim_expect(loader, SIM_NAME, "a name").text);
    sim_expect(loader, ',', "`,`");
    uint32_t original = declare_function(loader, sim_expect(loader, SIM_NAME, "a name").text);
    sim_function *functions = loader->module->functions.items;
    if (functions[alias].defined)
        sim_bad_ptx(loader, "`%s` is defined twice", functions[alias].name);
    bool address_taken = functions[alias].address_taken;
    functions[alias] = functions[original];
    functions[alias].address_taken = address_taken;
    sim_expect(loader, ';', "`;`");
}

void sim_read_module(sim_loader *loader) {
    read_version(loader);
    read_target(loader);
    if (sim_accept_dotted(loader, "address_size") && sim_read_count(loader) != 64)
        sim_bad_ptx(loader, "addresses must have 64 bits");
    while (loader->token.kind != SIM_END) {
        if (sim_read_debug_directive(loader) || sim_accept(loader, ';'))
            continue;
        bool external = sim_accept_dotted(loader, "extern");
        if (loader->token.kind == SIM_DOTTED &&
            sim_word_index(loader->token.text, "visible weak common") >= 0)
            sim_advance(loader);
        if (sim_accept_dotted(loader, "entry"))
            read_function(loader, true);
        else if (sim_accept_dotted(loader, "func"))
            read_function(loader, false);
        else if (sim_accept_dotted(loader, "alias"))
            read_alias(loader);
        else if (!sim_read_variables(loader, external))
            sim_unexpected(loader, "a kernel, a function or a variable");
    }
}
