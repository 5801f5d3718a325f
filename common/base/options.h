// The command line of every program: one table gives both the parsing and the help.
//
// An option is `--name`, `--name VALUE` or `--name=VALUE`, and is never abbreviated. `-h` stands
// for
// `--help`. If one is given twice, the last counts. Nothing is allocated or copied, so the number
// and the length of the words have no limit, and a text points into its word.
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <stdio.h>

enum { GR_MOST_OPTION_ITEMS = 8 };

typedef struct gr_size_list {
    int count;
    int64_t items[GR_MOST_OPTION_ITEMS];
} gr_size_list;

typedef struct gr_text_list {
    int count;
    const char *items[GR_MOST_OPTION_ITEMS];
} gr_text_list;

// What an option takes, and the type of the field that gets it.
typedef enum gr_option_kind {
    GR_OPTION_FLAG,     // bool
    GR_OPTION_TEXT,     // const char *, not empty
    GR_OPTION_ANY_TEXT, // the same, or empty
    GR_OPTION_TEXTS,    // gr_text_list, with an item for each time that the option is given
    GR_OPTION_FROM_0,   // int64_t, up to INT32_MAX
    GR_OPTION_FROM_1,   // the same
    GR_OPTION_SEED,     // int64_t, from 0 to INT64_MAX
    GR_OPTION_REAL,     // double, finite and from 0
    GR_OPTION_POSITIVE, // double, above 0 and below 10⁹
    GR_OPTION_CHOICE,   // int64_t: the word's place in `value`, from 0
    GR_OPTION_SIZES,    // gr_size_list: numbers from 1 to INT32_MAX, between commas
} gr_option_kind;

// A table of these ends with {0}.
typedef struct gr_option {
    const char *name, *value; // as the help shows them; a choice's words stand between bars
    gr_option_kind kind;
    size_t offset; // of its field
    const char *help;
} gr_option;

// Sets the fields of the struct `chosen` that `words` name, and leaves the others as they are.
// `words` end in NULL. One of them may belong to no option, if `operand` points to a NULL for it.
bool gr_parse_options(const gr_option *table, char *const *words, void *chosen,
                      const char **operand, gr_error *error);

// Prints a line for each option, whose help starts after `column` characters.
void gr_print_options(const gr_option *table, int column, FILE *stream);
