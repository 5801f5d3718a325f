// Wrong and damaged PTX must give an error with its line, and never a crash. The argument is
// gpusim's path.
#include "base/alloc.h"
#include "base/random.h"
#include "base/testing.h"
#include "device.h"

#include <stdio.h>
#include <string.h>

extern const unsigned char programs_optimized[];

static char message[512];

static const char sample[] = ".version 8.0\n"
                             ".target sm_75\n"
                             ".address_size 64\n"
                             ".global .align 4 .u32 table[2] = {1, 2}; /* a comment */\n"
                             ".visible .entry sample(.param .u64 out) {\n"
                             "    .reg .b32 %r<3>; .reg .b64 %rd1;\n"
                             "    ld.param.u64 %rd1, [out]; // another\n"
                             "    ld.global.u32 %r1, [table+4];\n"
                             "    bra next;\n"
                             "next:\n"
                             "    add.u32 %r2, %r1, 40;\n"
                             "    st.global.u32 [%rd1], %r2;\n"
                             "    ret;\n"
                             "}";

// Loads a copy with nothing after its end, so that a sanitizer sees a read too far.
static CUresult try_load(const char *ptx, size_t length) {
    char *copy = gr_alloc(length + 1, 1);
    assert_non_null(copy);
    memcpy(copy, ptx, length);
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {message, (void *)sizeof message}; // NOLINT(performance-no-int-to-ptr)
    CUmodule module;
    message[0] = '\0';
    CUresult result = device.cuModuleLoadDataEx(&module, copy, 2, options, values);
    gr_free(copy);
    if (result == CUDA_SUCCESS) {
        MUST(cuModuleUnload(module));
    }
    return result;
}

TEST(the_sample_runs_with_either_line_ending) {
    char windows[2 * sizeof sample] = "", *end = windows;
    for (const char *at = sample; *at; at++) {
        if (*at == '\n') {
            *end++ = '\r';
        }
        *end++ = *at;
    }
    for (int i = 0; i < 2; i++) {
        uint32_t out[1] = {0};
        assert_int_equal(RUN(device_load(i ? windows : sample), "sample", 1, 1, BUFFER(out)), 0);
        assert_int_equal(out[0], 42);
    }
}

TEST(a_mistake_is_reported_with_its_line) {
    static const struct {
        const char *right, *wrong, *line;
    } mistakes[] = {
        {"{1, 2}", "{1, 2, 3}", "line 4"},
        {".param .u64", ".param .u65", "line 5"},
        {"%r<3>", "%r<>", "line 6"},
        {"[out]", "[out", "line 7"},
        {"table+4", "tabel+4", "line 8"},
        {"bra next", "bra nowhere", "line 9"},
        {"%r2, %r1", "%r3, %r1", "line 11"},
        {", 40", "", "line 11"},
        {", 40", ", 40, 41", "line 11"},
        {"%r2, %r1", "7, %r1", "line 11"},
        {"40", "4?", "line 11"},
        {"[%rd1]", "[]", "line 12"},
    };
    for (size_t i = 0; i < GR_COUNT(mistakes); i++) {
        char ptx[2 * sizeof sample];
        const char *at = strstr(sample, mistakes[i].right);
        snprintf(ptx, sizeof ptx, "%.*s%s%s", (int)(at - sample), sample, mistakes[i].wrong,
                 at + strlen(mistakes[i].right));
        if (try_load(ptx, strlen(ptx)) != CUDA_ERROR_INVALID_PTX) {
            fail_msg("'%s' in place of '%s' was not refused", mistakes[i].wrong, mistakes[i].right);
        }
        assert_contains(message, mistakes[i].line);
    }
}

TEST(a_kernel_cut_anywhere_is_refused) {
    size_t start = (size_t)(strstr(sample, ".entry") - sample);
    for (size_t length = 0; length < sizeof sample - 1; length++) {
        CUresult result = try_load(sample, length);
        if (length > start) {
            assert_int_equal(result, CUDA_ERROR_INVALID_PTX);
            assert_contains(message, "line ");
        }
    }
}

TEST(damage_to_a_large_module_is_survived) {
    static const char marks[] = "{}[]()<>,;:.%@!|+-\"/*09x \n\xff";
    char *ptx = gr_copy_string((const char *)programs_optimized);
    size_t length = strlen(ptx), refused = 0;
    gr_random random = {1};
    for (int round = 0; round < 200; round++) {
        size_t at = gr_random_below(&random, length);
        char kept = ptx[at];
        ptx[at] = marks[gr_random_below(&random, sizeof marks)]; // its zero cuts the text
        if (try_load(ptx, length) != CUDA_SUCCESS) {
            assert_contains(message, "line ");
            refused++;
        }
        ptx[at] = kept;
    }
    gr_free(ptx);
    assert_true(refused > 50);
}

int main(int argc, char **argv) {
    device_open(argc > 1 ? argv[1] : "libgpusim.so");
    return RUN_TESTS();
}
