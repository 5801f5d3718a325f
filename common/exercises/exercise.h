// How a chapter checks its exercises. Each check is a process of its own, so it may stop at its
// first failure and free nothing. common/docs/teaching.md says how to add one.
#pragma once

#include "base/error.h"

#include <stddef.h>

typedef struct gr_exercise {
    const char *name; // as in the chapter's exercises/list.txt
    void (*check)(void);
    void (*measure)(void); // its targets beyond being right, or NULL
} gr_exercise;

extern const gr_exercise gr_exercises[]; // the chapter's; it ends with a NULL name

#define GR_LENGTH(array) (sizeof(array) / sizeof(array)[0])

// Says what the learner's code is given next. A failure or a crash is shown under the last of
// these.
void gr_given(const char *format, ...) GR_PRINTF(1, 2);

_Noreturn void gr_reject(const char *format, ...) GR_PRINTF(1, 2);

// Rejects `got` unless it is within tolerance · max(1, |expected|). The format names the value.
void gr_expect(double got, double expected, double tolerance, const char *format, ...)
    GR_PRINTF(4, 5);

// The same for each element of the array `name`.
void gr_expect_floats(const char *name, const float *got, const double *expected, size_t count,
                      double tolerance);

// These report a target. A count repeats on any machine, and a timed share does not.
void gr_count_at_most(const char *what, double count, double goal);
void gr_timed_at_least(const char *what, double share, double goal);
