// What `gradus` must not replace, apply twice or lose. Arguments: GRADUS
#include "program/program.h"

#include <gradus/file.h>
#include <gradus/ops.h>

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define TRAIN "train --data samples/boats.csv --label kind --hidden 12 --no-fuse "
#define EXPORT "export --model samples/boats-v1.safetensors --format c "
#define TEXT "--text samples/text.txt --no-fuse "
#define TUNE "finetune " TEXT "--batch 2 --context 8 --lora-rank 1 --lr 0.01 "
#define BASE "--model samples/tiny-gpt2 "
#define QUANTIZED "--model samples/tiny-gpt2.gguf "
#define BOTH "exists; add --resume to go on with the run that wrote it, or --overwrite"

#define assert_shell(command) assert_int_equal(shell(command), 0)

// Runs a command line in which `gradus` is the program.
static void pipeline(const char *line) {
    char command[PATH_MAX + 512];
    snprintf(command, sizeof command,
             "gradus() { $GRADUS_TEST_EMULATOR '%s' \"$@\"; echo $? > status; }; %s", program,
             line);
    assert_shell(command);
}

// ---- Files that exist

TEST(a_second_run_needs_resume_or_overwrite) {
    compute("losses", TRAIN "--steps 5 --out again");
    assert_shell("mkdir first && cp again* first");
    assert_fails(2, "again " BOTH, TRAIN "--steps 2000000000 --out again");
    assert_shell("mv again aside");
    assert_fails(2, "again.checkpoint " BOTH, TRAIN "--out again");
    assert_shell("mv aside again && for name in again*; do cmp $name first/$name || exit; done");
    assert_int_equal(
        json_integer_value(compute("first_step", TRAIN "--steps 2 --out again --overwrite")), 0);
    assert_false(same_bytes("again", "first/again"));

    compute("losses", TUNE BASE "--steps 1 --out tuned");
    assert_fails(2, "tuned " BOTH, TUNE BASE "--out tuned");
    assert_fails(2, "tuned " BOTH, TUNE BASE "--out tuned --merge");
    compute("losses", TUNE BASE "--steps 1 --out tuned --overwrite");
}

TEST(other_files_are_kept) {
    assert_shell("cp samples/boats.csv notes.csv && cp notes.csv figure.svg && "
                 "cp -r samples/tiny-gpt2 other");
    assert_fails(2, "notes.csv " BOTH, TRAIN "--out notes.csv");
    assert_fails(2, "figure.svg " BOTH, TRAIN "--out figure");
    assert_fails(2, "notes.csv exists; add --overwrite", EXPORT "--out notes.csv");
    assert_fails(2, "other " BOTH, TUNE BASE "--out other --merge");
    assert_fails(2, "other " BOTH, TUNE BASE "--out other");
    assert_fails(1, "give --overwrite in place of --resume", TRAIN "--out notes.csv --resume");
    assert_fails(1, "there is no checkpoint", TUNE BASE "--out other --merge --resume");
    assert_shell("cmp samples/boats.csv notes.csv && cmp notes.csv figure.svg && "
                 "diff -r samples/tiny-gpt2 other");
    compute("out", EXPORT "--out notes.csv --overwrite");
    assert_contains(read_file("notes.csv", NULL), "model_predict");
}

TEST(a_file_that_appears_meanwhile_is_kept) {
    pid_t process = start(TRAIN "--steps 2000000000 --device cpu,cpu --out shared");
    while (!strstr(read_file("errors", NULL), "2 replicas"))
        usleep(1000);
    write_file("shared", "another run's");
    kill(process, SIGTERM);
    finish(process);
    assert_contains(last.errors, "something else has written to shared since this run began");
    assert_string_equal(read_file("shared", NULL), "another run's");
}

TEST(what_holds_nothing_is_written_to) {
    assert_shell("mkdir empty && : > blank");
    compute("losses", TUNE BASE "--steps 1 --out empty");
    compute("out", EXPORT "--out blank");
    pipeline("(echo first; gradus " EXPORT "--out /dev/stdout) > log; sed 1d log | cmp - blank");
}

TEST(resuming_replaces_only_its_own_result) {
    compute("losses", TRAIN "--steps 2 --out twin --seed 1");
    compute("losses", TRAIN "--steps 2 --out own");
    const char *const strangers[] = {"samples/boats.csv", "samples/boats-v1.safetensors", "twin"};
    for (size_t i = 0; i < GR_COUNT(strangers); i++) {
        char command[128];
        snprintf(command, sizeof command, "cp %s own && touch -t 202001010000 own.checkpoint",
                 strangers[i]);
        assert_shell(command);
        assert_fails(1, "own is not from the run that wrote own.checkpoint",
                     TRAIN "--out own --resume");
        assert_true(same_bytes("own", strangers[i]));
    }
    assert_int_equal(
        json_integer_value(compute("first_step", TRAIN "--steps 3 --out own --resume --overwrite")),
        2);

    compute("losses", TUNE BASE "--steps 1 --out whole --merge");
    compute("losses", TUNE BASE "--steps 2 --out whole --merge --resume");
    compute("losses", TUNE BASE "--steps 1 --out full --lora-rank 0");
    compute("losses", TUNE BASE "--steps 2 --out full --lora-rank 0 --resume");
    assert_shell("cp full/model.safetensors whole && touch -t 202001010000 whole/*.checkpoint");
    assert_fails(1, "whole/model.safetensors is not from",
                 TUNE BASE "--out whole --merge --resume");
}

