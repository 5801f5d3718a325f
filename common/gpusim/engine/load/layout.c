// Lays out a kernel's shared memory: the variables that it can reach, and then the dynamic part.
#include "engine/load/loader.h"

typedef struct reach {
    const sim_module *module;
    uint32_t *pending, pending_count;
    bool *functions, *variables;
} reach;

static void reach_function(reach *r, size_t index) {
    if (!r->functions[index])
        r->pending[r->pending_count++] = (uint32_t)index;
    r->functions[index] = true;
}

static void scan(reach *r, const sim_function *function) {
    const sim_module *module = r->module;
    for (uint32_t site = function->entry; site < function->end; site++) {
        const sim_instruction *in = &module->code.items[site];
        if (in->run == module->instructions->shared_address)
            r->variables[in->value] = true;
        else if (in->flow == SIM_CALL && in->value != SIM_NOWHERE)
            reach_function(r, in->value);
        else if (in->flow == SIM_CALL)
            for (size_t i = 0; i < module->functions.count; i++)
                if (module->functions.items[i].address_taken)
                    reach_function(r, i);
    }
}

void sim_lay_out_shared(sim_loader *loader, sim_entry *entry) {
    const sim_module *module = loader->module;
    size_t function_count = module->functions.count, variable_count = module->shared.count;
    if (!variable_count)
        return;
    reach r = {.module = module};
    r.pending = sim_scratch(loader, function_count * (sizeof(uint32_t) + 1) + variable_count);
    r.functions = (bool *)(r.pending + function_count);
    r.variables = r.functions + function_count;
    reach_function(&r, entry->function);
    while (r.pending_count)
        scan(&r, &module->functions.items[r.pending[--r.pending_count]]);

    size_t count = 0;
    for (size_t i = 0; i < variable_count; i++)
        count += r.variables[i];
    sim_placement *placements = sim_keep(loader, NULL, count * sizeof *placements);
    uint32_t used = 0, dynamic_alignment = 1;
    for (uint32_t i = 0; i < variable_count; i++) {
        const sim_shared_variable *variable = &module->shared.items[i];
        if (!r.variables[i])
            continue;
        sim_placement *placement = &placements[entry->shared_count++];
        placement->variable = i;
        if (!variable->dynamic)
            placement->offset = sim_reserve(loader, &used, variable->size, variable->alignment);
        else if (variable->alignment > dynamic_alignment)
            dynamic_alignment = variable->alignment;
    }
    sim_reserve(loader, &used, 0, dynamic_alignment);
    for (size_t i = 0; i < count; i++)
        if (module->shared.items[placements[i].variable].dynamic)
            placements[i].offset = used;
    entry->shared = placements;
    entry->kernel.static_shared_bytes = used;
}
