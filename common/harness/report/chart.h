// A chart with two logarithmic axes, as SVG inside a page.
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum { GR_MOST_LINES = 24, GR_MOST_POINTS = 32 };

typedef struct gr_line {
    char name[160];
    bool dashed;
    int count;
    double x[GR_MOST_POINTS], y[GR_MOST_POINTS];
} gr_line;

typedef struct gr_chart {
    const char *x_label, *y_label;
    int count;
    gr_line lines[GR_MOST_LINES];
} gr_chart;

// Leaves out a point that is not positive, and what there is no room for. Points come in order of
// x.
void gr_add_point(gr_line *line, double x, double y);
void gr_add_line(gr_chart *chart, const gr_line *line); // unless it is empty

// With its legend.
void gr_write_chart(FILE *out, const gr_chart *chart);
