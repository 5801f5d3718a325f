// Reading and writing safetensors.
#include "file_support.h"

#include "base/alloc.h"

#include <string.h>

#define ENTRY(name, dtype, shape, offsets) \
    "\"" name "\":{\"dtype\":\"" dtype "\",\"shape\":" shape ",\"data_offsets\":" offsets "}"
#define FIRST ENTRY("a", "F32", "[1]", "[0,4]")

static const char *text_of(gr_file *file, const char *key) {
    return gr_metadata_string(gr_file_metadata(file, key), 0, NULL);
}

TEST_WITH_FILE(the_librarys_file_loads) {
    gr_file *file = gr_file_open(context, SAMPLE("sample.safetensors"));
    assert_int_equal(gr_file_count(file), 6);
    assert_string_equal(gr_file_format(file), "safetensors");
    assert_string_equal(text_of(file, "format"), "pt");
    const char *reals[] = {[GR_F32] = "f32", [GR_F16] = "f16", [GR_BF16] = "bf16"};
    for (gr_dtype dtype = GR_F32; dtype <= GR_BF16; dtype++) {
        if (!reals[dtype])
            continue;
        gr_tensor *matrix = gr_file_load(file, reals[dtype]);
        assert_values(matrix, 0, SAMPLE_MATRIX);
        assert_int_equal(gr_dtype_of(matrix), dtype);
    }
    assert_values(gr_file_load(file, "mask"), 0, 1, 0, 1, 1, 1, 0);
    assert_values(gr_file_load(file, "scalar"), 0, 7);
    assert_shape(gr_file_load(file, "scalar"), GR_SCALAR);
    assert_shape(gr_file_load(file, "empty"), GR_SHAPE(0, 3));
    assert_refused(gr_file_load(file, NULL), "6 tensors, so name one");
}

// White space first, entries out of the data's order, and a float on an odd byte.
TEST_WITH_FILE(odd_but_legal_files_load) {
    draft odd =
        safetensors_draft(" \n{\"__metadata__\":null,"
                          "\"\\u00e9\":{\"data_offsets\":[1,5],\"shape\":[],\"dtype\":\"F32\"},"
                          "\"none\":{\"dtype\":\"F64\",\"shape\":[0],\"data_offsets\":[1,1]},"
                          "\"new\":{\"dtype\":\"F8_E8M0\",\"shape\":[1],\"data_offsets\":[0,1]}}");
    put_integer(&odd, 9, 1);
    put_bytes(&odd, &(float){1.5F}, 4);
    gr_file *file = open_draft(&odd, 0);
    assert_values(gr_file_load(file, "é"), 0, 1.5);
    assert_refused(gr_file_load(file, "new"), "tensor 'new': its type, f8_e8m0, is not supported");

    draft empty = safetensors_draft("{}");
    assert_non_null(open_draft(&empty, 0));
}

TEST_WITH_FILE(contradictions_are_refused) {
    const char *cases[][2] = {
        {"{" FIRST "," FIRST "}", "'a' appears twice"},
        {"{\"a long name, with a \\\" in it\":1,\"a long name, with a \\\" in it\":2}",
         "'a long name, with a \\\" in it' appears twice"},
        {"{\"\":1,\"\":2}", "'' appears twice"},
        {"{" FIRST "}", "the last 4 bytes belong to no tensor"},
        {"{" ENTRY("a", "F32", "[1]", "[4,8]") "}", "'a': the 4 bytes before it belong to no"},
        {"{" FIRST "," ENTRY("b", "U8", "[5]", "[3,8]") "}", "'b': it overlaps tensor 'a'"},
        {"{" ENTRY("a", "F32", "[3]", "[0,8]") "}", "'a': f32 [3] takes 12 bytes, but its"},
        {"{" ENTRY("a", "U8", "[999999999999]", "[0,999999999999]") "}", "'a': the file is cut"},
        {"{" ENTRY("a", "U8", "[4294967296,4294967296]", "[0,0]") "}", "too many elements"},
        {"{" ENTRY("a", "U8", "[1,1,1,1,1,1,1,1,8]", "[0,8]") "}", "'a': it has more axes"},
        {"{" ENTRY("a", "U8", "[-8]", "[0,8]") "}", "'a': \"shape\" must be"},
        {"{" ENTRY("a", "U8", "[8.0]", "[0,8]") "}", "'a': \"shape\" must be"},
        {"{" ENTRY("a", "U8", "[8]", "[8,0]") "}", "'a': \"data_offsets\" must be"},
        {"{" ENTRY("a", "U8", "[8]", "[8]") "}", "'a': \"data_offsets\" must be"},
        {"{\"a\":3}", "'a': \"dtype\" must be"},
        {"{\"__metadata__\":{\"step\":3}}", "key 'step': its value must be a string"},
        {"{\"__metadata__\":[]}", "must be an object"},
        {" []", "not a JSON object"},
        {"{\"a\xff\":3}", "not valid JSON"},
        {"{} x", "not valid JSON"},
    };
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        draft file = safetensors_draft(cases[i][0]);
        check_bad_draft(&file, 8, cases[i][1]);
    }
}

