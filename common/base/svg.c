// Line charts and class maps as SVG.
#include "base/svg.h"

#include "base/file.h"
#include "base/text.h"

#include <float.h>
#include <math.h>

// The picture and the plotting area inside it, in pixels.
enum { WIDTH = 640, HEIGHT = 400, LEFT = 72, RIGHT = 616, TOP = 40, BOTTOM = 348 };
enum { CELL = 4 }; // the side of one square of a class map
enum { MAX_TICKS = 8 };

typedef struct axis {
    double low, high; // of the data
    int start, end;   // the pixels that those map to
} axis;

typedef struct plot {
    gr_output out;
    axis x, y;
} plot;

// Okabe and Ito's palette, which colour-blind readers can tell apart.
const char *gr_svg_colour(size_t index) {
    static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                          "#e69f00", "#56b4e9", "#f0e442", "#000000"};
    return colours[index % (sizeof colours / sizeof *colours)];
}

// ---- Axes

static plot empty_plot(void) {
    return (plot){.x = {INFINITY, -INFINITY, LEFT, RIGHT}, .y = {INFINITY, -INFINITY, BOTTOM, TOP}};
}

static bool is_drawable(double x, double y) {
    return fabs(x) < DBL_MAX / 8 && fabs(y) < DBL_MAX / 8; // so that no axis overflows
}

static void make_room_for(plot *self, double x, double y) {
    if (!is_drawable(x, y))
        return;
    self->x.low = fmin(self->x.low, x);
    self->x.high = fmax(self->x.high, x);
    self->y.low = fmin(self->y.low, y);
    self->y.high = fmax(self->y.high, y);
}

// Leaves a margin around the data, and gives a length to an axis with one value or none.
static void pad(axis *self) {
    if (self->low > self->high)
        self->low = self->high = 0;
    double size = fmax(fabs(self->low), fabs(self->high));
    double margin = size < 1e-300 ? 1 : fmax(0.05 * (self->high - self->low), 1e-4 * size);
    self->low -= margin;
    self->high += margin;
}

static gr_decimal pixel_of(const axis *self, double value) {
    double share = (value - self->low) / (self->high - self->low);
    return gr_decimal_of(self->start + share * (self->end - self->start), 4);
}

static double value_at(const axis *self, double pixel) {
    return self->low + (pixel - self->start) / (self->end - self->start) * (self->high - self->low);
}

// Ticks stand at the multiples of 1, 2 or 5 times a power of ten. Returns how many.
static int choose_ticks(const axis *self, double ticks[MAX_TICKS]) {
    double least = (self->high - self->low) / MAX_TICKS;
    double power = pow(10, floor(log10(least)));
    double step = power * (least < 2 * power ? 2 : least < 5 * power ? 5 : 10);
    double first = ceil(self->low / step);
    int count = 0;
    for (; count < MAX_TICKS && (first + count) * step <= self->high; count++)
        ticks[count] = (first + count) * step;
    return count;
}

// ---- What every plot has

void gr_svg_write_text(FILE *stream, const char *text) {
    while (*text) {
        size_t length = gr_printable_length(text);
        if (length == 0)
            fputs(GR_REPLACEMENT_CHARACTER, stream);
        else if (*text == '<' || *text == '>' || *text == '&')
            fprintf(stream, "&#%d;", *text);
        else
            fwrite(text, 1, length, stream);
        text += length ? length : 1;
    }
}

static void write_text(FILE *stream, int x, int y, const char *attributes, const char *text) {
    if (!text)
        return;
    fprintf(stream, "<text x='%d' y='%d' %s>", x, y, attributes);
    gr_svg_write_text(stream, text);
    fputs("</text>\n", stream);
}

static void write_ticks(const plot *self) {
    double ticks[MAX_TICKS];
    for (int i = 0, count = choose_ticks(&self->x, ticks); i < count; i++) {
        gr_decimal x = pixel_of(&self->x, ticks[i]);
        fprintf(self->out.stream,
                "<path d='M%s %dV%d' stroke='#e4e4e4'/><text x='%s' y='%d'>%s</text>\n", x.text,
                TOP, BOTTOM, x.text, BOTTOM + 18, gr_decimal_of(ticks[i], 7).text);
    }
    for (int i = 0, count = choose_ticks(&self->y, ticks); i < count; i++) {
        gr_decimal y = pixel_of(&self->y, ticks[i]);
        fprintf(self->out.stream,
                "<path d='M%d %sH%d' stroke='#e4e4e4'/>"
                "<text x='%d' y='%s' dy='4' text-anchor='end'>%s</text>\n",
                LEFT, y.text, RIGHT, LEFT - 6, y.text, gr_decimal_of(ticks[i], 7).text);
    }
}

