// Text to ids and back. A pattern cuts the text into words. Each word starts as its bytes, and the
// neighbours that were most common in training are merged, until no pair is left that ever was.
#include "pretrained/tokenizer.h"

#include "base/alloc.h"
#include "base/text.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

// Unicode's white space. PCRE2's own \s has one character more.
#define SPACE "\\t-\\r\\x{85}\\p{Z}"
static const char words[] =
    "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^" SPACE "\\p{L}\\p{N}]+"
    "|[" SPACE "]+(?![^" SPACE "])|[" SPACE "]+";

bool gr_push_id(gr_ids *ids, int32_t id) {
    int32_t *items = gr_grow(ids->items, &ids->capacity, ids->count + 1, sizeof *items);
    if (items)
        (ids->items = items)[ids->count++] = id;
    return items != NULL;
}

// ---- Spelling. A byte that prints stands for itself, and the 68 others count up from U+0100.

static int letter_of(int byte) {
    if (byte <= ' ')
        return 256 + byte;
    return byte >= 127 && byte <= 160 ? 289 + byte - 127 : byte == 173 ? 323 : byte;
}

static int byte_of(int letter) {
    return letter < 256 ? letter : letter < 289 ? letter - 256 : letter < 323 ? letter - 162 : 173;
}

void gr_decode(const gr_tokenizer *self, int32_t id, gr_string_buffer *bytes) {
    const char *spelling = self->spellings[id] ? self->spellings[id] : "";
    bool special = json_object_get(self->specials, spelling) != NULL;
    for (const unsigned char *at = (const unsigned char *)spelling; *at; at++) {
        unsigned char byte = *at;
        if (!special && byte >= 0xC2 && byte <= 0xC5)
            byte = (unsigned char)byte_of((byte & 31) << 6 | (*++at & 63));
        gr_string_append(bytes, &byte, 1);
    }
}

// How many of the bytes could be the start of a character, if the right ones followed.
static size_t hopeful_length(const char *bytes, size_t count) {
    size_t length = count < 3 ? count : 3;
    for (; length > 0; length--) {
        char low[] = "\x80\x80\x80\x80", high[] = "\xBF\xBF\xBF\xBF";
        if (gr_character_length(memcpy(low, bytes, length)) > length ||
            gr_character_length(memcpy(high, bytes, length)) > length)
            break;
    }
    return length;
}

void gr_take_characters(gr_string_buffer *bytes, bool at_end, gr_string_buffer *text) {
    size_t at = 0;
    while (at < bytes->size) {
        size_t length = gr_character_length(bytes->text + at);
        size_t hopeful = length ? 0 : hopeful_length(bytes->text + at, bytes->size - at);
        if (at + hopeful == bytes->size && !at_end)
            break;
        gr_string_append(text, length ? bytes->text + at : GR_REPLACEMENT_CHARACTER,
                         length ? length : 3);
        at += length ? length : hopeful ? hopeful : 1;
    }
    if (at)
        memmove(bytes->text, bytes->text + at, (bytes->size -= at) + 1);
}

// ---- Merging

static int by_pair(const void *first, const void *second) {
    const gr_merge *a = first, *b = second;
    return a->left != b->left ? a->left - b->left : a->right - b->right;
}

// The pieces of a word are a linked list, in the places of their first bytes.
typedef struct piece {
    int32_t id; // −1 once it has been merged into the one before
    uint32_t previous, next;
} piece;

// The places of one merge are mostly found from left to right. They then wait in a queue.
typedef struct ticket {
    uint32_t place, next; // tickets count from 1
} ticket;

typedef struct candidate {
    const gr_merge *merge;
    uint32_t place, ticket;
} candidate;

// The heads of the queues are a heap, since a word can be as long as the text: think of a line of
// dashes. It stays small enough for the cache, which a heap of all the places would not.
typedef struct merger {
    const gr_tokenizer *tokenizer;
    piece *pieces;
    ticket *tickets;
    uint32_t *last_tickets; // of each merge's latest queue, or 0
    candidate *heap;
    uint32_t length, issued, waiting;
    size_t piece_capacity, ticket_capacity, heap_capacity;
} merger;

static bool comes_first(candidate a, candidate b) {
    return a.merge->rank != b.merge->rank ? a.merge->rank < b.merge->rank : a.place < b.place;
}

