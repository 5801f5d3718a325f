// Declarations of registers and variables, with their initial values.
#include "engine/load/loader.h"

enum {
    MAX_ALIGNMENT = 1 << 16,
    CONST_GAP = 256, // after each .const variable, so that an overrun lands in none
};

static void read_attribute(sim_loader *loader) {
    sim_expect(loader, '(', "`(`");
    while (!sim_accept(loader, ')'))
        sim_expect(loader, SIM_DOTTED, "an attribute");
}

static uint32_t read_alignment(sim_loader *loader) {
    uint32_t alignment = sim_read_count(loader);
    if (!alignment || alignment & (alignment - 1) || alignment > MAX_ALIGNMENT)
        sim_bad_ptx(loader, "an alignment must be a power of two, up to %d", MAX_ALIGNMENT);
    return alignment;
}

static uint32_t element_size(const sim_declaration *declaration) {
    return (uint32_t)(sim_bits(declaration->type) + 7) / 8;
}

static void read_name(sim_loader *loader, sim_declaration *declaration) {
    declaration->name = sim_expect(loader, SIM_NAME, "a name").text;
    declaration->dimension_count = 0;
    uint64_t size = (uint64_t)element_size(declaration) * declaration->vector;
    while (sim_accept(loader, '[')) {
        uint32_t length = loader->token.kind == ']' ? 0 : sim_read_count(loader);
        size *= length;
        if (size > INT32_MAX || declaration->dimension_count == 7)
            sim_bad_ptx(loader, "an array may have up to 2 GiB and 7 dimensions");
        declaration->dimensions[declaration->dimension_count++] = length;
        sim_expect(loader, ']', "`]`");
    }
    if (declaration->vector > 1)
        declaration->dimensions[declaration->dimension_count++] = declaration->vector;
    declaration->size = (uint32_t)size;
}

sim_declaration sim_read_declaration(sim_loader *loader) {
    sim_declaration declaration = {.vector = 1};
    bool pointer = false; // what follows .ptr describes the memory pointed to
    while (loader->token.kind == SIM_DOTTED) {
        sim_text word = loader->token.text;
        int vector = sim_word_index(word, "v2 v4 v8");
        sim_type type = sim_type_named(word);
        if (vector < 0 && !type &&
            sim_word_index(word, "align attribute ptr global shared local const") < 0)
            sim_unexpected(loader, "a type");
        sim_advance(loader);
        if (type) {
            declaration.type = type;
        } else if (vector >= 0) {
            declaration.vector = 2U << vector;
        } else if (sim_is(word, "attribute")) {
            read_attribute(loader);
        } else if (sim_is(word, "align")) {
            uint32_t alignment = read_alignment(loader);
            declaration.alignment = pointer ? declaration.alignment : alignment;
        } else {
            pointer = true;
        }
    }
    if (!declaration.type)
        sim_unexpected(loader, "a type");
    if (declaration.alignment < element_size(&declaration) * declaration.vector)
        declaration.alignment = element_size(&declaration) * declaration.vector;
    read_name(loader, &declaration);
    return declaration;
}

uint32_t sim_reserve(sim_loader *loader, uint32_t *used, uint32_t size, uint32_t alignment) {
    uint32_t offset = (*used + alignment - 1) & ~(alignment - 1);
    if ((uint64_t)offset + size > SIM_WINDOW_SIZE / 2)
        sim_bad_ptx(loader, "the variables of one state space take more than 128 MiB");
    *used = offset + size;
    return offset;
}

// A .b128 register is a vector of two rows.
sim_slot sim_declare_register(sim_loader *loader, const sim_declaration *declaration) {
    sim_term term = {.kind = SIM_TERM_REGISTER, .name = declaration->name, .size = 1};
    term.rows = (uint8_t)(declaration->vector * (declaration->type == SIM_B128 ? 2 : 1));
    if (sim_accept(loader, '<')) {
        term.kind = SIM_TERM_REGISTER_RANGE;
        term.size = sim_read_count(loader);
        sim_expect(loader, '>', "`>`");
    }
    term.value = sim_new_rows(loader, (uint64_t)term.size * term.rows);
    sim_declare(loader, term);
    return (sim_slot){true, 2 * (uint32_t)term.value + 1, sizeof(uint64_t)};
}

