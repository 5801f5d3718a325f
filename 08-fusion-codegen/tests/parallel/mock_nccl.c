// It is compiled against the real header, so a wrong signature in either place does not build.
#pragma GCC visibility push(default)
#include "mock_nccl.h"
#pragma GCC visibility pop

#include <cuda.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct ncclComm {
    int rank;
    void *offered;
};

static mock_nccl state;
static struct ncclComm communicators[MOCK_MOST_RANKS];
static pthread_barrier_t barrier;

mock_nccl *mock_nccl_state(void) {
    return &state;
}

static bool fails(const char *name, int rank) {
    return state.failing && strcmp(state.failing, name) == 0 && rank == state.ranks - 1;
}

static ncclResult_t note(ncclComm_t comm, mock_call call) {
    CUdevice device = -1;
    cuCtxGetDevice(&device);
    call.device = device;
    int number = state.call_count[comm->rank]++;
    if (number < MOCK_MOST_CALLS)
        state.calls[comm->rank][number] = call;
    return fails(call.name, comm->rank) ? ncclSystemError : ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t result) {
    return result == ncclSystemError ? "a mock system error" : "a mock remote error";
}

ncclResult_t ncclCommInitAll(ncclComm_t *comm, int ndev, const int *devlist) {
    state = (mock_nccl){.ranks = ndev, .failing = state.failing};
    if (fails(__func__, ndev - 1))
        return ncclSystemError;
    for (int rank = 0; rank < ndev; rank++) {
        state.devices[rank] = devlist[rank];
        comm[rank] = &communicators[rank];
        comm[rank]->rank = rank;
    }
    CUcontext last; // the real one makes each card's context current in turn
    cuDevicePrimaryCtxRetain(&last, devlist[ndev - 1]);
    cuCtxSetCurrent(last);
    cuDevicePrimaryCtxRelease(devlist[ndev - 1]);
    return pthread_barrier_init(&barrier, NULL, (unsigned)ndev) ? ncclSystemError : ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
    return note(comm, (mock_call){.name = __func__});
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    return note(comm, (mock_call){.name = __func__});
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError) {
    *asyncError = fails(__func__, comm->rank) ? ncclRemoteError : ncclSuccess;
    return ncclSuccess;
}

// As with the real one, the result is still on its way in the stream when this returns.
static ncclResult_t exchange(ncclComm_t comm, mock_call call, size_t bytes, bool sums) {
    ncclResult_t verdict = note(comm, call);
    CUstream stream = (CUstream)call.stream;
    float *result = calloc(bytes / sizeof *result + 1, sizeof *result);
    comm->offered = malloc(bytes);
    if (!result || !comm->offered)
        abort();
    cuMemcpyDtoHAsync(comm->offered, (uintptr_t)call.from, bytes, stream);
    cuStreamSynchronize(stream);
    pthread_barrier_wait(&barrier);
    if (!sums)
        memcpy(result, communicators[call.operation_or_root].offered, bytes);
    for (int rank = 0; sums && rank < state.ranks; rank++)
        for (size_t i = 0; i < call.count; i++)
            result[i] += ((const float *)communicators[rank].offered)[i];
    pthread_barrier_wait(&barrier);
    cuMemcpyHtoDAsync((uintptr_t)call.to, result, bytes, stream);
    free(result);
    free(comm->offered);
    return verdict;
}

ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
    mock_call call = {__func__, sendbuff, recvbuff, stream, count, (int)datatype, (int)op, 0};
    return exchange(comm, call, count * sizeof(float), true);
}

ncclResult_t ncclBroadcast(const void *sendbuff, void *recvbuff, size_t count,
                           ncclDataType_t datatype, int root, ncclComm_t comm,
                           cudaStream_t stream) {
    mock_call call = {__func__, sendbuff, recvbuff, stream, count, (int)datatype, root, 0};
    return exchange(comm, call, count, false);
}
