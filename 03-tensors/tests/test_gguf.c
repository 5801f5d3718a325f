// Reading GGUF. common/peers/make_samples.py says what the samples hold.
#include "file_support.h"

enum { TYPE_F32 = 0, TYPE_Q4_0 = 2, TYPE_Q8_0 = 8, TYPE_Q2_K = 10 };
enum { VALUE_U32 = 4, VALUE_STRING = 8, VALUE_ARRAY = 9 };

TEST_WITH_FILE(tensors_load_and_expand) {
    gr_file *file = gr_file_open(context, SAMPLE("sample.gguf"));
    assert_string_equal(gr_file_format(file), "gguf");
    for (int i = 0; i < 3; i++) {
        gr_tensor *matrix = gr_file_load(file, gr_file_name(file, i));
        assert_string_equal(gr_file_stored_type(file, i), gr_file_name(file, i));
        assert_shape(matrix, GR_SHAPE(2, 3));
        assert_values(matrix, 0, SAMPLE_MATRIX);
    }

    double eight[64], four[64];
    for (int j = 0; j < 32; j++) {
        eight[j] = 127 - 8 * j;
        eight[32 + j] = eight[j] / 4;
        four[j] = (j >> 1) - 8;
        four[32 + j] = four[j] / -2; // a negative scale
    }
    assert_array(gr_file_load(file, "q8_0"), eight, 64, 0);
    assert_array(gr_file_load(file, "q4_0"), four, 64, 0);
    gr_tensor *half = gr_zeros(context, GR_F16, GR_SHAPE(2, 32));
    gr_file_load_into(file, "q4_0", half);
    assert_array(half, four, 64, 0);
    assert_values(gr_slice(gr_file_load(file, "last"), 0, 14, 16, 1), 0, 14, 15);
}

TEST_WITH_FILE(an_unsupported_tensor_spoils_only_itself) {
    draft future = gguf_draft(3, 0);
    future.bytes[4] = 2; // version 2 is laid out like 3
    put_gguf_matrix(&future, "rare", 1, 256, TYPE_Q2_K, 0);
    put_gguf_matrix(&future, "new", 1, 1, 999, 96);
    put_gguf_matrix(&future, "old", 1, 32, TYPE_Q8_0, 256);
    pad_gguf(&future);
    gr_file *file = open_draft(&future, 256 + 34);
    assert_string_equal(gr_file_stored_type(file, 0), "q2_k");
    assert_int_equal(gr_file_shape(file, 0).sizes[1], 256);
    gr_dtype dtype = GR_U8;
    assert_false(gr_file_dtype(file, 0, &dtype));
    assert_true(gr_file_dtype(file, 2, &dtype) && dtype == GR_F32);
    assert_refused(gr_file_load(file, "rare"), "tensor 'rare': its type, q2_k, is not");
    assert_refused(gr_file_map(file, "new"), "type 999");
    assert_values(gr_sum(gr_file_load(file, "old"), GR_ALL_AXES), 0, 0);
}

// Each tensor has the 272 bytes of q8_0, and is padded to 288.
TEST_WITH_FILE(a_mislabelled_tensor_is_refused) {
    const struct {
        uint32_t first, second;
        uint64_t bytes;
        const char *cause;
    } cases[] = {
        {TYPE_Q4_0, TYPE_Q8_0, 576, "144 bytes before it belong to no tensor; is 'a' really q4_0?"},
        {TYPE_Q8_0, TYPE_Q4_0, 576, "last 144 bytes belong to no tensor; is 'b' really q4_0?"},
        {TYPE_F32, TYPE_Q8_0, 576, "'a': the file is cut short"},
        {TYPE_Q8_0, TYPE_Q8_0, 592, "last 32 bytes belong to no tensor"},
    };
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        draft file = gguf_draft(2, 0);
        put_gguf_matrix(&file, "a", 8, 32, cases[i].first, 0);
        put_gguf_matrix(&file, "b", 8, 32, cases[i].second, 288);
        pad_gguf(&file);
        check_bad_draft(&file, cases[i].bytes, cases[i].cause);
    }
}

static void check_numbers(const gr_file *file) {
    const struct {
        const char *key;
        int64_t value;
    } integers[] = {
        {"u8", 200},         {"i8", -100},         {"u16", 60000}, {"i16", -30000},
        {"u32", 4000000000}, {"i32", -2000000000}, {"bool", 1},    {"i64", -(INT64_C(1) << 62) - 1},
    };
    int64_t integer;
    double real;
    for (size_t i = 0; i < GR_COUNT(integers); i++) {
        const gr_metadata *value = gr_file_metadata(file, integers[i].key);
        assert_string_equal(gr_metadata_type(value), integers[i].key);
        assert_true(gr_metadata_integer(value, 0, &integer) && integer == integers[i].value);
        assert_false(gr_metadata_is_array(value) || gr_metadata_integer(value, 1, &integer));
    }
    assert_false(gr_metadata_integer(gr_file_metadata(file, "u64"), 0, &integer));
    assert_false(gr_metadata_integer(gr_file_metadata(file, "f32"), 0, &integer));
    assert_true(gr_metadata_real(gr_file_metadata(file, "u64"), 0, &real) && real == 0x1p63 + 2048);
    assert_true(gr_metadata_real(gr_file_metadata(file, "f32"), 0, &real) && real == 0.25);
    assert_true(gr_metadata_real(gr_file_metadata(file, "f64"), 0, &real) && real == 0.1);
    assert_true(gr_metadata_real(gr_file_metadata(file, "scores"), 1, &real) && real == -2.5);

    const gr_metadata *nested = gr_file_metadata(file, "nested");
    assert_string_equal(gr_metadata_type(nested), "array");
    assert_int_equal(gr_metadata_count(gr_metadata_array(nested, 0)), 2);
    assert_true(gr_metadata_integer(gr_metadata_array(nested, 1), 0, &integer) && integer == 3);
}

