// The ledger's counts, and the host's side.
#include "ledger.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>

void __real_free(void *block), __wrap_free(void *block);
int __real_posix_memalign(void **block, size_t alignment, size_t bytes);
int __wrap_posix_memalign(void **block, size_t alignment, size_t bytes);
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t bytes), *__wrap_realloc(void *block, size_t bytes);
void *__real_dlsym(void *library, const char *name), *__wrap_dlsym(void *library, const char *name);

enum { MOST_POISON = 1 << 18 };

ledger_totals ledger;

static _Atomic int64_t requests;
static int64_t first_refused = INT64_MAX, last_refused;

void ledger_refuse(int64_t first, bool onward) {
    requests = ledger.refusals = 0;
    first_refused = first;
    last_refused = onward ? INT64_MAX : first;
}

void ledger_relent(void) {
    first_refused = INT64_MAX;
}

bool ledger_grants(void) {
    int64_t number = requests++;
    bool refused = number >= first_refused && number <= last_refused;
    ledger.refusals += refused;
    return !refused;
}

static void *enter(void *block, int64_t sign) {
    ledger.blocks += block ? sign : 0;
    ledger.bytes += sign * (int64_t)malloc_usable_size(block);
    return block;
}

void *__wrap_calloc(size_t count, size_t size) {
    return ledger_grants() ? enter(__real_calloc(count, size), 1) : NULL;
}

void *__wrap_realloc(void *block, size_t bytes) {
    return ledger_grants() ? enter(__real_realloc(enter(block, -1), bytes), 1) : NULL;
}

// Tensors lie in such blocks, and one that was never written is all NaN.
int __wrap_posix_memalign(void **block, size_t alignment, size_t bytes) {
    if (!ledger_grants() || __real_posix_memalign(block, alignment, bytes) != 0)
        return ENOMEM;
    memset(enter(*block, 1), 0xFF, bytes < MOST_POISON ? bytes : MOST_POISON);
    return 0;
}

void __wrap_free(void *block) {
    __real_free(enter(block, -1));
}

void *__wrap_dlsym(void *library, const char *name) {
    union {
        void *object;
        ledger_function *function;
    } symbol = {__real_dlsym(library, name)};
#ifdef GR_WITH_CUDA
    symbol.function = symbol.object ? ledger_cuda(name, symbol.function) : NULL;
#endif
#ifdef GR_WITH_VULKAN
    symbol.function = symbol.object ? ledger_vulkan(name, symbol.function) : NULL;
#endif
    return symbol.object;
}
