// NVIDIA's collectives, opened at run time. They run as kernels in each card's own stream, and
// choose their way over NVLink or PCIe themselves.
#include "base/alloc.h"
#include "base/shared_library.h"
#include "device/cuda_device.h"
#include "distributed/group.h"
#include "tensor/external.h"

#include <nccl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

// clang-format off
#define NCCL_FUNCTIONS(X)                                                          \
    X(ncclCommInitAll) X(ncclCommDestroy) X(ncclCommAbort) X(ncclCommGetAsyncError) \
    X(ncclGetErrorString) X(ncclBroadcast) X(ncclAllReduce)
// clang-format on

typedef struct gr_nccl {
    NCCL_FUNCTIONS(GR_CUDA_MEMBER)
    ncclComm_t communicators[GR_MOST_RANKS]; // NULL once aborted
} gr_nccl;

static bool check(const gr_nccl *nccl, ncclResult_t result, const char *what, gr_error *error) {
    return result == ncclSuccess ||
           gr_fail(error, GR_DEVICE, "%s failed: %s", what, nccl->ncclGetErrorString(result));
}

// ---- The collectives

// Not cuStreamSynchronize: if another card failed meanwhile, that would never return.
static bool wait_for_stream(gr_group *self) {
    const gr_nccl *nccl = self->team->nccl;
    const gr_cuda_device *card = gr_card_of(self->context);
    gr_error *error = &self->context->error;
    CUresult state;
    while ((state = card->api->cuStreamQuery(card->stream)) == CUDA_ERROR_NOT_READY) {
        ncclResult_t later = ncclSuccess;
        ncclResult_t asked = nccl->ncclCommGetAsyncError(nccl->communicators[self->number], &later);
        if (!check(nccl, asked == ncclSuccess ? later : asked, "an NCCL transfer", error) ||
            gr_team_has_failed(self->team))
            return false;
        sched_yield();
    }
    return gr_cuda_check(card->api, state, "an NCCL kernel", error);
}

static bool finish(gr_group *self, bool started) {
    gr_nccl *nccl = self->team->nccl;
    bool done = started && wait_for_stream(self);
    bool whole = gr_barrier(self);
    if (!done) { // which ends the kernel that still waits for the others
        nccl->ncclCommAbort(nccl->communicators[self->number]);
        nccl->communicators[self->number] = NULL;
    }
    return whole;
}

static bool start_all_reduce(gr_group *self, gr_tensor *run, void *data) {
    const gr_nccl *nccl = self->team->nccl;
    return check(nccl,
                 nccl->ncclAllReduce(data, data, (size_t)gr_count(run), ncclFloat32, ncclSum,
                                     nccl->communicators[self->number],
                                     gr_card_of(self->context)->stream),
                 "ncclAllReduce", &self->context->error);
}

static bool start_broadcast(gr_group *self, gr_tensor *run, void *data) {
    const gr_nccl *nccl = self->team->nccl;
    size_t bytes = (size_t)gr_count(run) * gr_element_size(run->view.dtype);
    return check(nccl,
                 nccl->ncclBroadcast(data, data, bytes, ncclUint8, 0,
                                     nccl->communicators[self->number],
                                     gr_card_of(self->context)->stream),
                 "ncclBroadcast", &self->context->error);
}

// Nobody starts unless every rank is ready. One that stayed away would leave the others inside
// NCCL's call, which waits for all while it connects them.
static bool exchange(gr_group *self, gr_tensor *run,
                     bool (*start)(gr_group *, gr_tensor *, void *)) {
    gr_cuda_device *card = gr_card_of(self->context);
    bool entered = gr_begin_write(run) && gr_cuda_enter(card, &self->context->error);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): NCCL takes a device's address as a pointer
    void *data = entered ? (void *)(uintptr_t)gr_card_address(run) : NULL;
    bool whole = finish(self, gr_barrier(self) && data && start(self, run, data));
    return entered ? gr_cuda_leave(card, whole) : whole;
}

static bool all_reduce(gr_group *self, gr_tensor *run) {
    return exchange(self, run, start_all_reduce);
}

static bool broadcast(gr_group *self, gr_tensor *run) {
    return exchange(self, run, start_broadcast);
}

// ---- Starting and stopping

static bool number_cards(const gr_team *team, int *numbers, gr_error *error) {
    const gr_cuda_device *first = gr_card_of(team->ranks[0].context);
    for (int i = 0; i < team->count; i++) {
        const gr_context *context = team->ranks[i].context;
        if (!gr_same_driver(first, context))
            return gr_fail(error, GR_UNSUPPORTED, "it serves CUDA cards only, and not %s",
                           gr_device_name(context));
        numbers[i] = (int)strtol(strchr(gr_card_of(context)->gpu.name, ':') + 1, NULL, 10);
        for (int j = 0; j < i; j++)
            if (numbers[j] == numbers[i])
                return gr_fail(error, GR_UNSUPPORTED, "it refuses two ranks on %s",
                               gr_device_name(context));
    }
    return true;
}

static bool find_function(void *library, const char *name, void *place, gr_error *error) {
    return gr_library_bind(library, name, place) ||
           gr_fail(error, GR_UNSUPPORTED, "libnccl.so.2 has no %s", name);
}

// The library stays loaded, since it has threads of its own.
static bool load(gr_nccl *nccl, gr_error *error) {
    void *library = gr_library_open("libnccl.so.2");
    if (!library)
        return gr_fail(error, GR_UNSUPPORTED, "it was not found (%s)", gr_library_failure());
#define FIND(name) find_function(library, #name, (void *)&nccl->name, error) &&
    return NCCL_FUNCTIONS(FIND) true;
}

bool gr_start_nccl(gr_team *team, gr_error *error) {
    static const gr_collective collective = {"NCCL", broadcast, all_reduce};
    int numbers[GR_MOST_RANKS];
    gr_nccl *nccl = gr_alloc(1, sizeof *nccl);
    if (!nccl)
        return gr_no_memory(error);
    // NCCL changes the current context as it goes, so that had better not be the caller's.
    gr_cuda_device *card = gr_card_of(team->ranks[0].context);
    if (!number_cards(team, numbers, error) || !load(nccl, error) || !gr_cuda_enter(card, error) ||
        !gr_cuda_leave(card,
                       check(nccl, nccl->ncclCommInitAll(nccl->communicators, team->count, numbers),
                             "ncclCommInitAll", error))) {
        gr_free(nccl);
        return false;
    }
    team->nccl = nccl;
    team->collective = &collective;
    return true;
}

// After a failure, an orderly end might wait for a card that is gone.
void gr_stop_nccl(gr_team *team) {
    gr_nccl *nccl = team->nccl;
    for (int i = 0; nccl && i < team->count; i++) {
        gr_cuda_device *card = gr_card_of(team->ranks[i].context);
        if (nccl->communicators[i] && gr_cuda_enter(card, &(gr_error){0})) {
            (team->broken ? nccl->ncclCommAbort : nccl->ncclCommDestroy)(nccl->communicators[i]);
            gr_cuda_leave(card, true);
        }
    }
    gr_free(nccl);
    team->nccl = NULL;
}
