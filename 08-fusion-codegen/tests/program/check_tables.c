// Tables as people have them. In samples/harbour.csv, which is made up and sorted by kind, the
// other columns decide both a boat's kind and its price.
#include "program.h"

#include <stdio.h>
#include <string.h>

#define SMALL "--hidden 8 --steps 150 --lr 0.02 --overwrite "
#define KINDS "train --data samples/harbour.csv --label kind --ignore price " SMALL
#define PRICES "predict --model samples/harbour-v2.safetensors --data new.csv"
#define NAMES "length,mass_kg,hull,motor,built,rust\n"

static void rewrite(const char *filter, const char *path) {
    char command[512];
    snprintf(command, sizeof command, "(%s) < samples/harbour.csv > %s", filter, path);
    assert_int_equal(shell(command), 0);
}

static void assert_json(const json_t *got, const char *text) {
    json_t *expected = json_loads(text, 0, NULL);
    bool equal = json_equal(got, expected);
    json_decref(expected);
    if (!equal)
        fail_msg("expected %s in %s", text, last.out);
}

static json_t *prices_of(const char *text) {
    write_file("new.csv", text);
    return compute("values", PRICES);
}

static void assert_refused(const char *part, const char *text) {
    write_file("new.csv", text);
    assert_fails(1, part, PRICES " --device ref");
}

// What `train` says of a table, before its first step.
static const char *report_on(const char *text, const char *options) {
    write_file("small.csv", text);
    compute("losses", "train --data small.csv --steps 0 --no-fuse %s", options);
    return last.errors;
}

TEST(runs_a_regression) {
    double error =
        json_number_value(compute("test_rmse", "train --data samples/harbour.csv " SMALL));
    assert_contains(last.errors, "price    the label: numbers, so this is a regression");
    assert_true(error > 0 && error < 1500); // the prices have a standard deviation of 4,400
    assert_true(json_number_value(json_object_get(last.json, "test_r2")) > 0.9);
    assert_null(json_object_get(last.json, "test_accuracy"));
}

TEST(each_kind_of_column_trains) {
    assert_true(json_number_value(compute("test_accuracy", KINDS "--out kinds")) == 1);
    static const char *const lines[] = {"48 rows to train on, and 12 to test on",
                                        "boat_id  left out: it is an identifier",
                                        "kind     the label: 3 classes (dinghy, tug, yacht)",
                                        "length   numbers; 4 gaps filled with 7.729",
                                        "hull     3 categories (steel, wood, glass fibre); 3 gaps",
                                        "motor    true or false",
                                        "built    dates",
                                        "rust     numbers in %",
                                        "berth    left out: it is the same",
                                        "notes    left out: it is free text",
                                        "price    left out: --ignore"};
    for (size_t i = 0; i < GR_COUNT(lines); i++)
        assert_contains(last.errors, lines[i]);

    json_t *rows = compute("probabilities",
                           "predict --model kinds --data samples/harbour.csv --probabilities");
    assert_json(json_object_get(last.json, "classes"), "[\"dinghy\", \"tug\", \"yacht\"]");
    for (size_t row = 0; row < 60; row++) {
        double sum = 0;
        for (size_t i = 0; i < 3; i++)
            sum += json_number_value(json_array_get(json_array_get(rows, row), i));
        assert_close(sum, 1, 1e-6);
        assert_true(json_number_value(json_array_get(json_array_get(rows, row), row / 20)) > 0.5);
    }

    // The ids follow the kinds, and the berth is 0 throughout. Neither has any say.
    rewrite("awk -F, -v OFS=, 'NR > 1 {$1 = 9000 - $1; $9 = 50} 1'", "moved.csv");
    assert_true(json_equal(
        compute("probabilities", "predict --model kinds --data moved.csv --probabilities"), rows));
}

