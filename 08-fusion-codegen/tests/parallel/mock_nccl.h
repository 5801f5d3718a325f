// A stand-in for libnccl.so.2 that works on gpusim, writes down each call, and fails when told to.
#pragma once

#include <nccl.h>

enum { MOCK_MOST_RANKS = 16, MOCK_MOST_CALLS = 16 };

typedef struct mock_call {
    const char *name;
    const void *from, *to, *stream;
    size_t count;
    int type, operation_or_root;
    int device; // of the context that was current
} mock_call;

typedef struct mock_nccl {
    int ranks, devices[MOCK_MOST_RANKS];
    mock_call calls[MOCK_MOST_RANKS][MOCK_MOST_CALLS]; // the first so many since ncclCommInitAll
    int call_count[MOCK_MOST_RANKS];
    const char *failing; // the name of a function that fails for the last rank
} mock_nccl;

__attribute__((visibility("default"))) mock_nccl *mock_nccl_state(void);
