// Questions about a loaded module.
#include "engine/program.h"

#include <stdio.h>

const sim_kernel *sim_module_kernel(const sim_module *module, const char *name) {
    for (size_t i = 0; i < module->entries.count; i++)
        if (strcmp(module->entries.items[i].kernel.name, name) == 0)
            return &module->entries.items[i].kernel;
    return NULL;
}

uint32_t sim_successor(const sim_module *module, uint32_t site, uint32_t which) {
    const sim_instruction *code = module->code.items, *in = &code[site];
    uint32_t targets =
        in->flow == SIM_TABLE_BRANCH ? code[in->target].value : (uint32_t)(in->flow == SIM_BRANCH);
    if (which < targets)
        return in->flow == SIM_BRANCH ? in->target : code[in->target + 1 + which].target;
    bool continues = in->guard || in->flow < SIM_BRANCH || in->flow == SIM_CALL;
    return which == targets && continues ? site + 1 : SIM_NOWHERE;
}

static const char *file_path(const sim_module *module, uint32_t number) {
    for (size_t i = 0; i < module->files.count; i++)
        if (module->files.items[i].number == number)
            return module->files.items[i].path;
    return NULL;
}

static bool belongs_to_compiler(const char *path) {
    static const char *const marks[] = {"-linux/include/",  "/bin/../include/",  "/cuda/include/",
                                        "/usr/include/",    "-packages/nvidia/", "__nv_nvrtc",
                                        "/triton/language/"};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (strstr(path, marks[i]))
            return true;
    return false;
}

// The line that calls atomicAdd says more than the line of the header that defines it.
const char *sim_source_line(const sim_module *module, uint32_t site, int *line) {
    *line = 0;
    for (uint32_t at = module->code.items[site].location; at;) {
        const sim_location *location = &module->locations.items[at];
        const char *path = file_path(module, location->file);
        at = location->inlined_at;
        if (path && (!at || !belongs_to_compiler(path))) {
            *line = (int)location->line;
            return path;
        }
    }
    return NULL;
}

const char *sim_calling_line(const sim_module *module, uint32_t site, int *line) {
    const sim_location *call = NULL;
    for (uint32_t at = module->code.items[site].location; at;) {
        const sim_location *location = &module->locations.items[at];
        if (!call || location->file != call->file)
            call = location;
        at = location->inlined_at;
    }
    *line = call ? (int)call->line : 0;
    return call ? file_path(module, call->file) : NULL;
}

void sim_describe_site(const sim_kernel *kernel, int site, char *text, size_t size) {
    const sim_module *module = ((const sim_entry *)kernel)->module;
    if (site < 0 || (size_t)site >= module->code.count) {
        snprintf(text, size, "an unknown line");
        return;
    }
    int line;
    const char *path = sim_source_line(module, (uint32_t)site, &line);
    const char *slash = path ? strrchr(path, '/') : NULL;
    if (path)
        snprintf(text, size, "%s:%d", slash ? slash + 1 : path, line);
    else
        snprintf(text, size, "PTX line %d", module->code.items[site].ptx_line);
}
