// Refuses requests for memory in turn, while a model is opened, adapted and written in each way.
// The call must report it or do without, and leak nothing. Argument: the step between requests.
#include "base/testing.h"
#include "faults/ledger.h"
#include "tensor/core.h"

#include <gradus/language_model.h>

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define SAMPLES GR_SOURCE_DIR "/tests/samples/"

static int64_t step;

static gr_status try(const char *path, int64_t refused) {
    int64_t blocks = ledger.blocks;
    gr_context *context = gr_open("ref");
    ledger_refuse(refused, false);
    gr_language_model *model = gr_language_model_open(context, gr_source_path(path));
    gr_language_model_load_adapter(model, gr_source_path(SAMPLES "tiny-llama-adapter"));
    gr_language_model_save_adapter(model, "adapter");
    gr_language_model_save(model, "folder");
    gr_language_model_save_gguf(model, "model.gguf", "q4_0", NULL);
    ledger_relent();
    gr_error error = context->error;
    gr_close(context);
    if (ledger.blocks != blocks || (error.status != GR_OK && error.status != GR_NO_MEMORY))
        fail_msg("request %" PRId64 ": '%s', and %" PRId64 " blocks leaked", refused, error.message,
                 ledger.blocks - blocks);
    return error.status;
}

static void refuse_requests(const char *path) {
    int64_t refused = 0, failures = 0;
    do {
        failures += try(path, refused) != GR_OK;
        refused += step;
    } while (ledger.refusals > 0);
    print_message("%" PRId64 " requests, %" PRId64 " failures\n", refused, failures);
    assert_true(failures > 10);
}

TEST(a_folder_survives_a_lack_of_memory) {
    refuse_requests(SAMPLES "tiny-llama");
}

TEST(a_gguf_file_survives_a_lack_of_memory) {
    refuse_requests(SAMPLES "tiny-llama.gguf");
}

int main(int argc, char **argv) {
    char scratch[] = "/tmp/gradus-model-faults-XXXXXX";
    step = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (step < 1 || !mkdtemp(scratch) || chdir(scratch) != 0)
        return 2;
    int failed = RUN_TESTS();
    gr_remove_folder(scratch);
    return failed != 0;
}
