// `train`, `predict` and `export`. In samples/boats.csv, length and mass decide a boat's kind.
#include "program.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define TRAIN "train --data samples/boats.csv --label kind --hidden 12 --batch 20 "

static const char new_boats[] = "mass,note,LENGTH,age\n150,x,3,5\n9000,y,4,5\n5000,z,14,5\n";

static void assert_boats(const char *model, const char *text) {
    write_file("new.csv", text);
    json_t *expected = json_pack("[sss]", "dinghy", "tug", "yacht");
    bool equal =
        json_equal(compute("labels", "predict --model %s --data new.csv", model), expected);
    json_decref(expected);
    assert_true(equal);
}

TEST(runs_training_and_prediction) {
    json_t *losses = compute("losses", TRAIN "--epochs 12 --lr 0.03 --out boats");
    assert_int_equal(json_array_size(losses), 12 * 3); // 48 rows, with a short last batch
    assert_int_equal(json_array_size(json_object_get(last.json, "epoch_seconds")), 12);
    assert_true(json_number_value(json_object_get(last.json, "test_accuracy")) > 0.9);
    assert_contains(read_file("boats.svg", NULL), "<svg");
    assert_boats("boats", new_boats);
    assert_numbers(compute("losses", TRAIN "--steps 36 --lr 0.03 --no-fuse"), losses, 0, 1e-4);
}

TEST(a_model_of_format_version_1_opens) {
    assert_boats("samples/boats-v1.safetensors", new_boats);
    assert_boats("samples/boats-v1.safetensors", "3;150,5;5\n4;9000;5\n14;5000;5\n");
    assert_boats("samples/boats-v1.safetensors", "3\tu\t150\t5\n4\tu\t9000\t5\n14\tv\t5000\t5\n");
    assert_int_equal(shell("cp samples/boats-v1.safetensors.checkpoint old.checkpoint"), 0);
    json_t *losses = compute("losses", TRAIN "--steps 40 --lr 0.03");
    assert_numbers(compute("losses", TRAIN "--steps 40 --out old --resume"), losses, 36, 1e-4);
}

TEST(another_spelling_trains_the_same_model) {
    compute("losses", TRAIN "--steps 5 --out plain");
    assert_int_equal(shell("(printf '\\357\\273\\277Boats;;;\\r\\n\\r\\n'; sed 's/,/;/g; "
                           "s/\\./,/g; s/$/\\r/' samples/boats.csv) > excel.csv"),
                     0);
    compute("losses",
            "train --data excel.csv --label 2 --hidden 12 --batch 20 --steps 5 --out excel");
    assert_true(same_bytes("plain", "excel"));
    compute("losses", TRAIN "--steps 5 --out reseeded --seed 1");
    assert_false(same_bytes("plain", "reseeded"));
}

TEST(an_interrupted_run_resumes_to_the_same_weights) {
    pid_t process = start(TRAIN "--steps 20000 --out stopped --device cpu");
    while (!strstr(read_file("errors", NULL), "step "))
        usleep(1000);
    kill(process, SIGINT);
    finish(process);
    assert_int_equal(last.status, 1);
    assert_contains(last.errors, "add --resume");
    assert_fails(1, "is from a run with --batch 20 --seed 0",
                 TRAIN "--out stopped --resume --batch 7");
    assert_in_range(
        json_integer_value(compute("first_step", TRAIN "--steps 20000 --out stopped --resume")), 1,
        19999);
    compute("first_step", TRAIN "--steps 20000 --out straight");
    assert_true(same_bytes("stopped", "straight"));
    assert_true(same_bytes("stopped.svg", "straight.svg"));
}

