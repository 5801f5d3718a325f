// Small plots, written as SVG files. Each file is replaced whole or not at all.
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdio.h>

// Any text is safe here, and NULL leaves a label out.
typedef struct gr_svg_labels {
    const char *title, *x, *y;
} gr_svg_labels;

typedef struct gr_svg_series {
    const char *name; // for the legend, or NULL
    const double *x;  // NULL counts 1, 2, 3...
    const double *y;  // NaN or an infinity leaves a gap in the line
    size_t count;
} gr_svg_series;

// One line for each series, on axes that fit them all.
bool gr_svg_line_chart(const char *path, gr_svg_labels labels, const gr_svg_series *series,
                       size_t count, gr_error *error);

typedef struct gr_svg_point {
    double x, y;
    int label; // its class, which picks one of eight colours
} gr_svg_point;

typedef int gr_svg_classifier(void *context, double x, double y);

// The points, over a map of the class that `classify` gives to each place around them.
bool gr_svg_class_map(const char *path, gr_svg_labels labels, const gr_svg_point *points,
                      size_t count, gr_svg_classifier *classify, void *context, gr_error *error);

// For other writers of SVG or HTML. Any bytes stay text between two tags.
void gr_svg_write_text(FILE *stream, const char *text);
const char *gr_svg_colour(size_t index);