TEST(only_the_rows_for_training_are_learnt_from) {
    write_file("other.csv",
               "KIND;Rust;length;mass kg;hull;motor;built\n"
               "Tug;5%;;8000;iron;yes;2010-01-01\nyacht;5%;3;300;wood;no;2010-01-01\n");
    assert_true(json_number_value(
                    compute("test_accuracy", KINDS "--validation other.csv --out first")) == 0.5);
    assert_contains(last.errors, "60 rows to train on\n");
    assert_contains(last.errors,
                    "hull: 1 row has a category never seen in training, such as \"iron\"");
    compute("losses", KINDS "--validation samples/harbour.csv --out second");
    assert_true(same_bytes("first", "second"));
    assert_fails(2, "--out would overwrite --validation",
                 KINDS "--validation other.csv --out other.csv");

    // Seed 0 holds out the first row. With that, the mean would be 277.8.
    assert_contains(report_on("x,y\n1,a\n10,b\n100,a\n1000,b\n,a\n", ""), "1 gap filled with 370");
}

TEST(the_label_and_the_task_are_found) {
    assert_contains(report_on("label,x,y\na,1,5\nb,2,3\na,4,3\nb,8,1\n", ""),
                    "label  the label: 2");
    assert_contains(report_on("x,y\n1,Setosa\n2,setosa\n5,NA\n3,b\n4,Setosa\n", ""),
                    "2 classes (Setosa, b)");
    assert_contains(last.errors, "rows with no label are left out: 1, of which the first is row 4");
    assert_contains(report_on("x,y\n1,1\n2,1.0\n5,0\n3,2\n4,2\n7,0\n", ""), "3 classes (0, 1, 2)");
    assert_contains(report_on("x,y\n1,1\n2,1.0\n5,0\n3,2\n4,2\n7,0\n", "--task regress"),
                    "a regression");
    assert_contains(report_on("x,y\n1,151\n2,75\n5,141\n3,206\n", ""), "a regression");
    assert_contains(report_on("x,y\n1,151\n2,75\n5,141\n3,206\n", "--task classify"), "4 classes");
    assert_contains(report_on("red,big,a\nblue,big,b\nred,small,a\nblue,small,b\nred,big,a\n", ""),
                    "4 rows to train on");
    assert_contains(report_on("\"a,b\",c,d,y\n1,2,3,p\n2,4,5,q\n4,1,1,p\n", "--ignore a,b,3"),
                    "d    left out: --ignore");

    rewrite("cut -d, -f2-8 | awk '{print (NR > 1 ? NR + 500 : \"n\") \",\" $0}'", "counted.csv");
    compute("losses", "train --data counted.csv --label kind --steps 0");
    assert_contains(last.errors, "left out: it numbers the rows");

    assert_fails(1, "notes has 60 different values",
                 "train --data samples/harbour.csv --label notes");
    assert_fails(1, "give --ignore a number from 1 to 11", KINDS "--ignore keel");
    assert_fails(1, "row 2, column 2 (kind): \"dinghy\" is not a number", KINDS "--task regress");
    rewrite("sed '3s/3.82/about 4/'", "slip.csv");
    assert_fails(1, "row 3, column 3 (length): \"about 4\" is not a number",
                 "train --data slip.csv");
    rewrite("sed '3s/,296,/,0.3k,/'", "slip.csv");
    assert_fails(1, "\"0.3k\" is not a number", "train --data slip.csv");
}

TEST(another_spelling_trains_to_the_same_losses) {
    static const char *const filters[] = {
        "echo Harbour 2024; echo; cat; echo 'Total,,449,,,,,,0,,570000'; echo 'Source: the pier, "
        "May'",
        "sed -E 's/,([0-9]{4})-([0-9]{2})-([0-9]{2}),/,\\3\\/\\2\\/\\1,/; s/TRUE/yes/; "
        "s/FALSE/No/'",
        "sed -E 's/,/;/g; s/;([0-9])([0-9]{3});/;\\1.\\2;/; "
        "s/\\.([0-9]{2})(;|$)/,\\1\\2/g'",
        "sed -E 's/,([0-9.]+)$/,$\\1/; s/,NA,/,,/; 4s/wood/WOOD/; 9s/^/,,,,,,,,,,\\n/'",
        "sed '1a,,m,kg,,,,,,,EUR' | tr , '|'",
    };
    json_t *losses = compute("losses", "train --data samples/harbour.csv --steps 3");
    for (size_t i = 0; i < GR_COUNT(filters); i++) {
        rewrite(filters[i], "respelt.csv");
        assert_numbers(compute("losses", "train --data respelt.csv --steps 3"), losses, 0, 0);
    }
    rewrite("sed 's/wood/ch\\xEAne/'", "latin.csv");
    assert_fails(1, "--encoding", "train --data latin.csv");
    compute("losses", "train --data latin.csv --encoding latin1 --steps 0");
    assert_contains(last.errors, "chêne");
}

