// The state of one load, shared by its phases. PTX declares before it uses, so one pass does it.
#pragma once

#include "engine/program.h"

#include <setjmp.h>

typedef struct sim_text {
    const char *start;
    int length;
} sim_text;

// A token of any other kind is one character of punctuation, which is also its kind.
enum { SIM_END = 256, SIM_NAME, SIM_DOTTED, SIM_NUMBER, SIM_STRING };

typedef struct sim_token {
    int kind;
    sim_text text; // without the dot or the quotes
    int line;
} sim_token;

typedef enum sim_term_kind {
    SIM_TERM_INTEGER,
    SIM_TERM_F32,
    SIM_TERM_F64,
    SIM_TERM_REGISTER,       // `value` is its row
    SIM_TERM_REGISTER_RANGE, // %r<9>, in the table of symbols only
    SIM_TERM_SPECIAL,        // `value` is from find_special
    SIM_TERM_GLOBAL,         // `value` is the address of these three
    SIM_TERM_CONST,
    SIM_TERM_KERNEL_PARAMETER,
    SIM_TERM_LOCAL, // `value` is an offset in the frame for these two
    SIM_TERM_ARGUMENT,
    SIM_TERM_SHARED, // `value` is an index in the module's list for these two
    SIM_TERM_FUNCTION,
    SIM_TERM_LABEL,  // `value` is a site, once the function has ended
    SIM_TERM_SINK,   // _
    SIM_TERM_OPAQUE, // a texture, or a variable of another module
} sim_term_kind;

// What a name or a number stands for.
typedef struct sim_term {
    sim_term_kind kind;
    uint64_t value, addend;
    uint32_t size; // the bytes of a variable, or the registers of a range
    uint8_t rows;  // of a register: more than 1 for a vector
    bool negated;  // !%p
    sim_text name;
} sim_term;

typedef struct sim_symbol {
    uint32_t scope, hash;
    sim_term term;
} sim_symbol;

// Open addressing over the items of a list. A slot holds an item's index plus 1.
typedef struct sim_index {
    uint32_t *slots;
    size_t size;
} sim_index;

typedef struct sim_label_use {
    uint32_t site, scope;
    sim_text name;
} sim_label_use;

typedef struct sim_loader {
    sim_module *module;
    const sim_load_options *options;
    char *log;
    size_t log_size;
    sim_load_status status;
    jmp_buf failure;

    const char *cursor;
    int line;
    sim_token token; // the next one

    SIM_LIST(sim_symbol) symbols;
    SIM_LIST(uint32_t) scopes; // each one's parent; 0 is the module's
    uint32_t scope;
    sim_index symbol_index, constant_index, opcode_index;
    SIM_LIST(const struct sim_opcode *) opcodes;

    // The function being read.
    sim_extent extent;
    uint32_t location;
    SIM_LIST(sim_label_use) label_uses;
    SIM_LIST(sim_slot) slots;

    char *chunk;
    size_t chunk_left;
    SIM_LIST(char) scratch;
} sim_loader;

// loader.c. The loader owns all that a load allocates, so a failure simply jumps out of it.
_Noreturn void sim_refuse(sim_loader *loader, sim_load_status status, int line, const char *format,
                          ...) GR_PRINTF(4, 5);
#define sim_bad_ptx(loader, ...) sim_refuse(loader, SIM_BAD_PTX, (loader)->token.line, __VA_ARGS__)
void *sim_checked(sim_loader *loader, void *allocation);
void *sim_grow(sim_loader *loader, void *items, size_t *capacity, size_t needed, size_t size);
#define SIM_APPEND(loader, list, ...)                                                  \
    ((list).items = sim_grow(loader, (list).items, &(list).capacity, (list).count + 1, \
                             sizeof(list).items[0]),                                   \
     (list).items[(list).count++] = (__VA_ARGS__))
// Memory that lasts as long as the module: a copy of `bytes`, or zeros for NULL.
void *sim_keep(sim_loader *loader, const void *bytes, size_t size);
const char *sim_keep_text(sim_loader *loader, sim_text text);
void *sim_scratch(sim_loader *loader, size_t size); // zeroed, and good until the next call

// lexer.c
sim_token sim_advance(sim_loader *loader);
bool sim_accept(sim_loader *loader, int kind);
bool sim_accept_dotted(sim_loader *loader, const char *word);
sim_token sim_expect(sim_loader *loader, int kind, const char *what);
_Noreturn void sim_unexpected(sim_loader *loader, const char *what);
sim_term sim_read_number(sim_loader *loader); // with its sign
uint32_t sim_read_count(sim_loader *loader);
uint64_t sim_read_addend(sim_loader *loader); // any "+ 8" or "- 8" that follows
uint64_t sim_number_as(const sim_term *number, sim_type type);

static inline bool sim_is(sim_text text, const char *word) {
    return text.start[0] == word[0] && strncmp(text.start, word, (size_t)text.length) == 0 &&
           !word[text.length];
}

// The position of `text` among words that spaces separate, or -1.
int sim_word_index(sim_text text, const char *words);
sim_type sim_type_named(sim_text text);

// symbols.c
uint32_t sim_hash(uint32_t scope, sim_text name);
void sim_open_scope(sim_loader *loader);
void sim_close_scope(sim_loader *loader);
void sim_declare(sim_loader *loader, sim_term term);
bool sim_look_up(const sim_loader *loader, uint32_t scope, sim_text name, sim_term *term);
sim_operand sim_constant(sim_loader *loader, uint64_t value);
uint32_t sim_new_rows(sim_loader *loader, uint64_t count);

// variables.c
typedef struct sim_declaration {
    sim_text name;
    sim_type type;
    uint32_t vector, alignment;
    uint32_t size; // 0 for name[]
    uint32_t dimensions[8];
    int dimension_count;
} sim_declaration;

sim_declaration sim_read_declaration(sim_loader *loader);
sim_slot sim_declare_register(sim_loader *loader, const sim_declaration *declaration);
sim_slot sim_declare_argument(sim_loader *loader, const sim_declaration *declaration);
// Takes room at the end of `*used` bytes, and returns its offset.
uint32_t sim_reserve(sim_loader *loader, uint32_t *used, uint32_t size, uint32_t alignment);
bool sim_read_variables(sim_loader *loader, bool external); // false if none is declared here

// statements.c
void sim_read_body(sim_loader *loader);
bool sim_read_debug_directive(sim_loader *loader);
void sim_skip_statement(sim_loader *loader);

// instruction.c
void sim_read_instruction(sim_loader *loader, sim_token opcode, sim_operand guard, bool negated);
sim_term sim_read_term(sim_loader *loader);

// decoder.c
void sim_index_opcodes(sim_loader *loader);
// Appends an instruction of the loader's own.
void sim_emit_hidden(sim_loader *loader, sim_instruction instruction, int line);

// parser.c, order.c and layout.c
void sim_read_module(sim_loader *loader);
void sim_rank_instructions(sim_loader *loader, const sim_function *function);
void sim_lay_out_shared(sim_loader *loader, sim_entry *entry);
