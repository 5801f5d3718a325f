// Writes a classifier as one C file: its numbers, and then the text of standalone.inc.
#include "cli/classifier.h"

#include <inttypes.h>

extern const unsigned char gr_text_standalone[];

// In octal, where a byte could end the string or a comment, or start a trigraph.
static void write_names(FILE *out, const char *array, const json_t *names) {
    fprintf(out, "const char *const %s[] = {", array);
    for (size_t i = 0; i < json_array_size(names); i++) {
        fputs("\n    \"", out);
        for (const char *at = json_string_value(json_array_get(names, i)); *at; at++) {
            unsigned char byte = (unsigned char)*at;
            fprintf(out,
                    byte < ' ' || byte > '~' || byte == '"' || byte == '\\' || byte == '?'
                        ? "\\%03o"
                        : "%c",
                    byte);
        }
        fputs("\",", out);
    }
    fputs("\n    0};\n\n", out);
}

static void write_doubles(FILE *out, const char *array, const double *values, int64_t count) {
    fprintf(out, "static const double %s[] = {", array);
    for (int64_t i = 0; i < count; i++)
        fprintf(out, "%s%.17g,", i % 4 ? " " : "\n    ", values[i]);
    fputs("\n};\n\n", out);
}

void write_c(FILE *out, const classifier *c, float *const *parameters) {
    int64_t widest = 0;
    fputs("// A classifier from `gradus export`. See the end of this file for how to use it.\n\n",
          out);
    write_names(out, "model_columns", c->columns);
    write_names(out, "model_classes", c->classes);
    write_doubles(out, "means", c->means, c->widths[0]);
    write_doubles(out, "spreads", c->spreads, c->widths[0]);

    fputs("static const long widths[] = {", out);
    for (int i = 0; i <= c->layer_count; i++) {
        fprintf(out, "%s%" PRId64, i ? ", " : "", c->widths[i]);
        widest = c->widths[i] > widest ? c->widths[i] : widest;
    }
    fprintf(out, "};\nenum { FEATURES = %" PRId64 ", LAYERS = %d, WIDEST = %" PRId64 " };\n\n",
            c->widths[0], c->layer_count, widest);

    fputs("// For each layer its weights, [outputs][inputs], and then its biases.\nstatic const "
          "float parameters[] = {",
          out);
    for (int i = 0; i < 2 * c->layer_count; i++)
        for (int64_t j = 0; j < c->widths[i / 2 + 1] * (i % 2 ? 1 : c->widths[i / 2]); j++)
            fprintf(out, "%s%.8ef,", j % 6 ? " " : "\n    ", parameters[i][j]);
    fprintf(out, "\n};\n\n%s", gr_text_standalone);
}
