// Makes, grows, describes and frees the state of a run.
#include "app/training.h"

#include "base/alloc.h"
#include "base/hash.h"

unsigned fingerprint(const void *bytes, size_t count) {
    return (unsigned)gr_hash(0, bytes, count);
}

bool make_room_for_steps(training *self, int64_t steps) {
    size_t capacity = self->capacity;
    double *losses = gr_grow(self->losses, &capacity, (size_t)steps, sizeof *losses);
    self->losses = losses ? losses : self->losses;
    double *seconds =
        losses ? gr_grow(self->seconds, &self->capacity, (size_t)steps, sizeof *seconds) : NULL;
    self->seconds = seconds ? seconds : self->seconds;
    return seconds || gr_no_memory(self->session->error);
}

void follow(training *next, training *last) {
    *next = *last;
    next->session = last->session + 1;
    next->result = next->checkpoint = next->curve = (gr_path){""};
    last->next = next;
}

void free_training(training *self) {
    gr_free(self->order);
    gr_free(self->losses);
    gr_free(self->seconds);
    json_decref(self->replicas);
}

json_t *describe_training(const training *self) {
    const double *losses = self->losses ? self->losses + self->first : NULL;
    return json_pack("{ss sO* sI so}", "device", gr_device_name(self->session->context), "replicas",
                     self->replicas, "first_step", (json_int_t)self->first, "losses",
                     json_of_reals(losses, self->done - self->first));
}
