// PTX, as far as loading it. It is not run, since a kernel need not end.
#include "base/alloc.h"
#include "engine/families/ptx.h"
#include "fuzz/fuzz.h"

#include <string.h>

enum { MOST_VARIABLES = 64, DEVICE_BYTES = 1 << 20 };

typedef struct device {
    void *variables[MOST_VARIABLES];
    size_t count;
} device;

static uint64_t place_variable(void *owner, const char *name, size_t bytes, size_t alignment,
                               const void *initial, void **host) {
    device *self = owner;
    GR_HOLDS(*name && alignment > 0 && (alignment & (alignment - 1)) == 0);
    if (self->count == MOST_VARIABLES || bytes > DEVICE_BYTES)
        return 0;
    void *memory = self->variables[self->count++] = gr_alloc(bytes, 1);
    GR_HOLDS(memory);
    if (initial)
        memcpy(memory, initial, bytes);
    if (host)
        *host = memory;
    return self->count << 32;
}

bool gr_fuzz_one(const char *input, size_t size) {
    (void)size;
    device owner = {0};
    sim_load_options options = {90, 90, place_variable, &owner, &sim_ptx_instructions};
    sim_module *module;
    char log[512];
    bool loaded = sim_module_load(input, &options, &module, log, sizeof log) == SIM_LOADED;
    GR_HOLDS(loaded ? module != NULL : !module && strncmp(log, "PTX line ", 9) == 0);
    sim_module_destroy(module);
    while (owner.count > 0)
        gr_free(owner.variables[--owner.count]);
    return loaded;
}
