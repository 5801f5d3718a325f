// For tests: reads a file that make_fixtures.py wrote. Each line is one array, in row-major order:
//   <case>.<part> <size>... : <value>...
// Whatever goes wrong fails the running test.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { GR_FIXTURE_RANK = 4, GR_FIXTURE_VALUES = 256 };

typedef struct gr_fixture_array {
    char name[64];
    int rank;
    int64_t sizes[GR_FIXTURE_RANK];
    int64_t count;
    double values[GR_FIXTURE_VALUES];
    bool used;
} gr_fixture_array;

typedef struct gr_fixture {
    gr_fixture_array *arrays;
    size_t count, capacity;
} gr_fixture;

gr_fixture gr_fixture_open(const char *path);

// Fails if an array was never asked for, so that no case can drop out of a test unnoticed.
void gr_fixture_close(gr_fixture *fixture);

bool gr_fixture_has(const gr_fixture *fixture, const char *name, const char *part);
const gr_fixture_array *gr_fixture_get(gr_fixture *fixture, const char *name, const char *part);

// Holds `count` values to the array's, as assert_close does.
void gr_fixture_expect(const gr_fixture_array *expected, const double *values, int64_t count,
                       double tolerance);