TEST(a_model_of_format_version_2_reads_any_spelling) {
    json_t *prices = prices_of(
        NAMES "2.48,305,glass fibre,FALSE,2010-08-19,82%\n,256,wood,TRUE,2015-01-27,57%\n");
    assert_contains(last.errors, "length: 1 gap");
    assert_close(json_number_value(json_array_get(prices, 0)), 2520.79, 0.05);
    assert_close(json_number_value(json_array_get(prices, 1)), 4857.09, 0.05);
    static const char *const texts[] = {
        "Rust;Built;Motor;Hull;Mass (x);Mass KG;LENGTH\n82 %;19.08.2010;no;Glass Fibre;1;305;2,48\n"
        "57;27.01.2015;1;WOOD;1;256 kg;n/a\nTotal;;;;2;561;2,48\n",
        "2.48\t305\tglass fibre\tf\t8/19/2010\t82%\n\t256\twood\tt\t1/27/2015\t57%\n",
        "1,tug,2.48,305,glass fibre,false,19 Aug 2010,82%,0,x\n2,tug,,256,wood,true,27 Jan "
        "2015,57%,0,y\n",
        "1,,2.48,305,glass "
        "fibre,FALSE,2010-08-19,82%,0,,1\n2,,,256,wood,TRUE,2015-01-27,57%,0,,2\n",
    };
    for (size_t i = 0; i < GR_COUNT(texts); i++)
        assert_numbers(prices_of(texts[i]), prices, 0, 0);

    json_t *unseen = prices_of(NAMES "3,300,iron,TRUE,2015-01-27,5%\n");
    assert_contains(last.errors, "hull: 1 row has a category never seen");
    assert_numbers(prices_of(NAMES "3,300,,TRUE,2015-01-27,5%\n"), unseen, 0, 0);
    prices_of(NAMES "300,300,wood,TRUE,2015-01-27,5%\n");
    assert_contains(last.errors, "length: most values lie far from those in training");

    assert_refused("could start with the day or the month",
                   NAMES "3,300,wood,TRUE,01/02/2015,5%\n");
    assert_numbers(compute("values", PRICES " --dates day-first"),
                   prices_of(NAMES "3,300,wood,TRUE,2015-02-01,5%\n"), 0, 0);
    assert_refused("0.05 could be a percentage or a fraction",
                   NAMES "3,300,wood,TRUE,2015-02-01,0.05\n");
    assert_refused("\"42036\" is not a date", NAMES "3,300,wood,TRUE,42036,5%\n");
    assert_refused("\"3 ft\" has a unit", NAMES "3 ft,300,wood,TRUE,2015-02-01,5%\n");
    assert_refused("it has 2 columns, and the model takes 10", "3,300\n");
    assert_fails(2, "the model is a regression", PRICES " --probabilities");
}

TEST(an_id_is_not_taken_for_a_feature) {
    write_file("small.csv",
               "a,b,c,y\n1,10,100,0\n2,20,200,1\n1,12,110,0\n2,22,220,1\n1,11,120,0\n");
    compute("losses", "train --data small.csv " SMALL "--out abc");
    write_file("new.csv", "1,10,100,0\n2,20,200,1\n");
    assert_json(compute("labels", "predict --model abc --data new.csv"), "[0, 1]");
    write_file("new.csv", "1,1,10,100\n2,2,20,200\n");
    assert_fails(1, "its first column seems to be none of the model's",
                 "predict --model abc --data new.csv");
}

