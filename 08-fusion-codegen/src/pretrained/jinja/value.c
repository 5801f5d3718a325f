// Builds, compares and goes through values.
#include "value.h"

#include "characters.h"

// The unused end of a block. A value that reaches up to `free` can grow in place, as its copies are
// shorter and never see the addition. So `text = text + piece` in a loop takes linear time.
struct room {
    char *free, *end;
};

void gr_jinja_append(interpreter *j, value *v, value more) {
    size_t unit = is_text(*v) ? 1 : sizeof(value);
    size_t held = v->size * unit, added = more.size * unit;
    spend_on_bytes(j, added);
    if (added == 0)
        return;
    if (is_text(*v) && held + added > GR_JINJA_MOST_OUTPUT)
        gr_jinja_fail(j, "the template makes more than %d MiB of text", GR_JINJA_MOST_OUTPUT >> 20);

    struct room *room = v->room;
    if (!room || room->free != v->text + held || (size_t)(room->end - room->free) < added) {
        size_t capacity = 2 * held + added + sizeof(value);
        room = gr_jinja_allocate(j, 1, sizeof *room + capacity);
        char *start = memcpy(room + 1, v->text, held);
        *room = (struct room){start + held, start + capacity};
        v->text = start;
        v->room = room;
    }
    memcpy(room->free, more.text, added);
    room->free += added;
    v->size += more.size;
}

void gr_jinja_push(interpreter *j, value *v, value item) {
    gr_jinja_append(j, v, (value){.kind = LIST, .size = 1, .items = &item});
}

value gr_jinja_pair(interpreter *j, value first, value second) {
    value *items = gr_jinja_allocate(j, 2, sizeof *items);
    items[0] = first;
    items[1] = second;
    return (value){.kind = TUPLE, .size = 2, .items = items};
}

// ---- Dicts

bool gr_jinja_can_be_key(interpreter *j, value v) {
    bool can = v.kind != LIST && v.kind != DICT && v.kind != VIEW;
    gr_jinja_descend(j);
    for (size_t i = 0; can && v.kind == TUPLE && i < v.size; i++)
        can = gr_jinja_can_be_key(j, v.items[i]);
    ascend(j);
    return can;
}

static const value *find_pair(interpreter *j, value dict, value key) {
    if (!gr_jinja_can_be_key(j, key))
        gr_jinja_cannot(j, "make a key of", key);
    gr_jinja_spend(j, dict.size / 8);
    for (size_t i = 0; i < dict.size; i++)
        if (gr_jinja_equal(j, dict.items[i].items[0], key))
            return dict.items[i].items;
    return NULL;
}

value gr_jinja_find_key(interpreter *j, value dict, value key) {
    const value *pair = find_pair(j, dict, key);
    return pair ? pair[1] : empty(ABSENT);
}

void gr_jinja_put_key(interpreter *j, value *dict, value key, value item) {
    value *pair = (value *)find_pair(j, *dict, key);
    if (pair)
        pair[1] = item;
    else
        gr_jinja_push(j, dict, gr_jinja_pair(j, key, item));
}

// ---- Kinds

const char *gr_jinja_kind_name(value v) {
    static const char *const names[] = {
        [ABSENT] = "nothing",
        [UNDEFINED] = "an undefined value",
        [NONE] = "none",
        [BOOLEAN] = "a boolean",
        [INTEGER] = "an integer",
        [REAL] = "a float",
        [STRING] = "a string",
        [MARKUP] = "a string marked `safe`",
        [LIST] = "a list",
        [TUPLE] = "a tuple",
        [DICT] = "a dict",
        [VIEW] = "a view of a dict",
        [GENERATOR] = "a generator",
        [RANGE] = "a range",
        [NAMESPACE] = "a namespace",
        [LOOP] = "`loop`",
        [MACRO] = "a macro",
        [FUNCTION] = "a function",
    };
    return names[v.kind];
}

void gr_jinja_cannot(interpreter *j, const char *verb, value v) {
    if (v.kind == UNDEFINED && v.size)
        gr_jinja_fail(j, "`%.*s` is undefined", QUOTED(v));
    if (v.kind == MARKUP || v.kind == LOOP) // Python can do more with these than is done here
        gr_jinja_refuse(j, "trying to %s %s", verb, gr_jinja_kind_name(v));
    gr_jinja_fail(j, "cannot %s %s", verb, gr_jinja_kind_name(v));
}

static _Noreturn void expected(interpreter *j, const char *what, value v) {
    if (v.kind == UNDEFINED || v.kind == MARKUP)
        gr_jinja_cannot(j, "pass", v);
    gr_jinja_fail(j, "expected %s, but got %s", what, gr_jinja_kind_name(v));
}

value gr_jinja_need_string(interpreter *j, value v) {
    if (v.kind != STRING)
        expected(j, "a string", v);
    return v;
}

int64_t gr_jinja_need_integer(interpreter *j, value v, int64_t if_absent) {
    if (v.kind == ABSENT)
        return if_absent;
    if (!is_whole(v))
        expected(j, "an integer", v);
    return v.integer;
}

// ---- Comparing

bool gr_jinja_is_true(value v) {
    if (v.kind == ABSENT || v.kind == UNDEFINED || v.kind == NONE)
        return false;
    if (is_number(v))
        return real_of(v) != 0;
    if (is_text(v) || is_array(v) || v.kind == DICT || v.kind == VIEW || v.kind == RANGE)
        return v.size > 0;
    return true;
}

bool gr_jinja_same_text(interpreter *j, value a, value b) {
    if (a.size != b.size)
        return false;
    gr_jinja_spend(j, a.size / 16);
    return memcmp(a.text, b.text, a.size) == 0;
}

