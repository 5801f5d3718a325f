// A fuzz target gives any bytes to one parser, and states what must hold of the result.
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

// The target. Returns whether the parser accepted the input, which is followed by a zero byte.
bool gr_fuzz_one(const char *input, size_t size);

// Ends the program unless the claim is true.
#define GR_HOLDS(claim) ((claim) ? (void)0 : gr_fuzz_fail(#claim, __FILE__, __LINE__))
_Noreturn void gr_fuzz_fail(const char *claim, const char *file, int line);

// A refusal must blame the input, and name `path`. Clears the error, and returns false.
bool gr_fuzz_refused(gr_error *error, const char *path);

// The working folder is an empty one of the program's own, for these.
void gr_fuzz_write(const char *name, const char *bytes, size_t size);

// Cuts the input at each line "====", and writes the parts to those files. The files for which no
// part is left are removed. Returns how many were written.
int gr_fuzz_write_parts(const char *const *names, int count, const char *input, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
extern uint64_t gr_fuzz_accepted; // how many inputs so far
