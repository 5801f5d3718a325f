// .npy, and through it what loading and saving do in every format.
#include "file_support.h"

#include "base/alloc.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static gr_tensor *reload(void) {
    gr_file *file = gr_file_open(context, scratch);
    gr_tensor *tensor = gr_file_load(file, NULL);
    gr_file_close(file);
    return tensor;
}

static void assert_same(gr_tensor *got, gr_tensor *wanted) {
    double *values = values_of(wanted);
    assert_shape(got, gr_shape_of(wanted));
    assert_array(got, values, gr_count(wanted), 0);
    gr_free(values);
}

// Version 2's sample is in Fortran order, and version 3's is big-endian.
TEST_WITH_FILE(numpy_files_load) {
    const char *paths[] = {SAMPLE("version1.npy"), SAMPLE("version2.npy"), SAMPLE("version3.npy")};
    for (size_t i = 0; i < GR_COUNT(paths); i++) {
        gr_file *file = gr_file_open(context, paths[i]);
        assert_same(gr_file_load(file, "array"), F32(GR_SHAPE(2, 3), SAMPLE_MATRIX));
        assert_string_equal(gr_file_format(file), "npy");
        assert_string_equal(gr_file_stored_type(file, 0), i == 2 ? "f64" : "f32");
    }
}

TEST_WITH_FILE(headers_may_be_spelled_in_many_ways) {
    const char *headers[] = {
        "{'shape': (2,), 'fortran_order': False, 'descr': '|u1'}",
        " { \"descr\" : \"u1\" , \"shape\" : ( 2L , ) , \"fortran_order\" : True , }  \n",
        "{'fortran_order':False,'descr':'=u1','shape':(1,2)}",
    };
    for (size_t i = 0; i < GR_COUNT(headers); i++) {
        draft file = npy_draft(headers[i]);
        put_bytes(&file, "\7\11", 2);
        assert_values(gr_file_load(open_draft(&file, 0), NULL), 0, 7, 9);
    }
}

TEST_WITH_FILE(narrow_integers_widen) {
    const struct {
        const char *descr;
        size_t size;
        gr_dtype dtype;
        double value;
    } cases[] = {
        {"|b1", 1, GR_U8, 1},     {"|i1", 1, GR_I32, -2},    {"<i2", 2, GR_I32, -2},
        {">i2", 2, GR_I32, -257}, {"<u2", 2, GR_I32, 65534}, {"<u4", 4, GR_I64, 4294967294.0},
    };
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        char header[80];
        snprintf(header, sizeof header, "{'descr': '%s', 'fortran_order': False, 'shape': ()}",
                 cases[i].descr);
        draft file = npy_draft(header);
        put_integer(&file, UINT64_MAX - 1, cases[i].size);
        gr_tensor *scalar = gr_file_load(open_draft(&file, 0), NULL);
        assert_shape(scalar, GR_SCALAR);
        assert_int_equal(gr_dtype_of(scalar), cases[i].dtype);
        assert_values(scalar, 0, cases[i].value);
    }
}

TEST_WITH_FILE(bad_headers_are_refused) {
#define F4 "{'descr': '<f4', 'fortran_order': False, "
    const char *cases[][2] = {
        {"{'descr': '|O', 'fortran_order': False, 'shape': (1,)}", "pickled objects"},
        {"{'descr': '<U5', 'fortran_order': False, 'shape': (1,)}", "<U5, is not supported"},
        {"{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': ()}", "named fields"},
        {"{'descr': '<f4', 'fortran_order': 0, 'shape': (2,)}", "expected True or False"},
        {F4 "}", "no 'shape'"},
        {F4 "'shape': (2,), 'shape': (2,)}", "'shape' is unknown or repeated"},
        {F4 "'shape': (-2,)}", "expected a size"},
        {F4 "'shape': (99999999999999999999,)}", "expected a size"},
        {F4 "'shape': (4294967296, 4294967296)}", "too many elements"},
        {F4 "'shape': (1, 1, 1, 1, 1, 1, 1, 1, 2)}", "more axes than the limit of 8"},
        {F4 "'shape': (1000000000000,)}", "tensor 'array': the file is cut short"},
        {F4 "'shape': (1,)}", "the last 4 bytes belong to no tensor"},
        {F4 "'shape': (2,)} x", "expected only spaces"},
    };
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        draft file = npy_draft(cases[i][0]);
        check_bad_draft(&file, 8, cases[i][1]);
    }
    draft file = npy_draft("{'descr': '<u8', 'fortran_order': False, 'shape': ()}");
    assert_refused(gr_file_load(open_draft(&file, 8), NULL), "'array': its type, u64, is not");
    file.bytes[6] = 4;
    check_bad_draft(&file, 8, "version 4.0");
}

TEST_WITH_FILE(every_type_comes_back) {
    for (gr_dtype dtype = GR_F32; dtype <= GR_U8; dtype++) {
        gr_shape shapes[] = {GR_SCALAR, GR_SHAPE(0, 3), GR_SHAPE(6), GR_SHAPE(1, 2, 3)};
        for (size_t i = 0; i < GR_COUNT(shapes); i++) {
            gr_tensor *saved = tensor_of(context, dtype, shapes[i], DOUBLES(9, 8, 7, 6, 5, 200));
            assert_int_equal(gr_save_npy(saved, scratch), GR_OK);
            assert_same(reload(), saved);
            assert_int_equal(gr_dtype_of(reload()), dtype == GR_BF16 ? GR_F32 : dtype);
        }
    }
}

