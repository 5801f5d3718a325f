// Plans walks.
#include "gpu/walk.h"

#include <string.h>

int gr_bits_to_count(int64_t count) {
    return count <= 1 ? 0 : 64 - __builtin_clzll((uint64_t)count - 1);
}

// Granlund and Montgomery's division by an invariant: 2⁶⁴ + magic is 2^(64 + shift) / size,
// rounded up.
static void set_size(gr_walk_axis *axis, int64_t size) {
    __extension__ typedef unsigned __int128 wide;
    axis->size = size;
    axis->shift = gr_bits_to_count(size);
    uint64_t excess = (UINT64_C(1) << axis->shift) - (uint64_t)size;
    axis->magic = (uint64_t)(((wide)excess << 64) / (uint64_t)size) + 1;
}

// Lists the chosen axes that are longer than 1, the fastest first, and returns how many.
static int list_axes(const gr_view *view, unsigned axes, gr_walk_order order, int *list) {
    int count = 0;
    for (int axis = view->shape.rank - 1; axis >= 0; axis--) {
        if (!(axes >> axis & 1) || view->shape.sizes[axis] == 1)
            continue;
        int place = count++;
        for (; order == GR_MEMORY_ORDER && place > 0 &&
               view->strides[list[place - 1]] > view->strides[axis];
             place--)
            list[place] = list[place - 1];
        list[place] = axis;
    }
    return count;
}

static void add_slower_axis(gr_walk *walk, int64_t size, const int64_t *strides) {
    gr_walk_axis *last = &walk->axes[walk->rank > 0 ? walk->rank - 1 : 0];
    bool merges = walk->rank > 0;
    for (int view = 0; view < GR_WALK_VIEWS && merges; view++)
        merges = strides[view] == last->size * last->strides[view];
    walk->count *= size;
    if (merges) {
        set_size(last, last->size * size);
        return;
    }
    gr_walk_axis *axis = &walk->axes[walk->rank++];
    set_size(axis, size);
    memcpy(axis->strides, strides, sizeof axis->strides);
}

gr_walk gr_plan_walk(const gr_view *const *views, int count, unsigned axes, gr_walk_order order) {
    gr_walk walk = {.count = 1};
    int list[GR_MAX_RANK], rank = list_axes(views[0], axes, order, list);
    int64_t strides[GR_WALK_VIEWS] = {0};
    for (int i = 0; i < rank; i++) {
        for (int view = 0; view < count; view++)
            strides[view] = views[view]->buffer ? views[view]->strides[list[i]] : 0;
        add_slower_axis(&walk, views[0]->shape.sizes[list[i]], strides);
    }
    if (rank == 0)
        add_slower_axis(&walk, 1, strides);
    return walk;
}

void gr_walk_by_fours(gr_walk *walk) {
    gr_walk_axis *fastest = &walk->axes[0];
    walk->count = walk->count / fastest->size * (fastest->size / 4);
    set_size(fastest, fastest->size / 4);
    for (int view = 0; view < GR_WALK_VIEWS; view++)
        fastest->strides[view] *= 4;
}
