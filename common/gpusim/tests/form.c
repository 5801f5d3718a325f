// Expands the lines of forms.txt, and wraps each form in a kernel.
#include "form.h"

#include "base/alloc.h"
#include "device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 128 };

static const char source_names[MAX_SOURCES] = {'a', 'b', 'c', 'e'};

static void add_form(form_list *list, char *line, int target) {
    list->items = gr_grow(list->items, &list->capacity, list->count + 1, sizeof *list->items);
    char *types = strstr(line, " : ");
    if (!list->items || !types) {
        fprintf(stderr, "%s: %s\n", line, types ? "out of memory" : "its types are missing");
        exit(1);
    }
    form *added = &list->items[list->count++];
    *added = (form){.target = target};
    snprintf(added->text, sizeof added->text, "%.*s", (int)(types - line), line);
    added->result = operand_type_named(strtok(types, " :\n"));
    for (char *name; added->source_count < MAX_SOURCES && (name = strtok(NULL, " \n"));) {
        added->sources[added->source_count++] = operand_type_named(name);
    }
}

// Expands the leftmost choice, which is the line's `number`th, and then those after it.
static void expand(form_list *list, char *line, int target, char number) {
    char *open = strchr(line, '<'), *close = strchr(line, '>');
    if (!open || !close) {
        add_form(list, line, target);
        return;
    }
    for (const char *option = open + 1; option <= close; option += strcspn(option, "/>") + 1) {
        char chosen[2 * FORM_LENGTH];
        size_t length = 0, option_length = strcspn(option, "/>");
        for (const char *at = line; *at && length < FORM_LENGTH; at++) {
            if (at == open || (at[0] == '$' && at[1] == number)) {
                memcpy(chosen + length, option, option_length);
                length += option_length;
                at = at == open ? close : at + 1;
            } else {
                chosen[length++] = *at;
            }
        }
        chosen[length] = '\0';
        expand(list, chosen, target, (char)(number + 1));
    }
}

void form_expand(form_list *list, const char *line, int target) {
    char copy[FORM_LENGTH];
    snprintf(copy, sizeof copy, "%s", line);
    expand(list, copy, target, '1');
}

void form_write_ptx(const form *instruction, char ptx[FORM_PTX_LENGTH]) {
    FILE *out = fmemopen(ptx, FORM_PTX_LENGTH, "w");
    if (!out) {
        perror("fmemopen");
        exit(1);
    }
    fprintf(out,
            ".version 8.0\n.target sm_%d\n.address_size 64\n"
            ".visible .entry attempt(.param .u64 values) {\n"
            ".reg .pred p, q;\n.reg .b16 h, i;\n.reg .b32 r, s, index;\n.reg .b64 x, y, at;\n"
            "mov.u32 index, %%ctaid.x;\nmov.u32 r, %%tid.x;\nmad.lo.u32 index, index, %d, r;\n"
            "ld.param.u64 at, [values];\ncvta.to.global.u64 at, at;\n"
            "mad.wide.u32 at, index, 8, at;\n",
            instruction->target, THREADS);
    for (int i = 0; i < instruction->source_count; i++) {
        int bits = instruction->sources[i]->bits, offset = 8 * CASES * i;
        char name = source_names[i];
        if (bits == 1) {
            fprintf(out, ".reg .pred %c;\nld.global.b32 r, [at+%d];\nsetp.ne.b32 %c, r, 0;\n", name,
                    offset, name);
        } else {
            fprintf(out, ".reg .b%d %c;\nld.global.b%d %c, [at+%d];\n", bits, name, bits, name,
                    offset);
        }
    }
    int bits = instruction->result->bits;
    fprintf(out, "add.u64 at, at, %zu;\n", offsetof(form_values, results));
    if (bits == 1) {
        fprintf(out, ".reg .pred d;\n%s;\nselp.b32 r, 1, 0, d;\nst.global.b32 [at], r;\n",
                instruction->text);
    } else {
        fprintf(out, ".reg .b%d d;\n%s;\nst.global.b%d [at], d;\n", bits, instruction->text, bits);
    }
    fputs("ret;\n}\n", out);
    fclose(out);
}

void form_fill_sources(const form *instruction, form_values *values) {
    memset(values, 0, sizeof *values);
    for (int i = 0; i < instruction->source_count; i++) {
        for (int index = 0; index < CASES; index++) {
            values->sources[i][index] = operand_value(instruction->sources[i], i, index);
        }
    }
}

bool form_run(const form *instruction, form_values *values) {
    char ptx[FORM_PTX_LENGTH];
    form_write_ptx(instruction, ptx);
    CUmodule module = device_load(ptx);
    if (RUN(module, "attempt", CASES / THREADS, THREADS, {values, sizeof *values})) {
        return false;
    }
    MUST(cuModuleUnload(module));
    for (int index = 0; index < CASES; index++) {
        values->results[index] = operand_canonical(instruction->result, values->results[index]);
    }
    return true;
}
