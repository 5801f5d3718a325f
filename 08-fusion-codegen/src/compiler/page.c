// Growing text, and a hash.
#include "compiler/page.h"

#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static char *make_room(gr_page *page, size_t count) {
    char *text =
        page->failed ? NULL : gr_grow(page->text, &page->capacity, page->size + count + 1, 1);
    page->failed = !text;
    if (!text)
        return NULL;
    page->text = text;
    page->size += count;
    text[page->size] = '\0';
    return text + page->size - count;
}

void gr_put(gr_page *page, const char *format, ...) {
    va_list values, again;
    va_start(values, format);
    va_copy(again, values);
    size_t count = (size_t)vsnprintf(NULL, 0, format, values);
    char *room = make_room(page, count);
    if (room)
        vsnprintf(room, count + 1, format, again);
    va_end(again);
    va_end(values);
}

void gr_put_bytes(gr_page *page, const void *bytes, size_t count) {
    char *room = make_room(page, count);
    if (room && count)
        memcpy(room, bytes, count);
}

void gr_page_clear(gr_page *page) {
    page->size = 0;
    page->failed = false;
    make_room(page, 0);
}

void gr_page_free(gr_page *page) {
    gr_free(page->text);
    *page = (gr_page){0};
}

bool gr_page_ok(const gr_page *page, gr_error *error) {
    return !page->failed || gr_no_memory(error);
}

// Whoever finds something by its hash compares it in full, so this need only spread well.
uint64_t gr_hash(uint64_t seed, const void *bytes, size_t count) {
    uint64_t hash = seed ^ count, word = 0;
    const char *next = bytes;
    for (; count >= sizeof word; count -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = (hash ^ hash >> 29 ^ word) * 0x9E3779B97F4A7C15U;
    }
    for (; count > 0; count--)
        hash = (hash ^ hash >> 29 ^ (unsigned char)*next++) * 0x9E3779B97F4A7C15U;
    return hash ^ hash >> 32;
}
