// An access says which element of an array an op touches at each of its places, which count through
// its shape in row-major order. Axes that it steps through evenly are one, so a reshape changes
// nothing. If one op writes and another reads by the same access, each place of the second needs
// only the same place of the first: that is what lets a value stay in a register.
#pragma once

#include "trace/trace.h"

typedef struct gr_access {
    int array; // or GR_NONE, for a constant or an operand that the op lacks
    gr_dtype dtype;
    int rank;              // 0 for one element
    int64_t offset, count; // of places
    int64_t last;          // the offset of the last element
    int64_t sizes[GR_MAX_RANK + 1], strides[GR_MAX_RANK + 1];
    gr_weight_format format; // no op writes an array that has one
} gr_access;

gr_access gr_access_of(const gr_view *view, int array);

// The same access from `count` places, where it stays on each element for a whole row of them.
gr_access gr_stretched(const gr_access *access, int64_t count);

// Whether the two touch the same element at each of `count` places.
bool gr_in_step(const gr_access *a, const gr_access *b, int64_t count);

// These two are for accesses to one array. The first may say yes where elements only interleave.
bool gr_may_overlap(const gr_access *a, const gr_access *b);
bool gr_covers(const gr_access *write, const gr_access *other);

// The bytes that it touches, each counted once.
int64_t gr_traffic_of(const gr_access *access);

bool gr_is_contiguous(const gr_access *access);
// The stride from row to row, if the access is of even rows of so many neighbours. Otherwise 0.
int64_t gr_row_stride(const gr_access *access, int64_t columns);
bool gr_repeats(const gr_access *access); // it touches some element more than once
