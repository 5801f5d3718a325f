// One thread at a time in a context. A second one is turned away before it can touch anything.
#include "tensor/core.h"

#include <pthread.h>

static uintptr_t this_thread(void) {
    return (uintptr_t)pthread_self();
}

static bool is_inside(const gr_context *context) {
    return context->claimant == this_thread();
}

bool gr_is_contested(const gr_context *context) {
    return context->contested && !is_inside(context);
}

bool gr_claim_to_close(gr_context *context) {
    if (!is_inside(context) &&
        !atomic_compare_exchange_strong(&context->claimant, &(uintptr_t){0}, this_thread())) {
        context->contested = true;
        return false;
    }
    context->claims++;
    return true;
}

bool gr_claim(gr_context *context) {
    return context && !gr_is_contested(context) && gr_claim_to_close(context);
}

void gr_unclaim(gr_context *context) {
    if (--context->claims == 0)
        atomic_store_explicit(&context->claimant, 0, memory_order_release);
}

void gr_destroy_in(gr_context *context, gr_owned *item) {
    if (gr_claim(context)) {
        gr_disown(item);
        gr_unclaim(context);
    }
}
