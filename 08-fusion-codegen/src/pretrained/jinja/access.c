// Reaches into a value. `v.name` tries Python's attribute and then the item, and `v[name]` the item
// and then the attribute. So `schema.items` is a dict's method even if there is such a key.
#include "builtins.h"
#include "characters.h"

// These two return ABSENT if there is none.
static value own_attribute(interpreter *j, value v, value name) {
    if (v.kind == NAMESPACE)
        return gr_jinja_look_up(j, v.scope, name);
    value found = v.kind == LOOP ? gr_jinja_loop_attribute(j, v.loop, name) : empty(ABSENT);
    return found.kind != ABSENT ? found : gr_jinja_method_of(j, v, name);
}

static value own_item(interpreter *j, value v, value key) {
    if (v.kind == DICT)
        return gr_jinja_can_be_key(j, key) ? gr_jinja_find_key(j, v, key) : empty(ABSENT);
    if (!is_whole(key) || !(v.kind == STRING || is_array(v) || v.kind == RANGE))
        return empty(ABSENT);

    int64_t length = (int64_t)(v.kind == STRING ? gr_jinja_count_characters(j, v) : v.size);
    int64_t index = key.integer < 0 ? key.integer + length : key.integer;
    if (index < 0 || index >= length)
        return empty(ABSENT);
    if (v.kind != STRING)
        return item_at(v, (size_t)index);
    const char *at = gr_jinja_skip_characters(j, v.text, (size_t)index);
    return span(at, after(at));
}

static void check_reachable(interpreter *j, value v) {
    if (v.kind == UNDEFINED || v.kind == MARKUP)
        gr_jinja_cannot(j, "look into", v);
}

static value or_undefined(value found, value key) {
    if (found.kind != ABSENT)
        return found;
    return is_text(key) ? undefined(key) : empty(UNDEFINED);
}

value gr_jinja_attribute(interpreter *j, value v, value name) {
    check_reachable(j, v);
    value found = own_attribute(j, v, name);
    return or_undefined(found.kind == ABSENT ? own_item(j, v, name) : found, name);
}

value gr_jinja_subscript(interpreter *j, value v, value key) {
    check_reachable(j, v);
    value found = own_item(j, v, key);
    return or_undefined(found.kind == ABSENT && is_text(key) ? own_attribute(j, v, key) : found,
                        key);
}

// A negative bound counts from the end. Going backward, -1 then stands for "before the first".
static int64_t place_of(interpreter *j, value bound, int64_t length, bool backward, bool is_start) {
    int64_t lowest = backward ? -1 : 0, highest = lowest + length;
    if (!is_given(bound))
        return is_start == backward ? highest : lowest;
    int64_t place = gr_jinja_need_integer(j, bound, 0);
    place += place < 0 ? length : 0;
    return place < lowest ? lowest : place > highest ? highest : place;
}

value gr_jinja_slice(interpreter *j, value v, value start, value stop, value step) {
    if (v.kind == RANGE)
        gr_jinja_refuse(j, "slicing a range");
    if (v.kind != STRING && !is_array(v))
        gr_jinja_cannot(j, "slice", v);
    int64_t stride = is_given(step) ? gr_jinja_need_integer(j, step, 1) : 1;
    if (stride == 0)
        gr_jinja_fail(j, "a slice's step is zero");
    int64_t length = (int64_t)(v.kind == STRING ? gr_jinja_count_characters(j, v) : v.size);
    int64_t from = place_of(j, start, length, stride < 0, true);
    int64_t to = place_of(j, stop, length, stride < 0, false);
    size_t count = (size_t)count_strides(from, to, stride);

    if (stride == 1 && v.kind == STRING) {
        const char *first = gr_jinja_skip_characters(j, v.text, (size_t)from);
        return span(first, gr_jinja_skip_characters(j, first, count));
    }
    if (stride == 1)
        return (value){.kind = v.kind, .size = count, .items = v.items + from};

    value items = gr_jinja_items_of(j, v), taken = empty(LIST);
    for (size_t i = 0; i < count; i++)
        gr_jinja_push(j, &taken, items.items[from + (int64_t)i * stride]);
    return v.kind == STRING ? gr_jinja_join(j, taken, string("")) : as_kind(v.kind, taken);
}