TEST_WITH_FILE(a_huge_header_is_not_read) {
    draft file = {0};
    put_integer(&file, 100000001, 8);
    put_bytes(&file, "{", 1);
    check_bad_draft(&file, 100000000, "limit of 100 MB");
    check_bad_draft(&file, 100, "its header runs past its 109 bytes");
}

TEST_WITH_FILE(commas_count_as_values_only_outside_strings) {
    enum { COMMAS = 2000000 };
    char *text = must_allocate(COMMAS + 2, 1);
    text[0] = '"';
    memset(text + 1, ',', COMMAS);
    gr_save_safetensors(context, scratch, NULL, 0, &(gr_named_text){"k", text}, 1);
    assert_non_null(gr_file_open(context, scratch));

    draft start = {0};
    put_integer(&start, 1 + COMMAS, 8);
    put_bytes(&start, "{", 1);
    save_draft(&start, 0);
    FILE *stream = fopen(scratch, "ab");
    if (stream) {
        fputs(text + 1, stream);
        fclose(stream);
    }
    assert_refused(gr_file_open(context, scratch), "more values than the limit");
    gr_free(text);
}

TEST_WITH_FILE(saved_tensors_come_back_aligned) {
    gr_named_tensor tensors[] = {
        {"bytes", tensor_of(context, GR_U8, GR_SHAPE(3), DOUBLES(1, 2, 255))},
        {"\"ᵀ\"\n", gr_transpose(F32(GR_SHAPE(2, 2), 1, 2, 3, 4), 0, 1)},
        {"wide", gr_full(context, GR_F64, GR_SCALAR, 0.1)},
        {"", gr_zeros(context, GR_BF16, GR_SHAPE(2, 0))},
    };
    gr_named_text metadata[] = {{"wide", "naïve \\ \t"}, {"empty", ""}};
    assert_int_equal(gr_save_safetensors(context, scratch, tensors, 4, metadata, 2), GR_OK);

    gr_file *file = gr_file_open(context, scratch);
    for (int i = 0; i < 4; i++) {
        gr_tensor *loaded = gr_file_load(file, tensors[i].name);
        double *values = values_of(tensors[i].tensor);
        assert_int_equal(gr_file_find(file, tensors[i].name), i);
        assert_shape(loaded, gr_shape_of(tensors[i].tensor));
        assert_int_equal(gr_dtype_of(loaded), gr_dtype_of(tensors[i].tensor));
        assert_array(loaded, values, gr_count(loaded), 0);
        gr_free(values);
    }
    assert_string_equal(text_of(file, "wide"), metadata[0].text);
    assert_string_equal(text_of(file, "empty"), "");

    draft saved = draft_of_file(scratch);
    size_t data_start = saved.size - (8 + 16 + 3);
    assert_int_equal(data_start % 8, 0);
    assert_memory_equal(saved.bytes + data_start, &(double){0.1}, 8);
}

TEST_WITH_FILE(a_refused_save_keeps_the_old_file) {
    gr_context *other = gr_open("ref");
    gr_tensor *x = VECTOR(1, 2);
    const struct {
        gr_named_tensor second;
        gr_named_text text;
        const char *cause;
    } cases[] = {
        {{"a", x}, {"k", "v"}, "'a' is given twice"},
        {{"b\xff", x}, {"k", "v"}, "'b?' or its text is not UTF-8"},
        {{"b", x}, {"k", "\xff"}, "'k' or its text is not UTF-8"},
        {{"b", x}, {"k", NULL}, "no text"},
        {{NULL, x}, {"k", "v"}, "no name"},
        {{"b", NULL}, {"k", "v"}, "'b' is NULL"},
        {{"__metadata__", x}, {"k", "v"}, "cannot be named"},
        {{"b", gr_zeros(other, GR_F32, GR_SCALAR)}, {"k", "v"}, "another context"},
    };
    gr_save_safetensors(context, scratch, &(gr_named_tensor){"old", x}, 1, NULL, 0);
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        gr_named_tensor tensors[] = {{"a", x}, cases[i].second};
        assert_refused(gr_save_safetensors(context, scratch, tensors, 2, &cases[i].text, 1),
                       cases[i].cause);
        assert_values(gr_file_load(gr_file_open(context, scratch), "old"), 0, 1, 2);
    }
    gr_close(other);
}

TEST_WITH_FILE(many_names_are_all_found) {
    enum { COUNT = 20000 };
    gr_named_tensor *tensors = must_allocate(COUNT, sizeof *tensors);
    char(*names)[24] = must_allocate(COUNT, sizeof *names);
    for (int i = 0; i < COUNT; i++) {
        snprintf(names[i], sizeof names[i], "layer.%d", i);
        tensors[i] = (gr_named_tensor){names[i], gr_full(context, GR_I32, GR_SCALAR, i)};
    }
    gr_save_safetensors(context, scratch, tensors, COUNT, NULL, 0);
    gr_file *file = gr_file_open(context, scratch);
    for (int i = 0; i < COUNT; i++)
        assert_close(gr_item(gr_file_load(file, names[i])), i, 0);
    gr_free(names);
    gr_free(tensors);
}
