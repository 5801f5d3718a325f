// Issuing attention's two compound instructions, with the operands in the order of the contract.
#include "ops/attention.h"

// The mask and the lengths come last, each only if there is one.
static bool issue(gr_compound_op op, gr_tensor *const *out, gr_tensor **in, gr_scoring scoring) {
    if (scoring.mask)
        in[op.inputs++] = scoring.mask;
    if (scoring.lengths)
        in[op.inputs++] = scoring.lengths;
    double attributes[] = {[GR_ATTENTION_SCALE] = scoring.scale,
                           [GR_ATTENTION_CAUSALITY] = scoring.causality,
                           [GR_ATTENTION_MASKED] = scoring.mask != NULL,
                           [GR_ATTENTION_LENGTHS] = scoring.lengths != NULL};
    return gr_compound_into(out, &op, in, attributes);
}

// The reverse, for a definition. `last` is what follows its fixed inputs.
static gr_scoring scoring_of(gr_tensor *const *last, const double *attributes) {
    gr_scoring scoring = {.scale = attributes[GR_ATTENTION_SCALE],
                          .causality = (gr_causality)attributes[GR_ATTENTION_CAUSALITY]};
    scoring.mask = attributes[GR_ATTENTION_MASKED] != 0 ? *last++ : NULL;
    scoring.lengths = attributes[GR_ATTENTION_LENGTHS] != 0 ? *last : NULL;
    return scoring;
}

static void forward(gr_tensor *const *out, gr_tensor *const *in, const double *attributes) {
    gr_define_attention((gr_attended){out[0], out[1]}, (gr_qkv){in[0], in[1], in[2]},
                        scoring_of(in + 3, attributes));
}

bool gr_attention_into(gr_attended result, gr_qkv in, gr_scoring scoring) {
    gr_compound_op op = {GR_ATTENTION, .inputs = 3, .outputs = 2, GR_ATTRIBUTES, forward};
    gr_tensor *inputs[GR_COMPOUND_INPUTS] = {in.queries, in.keys, in.values};
    return issue(op, (gr_tensor *[]){result.out, result.log_totals}, inputs, scoring);
}

static void backward(gr_tensor *const *out, gr_tensor *const *in, const double *attributes) {
    gr_define_attention_backward((gr_qkv){out[0], out[1], out[2]}, (gr_qkv){in[0], in[1], in[2]},
                                 scoring_of(in + 6, attributes), (gr_attended){in[3], in[5]},
                                 in[4]);
}

bool gr_attention_backward_into(gr_qkv grads, gr_qkv in, gr_scoring scoring, gr_attended result,
                                gr_tensor *out_grad) {
    gr_compound_op op = {GR_ATTENTION_BACKWARD, .inputs = 6, .outputs = 3, GR_ATTRIBUTES, backward};
    gr_tensor *inputs[GR_COMPOUND_INPUTS] = {in.queries, in.keys,  in.values,
                                             result.out, out_grad, result.log_totals};
    return issue(op, (gr_tensor *[]){grads.queries, grads.keys, grads.values}, inputs, scoring);
}
