// Writes a model as one C file: its numbers, the readers of cells, and standalone.inc.
#include "app/classifier.h"

#include <inttypes.h>
#include <string.h>

extern const unsigned char gr_text_standalone[], gr_text_cells_h[], gr_text_cell_dates_c[],
    gr_text_cell_numbers_c[], gr_text_cell_words_c[];

// In octal, where a byte could end the string or a comment, or start a trigraph.
static void write_string(FILE *out, const char *text) {
    fputc('"', out);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        fprintf(out, *at < ' ' || *at > '~' || strchr("\"\\?", *at) ? "\\%03o" : "%c", *at);
    fputs("\",", out);
}

static void write_names(FILE *out, const json_t *names) {
    for (size_t i = 0; i < json_array_size(names); i++) {
        fputs("\n    ", out);
        write_string(out, json_string_value(json_array_get(names, i)));
    }
}

static void write_all_names(FILE *out, const gr_schema *schema) {
    fputs("const char *const model_columns[] = {", out);
    for (int64_t i = 0; i < schema->count; i++) {
        if (gr_inputs_of(schema, i) && schema->columns[i].name) {
            fputs("\n    ", out);
            write_string(out, schema->columns[i].name);
        }
    }
    fputs("\n    0};\n\nconst char *const model_classes[] = {", out);
    write_names(out, gr_classes_of(schema));
    fputs("\n    0};\n\nstatic const char *const categories[] = {", out);
    for (int64_t i = 0; i < schema->count; i++)
        if (i != schema->label)
            write_names(out, schema->columns[i].categories);
    fputs("\n    0};\n\n", out);
}

// Returns how many there are.
static int64_t write_features(FILE *out, const gr_schema *schema) {
    static const char *const kinds[GR_COLUMN_KINDS] = {"NUMBER", "BOOLEAN", "DATE", "CATEGORY",
                                                       "IDLE"};
    int64_t features = 0, categories = 0;
    fputs("static const struct feature {\n"
          "    enum { NUMBER, BOOLEAN, DATE, CATEGORY, IDLE } kind;\n"
          "    long column, inputs, first_category; // the column is among all but the label\n"
          "    const char *unit;\n"
          "    int day_first; // or -1 if training did not show it\n"
          "} all_features[] = {",
          out);
    for (int64_t i = 0; i < schema->count; i++) {
        const gr_column *c = &schema->columns[i];
        if (gr_inputs_of(schema, i) == 0)
            continue;
        fprintf(out, "\n    {%s, %" PRId64 ", %" PRId64 ", %" PRId64 ", ", kinds[c->kind],
                i - (i > schema->label), gr_inputs_of(schema, i), categories);
        write_string(out, c->unit);
        fprintf(out, " %d},", c->day_first ? c->day_first == GR_CSV_YES : -1);
        categories += (int64_t)json_array_size(c->categories);
        features++;
    }
    fputs("\n};\n\n", out);
    return features;
}

// Without the lines that tie it to other files.
static void write_source(FILE *out, const unsigned char *source) {
    for (const char *line = (const char *)source; *line;) {
        size_t length = strcspn(line, "\n");
        length += line[length] == '\n';
        if (strncmp(line, "#pragma once", 12) != 0 && strncmp(line, "#include \"", 10) != 0)
            fwrite(line, 1, length, out);
        line += length;
    }
    fputc('\n', out);
}

static void write_doubles(FILE *out, const char *array, const double *values, int64_t count) {
    fprintf(out, "static const double %s[] = {", array);
    for (int64_t i = 0; i < count; i++)
        fprintf(out, "%s%.17g,", i % 4 ? " " : "\n    ", values[i]);
    fputs("\n};\n\n", out);
}

void write_c(FILE *out, const classifier *c, float *const *parameters) {
    const gr_schema *schema = &c->schema;
    int64_t widest = 0;
    fputs("// A model from `gradus export`. Search for \"How to use\".\n\n", out);
    write_all_names(out, schema);
    int64_t features = write_features(out, schema);
    write_doubles(out, "means", schema->means, schema->inputs);
    write_doubles(out, "spreads", schema->deviations, schema->inputs);
    if (!gr_classes_of(schema))
        fprintf(out, "#define TARGET_MEAN (%.17e)\n#define TARGET_SPREAD %.17e\n\n",
                schema->target_mean, schema->target_deviation);

    fputs("static const long widths[] = {", out);
    for (int i = 0; i <= c->layer_count; i++) {
        fprintf(out, "%s%" PRId64, i ? ", " : "", c->widths[i]);
        widest = c->widths[i] > widest ? c->widths[i] : widest;
    }
    fprintf(out,
            "};\nenum { COLUMNS = %" PRId64 ", FEATURES = %" PRId64
            ", LAYERS = %d, WIDEST = %" PRId64 " };\n\n",
            schema->count - 1, features, c->layer_count, widest);

    fputs("// For each layer its weights, [outputs][inputs], and then its biases.\nstatic const "
          "float parameters[] = {",
          out);
    for (int i = 0; i < 2 * c->layer_count; i++)
        for (int64_t j = 0; j < c->widths[i / 2 + 1] * (i % 2 ? 1 : c->widths[i / 2]); j++)
            fprintf(out, "%s%.8ef,", j % 6 ? " " : "\n    ", parameters[i][j]);
    fputs("\n};\n\n#ifdef __GNUC__\n#define GR_CELL_API static __attribute__((unused))\n#else\n"
          "#define GR_CELL_API static\n#endif\n\n",
          out);
    const unsigned char *const sources[] = {gr_text_cells_h, gr_text_cell_numbers_c,
                                            gr_text_cell_dates_c, gr_text_cell_words_c,
                                            gr_text_standalone};
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++)
        write_source(out, sources[i]);
}
