// `gradus inspect`. Its JSON is written piece by piece, since the values may run to gigabytes.
#include "app/session.h"

#include "base/alloc.h"
#include "io/directory.h"

#include <inttypes.h>
#include <math.h>

// JSON has no numbers for NaN and the infinities, so there they are strings.
static void print_element(const void *values, gr_dtype dtype, int64_t i, bool json) {
    double real = gr_is_real(dtype) ? gr_load_real(values, dtype, i) : 0;
    const char *quote = json ? "\"" : "";
    if (!gr_is_real(dtype))
        printf("%" PRId64, gr_load_integer(values, dtype, i));
    else if (!isfinite(real))
        printf("%s%s%s", quote, isnan(real) ? "NaN" : real > 0 ? "Infinity" : "-Infinity", quote);
    else if (real == 0 && signbit(real))
        fputs("-0.0", stdout);
    else
        printf("%.*g", json || dtype == GR_F64 ? 17 : 9, real);
}

static void print_values(session *s, gr_file *file, int64_t index) {
    gr_scope scope = gr_scope_begin(s->context);
    gr_tensor *tensor = gr_file_load(file, gr_file_name(file, index));
    gr_dtype dtype = gr_dtype_of(tensor);
    gr_shape shape = gr_shape_of(tensor);
    int64_t count = gr_count(tensor), row = shape.rank ? shape.sizes[shape.rank - 1] : 1;
    void *values = take_memory(s, count, gr_element_size(dtype));
    gr_read(tensor, values, (size_t)count * gr_element_size(dtype));
    for (int64_t i = 0; i < count && gr_ok(s->context); i++) {
        fputs(!s->chosen.json ? (i % row ? " " : "\n    ") : i ? ", " : "", stdout);
        print_element(values, dtype, i, s->chosen.json);
    }
    gr_free(values);
    gr_scope_end(scope);
}

static void print_name(const char *name) {
    json_t *text = json_string(name);
    text = text ? text : json_string(gr_printable_name(name).text);
    json_dumpf(text, stdout, JSON_ENCODE_ANY);
    json_decref(text);
}

static void print_as_json(session *s, gr_file *file) {
    printf("{\"format\": \"%s\", \"tensors\": [", gr_file_format(file));
    for (int64_t i = 0; i < gr_file_count(file); i++) {
        printf("%s{\"name\": ", i ? ", " : "");
        print_name(gr_file_name(file, i));
        printf(", \"dtype\": ");
        print_name(gr_file_stored_type(file, i));
        printf(", \"shape\": %s", gr_describe_shape(gr_file_shape(file, i)).text);
        if (s->chosen.values) {
            printf(", \"values\": [");
            print_values(s, file, i);
            putchar(']');
        }
        putchar('}');
    }
    puts("]}");
}

static void print_metadata(const gr_file *file, const char *key) {
    const gr_metadata *value = gr_file_metadata(file, key);
    int64_t integer;
    double real;
    printf("%s: ", gr_printable_name(key).text);
    if (gr_metadata_is_array(value))
        printf("%" PRId64 " of %s\n", gr_metadata_count(value), gr_metadata_type(value));
    else if (gr_metadata_integer(value, 0, &integer))
        printf("%" PRId64 "\n", integer);
    else if (gr_metadata_real(value, 0, &real))
        printf("%g\n", real);
    else
        puts(gr_printable_name(gr_metadata_string(value, 0, NULL)).text);
}

static void print_as_text(session *s, gr_file *file) {
    double elements = 0; // of types that are only listed, a file may claim any number
    for (int64_t i = 0; i < gr_file_key_count(file); i++)
        print_metadata(file, gr_file_key(file, i));
    for (int64_t i = 0; i < gr_file_count(file); i++) {
        gr_shape shape = gr_file_shape(file, i);
        elements += (double)gr_shape_count(&shape);
        printf("%-40s %-5s %s", gr_printable_name(gr_file_name(file, i)).text,
               gr_printable_name(gr_file_stored_type(file, i)).text, gr_describe_shape(shape).text);
        if (s->chosen.values)
            print_values(s, file, i);
        putchar('\n');
    }
    printf("%s: %" PRId64 " tensors, %.0f elements\n", gr_file_format(file), gr_file_count(file),
           elements);
}

void inspect(session *s) {
    gr_file *file = gr_file_open(s->context, s->chosen.operand);
    // A type that cannot be read fails here, before anything is printed.
    for (int64_t i = 0; s->chosen.values && i < gr_file_count(file); i++)
        if (!gr_file_dtype(file, i, NULL))
            gr_file_load(file, gr_file_name(file, i));
    if (gr_ok(s->context))
        (s->chosen.json ? print_as_json : print_as_text)(s, file);
}
