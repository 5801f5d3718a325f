// Runs the real `gradus`, in a scratch folder that has the samples linked in as `samples`.
#pragma once

#include "base/testing.h"

#include <jansson.h>
#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct outcome {
    int status;
    char *out, *errors;
    json_t *json; // of `out`, if that is JSON
} outcome;

extern outcome last; // until the next run
extern char program[PATH_MAX];
extern const char *device;
extern const char *launcher; // words that come before the program, such as mpirun's

// Runs the tests of `files` whose names match one of `patterns`, which commas separate. Returns the
// exit status of a test program.
int test_in_scratch_folder(const char *gradus, const char *files, const char *patterns);

// The words are parted by spaces, and a ~ stands for one within a word.
pid_t start(const char *words);
void finish(pid_t process);

// Adds --device and --json, and must succeed. Returns the member `key`, which lasts to the end.
json_t *compute(const char *key, const char *format, ...);

// It exits with that status, prints no result, and says `part`.
#define assert_fails(status, part, words) check_failure(status, part, words, __FILE__, __LINE__)
void check_failure(int status, const char *part, const char *words, const char *file, int line);

// The lists agree, but for the first `skipped` of `expected`.
void assert_numbers(const json_t *got, const json_t *expected, size_t skipped, double tolerance);

char *read_file(const char *path, size_t *size); // lasts to the end
void write_file(const char *path, const char *text);
bool same_bytes(const char *path, const char *other);
int shell(const char *command);