static void offer(merger *m, uint32_t place) {
    const gr_merge *merges = m->tokenizer->merges;
    if (place >= m->length || m->pieces[place].next == m->length || !merges)
        return;
    gr_merge pair = {.left = m->pieces[place].id, .right = m->pieces[m->pieces[place].next].id};
    const gr_merge *merge = bsearch(&pair, merges, m->tokenizer->merge_count, sizeof pair, by_pair);
    if (!merge)
        return;
    candidate added = {merge, place, ++m->issued};
    uint32_t last = m->last_tickets[merge - merges];
    m->tickets[m->last_tickets[merge - merges] = added.ticket] = (ticket){place, 0};
    if (last && m->tickets[last].place <= place) {
        m->tickets[last].next = added.ticket;
        return;
    }
    size_t at = m->waiting++;
    for (; at > 0 && comes_first(added, m->heap[(at - 1) / 2]); at = (at - 1) / 2)
        m->heap[at] = m->heap[(at - 1) / 2];
    m->heap[at] = added;
}

// Its place in the heap goes to the next in its queue, or else to the heap's last.
static candidate take_first(merger *m) {
    candidate first = m->heap[0];
    uint32_t next = m->tickets[first.ticket].next;
    uint32_t *last = &m->last_tickets[first.merge - m->tokenizer->merges];
    *last = *last == first.ticket ? 0 : *last;
    candidate heir =
        next ? (candidate){first.merge, m->tickets[next].place, next} : m->heap[--m->waiting];
    size_t at = 0;
    for (size_t child = 1; child < m->waiting; at = child, child = 2 * at + 1) {
        child += child + 1 < m->waiting && comes_first(m->heap[child + 1], m->heap[child]);
        if (!comes_first(m->heap[child], heir))
            break;
        m->heap[at] = m->heap[child];
    }
    m->heap[at] = heir;
    return first;
}

static void merge_all(merger *m) {
    for (size_t place = 0; place < m->length; place++)
        offer(m, place);
    while (m->waiting > 0) {
        candidate best = take_first(m);
        piece *left = &m->pieces[best.place], *right = &m->pieces[left->next];
        if (left->id != best.merge->left || right->id != best.merge->right)
            continue; // one of the two has gone into another merge since
        left->id = best.merge->joined;
        right->id = -1;
        left->next = right->next;
        m->pieces[left->next].previous = best.place;
        offer(m, left->previous);
        offer(m, best.place);
    }
}

// Each place is offered once, and each merge offers two more.
static bool make_room(merger *m, size_t length) {
    if (length > UINT32_MAX / 3)
        return false;
    piece *pieces = gr_grow(m->pieces, &m->piece_capacity, length + 1, sizeof *pieces);
    ticket *tickets = gr_grow(m->tickets, &m->ticket_capacity, 3 * length, sizeof *tickets);
    candidate *heap = gr_grow(m->heap, &m->heap_capacity, 2 * length, sizeof *heap);
    m->pieces = pieces ? pieces : m->pieces;
    m->tickets = tickets ? tickets : m->tickets;
    m->heap = heap ? heap : m->heap;
    return pieces && tickets && heap;
}

static bool encode_word(merger *m, const char *word, size_t length, gr_ids *ids) {
    if (!make_room(m, length))
        return false;
    piece *pieces = m->pieces;
    m->length = (uint32_t)length;
    m->issued = 0;
    for (uint32_t i = 0; i <= length; i++)
        pieces[i] =
            (piece){i < length ? m->tokenizer->byte_ids[(unsigned char)word[i]] : -1, i - 1, i + 1};
    merge_all(m);
    for (size_t i = 0; i < length; i = pieces[i].next)
        if (!gr_push_id(ids, pieces[i].id))
            return false;
    return true;
}

// ---- Cutting

static bool encode_plain(merger *m, const char *text, size_t length, gr_ids *ids) {
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    bool ok = match != NULL;
    for (size_t at = 0, end; ok && at < length; at = end) {
        // Some branch of the pattern takes any character, so this can only lack memory.
        ok = pcre2_match(m->tokenizer->pattern, (PCRE2_SPTR)text, length, at, PCRE2_NO_UTF_CHECK,
                         match, NULL) > 0;
        end = pcre2_get_ovector_pointer(match)[1];
        ok = ok && encode_word(m, text + at, end - at, ids);
    }
    pcre2_match_data_free(match);
    return ok;
}

