// Several devices, of any kinds. Each has a context of its own, fused or not.
#pragma once

#include <gradus/optimizer.h>
#include <gradus/tensor.h>

// A copy of `tensor` in the current scope of `target`, which also gets any failure. It waits for
// both devices. No gradient passes, so while gradients are being recorded it refuses a tensor that
// has one.
GR_API gr_tensor *gr_to(gr_context *target, gr_tensor *tensor);

// gr_matmul(a, b) with no gradient, in the operands' context and at its precision. The devices work
// at the same time, each on a part of a's rows in proportion to its share, which may be 0. The
// operands' own context may be one of them, and gets any failure.
GR_API gr_tensor *gr_matmul_across(gr_tensor *a, gr_tensor *b, gr_context *const *devices,
                                   const double *shares, int count);

// ---- Groups: every rank runs the same function, on its own thread and in its own context.

typedef struct gr_group gr_group; // as one rank sees it
typedef void gr_member_work(gr_group *group, void *data);

// Runs `work` for each of up to 64 contexts, the first on this thread, and returns when all are
// done. Ranks on the CPU share out its threads. If one has failed, so has the first context.
GR_API gr_status gr_group_run(gr_context *const *contexts, int count, gr_member_work *work,
                              void *data);

GR_API gr_context *gr_group_context(const gr_group *group);
GR_API int gr_group_rank(const gr_group *group); // from 0
GR_API int gr_group_size(const gr_group *group);

// All ranks make the calls below in the same order, on tensors of the same type and size, and
// each call waits for the devices. If a rank has failed, returns early or makes another call, the
// call fails for all of them, and so does every later one.

// Overwrites the tensor with rank 0's.
GR_API gr_status gr_group_broadcast(gr_group *group, gr_tensor *tensor);

// An all-reduce: overwrites an f32 or f64 tensor with the sum of everyone's. All get the same bits.
GR_API gr_status gr_group_sum(gr_group *group, gr_tensor *tensor);

// Gives the optimizer rank 0's weights, state and settings. The modules must be built alike, and
// weights that are read-only must be equal already.
GR_API gr_status gr_group_replicate(gr_group *group, gr_optimizer *optimizer);

// One step of data-parallel training: zeroes the gradients, runs backward, all-reduces the
// gradients and updates. `loss` is the mean over this rank's samples, and `share` their part of the
// whole batch. A rank with none passes the loss of any sample and a share of 0. A parameter that no
// rank's loss depends on stays as it is. If any rank's gradient is not finite, none takes the
// step, and each fails as gr_optimizer_step says. Returns the mean loss of the whole batch, or NaN
// on failure.
GR_API double gr_group_step(gr_group *group, gr_optimizer *optimizer, gr_tensor *loss,
                            double share);
