// A build without Jansson: this program links safetensors_missing.c in place of the library's code.
#include "file_support.h"

static void only_safetensors_is_lost(void **state) {
    (void)state;
    gr_named_tensor named = {"a", VECTOR(1, 2)};
    assert_int_equal(gr_save_npy(named.tensor, scratch), GR_OK);
    assert_refused(gr_file_open(context, SAMPLE("sample.safetensors")), "needs Jansson");
    assert_refused(gr_save_safetensors(context, scratch, &named, 1, NULL, 0), "needs Jansson");
    assert_values(gr_file_load(gr_file_open(context, scratch), NULL), 0, 1, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST_WITH_FILE(only_safetensors_is_lost)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
