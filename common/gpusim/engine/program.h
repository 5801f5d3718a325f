// A loaded module: what load/ makes of PTX, and run/ executes.
#pragma once

#include "engine/engine.h"
#include "engine/types.h"

#include <stdatomic.h>

typedef struct sim_warp sim_warp;
typedef struct sim_block sim_block;
typedef struct sim_cluster sim_cluster;
typedef struct sim_instruction sim_instruction;

// One register of a warp. The bits above a value's type mean nothing: whoever reads it drops them.
// A predicate is bit 0.
typedef struct sim_row {
    uint64_t lane[SIM_WARP_SIZE];
} sim_row;

// A row's number, times two, plus 1 for a register of the running function or 0 for a constant of
// the module. Constants are rows too, so a handler never asks which it has. Operand 0 reads zeros.
typedef uint32_t sim_operand;

enum { SIM_MAX_OPERANDS = 255 };

// In the order of "global shared local const param".
typedef enum sim_space {
    SIM_GLOBAL,
    SIM_SHARED,
    SIM_LOCAL,
    SIM_CONST,
    SIM_PARAM,
    SIM_CLUSTER, // the shared memory of any block of the cluster
    SIM_GENERIC,
} sim_space;

// The generic addresses below global memory. A shared address is an offset in its window. In the
// other spaces an address is its own generic address.
enum {
    SIM_WINDOW_SIZE = 0x10000000,
    SIM_SHARED_WINDOW = 0x10000000,
    SIM_LOCAL_WINDOW = 0x20000000,
    SIM_ARGUMENT_WINDOW = 0x30000000, // the .param variables of calls
    SIM_CONST_WINDOW = 0x40000000,
    SIM_PARAM_WINDOW = 0x50000000, // the kernel's
    SIM_FUNCTION_WINDOW = 0x60000000,
};

// Runs an instruction for `lanes`, which is never empty, and changes no register of other lanes.
// Returns false after recording a fault.
typedef bool sim_handler(sim_warp *warp, const sim_instruction *in, uint32_t lanes);

// What the scheduler does about an instruction.
typedef enum sim_flow {
    SIM_PLAIN,
    SIM_COLLECTIVE,    // runs once the lanes that its last operand names have all come
    SIM_BLOCK_BARRIER, // see run/barriers.c
    SIM_BRANCH,        // to `target`
    // The handlers of these move their lanes on themselves.
    SIM_TABLE_BRANCH, // `target` is a table: a branch over one branch for each entry
    SIM_CALL,
    SIM_LEAVE, // ret and exit
} sim_flow;

struct sim_instruction {
    sim_handler *run;
    const sim_operand *operands; // results first; the first five can always be read
    const void *data;            // the family's own
    uint32_t value;              // likewise
    sim_operand guard;           // 0 for none
    uint32_t target;
    uint32_t rank, loop_end; // see load/order.c
    int ptx_line;
    uint32_t location; // in the module's, or 0
    uint8_t flow, operand_count, result_count;
    bool guard_negated;
    bool hidden; // added by the loader, and so not counted
    // What the modifiers said. `mode` and `flags` are the family's own.
    uint8_t type, source_type, space, rounding, count, mode, flags;
};

// Where a function keeps a parameter or a result, or its caller an argument.
typedef struct sim_slot {
    bool in_row;
    uint32_t at; // an operand, or an offset among the frame's .param variables
    uint32_t size;
} sim_slot;

// What a call takes of a thread: registers, .local variables and .param variables.
typedef struct sim_extent {
    uint32_t rows, local_bytes, argument_bytes;
} sim_extent;

typedef struct sim_function {
    const char *name;
    bool defined, is_kernel, address_taken;
    uint32_t entry, end; // its run of the module's code
    sim_extent extent;
    const sim_slot *slots; // results, then parameters
    uint32_t result_count, slot_count;
} sim_function;

typedef struct sim_shared_variable {
    uint32_t size, alignment;
    bool dynamic;
} sim_shared_variable;

typedef struct sim_placement {
    uint32_t variable, offset;
} sim_placement;

typedef struct sim_entry {
    sim_kernel kernel; // first, so that a pointer to it is a pointer to the entry
    sim_module *module;
    uint32_t function;
    const sim_placement *shared; // the shared variables that it can reach
    uint32_t shared_count;
} sim_entry;

typedef struct sim_const_variable {
    uint32_t address, size;
    char *host;
} sim_const_variable;

typedef struct sim_location {
    uint32_t file, line, column;
    uint32_t inlined_at; // an earlier location, or 0
} sim_location;

typedef struct sim_file {
    uint32_t number;
    const char *path;
} sim_file;

#define SIM_LIST(type)          \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

// All that load/ and run/ know of particular instructions. families/ supplies it.
struct sim_term;
struct sim_instruction_set {
    const struct sim_opcode *const *families; // ends with NULL
    // What the loader's hidden instructions run.
    sim_handler *leave, *invert, *add_value, *read_special;
    sim_handler *local_address, *argument_address, *shared_address;
    // Makes `term` the special register that it names, if there is one. `component` is -1 for none.
    void (*find_special)(struct sim_term *term, int component);
    bool (*only_renames)(const sim_instruction *in);
};

struct sim_module {
    const sim_instruction_set *instructions;
    int target; // 90 for sm_90 and sm_90a
    bool target_specific;
    SIM_LIST(sim_instruction) code;
    SIM_LIST(sim_row) constants;
    SIM_LIST(sim_function) functions;
    SIM_LIST(sim_entry) entries;
    SIM_LIST(sim_shared_variable) shared;
    SIM_LIST(sim_const_variable) consts; // by rising address
    SIM_LIST(sim_location) locations;
    SIM_LIST(sim_file) files;
    SIM_LIST(void *) chunks; // hold the names, operands and other small things

    // The last launch's working memory, so that the next one allocates nothing.
    _Atomic(sim_cluster *) spare_cluster;
};

void sim_describe_site(const sim_kernel *kernel, int site, char *text, size_t size);

// The source file of an instruction, or NULL.
const char *sim_source_line(const sim_module *module, uint32_t site, int *line);

// The file of the function that it was inlined into, or NULL, and its last line on the way there.
const char *sim_calling_line(const sim_module *module, uint32_t site, int *line);

// Where control can go from `site`: the successor numbered `which`, or SIM_NOWHERE past the last.
#define SIM_NOWHERE UINT32_MAX
uint32_t sim_successor(const sim_module *module, uint32_t site, uint32_t which);