// Of the sorted texts from `low` to `high`, the first whose byte at `depth` is at least `byte`.
static size_t first_from(const char *const *texts, size_t low, size_t high, size_t depth,
                         int byte) {
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((unsigned char)texts[middle][depth] < byte)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// The longest special token that `text` starts with, or "". Each byte narrows down the candidates.
static const char *special_at(const gr_tokenizer *self, const char *text) {
    const char *longest = "", *const *sorted = self->sorted_specials;
    size_t low = 0, high = json_object_size(self->specials);
    for (size_t depth = 0; low < high && text[depth]; depth++) {
        low = first_from(sorted, low, high, depth, (unsigned char)text[depth]);
        high = first_from(sorted, low, high, depth, (unsigned char)text[depth] + 1);
        if (low < high && !sorted[low][depth + 1])
            longest = sorted[low];
    }
    return longest;
}

bool gr_encode(const gr_tokenizer *self, const char *text, gr_ids *ids, gr_error *error) {
    merger m = {self, .last_tickets = gr_alloc(self->merge_count, sizeof(uint32_t))};
    bool ok = m.last_tickets != NULL;
    while (ok && *text) {
        size_t plain = 0;
        const char *special = "";
        while (text[plain] && !*(special = special_at(self, text + plain)))
            plain++;
        json_int_t id = json_integer_value(json_object_get(self->specials, special));
        ok = encode_plain(&m, text, plain, ids) && (!*special || gr_push_id(ids, (int32_t)id));
        text += plain + strlen(special);
    }
    gr_free(m.pieces);
    gr_free(m.tickets);
    gr_free(m.last_tickets);
    gr_free(m.heap);
    return ok || gr_no_memory(error);
}

// ---- Its life

static bool list_spellings(gr_tokenizer *self, json_t *table, gr_error *error) {
    const char *spelling;
    json_t *id;
    json_object_foreach (table, spelling, id) {
        json_int_t number = json_is_integer(id) ? json_integer_value(id) : -1;
        if (number < 0 || number >= self->size)
            return gr_fail(error, GR_FORMAT,
                           "the token \"%.40s\" is not among the model's %d; this tokenizer is "
                           "another model's",
                           spelling, self->size);
        if (strlen(spelling) > GR_LONGEST_TOKEN)
            return gr_fail(error, GR_UNSUPPORTED,
                           "the token \"%.40s\" is longer than the limit of %d bytes", spelling,
                           GR_LONGEST_TOKEN);
        if (self->spellings[number] && table == self->vocabulary)
            return gr_fail(error, GR_FORMAT, "the tokens \"%.40s\" and \"%.40s\" have the same id",
                           self->spellings[number], spelling);
        self->spellings[number] = spelling;
    }
    return true;
}

static int by_text(const void *first, const void *second) {
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

static bool sort_specials(gr_tokenizer *self, gr_error *error) {
    size_t count = 0;
    const char *special;
    json_t *id;
    self->sorted_specials =
        (const char **)gr_alloc(json_object_size(self->specials), sizeof(char *));
    if (!self->sorted_specials)
        return gr_no_memory(error);
    json_object_foreach (self->specials, special, id)
        self->sorted_specials[count++] = special;
    qsort((void *)self->sorted_specials, count, sizeof(char *), by_text);
    return true;
}

bool gr_tokenizer_prepare(gr_tokenizer *self, int32_t size, gr_error *error) {
    int fault;
    size_t place;
    self->size = size;
    self->spellings = (const char **)gr_alloc((size_t)size, sizeof(char *));
    self->pattern = pcre2_compile((PCRE2_SPTR)words, PCRE2_ZERO_TERMINATED,
                                  PCRE2_UTF | PCRE2_ANCHORED, &fault, &place, NULL);
    if (!self->spellings || !self->pattern || !self->specials)
        return gr_no_memory(error);
    for (int byte = 0; byte < 256; byte++) {
        int letter = letter_of(byte);
        char two[] = {(char)(0xC0 | letter >> 6), (char)(0x80 | (letter & 63)), 0};
        json_t *id =
            json_object_get(self->vocabulary, letter < 128 ? (char[]){(char)letter, 0} : two);
        if (!id)
            return gr_fail(error, GR_UNSUPPORTED,
                           "it has no token for byte %d, so it is not GPT-2's byte-level BPE",
                           byte);
        self->byte_ids[byte] = (int32_t)json_integer_value(id);
    }
    if (!list_spellings(self, self->vocabulary, error) ||
        !list_spellings(self, self->specials, error) || !sort_specials(self, error))
        return false;
    if (self->merges)
        qsort(self->merges, self->merge_count, sizeof *self->merges, by_pair);
    return true;
}

void gr_tokenizer_free(gr_tokenizer *self) {
    json_decref(self->vocabulary);
    json_decref(self->specials);
    gr_free((void *)self->spellings);
    gr_free((void *)self->sorted_specials);
    gr_free(self->merges);
    pcre2_code_free(self->pattern);
    *self = (gr_tokenizer){0};
}
