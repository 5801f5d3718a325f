// Stands between Gradus and whatever gives it memory: the C library, and the
// CUDA and Vulkan drivers. It counts what is held, and refuses requests on demand. The linker's
// --wrap puts it there, so the product has no hook for it.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct ledger_totals {
    _Atomic int64_t blocks, bytes; // of the host's memory
    _Atomic int64_t handles;       // of a driver's objects, memory among them
    _Atomic int64_t refusals;
} ledger_totals;

extern ledger_totals ledger;

// Of the coming requests, refuses number `first`, counted from 0, and with `onward` all after it.
void ledger_refuse(int64_t first, bool onward);
void ledger_relent(void);

// ---- Between its files

// Notes a request, and says whether to grant it.
bool ledger_grants(void);

// If `name` is a function of theirs to stand in for, these keep `real` and return the stand-in.
typedef void ledger_function(void);
ledger_function *ledger_cuda(const char *name, ledger_function *real);
ledger_function *ledger_vulkan(const char *name, ledger_function *real);