TEST(a_nan_keeps_the_last_good_checkpoint) {
    compute("losses", TRAIN "--steps 5 --out good");
    assert_int_equal(shell("cp good before && cp good.checkpoint before.checkpoint"), 0);
    assert_fails(1,
                 "the loss became NaN or infinite in step 7; try a lower --lr. The last good "
                 "checkpoint is good.checkpoint",
                 TRAIN "--out good --resume --lr 1e30");
    assert_fails(1, "the weights became NaN", TRAIN "--out good --resume --lr 1e39 --steps 6");
    assert_true(same_bytes("good", "before") && same_bytes("good.checkpoint", "before.checkpoint"));
}

TEST(bad_data_and_paths_are_named) {
    assert_fails(1, "cannot write 'none/model'", TRAIN "--steps 2000000000 --out none/model");
    assert_fails(1, "there is no checkpoint fresh.checkpoint", TRAIN "--out fresh --resume");
    assert_fails(1, "no column \"sort\"; give --label a number from 1 to 4, or one of length, kind",
                 TRAIN "--label sort");
    assert_fails(1, "other layers than --hidden",
                 TRAIN "--init samples/boats-v1.safetensors --hidden 5");
    assert_int_equal(shell("sed '3s/tug/tub/' samples/boats.csv > slip.csv"), 0);
    compute("losses", "train --data slip.csv --label kind --steps 0");
    assert_contains(last.errors, "row 3, column 2 (kind): no other row has the class \"tub\"");
    write_file("bad.csv", "a,b\n1,x\n2\n3,y\n");
    assert_fails(1, "bad.csv: row 3 has 1 columns", "train --data bad.csv");
    write_file("bad.csv", "a,b\n1,x\n");
    assert_fails(2, "--out would overwrite --data", "train --data bad.csv --out ./bad.csv");
    assert_fails(1, "no column \"length\", which the model needs",
                 "predict --model samples/boats-v1.safetensors --data bad.csv");
    assert_fails(1, "no classifier", "predict --model samples/tiny-gpt2.gguf --data bad.csv");
    assert_fails(1, "is a checkpoint",
                 "predict --model samples/boats-v1.safetensors.checkpoint --data bad.csv");
}

static void write_idx(const char *path, bool images) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    fwrite(images ? "\0\0\10\2\0\0\0\6\0\0\0\3" : "\0\0\10\1\0\0\0\6", 1, images ? 12 : 8, file);
    for (int i = 0; i < (images ? 18 : 6); i++)
        fputc(images ? 255 * (i / 3 % 3 == i % 3) : i % 3, file);
    fclose(file);
}

TEST(exported_c_takes_what_the_data_held) {
    assert_int_equal(shell("mkdir idx"), 0);
    write_idx("idx/train-images-idx3-ubyte", true);
    write_idx("idx/t10k-images-idx3-ubyte", true);
    write_idx("idx/train-labels-idx1-ubyte", false);
    write_idx("idx/t10k-labels-idx1-ubyte", false);
    assert_true(json_number_value(compute(
                    "test_accuracy", "train --data idx --hidden 8,8 --lr 0.01 --out dots")) == 1);
    compute("labels", "predict --model dots --data idx");
    assert_string_equal(last.out, "{\"labels\": [0, 1, 2, 0, 1, 2]}\n");

    compute("out", "export --model dots --format c --out dots.c");
    compute("out", "export --model samples/boats-v1.safetensors --format c --out boats.c");
    assert_int_equal(
        shell(
            "cc -std=c99 -Wall -Wextra -pedantic -Werror dots.c -o a -lm && cc boats.c -o b -lm && "
            "echo '0 0 255' | ./a > said && printf '3,150,5\\r\\n\\n14; 5000; 5' | ./b >> said && "
            "! echo 1,2 | ./b 2>> said"),
        0);
    assert_string_equal(read_file("said", NULL),
                        "2\ndinghy\nyacht\nline 1: expected 3 cells and nothing else\n");
    compute("out", "export --model dots --format onnx --out dots.onnx");
    assert_contains(read_file("dots.onnx", NULL), "\10\7\22\6gradus");
}
