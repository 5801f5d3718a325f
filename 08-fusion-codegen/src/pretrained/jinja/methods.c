// The methods of Python's strings, dicts and lists.
#include "builtins.h"
#include "characters.h"

// ---- Strings

static value strip(interpreter *j, const call *c) {
    return gr_jinja_strip(j, c->self, c->at[0], (side)c->variant);
}

static value split(interpreter *j, const call *c) {
    return gr_jinja_split(j, c->self, c->at[0], gr_jinja_need_integer(j, c->at[1], -1));
}

static value backward(interpreter *j, value v) {
    return is_given(v) ? gr_jinja_slice(j, v, empty(NONE), empty(NONE), integer(-1)) : v;
}

static value split_from_right(interpreter *j, const call *c) {
    int64_t most = gr_jinja_need_integer(j, c->at[1], -1);
    value found = gr_jinja_split(j, backward(j, c->self), backward(j, c->at[0]), most),
          parts = empty(LIST);
    for (size_t i = found.size; i > 0; i--)
        gr_jinja_push(j, &parts, backward(j, found.items[i - 1]));
    return parts;
}

static value split_lines(interpreter *j, const call *c) {
    return gr_jinja_split_lines(j, c->self);
}

static bool has_at(interpreter *j, value text, value part, side where) {
    if (gr_jinja_need_string(j, part).size > text.size)
        return false;
    const char *start = where == LEFT ? text.text : end_of(text) - part.size;
    return gr_jinja_same_text(j, span(start, start + part.size), part);
}

static value has_affix(interpreter *j, const call *c) {
    const value *parts = c->at[0].kind == TUPLE ? c->at[0].items : c->at;
    size_t count = c->at[0].kind == TUPLE ? c->at[0].size : 1;
    gr_jinja_spend(j, count);
    for (size_t i = 0; i < count; i++)
        if (has_at(j, c->self, parts[i], (side)c->variant))
            return boolean(true);
    return boolean(false);
}

static value remove_affix(interpreter *j, const call *c) {
    size_t cut = has_at(j, c->self, c->at[0], (side)c->variant) ? c->at[0].size : 0;
    return c->variant == LEFT ? span(c->self.text + cut, end_of(c->self))
                              : span(c->self.text, end_of(c->self) - cut);
}

static value find(interpreter *j, const call *c) {
    const char *found =
        gr_jinja_search(j, c->self, c->self.text, gr_jinja_need_string(j, c->at[0]));
    return integer(found ? (int64_t)gr_jinja_count_characters(j, span(c->self.text, found)) : -1);
}

static value count_parts(interpreter *j, const call *c) {
    if (gr_jinja_need_string(j, c->at[0]).size == 0)
        return integer((int64_t)gr_jinja_count_characters(j, c->self) + 1);
    return integer((int64_t)gr_jinja_split(j, c->self, c->at[0], -1).size - 1);
}

static value replace(interpreter *j, const call *c) {
    value old = gr_jinja_need_string(j, c->at[0]), replacement = gr_jinja_need_string(j, c->at[1]);
    return gr_jinja_replace(j, c->self, old, replacement, gr_jinja_need_integer(j, c->at[2], -1));
}

static value change_case(interpreter *j, const call *c) {
    return gr_jinja_change_case(j, c->self, (letter_case)c->variant);
}

static value join(interpreter *j, const call *c) {
    value strings = gr_jinja_items_of(j, c->at[0]);
    for (size_t i = 0; i < strings.size; i++)
        if (!is_text(strings.items[i]))
            gr_jinja_cannot(j, "join", strings.items[i]);
    return gr_jinja_join(j, strings, c->self);
}

static value format(interpreter *j, const call *c) {
    return gr_jinja_format_braces(j, c->self, c->given);
}

static const builtin string_methods[] = {
    {"strip", strip, "chars?", BOTH},
    {"lstrip", strip, "chars?", LEFT},
    {"rstrip", strip, "chars?", RIGHT},
    {"split", split, "sep? maxsplit?", 0},
    {"rsplit", split_from_right, "sep? maxsplit?", 0},
    {"splitlines", split_lines, "", 0},
    {"startswith", has_affix, "prefix", LEFT},
    {"endswith", has_affix, "suffix", RIGHT},
    {"removeprefix", remove_affix, "prefix", LEFT},
    {"removesuffix", remove_affix, "suffix", RIGHT},
    {"find", find, "sub", 0},
    {"count", count_parts, "sub", 0},
    {"replace", replace, "old new count?", 0},
    {"lower", change_case, "", LOWER},
    {"upper", change_case, "", UPPER},
    {"capitalize", change_case, "", CAPITALIZED},
    {"title", change_case, "", TITLE_METHOD},
    {"join", join, "iterable", 0},
    {"format", format, "*", 0},
    {0},
};

