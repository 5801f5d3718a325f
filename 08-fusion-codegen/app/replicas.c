// Small records cross the group as tensors.
#include "app/replicas.h"

#include "base/alloc.h"
#include "base/hash.h"

#include <gradus/ops.h>

#include <inttypes.h>
#include <string.h>

typedef struct plan {
    int64_t steps, first;
    char recipe[sizeof((training){0}).recipe];
} plan;

static void announce(const training *self) {
    const gr_team *team = self->group->team;
    const gr_collective *near = team->collective, *far = team->world->collective;
    say(self->session, "%d replicas, which sum their gradients by %s%s%s",
        gr_group_size(self->group), near ? near->name : "", near && far ? " and " : "",
        far ? far->name : "");
    if (team->why_not_nccl.status != GR_OK)
        say(self->session, "cannot use NCCL: %s", team->why_not_nccl.message);
}

// An adapter's base is not sent, so each replica has read its own.
static bool shares_base(training *self) {
    char *text = gr_make_fingerprint(self->adapted);
    unsigned own = text ? fingerprint(text, strlen(text)) : 0, leading = own;
    gr_free(text);
    return gr_broadcast_bytes(self->group, &leading, sizeof leading) &&
           (own == leading ||
            gr_fail(self->session->error, GR_INVALID,
                    "its --model has other weights than rank 0's; give each the same files"));
}

bool join_replicas(training *self) {
    if (gr_group_size(self->group) == 1)
        return true;
    plan leading = {self->steps, self->first, ""};
    memcpy(leading.recipe, self->recipe, sizeof leading.recipe);
    if (!gr_broadcast_bytes(self->group, &leading, sizeof leading))
        return false;
    if (leading.steps != self->steps || strcmp(leading.recipe, self->recipe) != 0)
        return gr_fail(self->session->error, GR_INVALID,
                       "it has %" PRId64 " steps with %s, and rank 0 has %" PRId64
                       " with %s; give each the same files and options",
                       self->steps, self->recipe, leading.steps, leading.recipe);
    self->first = leading.first;
    if (gr_group_replicate(self->group, self->optimizer) != GR_OK ||
        (self->adapted && !shares_base(self)))
        return false;
    announce(self);
    return true;
}

static uint64_t hash_weights(const training *self) {
    uint64_t hash = 0;
    for (int i = 0; i < gr_module_size(self->trained); i++) {
        gr_tensor *weights = gr_module_parameter(self->trained, i);
        float *values = gr_read_floats(weights);
        if (values)
            hash = gr_hash(hash, values, (size_t)gr_count(weights) * sizeof *values);
        gr_free(values);
    }
    return hash;
}

typedef struct card {
    char device[32], weights[17];
} card;

// Each fills in its own row of a table of zeros, a byte to an element, and an all-reduce gives
// everyone all rows.
void describe_replicas(training *self) {
    session *s = self->session;
    int size = gr_group_size(self->group);
    if (size == 1 || !s->chosen.json)
        return;
    card own = {0};
    snprintf(own.device, sizeof own.device, "%s", gr_device_name(s->context));
    snprintf(own.weights, sizeof own.weights, "%016" PRIx64, hash_weights(self));
    card *all = take_memory(s, size, sizeof *all);
    if (!all)
        return;
    all[gr_group_rank(self->group)] = own;

    gr_scope scope = gr_scope_begin(s->context);
    gr_tensor *table = gr_cast(gr_from(s->context, GR_U8, GR_SHAPE(size, sizeof own), all), GR_F32);
    gr_group_sum(self->group, table);
    gr_read(gr_cast(table, GR_U8), all, (size_t)size * sizeof own);
    gr_scope_end(scope);
    self->replicas = json_array();
    for (int i = 0; i < size; i++)
        json_array_append_new(self->replicas, json_pack("{ss ss}", "device", all[i].device,
                                                        "weights", all[i].weights));
    gr_free(all);
}
