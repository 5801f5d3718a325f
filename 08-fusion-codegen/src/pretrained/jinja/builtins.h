// What a template can call: filters, tests, methods and global functions. Each is a row of a table.
#pragma once

#include "runtime.h"

enum { MOST_PARAMETERS = 4 };

typedef struct call {
    value self;                // what stands before the `|`, the `is` or the dot
    value at[MOST_PARAMETERS]; // an argument for each parameter, or ABSENT
    arguments given;           // the same as they came
    int variant;
} call;

typedef struct builtin {
    const char *name; // NULL ends a table
    value (*run)(interpreter *j, const call *c);
    // Their names, with spaces between. One that may be left out ends in `?`. If this is "*", any
    // arguments are taken, and `at` is not filled.
    const char *parameters;
    int variant; // for rows that share a function
} builtin;

extern const builtin gr_jinja_filters[], gr_jinja_list_filters[], gr_jinja_tests[],
    gr_jinja_functions[];

// ---- call.c

value gr_jinja_call(interpreter *j, const builtin *b, value self, arguments given);

const builtin *gr_jinja_find_builtin(interpreter *j, const builtin *table, value name); // or NULL
// These refuse a name that is in no table.
const builtin *gr_jinja_filter_named(interpreter *j, value name);
const builtin *gr_jinja_test_named(interpreter *j, value name);
const builtin *gr_jinja_function_named(interpreter *j, value name);

// ---- methods.c

value gr_jinja_method_of(interpreter *j, value self, value name); // a FUNCTION, UNDEFINED or ABSENT
const builtin *gr_jinja_method_named(interpreter *j, value self, value name);

// ---- format.c

value gr_jinja_format_percent(interpreter *j, value format, value values);   // "%s" % values
value gr_jinja_format_braces(interpreter *j, value format, arguments given); // "{}".format(given)
value gr_jinja_format_now(interpreter *j, value format);                     // strftime_now("%Y")