TEST_WITH_FILE(large_views_move_in_pieces) {
    gr_shape shapes[] = {GR_SHAPE(2, 70001), GR_SHAPE(70001, 2), GR_SHAPE(2, 70001, 1)};
    for (size_t i = 0; i < GR_COUNT(shapes); i++) {
        gr_tensor *dense = gr_reshape(gr_arange(context, GR_F32, 140002), shapes[i]);
        gr_tensor *view = gr_transpose(dense, 0, 1);
        gr_save_npy(view, scratch);
        assert_same(reload(), view);

        gr_tensor *target = gr_zeros(context, GR_F64, shapes[i]);
        gr_file_load_into(gr_file_open(context, scratch), NULL, gr_transpose(target, 0, 1));
        assert_same(target, dense);
    }
}

TEST_WITH_FILE(a_target_must_fit) {
    gr_file *file = gr_file_open(context, SAMPLE("version2.npy"));
    gr_tensor *rows = gr_zeros(context, GR_BF16, GR_SHAPE(3, 3));
    assert_int_equal(gr_file_load_into(file, "array", gr_slice(rows, 0, 1, 3, 1)), GR_OK);
    assert_values(rows, 0, 0, 0, 0, SAMPLE_MATRIX);

    assert_refused(gr_file_load_into(file, NULL, rows), "its shape is [2, 3], but [3, 3] is");
    assert_refused(gr_file_load_into(file, NULL, gr_zeros(context, GR_I32, GR_SHAPE(2, 3))),
                   "its type is f32, but i32 is");
    assert_refused(gr_file_load_into(file, NULL, gr_broadcast(VECTOR(1, 2, 3), GR_SHAPE(2, 3))),
                   "broadcast");
    assert_refused(gr_file_load_into(file, NULL, NULL), "NULL");
    assert_refused(gr_file_load_into(NULL, NULL, rows), "the file is NULL");
    assert_refused(gr_file_load(file, "bias\n"), "version2.npy: it has no tensor 'bias?'");
}

TEST_WITH_FILE(a_file_cut_while_open_is_an_error) {
    gr_save_npy(gr_zeros(context, GR_F32, GR_SHAPE(1000000)), scratch);
    gr_file *file = gr_file_open(context, scratch);
    assert_int_equal(truncate(scratch, 500000), 0);
    assert_refused(gr_file_load(file, NULL), "tensor 'array': the file is cut short");
}

TEST_WITH_FILE(other_things_are_named) {
    const char *cases[][2] = {
        {"", "empty"},
        {"PK\3\4 and so on", "zip archive"},
        {"\x1f\x8b\x08", "gzipped"},
        {"version https://git-lfs", "Git LFS"},
        {"one, two three, four", "not a safetensors, .npy or GGUF file"},
    };
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        draft file = {0};
        put_bytes(&file, cases[i][0], strlen(cases[i][0]));
        check_bad_draft(&file, 0, cases[i][1]);
    }
    assert_refused(gr_file_open(context, "."), "folder");
    assert_refused(gr_file_open(context, "no/such.npy"), "no/such.npy: cannot open it");
    assert_refused(gr_file_open(context, NULL), "NULL");
    assert_refused(gr_save_npy(VECTOR(1), "no/such.npy"), "no/such.npy");
    assert_refused(gr_save_npy(VECTOR(1), NULL), "NULL");
    assert_true(unlink(scratch) == 0 && mkfifo(scratch, 0600) == 0);
    assert_refused(gr_file_open(context, scratch), "pipe");
}

TEST_WITH_FILE(nothing_is_a_file_with_nothing_in_it) {
    assert_null(gr_file_open(NULL, scratch));
    assert_null(gr_file_load(NULL, "a"));
    assert_null(gr_file_name(NULL, 0));
    assert_int_equal(gr_file_find(NULL, "a"), -1);
    assert_int_equal(gr_file_count(NULL) + gr_file_key_count(NULL), 0);
    assert_null(gr_metadata_string(gr_file_metadata(NULL, "a"), 0, NULL));
    gr_file_close(NULL);
}

TEST_WITH_FILE(an_activation_in_half_precision_is_saved_and_loaded_as_f32) {
    gr_set_precision(context, GR_PRECISION_BF16);
    gr_tensor *y = gr_matmul(F32(GR_SHAPE(2, 1), 2, 257), F32(GR_SHAPE(1, 1), 1));
    gr_save_npy(y, scratch);
    gr_tensor *loaded = gr_file_load(gr_file_open(context, scratch), NULL);
    assert_int_equal(gr_dtype_of(loaded), GR_F32);
    assert_values(loaded, 0, 2, 256);

    gr_save_npy(F32(GR_SHAPE(2, 1), 257, 259), scratch);
    gr_file_load_into(gr_file_open(context, scratch), NULL, y);
    assert_values(y, 0, 257, 259);
}
