// Tensors from Arrow columns.
#include "exchange/arrow.h"

#include "base/alloc.h"
#include "exchange/foreign.h"
#include "tensor/call.h"

#include <gradus/exchange.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char immutable[] = "Arrow data is immutable";
static const int64_t most_items = INT64_C(1) << 56;

// Arrow's types, by how their format starts. The first rows are in the order of gr_dtype.
static const struct {
    const char *format, *name;
} types[] = {
    [GR_F32] = {"f", "float32"},
    [GR_F64] = {"g", "float64"},
    [GR_F16] = {"e", "float16"},
    [GR_I32] = {"i", "int32"},
    [GR_I64] = {"l", "int64"},
    [GR_U8] = {"C", "uint8"},
    {"n", "null"},
    {"b", "bool"},
    {"c", "int8"},
    {"s", "int16"},
    {"S", "uint16"},
    {"I", "uint32"},
    {"L", "uint64"},
    {"z", "binary"},
    {"Z", "large binary"},
    {"vz", "binary view"},
    {"u", "string"},
    {"U", "large string"},
    {"vu", "string view"},
    {"d:", "decimal"},
    {"w:", "fixed-size binary"},
    {"td", "date"},
    {"tt", "time"},
    {"ts", "timestamp"},
    {"tD", "duration"},
    {"ti", "interval"},
    {"+l", "list"},
    {"+L", "large list"},
    {"+v", "list view"},
    {"+w:", "fixed-size list"},
    {"+s", "struct"},
    {"+m", "map"},
    {"+u", "union"},
    {"+r", "run-end encoded"},
};

// The part of an array that the tensor covers. A parent's offset narrows its children's part.
typedef struct window {
    const gr_arrow_schema *schema;
    const gr_arrow_array *array;
    int64_t start, count; // in items, not counting the array's own offset
    int64_t items_per_row;
} window;

static bool starts_with(const char *text, const char *start) {
    return start && strncmp(text, start, strlen(start)) == 0;
}

static bool check_present(const gr_arrow_schema *schema, const gr_arrow_array *array,
                          gr_error *error) {
    if (!schema || !schema->release || !schema->format)
        return gr_fail(error, GR_INVALID, "the schema is NULL, or was released");
    if (!array || !array->release)
        return gr_fail(error, GR_INVALID, "the array is NULL, or was released");
    return true;
}

static bool find_dtype(const gr_arrow_schema *schema, gr_dtype *dtype, gr_error *error) {
    // A dictionary's format is that of its indices, which would pass for numbers.
    const char *name = schema->dictionary ? "dictionary" : "unknown";
    for (size_t i = 0; i < sizeof types / sizeof *types && !schema->dictionary; i++) {
        if (!starts_with(schema->format, types[i].format))
            continue;
        if (i < GR_DTYPE_COUNT && schema->format[1] == '\0') {
            *dtype = (gr_dtype)i;
            return true;
        }
        name = i < GR_DTYPE_COUNT ? name : types[i].name;
    }
    return gr_fail(error, GR_UNSUPPORTED, "the type %s (format \"%s\") is not supported here", name,
                   schema->format);
}

static bool check_no_nulls(const window *part, gr_error *error) {
    const gr_arrow_array *array = part->array;
    const uint8_t *valid = array->buffers[0];
    if (!valid && array->null_count > 0)
        return gr_fail(error, GR_INVALID, "it counts %" PRId64 " nulls, but does not say where",
                       array->null_count);
    for (int64_t i = 0; valid && array->null_count != 0 && i < part->count; i++) {
        int64_t bit = array->offset + part->start + i;
        if (!(valid[bit / 8] >> bit % 8 & 1))
            return gr_fail(error, GR_INVALID, "row %" PRId64 " has a null; fill or drop the nulls",
                           i / part->items_per_row);
    }
    return true;
}

// The array has the buffers and children of its type, covers the window, and has no null there.
static bool check_window(const window *part, int64_t buffers, int64_t children, gr_error *error) {
    const gr_arrow_array *array = part->array;
    if (array->n_buffers != buffers || !array->buffers || array->n_children != children ||
        part->schema->n_children != children ||
        (children > 0 && (!array->children || !part->schema->children)))
        return gr_fail(error, GR_INVALID, "the buffers or children do not fit the format \"%s\"",
                       part->schema->format);
    if (array->offset < 0 || array->offset > most_items || array->length < 0 ||
        array->length > most_items)
        return gr_fail(error, GR_INVALID,
                       "offset %" PRId64 " or length %" PRId64 " is out of range", array->offset,
                       array->length);
    if (part->start + part->count > array->length)
        return gr_fail(error, GR_INVALID, "it has %" PRId64 " items, but its parent needs %" PRId64,
                       array->length, part->start + part->count);
    return check_no_nulls(part, error);
}

// Moves the window down to a child that has `size` items for each of its parent's.
static bool descend(window *part, int64_t child, int64_t size, gr_error *error) {
    int64_t start = part->array->offset + part->start;
    if (size > 0 &&
        (start + part->count > most_items / size || part->items_per_row > most_items / size))
        return gr_fail(error, GR_INVALID, "the lists hold too many items; the limit is 2^56");
    *part = (window){part->schema->children[child], part->array->children[child], start * size,
                     part->count * size, part->items_per_row * size};
    return check_present(part->schema, part->array, error);
}

