// Joins each sanitized program that uses Vulkan, so that LeakSanitizer reports our leaks and not
// those of the driver, its LLVM or the layers. The validation layer reports leaked Vulkan objects.
#include <dlfcn.h>
#include <sanitizer/lsan_interface.h>

#define EXPORTED __attribute__((visibility("default")))

// An unloaded library takes with it the globals that point to its memory, and its name in a report.
EXPORTED int dlclose(void *handle) {
    (void)handle;
    return 0;
}

EXPORTED const char *__lsan_default_suppressions(void) {
    return "leak:libLLVM\nleak:libvulkan_lvp\nleak:libVkLayer_\n"
           "leak:libstdc++\n"; // where the trace of LLVM's `new` ends in a C program built by clang
}

EXPORTED const char *__lsan_default_options(void) {
    return "print_suppressions=0";
}