TEST(overwriting_spares_the_input) {
    assert_shell(
        "cp samples/boats.csv table.svg && cp samples/boats-v1.safetensors start && "
        "cp -r samples/tiny-gpt2 base && mkdir linked && ln -s ../base/config.json linked && "
        "mkdir idx && for name in train-images train-labels test-images test-labels; do "
        "echo x > idx/$name; done");
    assert_fails(2, "would overwrite --data", "train --data table.svg --out table --overwrite");
    assert_fails(2, "would overwrite --data", "train --data idx --out idx/test-labels --overwrite");
    assert_fails(2, "would overwrite --init", TRAIN "--init start --out ./start --overwrite");
    assert_fails(2, "would overwrite --model",
                 "export --model start --format c --out start --overwrite");
    assert_fails(2, "would overwrite --model", TUNE "--model base --out base/ --merge --overwrite");
    assert_fails(2, "would overwrite --model",
                 TUNE "--model base --out linked --merge --overwrite");
    compute("losses", TUNE "--model base --out base/adapter --steps 1");
    compute("losses", TUNE "--model base --out base/adapter --steps 2 --resume");
}

// ---- Gradients that overflow

typedef struct factor {
    const char *part; // of a tensor's name
    double value;
} factor;

static void rescale(const char *from, const char *to, const factor factors[3]) {
    gr_context *context = gr_open("ref");
    gr_file *file = gr_file_open(context, from);
    gr_named_tensor tensors[64];
    assert_in_range(gr_file_count(file), 1, GR_COUNT(tensors));
    for (int64_t i = 0; i < gr_file_count(file); i++) {
        const char *name = gr_file_name(file, i);
        tensors[i] = (gr_named_tensor){name, gr_cast(gr_file_load(file, name), GR_F32)};
        for (int j = 0; j < 3; j++)
            if (strstr(name, factors[j].part))
                tensors[i].tensor = gr_scale(tensors[i].tensor, factors[j].value);
    }
    assert_int_equal(
        gr_save_safetensors(context, to, tensors, (size_t)gr_file_count(file), NULL, 0), GR_OK);
    gr_close(context);
}

// A tiny layer before two huge ones leaves the loss finite. The way back meets the huge ones first.
TEST(an_infinite_gradient_is_named_and_nothing_is_saved) {
    assert_shell("mkdir good && cp -r samples/tiny-gpt2 steep-gpt2");
    compute("losses", TRAIN "--hidden 8,8 --steps 2 --out good/model");
    compute("losses", TUNE BASE "--steps 1 --out good/adapter");
    assert_shell("cp -r good was-good");
    rescale("good/model", "steep",
            (factor[]){{"0.", 1e-30}, {"2.weight", 1e30}, {"4.weight", 1e30}});
    rescale("samples/tiny-gpt2/model.safetensors", "steep-gpt2/model.safetensors",
            (factor[]){{"c_attn.", 0}, {"attn.c_proj.weight", 1e30}, {"ln_f.weight", 1e15}});

    const char *const runs[] = {TRAIN "--hidden 8,8 --init steep --out good/model",
                                TUNE "--model steep-gpt2 --out good/adapter"};
    for (size_t i = 0; i < 2 * GR_COUNT(runs); i++) {
        char words[256];
        snprintf(words, sizeof words, "%s --overwrite --steps 1 --device %s", runs[i / 2],
                 i % 2 ? "cpu,cpu" : "cpu");
        assert_fails(1, "the gradient became NaN or infinite in step 1; try a lower --lr\n", words);
        assert_shell("diff -r good was-good");
    }
}

// ---- Adapters

#define TWICE "by its fingerprint, this model has the adapter merged in already"

TEST(an_adapter_is_not_applied_twice) {
    // Even if it is far smaller than any rounding to half precision.
    const char *const rates[] = {"0.01", "1e-6"};
    for (size_t i = 0; i < GR_COUNT(rates); i++) {
        compute("losses", TUNE BASE "--steps 2 --lr %s --out lora --overwrite", rates[i]);
        compute("losses", TUNE BASE "--steps 2 --lr %s --out merged --overwrite --merge", rates[i]);
        assert_shell("rm -rf before && cp -r lora before");
        assert_fails(1, "lora: " TWICE, "score " TEXT "--model merged --adapter lora");
        assert_fails(1, "lora: " TWICE, "generate --no-fuse --model merged --adapter lora");
        assert_fails(1, "training.checkpoint: " TWICE, TUNE "--model merged --out lora --resume");
        assert_shell("diff -r lora before");
        compute("logprobs", "score " TEXT QUANTIZED "--adapter lora");
    }
}

