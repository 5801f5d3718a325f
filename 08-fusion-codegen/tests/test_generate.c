// Hands `gradus` and a device to the tests of generation, in the library and in the program. Those
// whose names start with "runs" are the ones that may differ from device to device.
#include "generation/generation.h"
#include "probe.h"

#include <stdio.h>

gr_context *context;

int open_context(__attribute__((unused)) void **state) {
    char name[64];
    snprintf(name, sizeof name, "fused:%s", device);
    context = gr_open(name);
    return 0;
}

int close_context(__attribute__((unused)) void **state) {
    gr_status status = gr_synchronize(context);
    if (status != GR_OK)
        print_error("%s\n", gr_error_message(context));
    gr_close(context);
    return (int)status;
}

gr_generation_config endless(const gr_language_model *model, int64_t tokens) {
    gr_generation_config config = gr_generation_config_of(model);
    assert_string_equal(gr_error_message(context), "");
    config.max_new_tokens = tokens;
    config.temperature = 1;
    config.eos_count = 0;
    return config;
}

void copy_model(const char *sample, const char *file, const char *text) {
    char words[256];
    snprintf(words, sizeof words, "rm -rf changed && cp -r samples/%s changed", sample);
    assert_int_equal(shell(words), 0);
    snprintf(words, sizeof words, "changed/%s", file);
    write_file(words, text);
}

const gr_completion *checked(const gr_completion *completion) {
    assert_string_equal(gr_error_message(context), "");
    assert_non_null(completion);
    return completion;
}

void assert_same_tokens(const gr_completion *got, const gr_completion *expected) {
    assert_int_equal(checked(got)->count, checked(expected)->count);
    assert_memory_equal(got->ids, expected->ids, got->count * sizeof *got->ids);
}

void assert_refusal(const void *result, const char *part) {
    assert_null(result);
    assert_contains(gr_error_message(context), part);
    gr_clear_error(context);
}

int main(int argc, char **argv) {
    if (argc < 3 || argc > 4) {
        fprintf(stderr, "usage: %s GRADUS DEVICE [PATTERN]\n", argv[0]);
        return 2;
    }
    probe found = probe_device(device = argv[2]);
    return found.exit_status
               ? found.exit_status
               : test_in_scratch_folder(argv[1], "tests/generation/", argc > 3 ? argv[3] : "*");
}
