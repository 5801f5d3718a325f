// A load from start to end: its memory, and the way out when it fails.
#include "engine/load/loader.h"

#include "base/alloc.h"
#include "engine/run/machine.h"

#include <stdarg.h>
#include <stdio.h>

enum { CHUNK_SIZE = 32768 };

void sim_refuse(sim_loader *loader, sim_load_status status, int line, const char *format, ...) {
    char message[320];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    if (loader->log)
        snprintf(loader->log, loader->log_size, "PTX line %d: %s", line, message);
    loader->status = status;
    longjmp(loader->failure, 1);
}

void *sim_checked(sim_loader *loader, void *allocation) {
    if (!allocation)
        sim_refuse(loader, SIM_LOAD_NO_MEMORY, loader->line, "the host is out of memory");
    return allocation;
}

void *sim_grow(sim_loader *loader, void *items, size_t *capacity, size_t needed, size_t size) {
    if (items && needed <= *capacity)
        return items;
    return sim_checked(loader, gr_grow(items, capacity, needed ? needed : 1, size));
}

void *sim_keep(sim_loader *loader, const void *bytes, size_t size) {
    size_t room = (size + 7) / 8 * 8;
    if (!loader->chunk || room > loader->chunk_left) {
        sim_module *module = loader->module;
        SIM_APPEND(loader, module->chunks, NULL);
        loader->chunk_left = room > CHUNK_SIZE ? room : CHUNK_SIZE;
        loader->chunk = sim_checked(loader, gr_alloc(loader->chunk_left, 1));
        module->chunks.items[module->chunks.count - 1] = loader->chunk;
    }
    char *kept = loader->chunk;
    loader->chunk += room;
    loader->chunk_left -= room;
    return bytes ? memcpy(kept, bytes, size) : kept;
}

const char *sim_keep_text(sim_loader *loader, sim_text text) {
    return memcpy(sim_keep(loader, NULL, (size_t)text.length + 1), text.start, (size_t)text.length);
}

void *sim_scratch(sim_loader *loader, size_t size) {
    loader->scratch.items =
        sim_grow(loader, loader->scratch.items, &loader->scratch.capacity, size, 1);
    return memset(loader->scratch.items, 0, size);
}

void sim_module_destroy(sim_module *module) {
    if (!module)
        return;
    sim_cluster_destroy(atomic_load(&module->spare_cluster));
    for (size_t i = 0; i < module->chunks.count; i++)
        gr_free(module->chunks.items[i]);
    gr_free(module->chunks.items);
    gr_free(module->code.items);
    gr_free(module->constants.items);
    gr_free(module->functions.items);
    gr_free(module->entries.items);
    gr_free(module->shared.items);
    gr_free(module->consts.items);
    gr_free(module->locations.items);
    gr_free(module->files.items);
    gr_free(module);
}

static void load(sim_loader *loader) {
    if (setjmp(loader->failure))
        return;
    sim_module *module = loader->module = sim_checked(loader, gr_alloc(1, sizeof *module));
    module->instructions = loader->options->instructions;
    // Scope 0, constant 0 and location 0 have fixed meanings.
    SIM_APPEND(loader, loader->scopes, 0);
    sim_constant(loader, 0);
    SIM_APPEND(loader, module->locations, (sim_location){0});
    sim_index_opcodes(loader);

    sim_advance(loader);
    sim_read_module(loader);
    for (size_t i = 0; i < module->entries.count; i++)
        sim_lay_out_shared(loader, &module->entries.items[i]);
}

sim_load_status sim_module_load(const char *ptx, const sim_load_options *options,
                                sim_module **module, char *log, size_t log_size) {
    if (log && log_size)
        log[0] = '\0';
    if (strncmp(ptx, "\xEF\xBB\xBF", 3) == 0) // an editor's byte order mark
        ptx += 3;
    sim_loader loader = {
        .options = options, .log = log, .log_size = log_size, .cursor = ptx, .line = 1};
    load(&loader);

    gr_free(loader.symbols.items);
    gr_free(loader.scopes.items);
    gr_free(loader.symbol_index.slots);
    gr_free(loader.constant_index.slots);
    gr_free(loader.opcode_index.slots);
    gr_free(loader.opcodes.items);
    gr_free(loader.label_uses.items);
    gr_free(loader.slots.items);
    gr_free(loader.scratch.items);
    if (loader.status != SIM_LOADED)
        sim_module_destroy(loader.module);
    *module = loader.status == SIM_LOADED ? loader.module : NULL;
    return loader.status;
}
