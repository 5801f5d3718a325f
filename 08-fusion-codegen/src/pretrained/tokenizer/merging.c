// The neighbours that were most common in training are merged first, until no pair is left that
// ever was.
#include "pretrained/tokenizer/merging.h"

#include "base/alloc.h"

// The pieces of a word are a linked list, in the places of their first tokens.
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
typedef struct gr_merger {
    const gr_vocabulary *vocabulary;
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
    if (place >= m->length || m->pieces[place].next == m->length)
        return;
    const gr_merge *merges = m->vocabulary->merges;
    const gr_merge *merge = gr_vocabulary_find_merge(m->vocabulary, m->pieces[place].id,
                                                     m->pieces[m->pieces[place].next].id);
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
    uint32_t *last = &m->last_tickets[first.merge - m->vocabulary->merges];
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

bool gr_merge_word(gr_merger *m, int32_t *ids, size_t *count) {
    if (*count < 2)
        return true;
    if (!make_room(m, *count))
        return false;
    m->length = (uint32_t)*count;
    m->issued = 0;
    for (uint32_t i = 0; i <= m->length; i++)
        m->pieces[i] = (piece){i < m->length ? ids[i] : -1, i - 1, i + 1};
    merge_all(m);
    *count = 0;
    for (uint32_t i = 0; i < m->length; i = m->pieces[i].next)
        ids[(*count)++] = m->pieces[i].id;
    return true;
}

gr_merger *gr_merger_create(const gr_vocabulary *vocabulary) {
    merger *m = gr_alloc(1, sizeof *m);
    uint32_t *last_tickets = m ? gr_alloc(vocabulary->merge_count, sizeof *last_tickets) : NULL;
    if (!last_tickets) {
        gr_free(m);
        return NULL;
    }
    *m = (merger){.vocabulary = vocabulary, .last_tickets = last_tickets};
    return m;
}

void gr_merger_destroy(gr_merger *m) {
    if (!m)
        return;
    gr_free(m->pieces);
    gr_free(m->tickets);
    gr_free(m->last_tickets);
    gr_free(m->heap);
    gr_free(m);
}
