// What the page's two files share.
#pragma once

#include "harness/report/results.h"

#include <stdio.h>

// ---- page.c

// Writes `html`, in which each % stands for the next argument: a string that stays text.
void gr_write_html(FILE *out, const char *html, ...);

// "this run", or the file's name.
const char *gr_source_of(const gr_results *results);

#define GR_EACH_RECORD(record, results)                  \
    for (const gr_record *(record) = (results)->records; \
         (record) < (results)->records + (results)->count; (record)++)

// ---- page_charts.c. Each takes the results of `count` machines.

void gr_write_duel(FILE *out, const gr_results *results, int count);
void gr_write_rooflines(FILE *out, const gr_results *results, int count);