static uint32_t declare_in_frame(sim_loader *loader, const sim_declaration *declaration,
                                 sim_term_kind kind, uint32_t *used) {
    uint32_t offset = sim_reserve(loader, used, declaration->size, declaration->alignment);
    sim_declare(loader,
                (sim_term){kind, offset, .size = declaration->size, .name = declaration->name});
    return offset;
}

sim_slot sim_declare_argument(sim_loader *loader, const sim_declaration *declaration) {
    uint32_t *used = &loader->extent.argument_bytes;
    return (sim_slot){false, declare_in_frame(loader, declaration, SIM_TERM_ARGUMENT, used),
                      declaration->size};
}

// name, or generic(name), with any offset.
static uint64_t read_address(sim_loader *loader) {
    bool generic = sim_is(loader->token.text, "generic") && sim_accept(loader, SIM_NAME);
    if (generic)
        sim_expect(loader, '(', "`(`");
    sim_term term = sim_read_term(loader);
    if (generic)
        sim_expect(loader, ')', "`)`");
    if (term.kind == SIM_TERM_FUNCTION) {
        loader->module->functions.items[term.value].address_taken = true;
        return SIM_FUNCTION_WINDOW + term.value;
    }
    if (term.kind != SIM_TERM_GLOBAL && term.kind != SIM_TERM_CONST)
        sim_bad_ptx(loader, "`%.*s` has no address that a variable can start with",
                    term.name.length, term.name.start);
    return term.value + term.addend + sim_read_addend(loader);
}

static uint64_t read_value(sim_loader *loader, sim_type type) {
    if (loader->token.kind == SIM_NAME)
        return read_address(loader);
    sim_term number = sim_read_number(loader);
    if (!number.value || !sim_accept(loader, '('))
        return sim_number_as(&number, type);
    // 0xFF00(name) is one byte of an address.
    uint64_t whole =
        loader->token.kind == SIM_NAME ? read_address(loader) : sim_read_number(loader).value;
    sim_expect(loader, ')', "`)`");
    return (whole & number.value) >> __builtin_ctzll(number.value);
}

// Extends the initial bytes, which collect in the loader's scratch, with zeros.
static char *initial_bytes(sim_loader *loader, size_t size) {
    size_t count = loader->scratch.count;
    if (size > INT32_MAX)
        sim_bad_ptx(loader, "an array may have up to 2 GiB");
    if (size > count) {
        loader->scratch.items =
            sim_grow(loader, loader->scratch.items, &loader->scratch.capacity, size, 1);
        memset(loader->scratch.items + count, 0, size - count);
        loader->scratch.count = size;
    }
    return loader->scratch.items;
}

// Returns the offset after the value or the list.
static size_t read_initializer(sim_loader *loader, const sim_declaration *declaration, int depth,
                               size_t offset) {
    size_t size = element_size(declaration), end = offset;
    if (depth == declaration->dimension_count || !sim_accept(loader, '{')) {
        uint64_t value = read_value(loader, declaration->type);
        memcpy(initial_bytes(loader, offset + size) + offset, &value, size < 8 ? size : 8);
        return offset + size;
    }
    if (loader->token.kind != '}') {
        do
            end = read_initializer(loader, declaration, depth + 1, end);
        while (sim_accept(loader, ','));
    }
    for (int i = depth; i < declaration->dimension_count; i++)
        if (__builtin_mul_overflow(size, declaration->dimensions[i], &size) || size > INT32_MAX)
            sim_bad_ptx(loader, "an array may have up to 2 GiB");
    if (size && end > offset + size)
        sim_bad_ptx(loader, "there are more initial values than elements");
    sim_expect(loader, '}', "`,` or `}`");
    return size ? offset + size : end;
}