TEST(an_adapter_is_refused_on_other_weights) {
    compute("losses", TUNE BASE "--steps 1 --lora-rank 0 --lr 1e-3 --out nudged");
    assert_fails(1, "adapter-v2 is an adapter for another model: its fingerprint differs in wte",
                 "score " TEXT "--model nudged --adapter samples/adapter-v2");
    compute("losses", TUNE BASE "--steps 2 --seed 5 --out sibling --merge");
    assert_fails(1, "its fingerprint differs in h.0.attn.c_attn.weight",
                 "score " TEXT "--model sibling --adapter samples/adapter-v2");
    // One with no fingerprint cannot be judged.
    compute("logprobs", "score " TEXT "--model nudged --adapter samples/adapter-v1");
}

TEST(an_adapter_fits_its_model_in_any_container) {
    compute("losses", TUNE QUANTIZED "--steps 3 --out from_gguf");
    compute("logprobs", "score " TEXT BASE "--adapter from_gguf");
    compute("logprobs", "score " TEXT QUANTIZED "--adapter samples/adapter-v2");
    compute("losses", TUNE BASE "--steps 0 --lora-rank 0 --out widened");
    compute("logprobs", "score " TEXT "--model widened --adapter samples/adapter-v2");
    compute("losses", TUNE BASE "--steps 4 --out from_gguf --resume");
}

TEST(adapters_of_each_version_open_and_resume) {
    compute("losses", TUNE BASE "--steps 3 --out fresh");
    json_t *scores = compute("logprobs", "score " TEXT BASE "--adapter fresh");
    json_t *losses = compute("losses", TUNE BASE "--steps 6");
    assert_shell("cp -r samples/adapter-v1 samples/adapter-v2 .");
    for (int version = 1; version <= 2; version++) {
        assert_numbers(compute("logprobs", "score " TEXT BASE "--adapter adapter-v%d", version),
                       scores, 0, 1e-4);
        assert_numbers(compute("losses", TUNE BASE "--steps 6 --out adapter-v%d --resume", version),
                       losses, 3, 1e-4);
    }
    assert_shell("sed -i 's/version\\\\\":2/version\\\\\":3/' fresh/adapter_model.safetensors");
    assert_fails(1, "fresh has format version 3", "score " TEXT BASE "--adapter fresh");
}

// ---- Signals and pipes

// Sends the signal twice, as a closing terminal and `timeout` do.
static void signal_training(const char *words, int number) {
    pid_t process = start(words);
    while (!strstr(read_file("errors", NULL), "step "))
        usleep(1000);
    kill(process, number);
    usleep(200);
    kill(process, number);
    finish(process);
}

TEST(each_signal_saves) {
    const int numbers[] = {SIGHUP, SIGTERM, SIGINT};
    signal(SIGHUP, SIG_DFL); // the tests themselves may run under nohup
    for (size_t i = 0; i < GR_COUNT(numbers); i++) {
        assert_shell("rm -f stopped*");
        signal_training(TRAIN "--steps 40000 --device cpu --out stopped", numbers[i]);
        assert_int_equal(last.status, 1);
        assert_contains(last.errors, "add --resume");
        assert_in_range(
            json_integer_value(compute("first_step", TRAIN "--steps 1 --out stopped --resume")),
            2000, 39999);
    }
}

TEST(nohup_keeps_it_training) {
    launcher = "nohup";
    signal_training(TRAIN "--steps 4000 --device cpu", SIGHUP);
    launcher = "";
    assert_int_equal(last.status, 0);
    assert_contains(last.errors, "step 4000/4000");
}

TEST(a_closed_pipe_ends_only_what_merely_prints) {
    signal(SIGPIPE, SIG_DFL);
    pipeline("gradus " TRAIN "--device cpu --steps 4000 --out piped --json 2>&1 | head -3 > said");
    assert_string_equal(read_file("status", NULL), "0\n");
    assert_int_equal(
        json_integer_value(compute("first_step", TRAIN "--steps 1 --out piped --resume")), 4000);

    pipeline("gradus " TUNE BASE "--device cpu --steps 40 --out poured 2>&1 | true");
    assert_string_equal(read_file("status", NULL), "0\n");
    assert_shell("test -s poured/adapter_config.json");

    pipeline("gradus inspect samples/tiny-gpt2.gguf --values 2> said | true");
    assert_string_equal(read_file("status", NULL), "141\n");
    assert_string_equal(read_file("said", NULL), "");

    pipeline("gradus " TRAIN "--device cpu --steps 1 > /dev/full 2> said");
    assert_string_equal(read_file("status", NULL), "1\n");
}

int main(int argc, char **argv) {
    device = "cpu";
    return argc == 2 ? test_in_scratch_folder(argv[1], __FILE__, "*") : 2;
}
