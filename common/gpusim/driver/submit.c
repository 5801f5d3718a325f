// The calls on a stream, other than copies: launches, graphs, host functions, events and waiting.
#include "driver/driver.h"

CUresult cuLaunchKernel(CUfunction f, unsigned int gridDimX, unsigned int gridDimY,
                        unsigned int gridDimZ, unsigned int blockDimX, unsigned int blockDimY,
                        unsigned int blockDimZ, unsigned int sharedMemBytes, CUstream hStream,
                        void **kernelParams, void **extra) {
    SIM_LOCK();
    SIM_TRY(sim_find_stream(&hStream, SIM_DEFAULT_STREAM));
    return sim_submit_launch(f, (sim_dim3){gridDimX, gridDimY, gridDimZ},
                             (sim_dim3){blockDimX, blockDimY, blockDimZ}, NULL, sharedMemBytes,
                             hStream, kernelParams, extra);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra) {
    SIM_REQUIRE(config && (config->attrs || config->numAttrs == 0));
    // Clusters run one at a time, so none can wait for another. The other attributes are hints.
    for (unsigned i = 0; i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE &&
            config->attrs[i].value.cooperative)
            return CUDA_ERROR_NOT_SUPPORTED;
    SIM_LOCK();
    CUstream stream = config->hStream;
    SIM_TRY(sim_find_stream(&stream, SIM_DEFAULT_STREAM));
    sim_dim3 cluster;
    return sim_submit_launch(f, (sim_dim3){config->gridDimX, config->gridDimY, config->gridDimZ},
                             (sim_dim3){config->blockDimX, config->blockDimY, config->blockDimZ},
                             sim_cluster_asked(config, &cluster), config->sharedMemBytes, stream,
                             kernelParams, extra);
}

typedef struct host_call {
    sim_work work;
    CUhostFn function;
    void *data;
} host_call;

static CUresult run_host_call(sim_work *work) {
    const host_call *call = (host_call *)work;
    call->function(call->data);
    return CUDA_SUCCESS;
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData) {
    SIM_LOCK();
    SIM_TRY(sim_resolve_stream(&hStream, SIM_DEFAULT_STREAM));
    SIM_REQUIRE(fn);
    host_call *call = gr_alloc(1, sizeof *call);
    if (!call)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *call = (host_call){{.run = run_host_call}, fn, userData};
    sim_submit(hStream, &call->work);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
    SIM_LOCK();
    SIM_TRY(sim_resolve_stream(&hStream, SIM_DEFAULT_STREAM));
    SIM_TRY(sim_check_handle(hEvent, SIM_EVENT));
    if (hEvent->object.context != hStream->object.context)
        return CUDA_ERROR_INVALID_HANDLE;
    hEvent->clock = *sim_mark_stream(hStream, NULL);
    hEvent->recorded = true;
    return CUDA_SUCCESS;
}

CUresult cuEventRecordWithFlags(CUevent hEvent, CUstream hStream, unsigned int flags) {
    SIM_REQUIRE(flags == CU_EVENT_RECORD_DEFAULT);
    return cuEventRecord(hEvent, hStream);
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned int Flags) {
    SIM_LOCK();
    SIM_TRY(sim_resolve_stream(&hStream, SIM_DEFAULT_STREAM));
    SIM_TRY(sim_check_handle(hEvent, SIM_EVENT));
    SIM_REQUIRE(Flags == CU_EVENT_WAIT_DEFAULT);
    sim_mark_stream(hStream, &hEvent->clock);
    return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream hStream) {
    SIM_LOCK();
    SIM_TRY(sim_resolve_stream(&hStream, SIM_DEFAULT_STREAM));
    return sim_poll(hStream->object.context, sim_stream_clock(hStream));
}

CUresult cuStreamSynchronize(CUstream hStream) {
    SIM_LOCK();
    SIM_TRY(sim_resolve_stream(&hStream, SIM_DEFAULT_STREAM));
    return sim_wait(hStream->object.context, sim_stream_clock(hStream));
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
    SIM_LOCK();
    SIM_TRY(sim_find_stream(&hStream, SIM_DEFAULT_STREAM));
    SIM_REQUIRE((unsigned)mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    return sim_begin_capture(hStream, mode);
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph) {
    SIM_LOCK();
    SIM_TRY(sim_find_stream(&hStream, SIM_DEFAULT_STREAM));
    SIM_REQUIRE(phGraph);
    return sim_end_capture(hStream, phGraph);
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
    SIM_LOCK();
    SIM_TRY(sim_resolve_stream(&hStream, SIM_DEFAULT_STREAM));
    return sim_launch_graph(hGraphExec, hStream);
}

CUresult cuStreamGetFlags(CUstream hStream, unsigned int *flags) {
    SIM_LOCK();
    SIM_TRY(sim_find_stream(&hStream, SIM_DEFAULT_STREAM));
    SIM_REQUIRE(flags);
    *flags = hStream->flags;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetPriority(CUstream hStream, int *priority) {
    SIM_LOCK();
    SIM_TRY(sim_find_stream(&hStream, SIM_DEFAULT_STREAM));
    SIM_REQUIRE(priority);
    *priority = hStream->priority;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream hStream, CUcontext *pctx) {
    SIM_LOCK();
    SIM_TRY(sim_find_stream(&hStream, SIM_DEFAULT_STREAM));
    SIM_REQUIRE(pctx);
    *pctx = hStream->object.context;
    return CUDA_SUCCESS;
}
