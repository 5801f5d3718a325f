// Holds every form in forms.txt to the results in recorded.txt, whose header says what gave them.
//
//   test DRIVER                  compare with recorded.txt; DRIVER is "cuda" or a library's path
//   test DRIVER --record FILE    write a recording
//   test DRIVER --print PREFIX   show the operands and results of the forms that start so, for diff
//   test DRIVER --ptx PREFIX     show their kernels
#include "base/alloc.h"
#include "base/file.h"
#include "base/testing.h"
#include "device.h"
#include "form.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static form_values values;

static FILE *open_table(const char *path) {
    FILE *file = fopen(gr_source_path(path), "r");
    if (!file) {
        perror(path);
        exit(1);
    }
    return file;
}

static bool read_entry(FILE *file, char *line, int size) {
    while (fgets(line, size, file)) {
        line[strcspn(line, "\r\n")] = '\0';
        if (line[0] && line[0] != '#') {
            return true;
        }
    }
    return false;
}

static form_list read_forms(void) {
    FILE *file = open_table(GR_SOURCE_DIR "/tests/fixtures/forms.txt");
    form_list forms = {0};
    int target = 75;
    for (char line[FORM_LENGTH]; read_entry(file, line, sizeof line);) {
        if (strncmp(line, "sm_", 3) == 0) {
            target = (int)strtol(line + 3, NULL, 10);
        } else {
            form_expand(&forms, line, target);
        }
    }
    fclose(file);
    return forms;
}

// Writes a digest of the form's results, and the form.
static bool digest(const form *instruction, char *line, size_t size) {
    form_fill_sources(instruction, &values);
    if (!form_run(instruction, &values)) {
        printf("faults: %s\n", instruction->text);
        return false;
    }
    uint64_t hash = 0;
    for (int index = 0; index < CASES; index++) {
        hash = (hash ^ values.results[index]) * UINT64_C(0x9E3779B97F4A7C15) + 1;
        hash ^= hash >> 29;
    }
    snprintf(line, size, "%08" PRIx64 " %s", hash >> 32, instruction->text);
    return true;
}

static bool compare(const form_list *forms) {
    FILE *file = open_table(GR_SOURCE_DIR "/tests/fixtures/recorded.txt");
    size_t tried = 0, wrong = 0;
    for (size_t i = 0; i < forms->count; i++) {
        const form *instruction = &forms->items[i];
        char got[2 * FORM_LENGTH], recorded[2 * FORM_LENGTH];
        if (!read_entry(file, recorded, sizeof recorded) || !strchr(recorded, ' ') ||
            strcmp(strchr(recorded, ' ') + 1, instruction->text) != 0) {
            printf("not recorded, or not in this order: %s\n", instruction->text);
            wrong++;
            break;
        }
        if (instruction->target > device.architecture) {
            continue;
        }
        tried++;
        if (!digest(instruction, got, sizeof got)) {
            wrong++;
        } else if (strcmp(got, recorded) != 0) {
            printf("differs: %s\n", instruction->text);
            wrong++;
        }
    }
    fclose(file);
    printf("%s: tried %zu of %zu forms, %zu wrong\n", device.name, tried, forms->count, wrong);
    return wrong == 0;
}

static bool record(const form_list *forms, const char *path) {
    gr_output out;
    gr_error error;
    if (gr_output_open(&out, path, &error)) {
        fprintf(out.stream, "# Digests of the results of forms.txt, written by --record on:\n");
        fprintf(out.stream, "# %s, driver for CUDA %d.%d\n", device.name,
                device.driver_version / 1000, device.driver_version % 1000 / 10);
        for (size_t i = 0; i < forms->count; i++) {
            char line[2 * FORM_LENGTH];
            if (!digest(&forms->items[i], line, sizeof line)) {
                gr_output_abandon(&out);
                return false;
            }
            fprintf(out.stream, "%s\n", line);
        }
        if (gr_output_commit(&out, &error)) {
            return true;
        }
    }
    fprintf(stderr, "%s\n", error.message);
    return false;
}

static bool print_values(const form *instruction) {
    printf("# %s\n", instruction->text);
    form_fill_sources(instruction, &values);
    bool ran = form_run(instruction, &values);
    for (int index = 0; ran && index < CASES; index++) {
        for (int i = 0; i < instruction->source_count; i++) {
            printf("%" PRIx64 " ", values.sources[i][index]);
        }
        printf("-> %" PRIx64 "\n", values.results[index]);
    }
    return ran;
}

static bool print_ptx(const form *instruction) {
    char ptx[FORM_PTX_LENGTH];
    form_write_ptx(instruction, ptx);
    return fputs(ptx, stdout) >= 0;
}

static bool print_each(const form_list *forms, const char *prefix, bool (*print)(const form *)) {
    bool good = true;
    for (size_t i = 0; i < forms->count; i++) {
        if (strncmp(forms->items[i].text, prefix, strlen(prefix)) == 0) {
            good &= print(&forms->items[i]);
        }
    }
    return good;
}

int main(int argc, char **argv) {
    const char *option = argc == 4 ? argv[2] : "";
    form_list forms = read_forms();
    bool good = false;
    if (argc == 2) {
        device_open(argv[1]);
        good = compare(&forms);
    } else if (strcmp(option, "--record") == 0) {
        device_open(argv[1]);
        good = record(&forms, argv[3]);
    } else if (strcmp(option, "--print") == 0) {
        device_open(argv[1]);
        good = print_each(&forms, argv[3], print_values);
    } else if (strcmp(option, "--ptx") == 0) {
        good = print_each(&forms, argv[3], print_ptx);
    } else {
        fprintf(stderr, "usage: %s DRIVER [--record FILE | --print PREFIX | --ptx PREFIX]\n",
                *argv);
    }
    gr_free(forms.items);
    return good ? 0 : 1;
}