// ---- Dicts, lists and loops

static value get(interpreter *j, const call *c) {
    value found = gr_jinja_find_key(j, c->self, c->at[0]);
    return found.kind != ABSENT ? found : c->at[1].kind != ABSENT ? c->at[1] : empty(NONE);
}

enum { KEYS, VALUES, PAIRS };

static value view(interpreter *j, const call *c) {
    if (c->variant == PAIRS)
        return as_kind(VIEW, c->self);
    value halves = empty(VIEW);
    for (size_t i = 0; i < c->self.size; i++)
        gr_jinja_push(j, &halves, c->self.items[i].items[c->variant]);
    return halves;
}

static const builtin dict_methods[] = {
    {"get", get, "key default?", 0},
    {"items", view, "", PAIRS},
    {"keys", view, "", KEYS},
    {"values", view, "", VALUES},
    {0},
};

static value index_of(interpreter *j, const call *c) {
    gr_jinja_spend(j, c->self.size);
    for (size_t i = 0; i < c->self.size; i++)
        if (gr_jinja_equal(j, c->self.items[i], c->at[0]))
            return integer((int64_t)i);
    gr_jinja_fail(j, "`index` did not find the item");
}

static value cycle(interpreter *j, const call *c) {
    if (c->given.positional == 0 || c->given.keywords.size > 0)
        gr_jinja_fail(j, "`cycle` needs a list of values");
    return c->given.values[c->self.loop->index % c->given.positional];
}

static const builtin array_methods[] = {{"index", index_of, "value", 0}, {0}};
static const builtin loop_methods[] = {{"cycle", cycle, "*", 0}, {0}};

// ---- Finding one

// A template can tell that an attribute exists without calling it, so all of Python's are named.
static const struct {
    const builtin *methods;
    const char *others;   // which are refused when they are called
    const char *changing; // which the sandbox hides, since they would change the value
    const char *fields;   // which are refused at once
} attributes[FUNCTION + 1] = {
    [STRING] = {string_methods,
                .others = "casefold center encode expandtabs format_map index isalnum isalpha "
                          "isascii isdecimal isdigit isidentifier islower isnumeric isprintable "
                          "isspace istitle isupper ljust maketrans partition rfind rindex rjust "
                          "rpartition swapcase translate zfill"},
    [DICT] = {dict_methods, "copy fromkeys", .changing = "clear pop popitem setdefault update"},
    [LIST] = {array_methods, "copy count",
              .changing = "append clear extend insert pop remove reverse sort"},
    [TUPLE] = {array_methods, .others = "count"},
    [LOOP] = {loop_methods, .others = "changed"},
    [RANGE] = {.others = "count index", .fields = "start step stop"},
    [VIEW] = {.fields = "isdisjoint mapping"},
    [GENERATOR] = {.fields = "close send throw"},
    [MACRO] = {.fields = "arguments caller catch_kwargs catch_varargs explicit_caller name"},
    [INTEGER] = {.fields = "as_integer_ratio bit_count bit_length conjugate denominator from_bytes "
                           "imag is_integer numerator real to_bytes"},
    [REAL] = {.fields = "as_integer_ratio conjugate fromhex hex imag is_integer real"},
    [FUNCTION] = {.fields = "fromkeys"},
};

static bool is_among(value name, const char *words) {
    for (const char *at = words; at && *at; at += strspn(at, " ")) {
        value word = span(at, at + strcspn(at, " "));
        if (word.size == name.size && memcmp(word.text, name.text, name.size) == 0)
            return true;
        at = end_of(word);
    }
    return false;
}

static const builtin *find_method(interpreter *j, value self, value name) {
    const builtin *table = attributes[self.kind].methods;
    return table ? gr_jinja_find_builtin(j, table, name) : NULL;
}

value gr_jinja_method_of(interpreter *j, value self, value name) {
    value_kind kind = is_whole(self) ? INTEGER : self.kind;
    if (is_among(name, attributes[kind].fields))
        gr_jinja_refuse(j, "the attribute `%.*s` of %s", QUOTED(name), gr_jinja_kind_name(self));
    bool hidden = is_among(name, attributes[kind].changing);
    if (!hidden && !find_method(j, self, name) && !is_among(name, attributes[kind].others))
        return empty(ABSENT);
    value *kept = gr_jinja_allocate(j, 1, sizeof *kept);
    *kept = self;
    return (value){
        .kind = hidden ? UNDEFINED : FUNCTION, .size = name.size, .text = name.text, .self = kept};
}

const builtin *gr_jinja_method_named(interpreter *j, value self, value name) {
    const builtin *method = find_method(j, self, name);
    if (!method)
        gr_jinja_refuse(j, "the method `%.*s` of %s", QUOTED(name), gr_jinja_kind_name(self));
    return method;
}
