// Time and bytes, added up by each kernel's list of ops and its size.
#include "jit/recorder.h"

#include "base/alloc.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// A row that finds no memory is left out. That is no reason to fail the work.
void gr_add_to_profile(gr_recorder *self, const char *ops, int64_t bytes, double seconds) {
    size_t at = 0;
    while (at < self->profile_count &&
           (self->profile[at].bytes != bytes || strcmp(self->profile[at].ops, ops) != 0))
        at++;
    if (at == self->profile_count) {
        gr_profile_row *rows =
            gr_grow(self->profile, &self->profile_capacity, at + 1, sizeof *rows);
        char *copy = rows ? gr_copy_string(ops) : NULL;
        self->profile = rows ? rows : self->profile;
        if (!copy)
            return;
        rows[self->profile_count++] = (gr_profile_row){.ops = copy, .bytes = bytes};
    }
    self->profile[at].launches++;
    self->profile[at].seconds += seconds;
}

static int slowest_first(const void *left, const void *right) {
    double a = ((const gr_profile_row *)left)->seconds,
           b = ((const gr_profile_row *)right)->seconds;
    return (a < b) - (a > b);
}

void gr_print_profile(gr_string_buffer *out, gr_recorder *self) {
    double total = 0;
    for (size_t i = 0; i < self->profile_count; i++)
        total += self->profile[i].seconds;
    if (self->profile_count)
        qsort(self->profile, self->profile_count, sizeof *self->profile, slowest_first);
    gr_string_printf(out, "share launches   us each bytes each      GB/s  ops on %s%s\n",
                     self->backend.name,
                     self->backend.emulated ? " (emulated: these are not a GPU's times)" : "");
    for (size_t i = 0; i < self->profile_count; i++) {
        const gr_profile_row *row = &self->profile[i];
        double each = row->seconds / (double)row->launches;
        gr_string_printf(out, "%4.0f%% %8" PRId64 " %9s %10" PRId64 " %9s  %s\n",
                         100 * row->seconds / total, row->launches,
                         gr_decimal_of(1e6 * each, 4).text, row->bytes,
                         gr_decimal_of((double)row->bytes / each / 1e9, 3).text, row->ops);
    }
}

void gr_clear_profile(gr_recorder *self) {
    for (size_t i = 0; i < self->profile_count; i++)
        gr_free(self->profile[i].ops);
    gr_free(self->profile);
    self->profile = NULL;
    self->profile_count = self->profile_capacity = 0;
}
