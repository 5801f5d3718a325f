// Names in nested scopes, and the rows that registers and constants get.
#include "base/alloc.h"
#include "base/hash.h"
#include "engine/load/loader.h"

enum { MAX_ROWS = 1 << 20 };

uint32_t sim_hash(uint32_t scope, sim_text name) {
    return (uint32_t)gr_hash((uint64_t)scope << 32, name.start, (size_t)name.length);
}

static uint32_t hash_constant(uint64_t value) {
    return (uint32_t)gr_hash(0, &value, sizeof value);
}

static void insert(sim_index *index, uint32_t hash, size_t item) {
    while (index->slots[hash & (index->size - 1)])
        hash++;
    index->slots[hash & (index->size - 1)] = (uint32_t)item + 1;
}

// Keeps an index at most half full. Returns the first of `count` items that it has yet to be given.
static size_t make_room(sim_loader *loader, sim_index *index, size_t count) {
    if (2 * count <= index->size)
        return count - 1;
    size_t size = index->size ? 4 * index->size : 256;
    uint32_t *slots = sim_checked(loader, gr_alloc(size, sizeof *slots));
    gr_free(index->slots);
    *index = (sim_index){slots, size};
    return 0;
}

void sim_open_scope(sim_loader *loader) {
    SIM_APPEND(loader, loader->scopes, loader->scope);
    loader->scope = (uint32_t)loader->scopes.count - 1;
}

void sim_close_scope(sim_loader *loader) {
    loader->scope = loader->scopes.items[loader->scope];
}

static sim_symbol *find(const sim_loader *loader, uint32_t scope, sim_text name, bool range) {
    const sim_index *index = &loader->symbol_index;
    uint32_t hash = sim_hash(scope, name);
    for (uint32_t at = hash; index->size && index->slots[at & (index->size - 1)]; at++) {
        sim_symbol *symbol = &loader->symbols.items[index->slots[at & (index->size - 1)] - 1];
        const sim_term *term = &symbol->term;
        if (symbol->hash == hash && symbol->scope == scope && term->name.length == name.length &&
            (term->kind == SIM_TERM_REGISTER_RANGE) == range &&
            memcmp(term->name.start, name.start, (size_t)name.length) == 0)
            return symbol;
    }
    return NULL;
}

void sim_declare(sim_loader *loader, sim_term term) {
    sim_symbol *earlier =
        find(loader, loader->scope, term.name, term.kind == SIM_TERM_REGISTER_RANGE);
    if (earlier && earlier->term.kind != SIM_TERM_OPAQUE)
        sim_bad_ptx(loader, "`%.*s` is declared twice", term.name.length, term.name.start);
    if (earlier) {
        earlier->term = term;
        return;
    }
    uint32_t hash = sim_hash(loader->scope, term.name);
    SIM_APPEND(loader, loader->symbols, (sim_symbol){loader->scope, hash, term});
    size_t count = loader->symbols.count;
    for (size_t i = make_room(loader, &loader->symbol_index, count); i < count; i++)
        insert(&loader->symbol_index, loader->symbols.items[i].hash, i);
}

// %r12 is register 12 of %r<20>, or else register 2 of %r1<5>.
static bool find_in_range(const sim_loader *loader, uint32_t scope, sim_text name, sim_term *term) {
    int stem = name.length;
    while (stem > 1 && name.length - stem < 8 && name.start[stem - 1] >= '0' &&
           name.start[stem - 1] <= '9')
        stem--;
    for (; stem < name.length; stem++) {
        const sim_symbol *range = find(loader, scope, (sim_text){name.start, stem}, true);
        uint32_t number = 0;
        for (int i = stem; i < name.length; i++)
            number = 10 * number + (uint32_t)(name.start[i] - '0');
        if (range && number < range->term.size) {
            *term = range->term;
            term->kind = SIM_TERM_REGISTER;
            term->value += (uint64_t)number * term->rows;
            term->name = name;
            return true;
        }
    }
    return false;
}

bool sim_look_up(const sim_loader *loader, uint32_t scope, sim_text name, sim_term *term) {
    for (;; scope = loader->scopes.items[scope]) {
        if (find_in_range(loader, scope, name, term))
            return true;
        const sim_symbol *symbol = find(loader, scope, name, false);
        if (symbol)
            *term = symbol->term;
        if (symbol || scope == 0)
            return symbol != NULL;
    }
}

sim_operand sim_constant(sim_loader *loader, uint64_t value) {
    sim_module *module = loader->module;
    sim_index *index = &loader->constant_index;
    for (uint32_t at = hash_constant(value); index->size && index->slots[at & (index->size - 1)];
         at++) {
        uint32_t row = index->slots[at & (index->size - 1)] - 1;
        if (module->constants.items[row].lane[0] == value)
            return 2 * row;
    }
    sim_row row;
    for (int lane = 0; lane < SIM_WARP_SIZE; lane++)
        row.lane[lane] = value;
    SIM_APPEND(loader, module->constants, row);
    size_t count = module->constants.count;
    for (size_t i = make_room(loader, index, count); i < count; i++)
        insert(index, hash_constant(module->constants.items[i].lane[0]), i);
    return 2 * (uint32_t)(count - 1);
}

uint32_t sim_new_rows(sim_loader *loader, uint64_t count) {
    uint32_t first = loader->extent.rows;
    if (first + count > MAX_ROWS)
        sim_bad_ptx(loader, "a function has more than %d registers", MAX_ROWS);
    loader->extent.rows += (uint32_t)count;
    return first;
}
