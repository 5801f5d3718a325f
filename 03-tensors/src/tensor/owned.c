// A doubly linked list, so that any item can leave early.
#include "tensor/owned.h"

void gr_own(gr_owned **list, gr_owned *item, void (*destroy)(gr_owned *self)) {
    *item = (gr_owned){*list, list, destroy};
    if (*list)
        (*list)->link = &item->next;
    *list = item;
}

void gr_disown(gr_owned *item) {
    *item->link = item->next;
    if (item->next)
        item->next->link = item->link;
    item->destroy(item);
}

void gr_disown_all(gr_owned **list) {
    while (*list)
        gr_disown(*list);
}
