// Folders of IDX files, as people have them and as they go wrong. Each test runs in a new folder.
#include "base/testing.h"

#include "base/alloc.h"
#include "data/dataset.h"
#include "data/idx.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct bytes {
    const void *data;
    size_t size;
} bytes;
#define BYTES(literal) ((bytes){literal, sizeof(literal) - 1})

#define IMAGES_HEADER(count) "\0\0\x08\x03\0\0\0" count "\0\0\0\x01\0\0\0\x02"
#define LABELS_HEADER(count) "\0\0\x08\x01\0\0\0" count
#define TRAIN_IMAGES IMAGES_HEADER("\x03") "\x00\xFF\x33\x0D\x0A\x1A"
#define TRAIN_LABELS LABELS_HEADER("\x03") "\x02\x00\x01"
#define TEST_IMAGES IMAGES_HEADER("\x01") "\x66\x99"
#define TEST_LABELS LABELS_HEADER("\x01") "\x01"
// TRAIN_LABELS after gzip: header, deflate stream, checksum, length.
#define GZIPPED_LABELS                                     \
    "\x1F\x8B\x08\x00\x00\x00\x00\x00\x02\x03"             \
    "\x63\x60\xE0\x60\x64\x60\x60\x60\x66\x62\x60\x04\x00" \
    "\x7C\x58\xC3\x7A"                                     \
    "\x0B\x00\x00\x00"

static const char *const USUAL[] = {"train-images-idx3-ubyte", "train-labels-idx1-ubyte",
                                    "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"};

static char folder[64];

static int enter_folder(void **state) {
    (void)state;
    snprintf(folder, sizeof folder, "idx-XXXXXX");
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static int leave_folder(void **state) {
    (void)state;
    return chdir("..") || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *path, bytes content) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(content.data, 1, content.size, file), content.size);
    assert_int_equal(fclose(file), 0);
}

static void put_set(const char *const *names) {
    put(names[0], BYTES(TRAIN_IMAGES));
    put(names[1], BYTES(TRAIN_LABELS));
    put(names[2], BYTES(TEST_IMAGES));
    put(names[3], BYTES(TEST_LABELS));
}

static void expect_the_set(void) {
    gr_dataset data;
    gr_error error = {0};
    if (!gr_dataset_read_idx(&data, ".", &error))
        fail_msg("%s", error.message);
    assert_int_equal(data.features, 2);
    assert_int_equal(data.classes, 3);
    assert_int_equal(data.train.count, 3);
    assert_int_equal(data.test.count, 1);
    const float pixels[] = {0, 1, 0.2F, 13 / 255.0F, 10 / 255.0F, 26 / 255.0F};
    const int32_t labels[] = {2, 0, 1};
    assert_memory_equal(data.train.inputs, pixels, sizeof pixels);
    assert_memory_equal(data.train.labels, labels, sizeof labels);
    assert_close(data.test.inputs[1], 0.6, 1e-7);
    assert_int_equal(data.test.labels[0], 1);
    gr_dataset_free(&data);
}

static void expect_error(const char *path, const char *named, const char *cause) {
    gr_dataset data;
    gr_error error = {0};
    assert_false(gr_dataset_read_idx(&data, path, &error));
    assert_contains(error.message, named);
    assert_contains(error.message, cause);
    assert_null(data.train.inputs);
}

static void expect_bad_file(int which, bytes content, const char *cause) {
    put_set(USUAL);
    put(USUAL[which], content);
    expect_error(".", USUAL[which], cause);
}

#define IN_NEW_FOLDER(test) TEST_WITH(test, enter_folder, leave_folder)

IN_NEW_FOLDER(files_are_found_under_many_names) {
    static const char *const SETS[][4] = {
        {"train-images.idx3-ubyte", "train-labels.idx1-ubyte", "t10k-images.idx3-ubyte",
         "t10k-labels.idx1-ubyte"},
        {"emnist-digits-train-images-idx3-ubyte", "emnist-digits-train-labels-idx1-ubyte",
         "emnist-digits-test-images-idx3-ubyte", "emnist-digits-test-labels-idx1-ubyte"},
        // Plain bytes under a gzip name are what some browsers save.
        {"train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte (1).gz", "T10K-IMAGES-IDX3-UBYTE",
         "test_labels.idx"},
        {"raw/train-images-idx3-ubyte", "raw/train-labels-idx1-ubyte", "raw/t10k-images-idx3-ubyte",
         "t10k-labels-idx1-ubyte/t10k-labels.idx1-ubyte"},
    };
    assert_int_equal(mkdir("raw", 0700) || mkdir("t10k-labels-idx1-ubyte", 0700), 0);
    for (size_t i = 0; i < GR_COUNT(SETS); i++) {
        put_set(SETS[i]);
        expect_the_set();
        for (int file = 0; file < 4; file++)
            assert_int_equal(remove(SETS[i][file]), 0);
    }
}

IN_NEW_FOLDER(litter_is_ignored) {
    put_set(USUAL);
    put("._train-images-idx3-ubyte", BYTES("macOS"));
    put("train-images-idx3-ubyte:Zone.Identifier", BYTES("Windows"));
    put("train-images-idx3-ubyte.gz", BYTES("the twin"));
    put("train-images-idx3-ubyte.gz.part", BYTES("a download"));
    expect_the_set();
}

