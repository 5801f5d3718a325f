// Growing text.
#include "base/string_buffer.h"

#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static char *make_room(gr_string_buffer *buffer, size_t count) {
    char *text = buffer->failed
                     ? NULL
                     : gr_grow(buffer->text, &buffer->capacity, buffer->size + count + 1, 1);
    buffer->failed = !text;
    if (!text)
        return NULL;
    buffer->text = text;
    buffer->size += count;
    text[buffer->size] = '\0';
    return text + buffer->size - count;
}

void gr_string_printf(gr_string_buffer *buffer, const char *format, ...) {
    va_list values, again;
    va_start(values, format);
    va_copy(again, values);
    size_t count = (size_t)vsnprintf(NULL, 0, format, values);
    char *room = make_room(buffer, count);
    if (room)
        vsnprintf(room, count + 1, format, again);
    va_end(again);
    va_end(values);
}

void gr_string_append(gr_string_buffer *buffer, const void *bytes, size_t count) {
    char *room = make_room(buffer, count);
    if (room && count)
        memcpy(room, bytes, count);
}

void gr_string_clear(gr_string_buffer *buffer) {
    buffer->size = 0;
    buffer->failed = false;
    make_room(buffer, 0);
}

void gr_string_free(gr_string_buffer *buffer) {
    gr_free(buffer->text);
    *buffer = (gr_string_buffer){0};
}

bool gr_string_ok(const gr_string_buffer *buffer, gr_error *error) {
    return !buffer->failed || gr_no_memory(error);
}
