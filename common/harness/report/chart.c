// Each axis runs from one power of ten to another.
#include "harness/report/chart.h"

#include "base/svg.h"

#include <math.h>

enum { WIDTH = 720, HEIGHT = 360, LEFT = 70, RIGHT = 700, TOP = 12, BOTTOM = 312 };

typedef struct axis {
    int low, high;  // exponents
    int start, end; // pixels
} axis;

void gr_add_point(gr_line *line, double x, double y) {
    if (line->count < GR_MOST_POINTS && isnormal(x) && isnormal(y) && x > 0 && y > 0) {
        line->x[line->count] = x;
        line->y[line->count++] = y;
    }
}

void gr_add_line(gr_chart *chart, const gr_line *line) {
    if (line->count > 0 && chart->count < GR_MOST_LINES)
        chart->lines[chart->count++] = *line;
}

static void widen(axis *self, double value) {
    int below = (int)floor(log10(value)), above = (int)ceil(log10(value));
    self->low = below < self->low ? below : self->low;
    self->high = above > self->high ? above : self->high;
    self->high += self->high == self->low;
}

static int pixel(const axis *self, double exponent) {
    return self->start + (int)lround((exponent - self->low) / (self->high - self->low) *
                                     (self->end - self->start));
}

static void write_axes(FILE *out, const gr_chart *chart, const axis *x, const axis *y) {
    for (int e = x->low; e <= x->high; e++)
        fprintf(out, "<path d='M%d %dV%d' class='grid'/><text x='%d' y='%d'>%g</text>\n",
                pixel(x, e), TOP, BOTTOM, pixel(x, e), BOTTOM + 18, pow(10, e));
    for (int e = y->low; e <= y->high; e++)
        fprintf(
            out,
            "<path d='M%d %dH%d' class='grid'/><text x='%d' y='%d' text-anchor='end'>%g</text>\n",
            LEFT, pixel(y, e), RIGHT, LEFT - 6, pixel(y, e) + 4, pow(10, e));
    fprintf(out, "<text x='%d' y='%d'>%s</text>\n", (LEFT + RIGHT) / 2, HEIGHT - 6, chart->x_label);
    fprintf(out, "<text transform='translate(14 %d) rotate(-90)'>%s</text>\n", (TOP + BOTTOM) / 2,
            chart->y_label);
}

static const char *dashes_of(const gr_line *line) {
    return line->dashed ? "6 4" : "none";
}

void gr_write_chart(FILE *out, const gr_chart *chart) {
    axis x = {400, -400, LEFT, RIGHT}, y = {400, -400, BOTTOM, TOP};
    for (const gr_line *line = chart->lines; line < chart->lines + chart->count; line++)
        for (int i = 0; i < line->count; i++)
            widen(&x, line->x[i]), widen(&y, line->y[i]);
    if (chart->count == 0)
        return;
    fprintf(out, "<svg viewBox='0 0 %d %d' role='img' text-anchor='middle'>\n", WIDTH, HEIGHT);
    write_axes(out, chart, &x, &y);
    for (int n = 0; n < chart->count; n++) {
        const gr_line *line = &chart->lines[n];
        const char *colour = gr_svg_colour((size_t)n);
        fprintf(out,
                "<polyline fill='none' stroke='%s' stroke-width='2' stroke-dasharray='%s' points='",
                colour, dashes_of(line));
        for (int i = 0; i < line->count; i++)
            fprintf(out, "%d,%d ", pixel(&x, log10(line->x[i])), pixel(&y, log10(line->y[i])));
        fputs("'/>\n", out);
        for (int i = 0; !line->dashed && i < line->count; i++)
            fprintf(out,
                    "<circle cx='%d' cy='%d' r='3' fill='%s'><title>%.4g: %.4g</title></circle>\n",
                    pixel(&x, log10(line->x[i])), pixel(&y, log10(line->y[i])), colour, line->x[i],
                    line->y[i]);
    }
    fputs("</svg>\n<ul class='legend'>\n", out);
    for (int n = 0; n < chart->count; n++) {
        fprintf(out, "<li><i style='border-top:3px %s %s'></i>",
                chart->lines[n].dashed ? "dashed" : "solid", gr_svg_colour((size_t)n));
        gr_svg_write_text(out, chart->lines[n].name);
        fputc('\n', out);
    }
    fputs("</ul>\n", out);
}