// Call it once room has been made for all the data.
static bool begin_plot(plot *self, const char *path, gr_svg_labels labels, gr_error *error) {
    if (!gr_output_open(&self->out, path, error))
        return false;
    pad(&self->x);
    pad(&self->y);
    FILE *stream = self->out.stream;
    fprintf(stream,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
            "font-family='sans-serif' font-size='12' text-anchor='middle'>\n"
            "<rect width='100%%' height='100%%' fill='white'/>\n",
            WIDTH, HEIGHT, WIDTH, HEIGHT);
    write_text(stream, (LEFT + RIGHT) / 2, TOP - 14, "font-size='16'", labels.title);
    write_text(stream, (LEFT + RIGHT) / 2, HEIGHT - 12, "font-size='13'", labels.x);
    write_text(stream, -(TOP + BOTTOM) / 2, 16, "font-size='13' transform='rotate(-90)'", labels.y);
    write_ticks(self);
    return true;
}

static bool end_plot(plot *self, gr_error *error) {
    fprintf(self->out.stream, "<path d='M%d %dH%dV%dH%dZ' fill='none' stroke='#666'/>\n</svg>\n",
            LEFT, TOP, RIGHT, BOTTOM, LEFT);
    return gr_output_commit(&self->out, error);
}

// ---- Line charts

static double x_of(const gr_svg_series *series, size_t i) {
    return series->x ? series->x[i] : (double)(i + 1);
}

static void write_line(const plot *self, const gr_svg_series *series, const char *stroke) {
    FILE *stream = self->out.stream;
    fprintf(stream,
            "<path fill='none' stroke='%s' stroke-width='2' stroke-linecap='round' "
            "stroke-linejoin='round' d='",
            stroke);
    bool drawing = false;
    for (size_t i = 0; i < series->count; i++) {
        bool drawable = is_drawable(x_of(series, i), series->y[i]);
        // "h0" is a line of no length, which shows a point that has no neighbour.
        if (drawable)
            fprintf(stream, drawing ? "L%s %s" : "M%s %sh0",
                    pixel_of(&self->x, x_of(series, i)).text,
                    pixel_of(&self->y, series->y[i]).text);
        drawing = drawable;
    }
    fputs("'/>\n", stream);
}

bool gr_svg_line_chart(const char *path, gr_svg_labels labels, const gr_svg_series *series,
                       size_t count, gr_error *error) {
    plot self = empty_plot();
    for (size_t line = 0; line < count; line++)
        for (size_t i = 0; i < series[line].count; i++)
            make_room_for(&self, x_of(&series[line], i), series[line].y[i]);
    if (!begin_plot(&self, path, labels, error))
        return false;

    for (size_t line = 0; line < count; line++) {
        char style[64];
        snprintf(style, sizeof style, "text-anchor='end' fill='%s'", gr_svg_colour(line));
        write_line(&self, &series[line], gr_svg_colour(line));
        write_text(self.out.stream, RIGHT - 10, TOP + 20 + 16 * (int)line, style,
                   series[line].name);
    }
    return end_plot(&self, error);
}

// ---- Class maps

// Neighbouring cells of one class share a rectangle, which keeps the file small.
static void write_map_row(const plot *self, int top, gr_svg_classifier *classify, void *context) {
    double y = value_at(&self->y, top + CELL / 2.0);
    int start = LEFT;
    int label = classify(context, value_at(&self->x, LEFT + CELL / 2.0), y);
    for (int x = LEFT + CELL; x <= RIGHT; x += CELL) {
        int next = x < RIGHT ? classify(context, value_at(&self->x, x + CELL / 2.0), y) : label;
        if (next == label && x < RIGHT)
            continue;
        fprintf(self->out.stream, "<path d='M%d %dH%dv%dH%d' fill='%s'/>\n", start, top, x, CELL,
                start, gr_svg_colour((size_t)label));
        start = x;
        label = next;
    }
}

bool gr_svg_class_map(const char *path, gr_svg_labels labels, const gr_svg_point *points,
                      size_t count, gr_svg_classifier *classify, void *context, gr_error *error) {
    plot self = empty_plot();
    for (size_t i = 0; i < count; i++)
        make_room_for(&self, points[i].x, points[i].y);
    if (!begin_plot(&self, path, labels, error))
        return false;

    FILE *stream = self.out.stream;
    fputs("<g opacity='0.22' shape-rendering='crispEdges'>\n", stream);
    for (int top = TOP; top < BOTTOM; top += CELL)
        write_map_row(&self, top, classify, context);
    fputs("</g>\n<g stroke='white'>\n", stream);
    for (size_t i = 0; i < count; i++)
        if (is_drawable(points[i].x, points[i].y))
            fprintf(stream, "<circle cx='%s' cy='%s' r='4' fill='%s'/>\n",
                    pixel_of(&self.x, points[i].x).text, pixel_of(&self.y, points[i].y).text,
                    gr_svg_colour((size_t)points[i].label));
    fputs("</g>\n", stream);
    return end_plot(&self, error);
}
