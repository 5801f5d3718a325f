// Python's values, as far as a template can tell them apart. Only a namespace ever changes, so
// values are copied freely and share their contents.
#pragma once

#include "budget.h"

#include <stdint.h>
#include <string.h>

typedef enum value_kind {
    ABSENT,    // no value at all, such as an argument that was left out
    UNDEFINED, // a name that was not found: prints as nothing, and fails in arithmetic
    NONE,
    BOOLEAN,
    INTEGER,
    REAL,
    STRING, // valid UTF-8, with no zero at its end
    MARKUP, // a string that went through `safe`
    LIST,
    TUPLE,
    DICT,      // its items are tuples of a key and a value, in the order of insertion
    VIEW,      // from a dict's keys(), values() or items()
    GENERATOR, // from `map`, `select` and their like: it has no length, and is always true
    RANGE,
    NAMESPACE,
    LOOP,
    MACRO,
    FUNCTION, // a global function, or a method with its `self`
} value_kind;

typedef struct value {
    value_kind kind;
    size_t size; // bytes of text, or items
    union {
        int64_t integer; // also a BOOLEAN, and the start of a RANGE
        double real;
        const char *text; // also the name of an UNDEFINED or a FUNCTION
        const struct value *items;
        struct scope *scope; // a NAMESPACE's variables, or where a MACRO was defined
        struct loop *loop;
    };
    union {
        struct room *room; // where text or items can grow, if anywhere
        int64_t step;      // of a RANGE
        bool *used;        // whether a GENERATOR has been gone through
        const struct node *macro;
        const struct value *self; // of a method, which is UNDEFINED if the sandbox hides it
    };
} value;

// For printf's "%.*s".
#define QUOTED(string) (int)((string).size < 100 ? (string).size : 100), (string).text

static inline value boolean(bool truth) {
    return (value){.kind = BOOLEAN, .integer = truth};
}

static inline value integer(int64_t number) {
    return (value){.kind = INTEGER, .integer = number};
}

static inline value real(double number) {
    return (value){.kind = REAL, .real = number};
}

static inline value span(const char *start, const char *end) {
    return (value){.kind = STRING, .size = (size_t)(end - start), .text = start};
}

static inline value string(const char *text) {
    return span(text, text + strlen(text));
}

static inline value empty(value_kind kind) {
    static const value nothing;
    return (value){.kind = kind, .items = &nothing};
}

static inline value as_kind(value_kind kind, value v) {
    v.kind = kind;
    return v;
}

static inline value undefined(value name) {
    return (value){.kind = UNDEFINED, .size = name.size, .text = name.text};
}

static inline bool is_whole(value v) {
    return v.kind == BOOLEAN || v.kind == INTEGER;
}

static inline bool is_number(value v) {
    return is_whole(v) || v.kind == REAL;
}

static inline bool is_text(value v) {
    return v.kind == STRING || v.kind == MARKUP;
}

static inline bool is_array(value v) {
    return v.kind == LIST || v.kind == TUPLE;
}

// Python's functions mostly take None for an argument that was left out.
static inline bool is_given(value v) {
    return v.kind != ABSENT && v.kind != NONE;
}

static inline bool spells(value text, const char *word) {
    return text.size == strlen(word) && memcmp(text.text, word, text.size) == 0;
}

static inline const char *end_of(value text) {
    return text.text + text.size;
}

static inline double real_of(value number) {
    return number.kind == REAL ? number.real : (double)number.integer;
}

// Of a RANGE, or of a value with items.
static inline value item_at(value v, size_t i) {
    return v.kind == RANGE ? integer(v.integer + (int64_t)i * v.step) : v.items[i];
}

// ---- value.c

// These lengthen `*v`, and leave its copies as they were.
void gr_jinja_append(interpreter *j, value *v, value more); // text to text, or items to items
void gr_jinja_push(interpreter *j, value *v, value item);
value gr_jinja_pair(interpreter *j, value first, value second);

bool gr_jinja_can_be_key(interpreter *j, value v);
value gr_jinja_find_key(interpreter *j, value dict, value key);            // or ABSENT
void gr_jinja_put_key(interpreter *j, value *dict, value key, value item); // of a dict being built

const char *gr_jinja_kind_name(value v);
// Fails with "cannot <verb> a list", or with "`x` is undefined".
_Noreturn void gr_jinja_cannot(interpreter *j, const char *verb, value v);
value gr_jinja_need_string(interpreter *j, value v);
int64_t gr_jinja_need_integer(interpreter *j, value v, int64_t if_absent);

bool gr_jinja_is_true(value v);
bool gr_jinja_same_text(interpreter *j, value a, value b);
bool gr_jinja_equal(interpreter *j, value a, value b);
typedef enum order { LESS = 1, SAME = 2, GREATER = 4, UNORDERED = 8 } order; // NaN is the last
order gr_jinja_compare(interpreter *j, value a, value b);

// What a loop over `v` would meet, as a list: items, characters or keys.
value gr_jinja_items_of(interpreter *j, value v);
value gr_jinja_generator(interpreter *j, value list);
// The items, in the order of their keys. Those with equal keys keep theirs.
value gr_jinja_sorted(interpreter *j, value items, value keys, bool reverse);

// ---- print.c

value gr_jinja_str(interpreter *j, value v);

typedef struct json_style {
    value indent; // a string, or ABSENT for one line
    value comma, colon;
    bool ensure_ascii, sort_keys;
} json_style;

value gr_jinja_json(interpreter *j, value v, const json_style *style);
