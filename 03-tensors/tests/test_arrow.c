// Arrow columns: offsets at every level, nulls, unsupported types, and the one release.
#include "support.h"

#include "exchange/arrow.h"

#include <gradus/exchange.h>

#include <string.h>

typedef struct column {
    gr_arrow_schema schema, *child_schemas[2];
    gr_arrow_array array, *child_arrays[2];
    const void *buffers[2];
} column;

static float numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13};
static int releases; // of any array, so a child's would show too

static void release_array(gr_arrow_array *array) {
    releases++;
    array->release = NULL;
}

static void release_schema(gr_arrow_schema *schema) {
    fail_msg("the schema of %s is the caller's", schema->name);
}

static column *make(column *self, const char *format, const char *name, int64_t offset,
                    int64_t length) {
    *self = (column){.buffers = {NULL, numbers}};
    self->schema = (gr_arrow_schema){
        .format = format, .name = name, .children = self->child_schemas, .release = release_schema};
    self->array = (gr_arrow_array){.length = length,
                                   .null_count = -1,
                                   .offset = offset,
                                   .n_buffers = format[0] == '+' ? 1 : 2,
                                   .buffers = self->buffers,
                                   .children = self->child_arrays,
                                   .release = release_array};
    return self;
}

static void add_child(column *parent, column *child) {
    parent->child_schemas[parent->schema.n_children++] = &child->schema;
    parent->child_arrays[parent->array.n_children++] = &child->array;
}

static column root, left, right;

// [[5, 6], [7, 8], [9, 10]]
static void make_lists(void) {
    add_child(make(&root, "+w:2", "points", 2, 3), make(&left, "f", "item", 1, 12));
}

// [[1, 5], [2, 6], [3, 7]]
static void make_table(void) {
    add_child(make(&root, "+s", "", 1, 3), make(&left, "f", "x", 0, 6));
    add_child(&root, make(&right, "f", "y", 4, 6));
}

static gr_tensor *import(void) {
    releases = 0;
    gr_tensor *tensor = gr_from_arrow(context, &root.schema, &root.array);
    assert_null(root.array.release);
    return tensor;
}

static void assert_import_fails(const char *cause) {
    describe_case("%s", cause);
    assert_refused(import(), cause);
    assert_int_equal(releases, 1);
}

TEST_ON_REF(a_slice_is_shared_and_read_only) {
    make(&root, "f", NULL, 11, 3);
    gr_scope scope = gr_scope_begin(context);
    gr_tensor *x = import();
    memset(&root.array, 0, sizeof root.array); // it was moved from
    numbers[13] = -1;
    assert_values(x, 0, 11, 12, -1);
    assert_refused(gr_add_to(x, x), "Arrow data is immutable");
    assert_int_equal(releases, 0);
    gr_scope_end(scope);
    assert_int_equal(releases, 1);
}

TEST_ON_REF(lists_apply_every_offset) {
    make_lists();
    gr_tensor *x = import();
    assert_shape(x, GR_SHAPE(3, 2));
    assert_values(x, 0, 5, 6, 7, 8, 9, 10);
    assert_int_equal(releases, 0);

    add_child(make(&root, "+w:2", "", 1, 1), make(&left, "+w:2", "", 1, 4));
    add_child(&left, make(&right, "f", "", 1, 10));
    x = import();
    assert_shape(x, GR_SHAPE(1, 2, 2));
    assert_values(x, 0, 7, 8, 9, 10);
}

TEST_ON_REF(a_table_is_copied_as_rows) {
    make_table();
    gr_tensor *x = import();
    assert_int_equal(releases, 1);
    assert_shape(x, GR_SHAPE(3, 2));
    assert_values(x, 0, 1, 5, 2, 6, 3, 7);
    assert_refused(gr_add_to(x, x), "read-only");

    make_table();
    root.array.length = 0;
    left.buffers[1] = NULL;
    assert_shape(import(), GR_SHAPE(0, 2));
}

// Moves one null over the bits of `place`, of which `first` to `first + 3 · width` are in use.
static void move_a_null(void (*build)(void), column *place, int first, int width,
                        const char *name) {
    for (int bit = 0; bit < 16; bit++) {
        uint8_t valid[] = {0xFF, 0xFF};
        valid[bit / 8] ^= (uint8_t)(1 << bit % 8);
        build();
        place->buffers[0] = valid;
        place->array.null_count = bit % 2 ? 1 : -1;
        char cause[80];
        snprintf(cause, sizeof cause, "%s: row %d has a null", name, (bit - first) / width);
        if (bit >= first && bit < first + 3 * width)
            assert_import_fails(cause);
        else
            assert_shape(import(), GR_SHAPE(3, 2));
    }
}

TEST_ON_REF(a_null_counts_only_within_the_slice) {
    move_a_null(make_lists, &root, 2, 1, "column \"points\"");
    move_a_null(make_lists, &left, 5, 2, "column \"points\"");
    move_a_null(make_table, &root, 1, 1, "all columns");
    move_a_null(make_table, &right, 5, 1, "column \"y\"");
}

TEST_ON_REF(every_failure_names_its_cause_and_releases_once) {
#define REFUSED(build, change, cause) (build(), (change), assert_import_fails(cause))
    REFUSED(make_table, right.schema.format = "u", "column \"y\": the type string");
    REFUSED(make_table, right.schema.format = "tsu:UTC", "the type timestamp");
    REFUSED(make_table, right.schema.format = "ff", "the type unknown");
    REFUSED(make_table, right.schema.format = "i", "is int32, but the first column is float32");
    REFUSED(make_table, right.schema.dictionary = &left.schema, "the type dictionary");
    REFUSED(make_table, right.array.length = 3, "has 3 items, but its parent needs 4");
    REFUSED(make_table, right.array.null_count = 2, "counts 2 nulls");
    REFUSED(make_table, right.buffers[1] = NULL, "the values are NULL");
    REFUSED(make_table, root.child_schemas[1] = NULL, "column 1: the schema is NULL");
    REFUSED(make_table, root.array.n_children = 1, "do not fit the format \"+s\"");
    REFUSED(make_table, root.schema.n_children = 0, "no columns");
    REFUSED(make_lists, root.schema.format = "+l", "the type list");
    REFUSED(make_lists, root.schema.format = "+w:", "has no size");
    REFUSED(make_lists, root.schema.format = "+w:99999999999999999999", "too many items");
    REFUSED(make_lists, root.array.offset = -1, "out of range");
    REFUSED(make_lists, root.schema.release = NULL, "the schema is NULL, or was released");

    make_lists();
    root.array.release = NULL;
    assert_refused(import(), "the array is NULL, or was released");
    make_lists();
    assert_null(gr_from_arrow(NULL, &root.schema, &root.array));
    assert_int_equal(releases, 1);
}