static bool describe_numbers(const window *part, gr_foreign *column, gr_error *error) {
    if (!find_dtype(part->schema, &column->dtype, error) || !check_window(part, 2, 0, error))
        return false;
    char *values = (char *)part->array->buffers[1];
    size_t skipped = (size_t)(part->array->offset + part->start);
    column->first = values ? values + skipped * gr_element_size(column->dtype) : NULL;
    return values || part->count == 0 || gr_fail(error, GR_INVALID, "the values are NULL");
}

// Each level of fixed-size lists is one more axis over the same numbers.
static bool describe_lists(window part, gr_foreign *column, gr_error *error) {
    while (starts_with(part.schema->format, "+w:")) {
        const char *digits = part.schema->format + strlen("+w:");
        char *end;
        int64_t size = strtoll(digits, &end, 10);
        if (end == digits || *end || size < 0)
            return gr_fail(error, GR_INVALID, "the format \"%s\" has no size", part.schema->format);
        if (column->shape.rank == GR_MAX_RANK)
            return gr_fail(error, GR_UNSUPPORTED, "the lists need more than %d axes", GR_MAX_RANK);
        column->shape.sizes[column->shape.rank++] = size;
        if (!check_window(&part, 1, 1, error) || !descend(&part, 0, size, error))
            return false;
    }
    return describe_numbers(&part, column, error);
}

// Puts the column's name, or else its number, before the failure. Returns NULL.
static void *blame(const gr_arrow_schema *column, int64_t number, gr_error *error) {
    if (column && column->release && column->name && column->name[0])
        gr_error_prefix(error, "column \"%s\"", column->name);
    else
        gr_error_prefix(error, "column %" PRId64, number);
    return NULL;
}

static bool describe_field(window table, int64_t number, gr_foreign *fields, gr_error *error) {
    if (!descend(&table, number, 1, error) || !describe_numbers(&table, &fields[number], error))
        return false;
    return fields[number].dtype == fields[0].dtype ||
           gr_fail(error, GR_INVALID, "it is %s, but the first column is %s; cast them to one type",
                   types[fields[number].dtype].name, types[fields[0].dtype].name);
}

static void *interleave(const gr_foreign *fields, size_t rows, size_t columns) {
    size_t size = gr_element_size(fields[0].dtype);
    char *packed = gr_alloc_aligned(rows * columns, size);
    for (size_t row = 0; packed && row < rows; row++)
        for (size_t column = 0; column < columns; column++)
            // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): NULL only with no rows
            memcpy(packed + (row * columns + column) * size, fields[column].first + row * size,
                   size);
    return packed;
}

// A struct's columns lie anywhere in memory, so no stride leads from one to the next.
static gr_tensor *import_table(gr_context *context, const window *table) {
    gr_error *error = &context->error;
    int64_t columns = table->schema->n_children;
    gr_shape shape = GR_SHAPE(table->count, columns);
    if (columns <= 0)
        return gr_refuse(context, "the struct has no columns");
    if (!check_window(table, 1, columns, error)) {
        gr_error_prefix(error, "the struct of all columns");
        return NULL;
    }
    gr_foreign *fields = gr_alloc((size_t)columns, sizeof *fields);
    if (!fields)
        return gr_out_of_memory(context);
    for (int64_t i = 0; i < columns && gr_ok(context); i++)
        if (!describe_field(*table, i, fields, error))
            blame(table->schema->children[i], i, error);

    gr_tensor *tensor = NULL;
    if (gr_ok(context) && gr_check_shape(context, &shape))
        tensor = gr_adopt(context, fields[0].dtype, shape,
                          interleave(fields, (size_t)table->count, (size_t)columns), immutable);
    gr_free(fields);
    return tensor;
}

static gr_tensor *import(gr_context *context, const gr_arrow_schema *schema,
                         const gr_arrow_array *array, gr_external_storage *external) {
    if (!external)
        return gr_out_of_memory(context);
    if (!check_present(schema, array, &context->error))
        return NULL;
    window whole = {schema, array, 0, array->length, 1};
    if (strcmp(schema->format, "+s") == 0)
        return import_table(context, &whole);
    gr_foreign column = {.shape = GR_SHAPE(array->length), .dense = true, .read_only = immutable};
    if (!describe_lists(whole, &column, &context->error))
        return blame(schema, 0, &context->error);
    return gr_import(context, column, external);
}

// Only the root is released. Its callback sees to the children.
static void release_root(gr_arrow_array *array) {
    if (array && array->release)
        array->release(array);
}

static void release_moved(void *moved) {
    release_root(moved);
    gr_free(moved);
}

gr_tensor *gr_from_arrow(gr_context *context, const gr_arrow_schema *schema,
                         gr_arrow_array *array) {
    // The caller's struct may be on its stack. Arrow lets a consumer move it bit for bit.
    gr_arrow_array *moved = gr_alloc(1, sizeof *moved);
    if (moved && array) {
        *moved = *array;
        array->release = NULL;
    }
    release_root(array); // if it could not be moved
    gr_external_storage *external = moved ? gr_create_external(release_moved, moved) : NULL;

    gr_call call = GR_CALL_ON(context);
    gr_tensor *tensor =
        gr_enter(&call) ? gr_leave(&call, import(context, schema, moved, external)) : NULL;
    gr_release_external(external);
    return tensor;
}