static void declare_on_device(sim_loader *loader, const sim_declaration *declaration,
                              bool constant) {
    const char *name = sim_keep_text(loader, declaration->name), *initial = NULL;
    size_t size = declaration->size;
    if (sim_accept(loader, '=')) {
        loader->scratch.count = 0;
        size_t end = read_initializer(loader, declaration, 0, 0);
        size = size ? size : end;
        initial = initial_bytes(loader, size);
    }
    void *host = NULL;
    const sim_load_options *options = loader->options;
    sim_term term = {SIM_TERM_GLOBAL, .size = (uint32_t)size, .name = declaration->name};
    term.value = options->place_variable(options->owner, name, size ? size : 1,
                                         declaration->alignment, size ? initial : NULL, &host);
    if (!term.value)
        sim_refuse(loader, SIM_LOAD_NO_MEMORY, loader->token.line,
                   "the device has no room for the %zu bytes of `%s`", size, name);
    if (constant) {
        sim_module *module = loader->module;
        uint32_t used = 0;
        if (module->consts.count) {
            const sim_const_variable *last = &module->consts.items[module->consts.count - 1];
            used = last->address - SIM_CONST_WINDOW + last->size + CONST_GAP;
        }
        term.kind = SIM_TERM_CONST;
        term.value =
            SIM_CONST_WINDOW + sim_reserve(loader, &used, term.size, declaration->alignment);
        SIM_APPEND(loader, module->consts,
                   (sim_const_variable){(uint32_t)term.value, term.size, host});
    }
    sim_declare(loader, term);
}

static void declare_shared(sim_loader *loader, const sim_declaration *declaration, bool dynamic) {
    sim_module *module = loader->module;
    sim_declare(loader, (sim_term){SIM_TERM_SHARED, module->shared.count, .size = declaration->size,
                                   .name = declaration->name});
    SIM_APPEND(loader, module->shared,
               (sim_shared_variable){declaration->size, declaration->alignment, dynamic});
}

bool sim_read_variables(sim_loader *loader, bool external) {
    enum { REGISTER = SIM_PARAM + 1 };
    int space = sim_word_index(loader->token.text, "global shared local const param reg");
    if (loader->token.kind != SIM_DOTTED || space < 0)
        return false;
    if (loader->scope == 0 && (space == SIM_LOCAL || space >= SIM_PARAM))
        sim_bad_ptx(loader, "this state space exists only inside a function");
    sim_advance(loader);
    if (sim_accept_dotted(loader, "texref") || sim_accept_dotted(loader, "surfref") ||
        sim_accept_dotted(loader, "samplerref")) {
        sim_text name = sim_expect(loader, SIM_NAME, "a name").text;
        sim_declare(loader, (sim_term){SIM_TERM_OPAQUE, .name = name});
        sim_skip_statement(loader);
        return true;
    }
    for (sim_declaration declaration = sim_read_declaration(loader);;
         read_name(loader, &declaration)) {
        if (space == REGISTER)
            sim_declare_register(loader, &declaration);
        else if (space == SIM_PARAM)
            sim_declare_argument(loader, &declaration);
        else if (space == SIM_LOCAL)
            declare_in_frame(loader, &declaration, SIM_TERM_LOCAL, &loader->extent.local_bytes);
        else if (space == SIM_SHARED)
            declare_shared(loader, &declaration, external);
        else if (external)
            sim_declare(loader, (sim_term){SIM_TERM_OPAQUE, .name = declaration.name});
        else
            declare_on_device(loader, &declaration, space == SIM_CONST);
        if (!sim_accept(loader, ','))
            break;
    }
    sim_expect(loader, ';', "`;`");
    return true;
}
