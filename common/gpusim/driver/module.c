// Modules from PTX, with their variables and functions.
#include "base/string_buffer.h"
#include "driver/driver.h"
#include "engine/families/ptx.h"

#include <stdio.h>
#include <string.h>

typedef struct variable {
    struct variable *next;
    sim_buffer *buffer;
    char name[];
} variable;

struct CUmod_st {
    sim_object object;
    sim_module *code;
    variable *variables;
    CUfunction functions;
};

static void finish_module(void *object) {
    CUmodule module = object;
    for (CUfunction function = module->functions, next; function; function = next) {
        next = function->next;
        sim_forget_kernel(function->kernel);
        sim_delete(function);
    }
    for (variable *item = module->variables, *next; item; item = next) {
        next = item->next;
        sim_delete(item->buffer);
        gr_free(item);
    }
    if (module->code)
        sim_module_destroy(module->code);
}

static uint64_t place_variable(void *owner, const char *name, size_t bytes, size_t alignment,
                               const void *initial, void **host) {
    CUmodule module = owner;
    size_t name_size = strlen(name) + 1;
    variable *item = gr_alloc(1, sizeof *item + name_size);
    alignment = alignment < 4 ? 4 : alignment; // the checker keeps its records by the word
    if (!item || !(item->buffer = sim_device_buffer(module->object.context, bytes, alignment))) {
        gr_free(item);
        return 0;
    }
    memcpy(item->name, name, name_size);
    item->buffer->variable = true;
    item->next = module->variables;
    module->variables = item;

    sim_allocation *allocation = item->buffer->allocation;
    if (initial)
        memcpy(allocation->host, initial, bytes);
    sim_carry_written(allocation, 0, NULL, 0, bytes);
    if (host)
        *host = allocation->host;
    return allocation->address;
}

static CUresult load(CUcontext context, const char *image, CUmodule *loaded, char *log,
                     size_t log_size) {
    static const CUresult results[] = {
        [SIM_LOADED] = CUDA_SUCCESS,
        [SIM_BAD_PTX] = CUDA_ERROR_INVALID_PTX,
        [SIM_PTX_TOO_NEW] = CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
        [SIM_WRONG_ARCHITECTURE] = CUDA_ERROR_INVALID_PTX,
        [SIM_LOAD_NO_MEMORY] = CUDA_ERROR_OUT_OF_MEMORY,
    };
    if (strncmp(image, "\177ELF", 4) == 0 || strncmp(image, "\x50\xed\x55\xba", 4) == 0) {
        snprintf(log, log_size,
                 "this is a cubin or a fatbin, and gpusim runs only PTX (nvcc -ptx)");
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    }
    CUmodule module = sim_new((sim_object){SIM_MODULE, context, finish_module}, sizeof *module);
    if (!module)
        return CUDA_ERROR_OUT_OF_MEMORY;
    sim_load_options options = {.architecture = sim_machine()->architecture->number,
                                .newest_ptx = sim_machine()->newest_ptx,
                                .place_variable = place_variable,
                                .owner = module,
                                .instructions = &sim_ptx_instructions};
    sim_module *code = NULL;
    sim_load_status status = sim_module_load(image, &options, &code, log, log_size);
    if (status == SIM_LOADED) {
        module->code = code;
        *loaded = module;
    } else {
        sim_delete(module);
    }
    return results[status];
}

// Fills the buffer that a pair of options describes, and puts its length where its size was.
// Returns whether there was such a buffer.
static bool give_log(const char *text, CUjit_option buffer_option, CUjit_option size_option,
                     unsigned count, const CUjit_option *options, void **values) {
    char *buffer = NULL;
    void **size = NULL;
    for (unsigned i = 0; i < count; i++) {
        if (options[i] == buffer_option)
            buffer = values[i];
        if (options[i] == size_option)
            size = &values[i];
    }
    unsigned capacity = size ? (uintptr_t)*size : 0;
    if (!buffer || capacity == 0)
        return false;
    snprintf(buffer, capacity, "%s", text);
    *size = sim_pointer(strlen(buffer));
    return true;
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned int numOptions,
                            CUjit_option *options, void **optionValues) {
    SIM_LOCK();
    CUcontext context;
    SIM_TRY(sim_current(&context));
    SIM_REQUIRE(module && image && (numOptions == 0 || (options && optionValues)));
    char log[1024] = "";
    CUresult result = load(context, image, module, log, sizeof log);
    give_log("", CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, numOptions, options,
             optionValues);
    bool given = give_log(log, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                          numOptions, options, optionValues);
    if (!given && *log)
        fprintf(stderr, "gpusim: cannot load a module: %s\n", log);
    return result;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    return cuModuleLoadDataEx(module, image, 0, NULL, NULL);
}

CUresult cuModuleLoad(CUmodule *module, const char *fname) {
    SIM_REQUIRE(fname);
    FILE *file = fopen(fname, "rb");
    if (!file)
        return CUDA_ERROR_FILE_NOT_FOUND;
    gr_string_buffer ptx = {0};
    char piece[BUFSIZ];
    do
        gr_string_append(&ptx, piece, fread(piece, 1, sizeof piece, file));
    while (!ptx.failed && !feof(file) && !ferror(file));
    CUresult result = ptx.failed     ? CUDA_ERROR_OUT_OF_MEMORY
                      : ferror(file) ? CUDA_ERROR_FILE_NOT_FOUND
                                     : cuModuleLoadData(module, ptx.text);
    fclose(file);
    gr_string_free(&ptx);
    return result;
}

CUresult cuModuleUnload(CUmodule hmod) {
    SIM_LOCK();
    SIM_TRY(sim_check_handle(hmod, SIM_MODULE));
    CUresult result = sim_drain(hmod->object.context);
    sim_delete(hmod);
    return result;
}

CUresult cuModuleGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name) {
    SIM_LOCK();
    SIM_TRY(sim_check_handle(hmod, SIM_MODULE));
    SIM_REQUIRE(name && (dptr || bytes));
    const variable *item = hmod->variables;
    while (item && strcmp(item->name, name) != 0)
        item = item->next;
    if (!item)
        return CUDA_ERROR_NOT_FOUND;
    if (dptr)
        *dptr = item->buffer->allocation->address;
    if (bytes)
        *bytes = item->buffer->allocation->size;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
    SIM_LOCK();
    SIM_TRY(sim_check_handle(hmod, SIM_MODULE));
    SIM_REQUIRE(hfunc && name);
    const sim_kernel *kernel = sim_module_kernel(hmod->code, name);
    if (!kernel)
        return CUDA_ERROR_NOT_FOUND;
    CUfunction function = hmod->functions;
    while (function && function->kernel != kernel)
        function = function->next;
    if (!function) {
        sim_object header = {.kind = SIM_FUNCTION, .context = hmod->object.context};
        function = sim_new(header, sizeof *function);
        if (!function)
            return CUDA_ERROR_OUT_OF_MEMORY;
        *function = (struct CUfunc_st){.object = header,
                                       .next = hmod->functions,
                                       .kernel = kernel,
                                       .max_dynamic_shared = SIM_DEFAULT_SHARED_BYTES -
                                                             (int)kernel->static_shared_bytes,
                                       .carveout = CU_SHAREDMEM_CARVEOUT_DEFAULT};
        hmod->functions = function;
    }
    *hfunc = function;
    return CUDA_SUCCESS;
}