TEST(each_row_gets_one_record) {
    write_file("small.csv",
               "x,z,y\n1,1,=A1\n5,2,\"a\nb\"\n9,1,\033c\n1,2,=A1\n5,1,\"a\nb\"\n9,2,\033c\n");
    compute("losses", "train --data small.csv --validation small.csv " SMALL "--out odd");
    write_file("new.csv", "x,z\n1,1\n,\n5,2\n\n9,1\n,\n");
    assert_json(compute("labels", "predict --model odd --data new.csv"),
                "[\"=A1\", null, \"a\\nb\", \"\\u001bc\"]");
    finish(start("predict --model odd --data new.csv"));
    assert_string_equal(last.out, "'=A1\n\"\"\na\\nb\n\\x1bc\n");
    finish(start("predict --model odd --data new.csv --probabilities"));
    assert_contains(last.out, "label,\\x1bc,'=A1,a\\nb\n'=A1,");
    assert_contains(last.out, "\n\"\",,,\na\\nb,");
}

TEST(weights_that_are_not_finite_are_refused) {
    assert_int_equal(
        shell("(head -c -4 samples/harbour-v2.safetensors; printf '\\0\\0\\300\\177') > nan"), 0);
    assert_fails(1, "nan: 2.bias holds a NaN", "predict --model nan --data samples/harbour.csv");
    assert_fails(1, "holds a NaN", "export --model nan --format c --out nan.c");
    assert_fails(1, "holds a NaN", "train --init nan --data samples/harbour.csv");
}

// The figures are the release's. It took the id for a feature, and NA and the totals for classes.
TEST(version_1_keeps_its_own_reading_of_a_table) {
    write_file("new.csv", "id,length,berth\n1,3,0\n2,7,0\n3,11,0\n2,7,50\n900,3,0\n");
    assert_json(compute("labels", "predict --model samples/ledger-v1.safetensors --data new.csv"),
                "[\"tug\", \"Tug\", \"NA\", \"tug\", \"Total\"]");
    assert_int_equal(shell("cp samples/ledger-v1.safetensors.checkpoint ledger.checkpoint"), 0);
    const double losses[] = {0.398030996, 0.385363698};
    for (int i = 0; i < 2; i++) {
        json_t *got = compute(
            "losses", "train --data samples/ledger.csv --hidden 4 --steps %d --out ledger --resume",
            61 + i);
        assert_close(json_number_value(json_array_get(got, 0)), losses[i], 1e-5);
    }
    assert_contains(last.errors, "4 classes (NA, Total, Tug, tug)");
}

TEST(a_table_resumes_and_trains_further) {
    compute("losses", "train --data samples/harbour.csv " SMALL "--out straight");
    compute("losses", "train --data samples/harbour.csv " SMALL "--out parted --steps 70");
    compute("losses",
            "train --data samples/harbour.csv --hidden 8 --steps 150 --out parted --resume");
    assert_true(same_bytes("parted", "straight"));
    json_t *losses = compute("losses", "train --data samples/harbour.csv --init parted --steps 1");
    assert_true(json_number_value(json_array_get(losses, 0)) < 0.05);
}

TEST(exported_c_reads_the_table_itself) {
    compute("out", "export --model samples/harbour-v2.safetensors --format c --out prices.c");
    assert_int_equal(
        shell(
            "cc -std=c99 -Wall -Wextra -pedantic -Werror prices.c -o prices && "
            "(printf '['; ./prices < samples/harbour.csv 2> notes | paste -sd,; echo ']') > said"),
        0);
    json_t *said = json_loads(read_file("said", NULL), 0, NULL);
    assert_numbers(
        said,
        compute("values",
                "predict --model samples/harbour-v2.safetensors --data samples/harbour.csv"),
        0, 0.01);
    json_decref(said);
    assert_contains(read_file("notes", NULL), "were filled: 7");
    assert_int_not_equal(shell("cut -d, -f1-7 samples/harbour.csv | ./prices 2> notes"), 0);
    assert_contains(read_file("notes", NULL), "the header lacks the column rust");
}