IN_NEW_FOLDER(a_wrong_folder_is_named) {
    expect_error("nowhere", "nowhere", "No such file");
    expect_error(".", "train-images-idx3-ubyte", "the training images are missing");
    put_set(USUAL);
    expect_error(USUAL[0], USUAL[0], "not a folder");
    assert_int_equal(remove(USUAL[3]), 0);
    expect_error(".", USUAL[3], "the test labels are missing");
    assert_int_equal(symlink("gone", USUAL[3]), 0);
    expect_error(".", USUAL[3], "No such file");
    put("fashion-train-images-idx3-ubyte", BYTES(TRAIN_IMAGES));
    expect_error(".", "fashion-train-images", "different data sets");
}

IN_NEW_FOLDER(a_file_cut_anywhere_is_named) {
    expect_bad_file(0, BYTES(""), "the file is empty");
    for (size_t size = 1; size < BYTES(TRAIN_IMAGES).size; size++)
        expect_bad_file(0, (bytes){TRAIN_IMAGES, size}, "cut short");
}

IN_NEW_FOLDER(a_wrong_file_is_named) {
    expect_bad_file(0, BYTES("<!DOCTYPE html>"), "not an IDX file");
    expect_bad_file(0, BYTES(TRAIN_IMAGES "\n"), "goes on past the 6 values");
    expect_bad_file(0, BYTES("\0\0\x0D\x01\0\0\0\x01zzzz"), "32-bit floats");
    expect_bad_file(0, BYTES("\0\0\x08\x00"), "0 dimensions");
    expect_bad_file(0, BYTES("\0\0\x08\x09"), "9 dimensions");
    expect_bad_file(0, BYTES(IMAGES_HEADER("\0")), "holds no values");
    expect_bad_file(0, BYTES("\0\0\x08\x02\x7F\xFF\xFF\xFF\xFF\xFF\xFF\xFF"), "limit");
}

IN_NEW_FOLDER(memory_grows_with_the_bytes_that_arrive) {
    put("huge", BYTES("\0\0\x08\x01\x7F\xFF\xFF\xFFxyz"));
    gr_idx idx;
    gr_error error = {0};
    uint64_t before = gr_allocation_count();
    assert_false(gr_idx_read(&idx, "huge", &error));
    assert_int_equal(gr_allocation_count() - before, 1);
    assert_contains(error.message, "promises 2147483647 values and 3 follow");

    enum { SIZE = 4 << 20, HEADER = 8 };
    uint8_t *file = gr_alloc(HEADER + SIZE, 1);
    memcpy(file, (const uint8_t[]){0, 0, 8, 1, 0, SIZE >> 16, 0, 0}, HEADER);
    for (size_t i = 0; i < SIZE; i++)
        file[HEADER + i] = (uint8_t)(i % 251);
    put("large", (bytes){file, HEADER + SIZE});
    before = gr_allocation_count();
    error = (gr_error){0};
    assert_true(gr_idx_read(&idx, "large", &error));
    assert_in_range(gr_allocation_count() - before, 3, 4);
    assert_memory_equal(idx.values, file + HEADER, SIZE);
    gr_free(idx.values);
    gr_free(file);
}

IN_NEW_FOLDER(files_that_do_not_match_are_named) {
    expect_bad_file(0, BYTES(TRAIN_LABELS), "holds labels, not images");
    expect_bad_file(1, BYTES(TRAIN_IMAGES), "2 values per sample, not one label");
    expect_bad_file(1, BYTES(TEST_LABELS), "1 labels for the 3 images of train-images");
    expect_bad_file(2, BYTES("\0\0\x08\x03\0\0\0\x01\0\0\0\x02\0\0\0\x01zz"),
                    "its images are 2 x 1, but the training images are 1 x 2");
}

IN_NEW_FOLDER(bad_labels_are_named) {
    expect_bad_file(3, BYTES(LABELS_HEADER("\x01") "\x03"), "label 3 of sample 0 is out of range");
    expect_bad_file(1, BYTES(LABELS_HEADER("\x03") "\x00\x01\xFF"),
                    "label 255 of sample 2 is out of range");
    expect_bad_file(1, BYTES(LABELS_HEADER("\x03") "\x01\x01\x01"), "needs two classes");
}

IN_NEW_FOLDER(gzip_is_read_or_refused_by_name) {
#ifdef GR_TEST_ZLIB
    put_set(USUAL);
    put(USUAL[1], BYTES(GZIPPED_LABELS));
    expect_the_set();
    char damaged[] = GZIPPED_LABELS;
    for (size_t size = 1; size < sizeof damaged - 1; size++)
        expect_bad_file(1, (bytes){damaged, size}, "cut short");
    damaged[sizeof damaged - 7] ^= 1; // in the checksum
    expect_bad_file(1, (bytes){damaged, sizeof damaged - 1}, "damaged");
#else
    expect_bad_file(1, BYTES(GZIPPED_LABELS), "this build has no zlib");
#endif
}
