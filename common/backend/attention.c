// Names the operands of an attention instruction.
#include "backend/attention.h"

#include <string.h>

bool gr_attention_work_of(const gr_compound *compound, gr_attention_work *work) {
    bool backward = strcmp(compound->name, GR_ATTENTION_BACKWARD) == 0;
    if (!backward && strcmp(compound->name, GR_ATTENTION) != 0)
        return false;
    const gr_view *in = compound->in, *out = compound->out;
    const int64_t *queries = in[0].shape.sizes, *keys = in[1].shape.sizes;
    *work = (gr_attention_work){
        .backward = backward,
        .scale = compound->attributes[GR_ATTENTION_SCALE],
        .causality = (gr_causality)compound->attributes[GR_ATTENTION_CAUSALITY],
        .dtype = in[0].dtype,
        .batch = queries[0],
        .heads = queries[1],
        .key_heads = keys[1],
        .query_count = queries[2],
        .key_count = keys[2],
        .head_size = queries[3],
        .queries = &in[0],
        .keys = &in[1],
        .values = &in[2],
    };
    const gr_view *next = &in[3];
    work->out = backward ? next++ : &out[0];
    work->out_grad = backward ? next++ : NULL;
    work->log_totals = backward ? next++ : &out[1];
    work->mask = compound->attributes[GR_ATTENTION_MASKED] != 0 ? next++ : NULL;
    work->lengths = compound->attributes[GR_ATTENTION_LENGTHS] != 0 ? next : NULL;
    if (backward) {
        work->query_grad = &out[0];
        work->key_grad = &out[1];
        work->value_grad = &out[2];
    }
    return work->values->shape.sizes[3] == work->head_size;
}