static order compare_numbers(value a, value b) {
    // A double would round integers past 2^53.
    long double x = a.kind == REAL ? a.real : (long double)a.integer;
    long double y = b.kind == REAL ? b.real : (long double)b.integer;
    return x < y ? LESS : x > y ? GREATER : x == y ? SAME : UNORDERED;
}

static bool equal_items(interpreter *j, value a, value b) {
    gr_jinja_descend(j);
    bool equal = a.size == b.size;
    for (size_t i = 0; equal && i < a.size; i++) {
        value item = a.items[i];
        gr_jinja_spend(j, 1);
        equal = a.kind == DICT
                    ? gr_jinja_equal(j, item.items[1], gr_jinja_find_key(j, b, item.items[0]))
                    : gr_jinja_equal(j, item, b.items[i]);
    }
    ascend(j);
    return equal;
}

bool gr_jinja_equal(interpreter *j, value a, value b) {
    if (is_text(a) && is_text(b))
        return gr_jinja_same_text(j, a, b);
    if (is_number(a) && is_number(b))
        return compare_numbers(a, b) == SAME;
    if (a.kind != b.kind)
        return false;
    if (is_array(a) || a.kind == DICT)
        return equal_items(j, a, b);
    if (a.kind == NAMESPACE)
        return a.scope == b.scope;
    if (a.kind != UNDEFINED && a.kind != NONE)
        gr_jinja_refuse(j, "comparing %s with another", gr_jinja_kind_name(a));
    return true;
}

order gr_jinja_compare(interpreter *j, value a, value b) {
    if (is_number(a) && is_number(b))
        return compare_numbers(a, b);

    size_t shared = a.size < b.size ? a.size : b.size;
    order result = SAME;
    if (is_text(a) && is_text(b)) {
        spend_on_bytes(j, shared);
        int sign = memcmp(a.text, b.text, shared); // UTF-8 sorts as its characters do
        result = sign < 0 ? LESS : sign > 0 ? GREATER : SAME;
    } else if (is_array(a) && a.kind == b.kind) {
        gr_jinja_descend(j);
        gr_jinja_spend(j, shared);
        for (size_t i = 0; result == SAME && i < shared; i++)
            if (!gr_jinja_equal(j, a.items[i], b.items[i]))
                result = gr_jinja_compare(j, a.items[i], b.items[i]);
        ascend(j);
    } else if (a.kind == VIEW && b.kind == VIEW) {
        gr_jinja_refuse(j, "comparing the views of dicts as sets");
    } else if (a.kind == UNDEFINED || b.kind == UNDEFINED) {
        gr_jinja_cannot(j, "order", a.kind == UNDEFINED ? a : b);
    } else {
        gr_jinja_fail(j, "cannot order %s and %s", gr_jinja_kind_name(a), gr_jinja_kind_name(b));
    }
    return result != SAME || a.size == b.size ? result : a.size < b.size ? LESS : GREATER;
}

// ---- Going through

// Here the items are worked out at once. Python's come one at a time, so a second reader would find
// only what the first one left. That is refused.
value gr_jinja_generator(interpreter *j, value list) {
    bool *used = gr_jinja_allocate(j, 1, sizeof *used);
    return (value){.kind = GENERATOR, .size = list.size, .items = list.items, .used = used};
}

value gr_jinja_items_of(interpreter *j, value v) {
    value list = empty(LIST);
    switch (v.kind) {
    case UNDEFINED:
        return list;
    case STRING:
        for (const char *at = v.text; at < end_of(v); at = after(at))
            gr_jinja_push(j, &list, span(at, after(at)));
        return list;
    case DICT:
    case RANGE:
        for (size_t i = 0; i < v.size; i++)
            gr_jinja_push(j, &list, v.kind == DICT ? v.items[i].items[0] : item_at(v, i));
        return list;
    case GENERATOR:
        if (*v.used)
            gr_jinja_refuse(j, "going through a generator twice");
        *v.used = true;
        v.room = NULL;
        return as_kind(LIST, v);
    case LIST:
    case TUPLE:
    case VIEW:
        return as_kind(LIST, v);
    default:
        gr_jinja_cannot(j, "go through", v);
    }
}

// A merge sort of positions. qsort would neither be stable nor survive a failed comparison.
static void sort(interpreter *j, const value *keys, order first, size_t *positions, size_t *spare,
                 size_t count) {
    if (count < 2)
        return;
    size_t half = count / 2, left = 0, right = half;
    sort(j, keys, first, positions, spare, half);
    sort(j, keys, first, positions + half, spare, count - half);
    gr_jinja_spend(j, count);
    for (size_t i = 0; i < count; i++) {
        bool from_right = left == half;
        if (!from_right && right < count)
            from_right =
                gr_jinja_compare(j, keys[positions[right]], keys[positions[left]]) == first;
        spare[i] = positions[from_right ? right++ : left++];
    }
    memcpy(positions, spare, count * sizeof *spare);
}

value gr_jinja_sorted(interpreter *j, value items, value keys, bool reverse) {
    size_t *positions = gr_jinja_allocate(j, 2 * items.size, sizeof *positions);
    for (size_t i = 0; i < items.size; i++)
        positions[i] = i;
    sort(j, keys.items, reverse ? GREATER : LESS, positions, positions + items.size, items.size);
    value sorted = empty(LIST);
    for (size_t i = 0; i < items.size; i++)
        gr_jinja_push(j, &sorted, items.items[positions[i]]);
    return sorted;
}
