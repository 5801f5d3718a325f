// Loading and saving take no more memory than the tensor and 10%, by a child process's peak.
#include "file_support.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIDE = 4096, ELEMENTS = SIDE * SIDE, TENSOR_BYTES = 4 * ELEMENTS }; // 64 MiB once loaded

static double peak_bytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return 1024.0 * (double)usage.ru_maxrss;
}

// Returns an exit status. The lower bound shows that the measure sees the tensor at all.
static int load_and_measure(const char *what, bool save) {
    gr_file *file = gr_file_open(context, scratch);
    double before = peak_bytes();
    gr_tensor *tensor = gr_file_load(file, NULL);
    if (save)
        gr_save_npy(gr_transpose(tensor, 0, 1), scratch);
    double ratio = (peak_bytes() - before) / TENSOR_BYTES;
    printf("%s: %.3f times the tensor %s\n", what, ratio, gr_error_message(context));
    fflush(stdout);
    return gr_synchronize(context) != GR_OK || ratio < 0.9 || ratio > 1.1;
}

static void check_peak(const char *what, draft header, uint64_t data_bytes, bool save) {
    save_draft(&header, data_bytes);
    fflush(stdout);
    pid_t child = fork();
    if (child == 0)
        _exit(load_and_measure(what, save));
    int status = -1;
    assert_true(child > 0 && waitpid(child, &status, 0) == child);
    assert_int_equal(status, 0);
}

TEST_WITH_FILE(npy) {
#define NPY(descr, order) \
    npy_draft("{'descr': '" descr "', 'fortran_order': " order ", 'shape': (4096, 4096)}")
    check_peak(".npy", NPY("<f4", "False"), TENSOR_BYTES, false);
    check_peak("big-endian", NPY(">f4", "False"), TENSOR_BYTES, false);
    check_peak("Fortran order", NPY("<f4", "True"), TENSOR_BYTES, false);
    check_peak("widened", NPY("<i2", "False"), TENSOR_BYTES / 2, false);
    check_peak("saved transposed", NPY("<f4", "False"), TENSOR_BYTES, true);
}

TEST_WITH_FILE(gguf) {
    const struct {
        const char *name;
        uint32_t type;
        uint64_t bytes_of_32;
    } cases[] = {{"GGUF f32", 0, 128}, {"GGUF q8_0", 8, 34}, {"GGUF q4_0", 2, 18}};
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        draft header = gguf_draft(1, 0);
        put_gguf_matrix(&header, "a", SIDE, SIDE, cases[i].type, 0);
        pad_gguf(&header);
        check_peak(cases[i].name, header, ELEMENTS / 32 * cases[i].bytes_of_32, false);
    }
}

TEST_WITH_FILE(safetensors) {
    draft header = safetensors_draft(
        "{\"a\":{\"dtype\":\"F32\",\"shape\":[4096,4096],\"data_offsets\":[0,67108864]}}");
    check_peak("safetensors", header, TENSOR_BYTES, false);
}