TEST_WITH_FILE(metadata_of_every_type_in_either_byte_order) {
    const char *paths[] = {SAMPLE("sample.gguf"), SAMPLE("big-endian.gguf")};
    for (size_t i = 0; i < GR_COUNT(paths); i++) {
        gr_file *file = gr_file_open(context, paths[i]);
        assert_values(gr_file_load(file, "f16"), 0, SAMPLE_MATRIX);
        assert_string_equal(gr_file_key(file, 0), "general.architecture");
        assert_null(gr_file_key(file, gr_file_key_count(file)));
        check_numbers(file);

        size_t length;
        const gr_metadata *tokens = gr_file_metadata(file, "tokens");
        assert_true(gr_metadata_is_array(tokens) && gr_metadata_count(tokens) == 4);
        assert_string_equal(gr_metadata_string(tokens, 1, NULL), "");
        assert_string_equal(gr_metadata_string(tokens, 2, NULL), "Ġthe");
        assert_memory_equal(gr_metadata_string(tokens, 3, &length), "x\0y", 4);
        assert_int_equal(length, 3);
        assert_null(gr_metadata_string(tokens, 4, NULL));
        assert_null(gr_metadata_string(gr_file_metadata(file, "u8"), 0, NULL));
    }
}

TEST_WITH_FILE(bad_tensors_are_refused) {
    const struct {
        const char *name;
        uint64_t rows, columns;
        uint32_t type;
        uint64_t offset;
        const char *cause;
    } cases[] = {
        {"a", 1, 1, TYPE_F32, 64, "tensor 'a' appears twice"},
        {"b", 1, 1, TYPE_F32, 32, "'b': it overlaps tensor 'a'"},
        {"b", 1, 1, TYPE_F32, 68, "'b': its offset, 68, is not a multiple"},
        {"b", 1, 1, TYPE_F32, UINT64_MAX - 31, "'b': the file is cut short"},
        {"b", 1 << 20, 1 << 20, TYPE_F32, 64, "'b': the file is cut short"},
        {"b", 1ULL << 32, 1ULL << 32, TYPE_F32, 64, "too many elements"},
        {"b", 1, UINT64_MAX, TYPE_F32, 64, "'b': shape [1, -1] has a negative size"},
        {"b", 2, 16, TYPE_Q8_0, 64, "'b': a row of 16 does not fill blocks of 32"},
    };
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        draft file = gguf_draft(2, 0);
        put_gguf_matrix(&file, "a", 4, 4, TYPE_F32, 0);
        put_gguf_matrix(&file, cases[i].name, cases[i].rows, cases[i].columns, cases[i].type,
                        cases[i].offset);
        pad_gguf(&file);
        check_bad_draft(&file, 128, cases[i].cause);
    }
}

static draft one_key(const char *key, uint32_t type) {
    draft file = gguf_draft(0, 1);
    put_gguf_string(&file, key);
    put_integer(&file, type, 4);
    return file;
}

TEST_WITH_FILE(bad_metadata_is_refused) {
    draft file = one_key("general.alignment", VALUE_U32);
    check_bad_draft(&file, 4, "'general.alignment': it must be a power of two");
    put_integer(&file, 48, 4);
    check_bad_draft(&file, 0, "'general.alignment': it must be a power of two");

    file = one_key("k", 13);
    check_bad_draft(&file, 8, "key 'k': 13 is not a type");

    file = one_key("k", VALUE_U32);
    file.bytes[16] = 2; // the count of keys
    put_integer(&file, 0, 4);
    put_gguf_string(&file, "k");
    check_bad_draft(&file, 5, "key 'k' appears twice");

    file = one_key("k", VALUE_ARRAY);
    put_integer(&file, VALUE_STRING, 4);
    put_integer(&file, 20000000, 8);
    check_bad_draft(&file, 8, "key 'k': the file is cut short or damaged");
    check_bad_draft(&file, 160000000, "limit of 100 MB");

    file = one_key("k", VALUE_ARRAY);
    for (int depth = 0; depth < 8; depth++) {
        put_integer(&file, VALUE_ARRAY, 4);
        put_integer(&file, 1, 8);
    }
    check_bad_draft(&file, 12, "nest deeper than the limit of 8");

    file = gguf_draft(UINT64_MAX, 0);
    check_bad_draft(&file, 64, "cut short or damaged");
    file.bytes[4] = 1;
    check_bad_draft(&file, 64, "version 1 of GGUF");
}
