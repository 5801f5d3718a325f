// A list of things that end with their owner: a context's storage and modules, a module's layers.
#pragma once

// The first member of whatever is owned.
typedef struct gr_owned {
    struct gr_owned *next, **link; // `link` is the pointer that points here
    void (*destroy)(struct gr_owned *self);
} gr_owned;

void gr_own(gr_owned **list, gr_owned *item, void (*destroy)(gr_owned *self));

// Takes the item off its list and destroys it.
void gr_disown(gr_owned *item);

// Destroys all items, the newest first.
void gr_disown_all(gr_owned **list);
