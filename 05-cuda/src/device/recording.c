// Launches that are recorded once as a CUDA graph, and then started all together. While a stream is
// being captured, the driver adds its launches to a graph.
#include "device/cuda_state.h"

static bool capture(gr_cuda_device *device, CUgraphExec *commands, gr_gpu_task *task, void *context,
                    gr_error *error) {
    const gr_cuda_api *api = device->api;
    // Only the relaxed mode allows cuMemAlloc meanwhile.
    if (!GR_CUDA_CALL(api, error, cuStreamBeginCapture, device->stream,
                      CU_STREAM_CAPTURE_MODE_RELAXED))
        return false;
    bool done = task(context, error);
    CUgraph graph = NULL;
    done = GR_CUDA_CALL(api, error, cuStreamEndCapture, device->stream, &graph) && done &&
           GR_CUDA_MAKE(api, error, cuGraphInstantiateWithFlags, commands, graph, 0);
    if (graph)
        api->cuGraphDestroy(graph);
    return done;
}

void *gr_cuda_record(gr_gpu_device *gpu, int64_t count, gr_gpu_task *task, void *context,
                     gr_error *error) {
    (void)count; // a graph grows as it must
    gr_cuda_device *device = (gr_cuda_device *)gpu;
    CUgraphExec commands = NULL;
    if (gr_cuda_enter(device, error))
        gr_cuda_leave(device, capture(device, &commands, task, context, error));
    return commands;
}

bool gr_cuda_replay(gr_gpu_device *gpu, void *commands, gr_error *error) {
    gr_cuda_device *device = (gr_cuda_device *)gpu;
    return GR_CUDA_CALL_ON(device, error, cuGraphLaunch, commands, device->stream);
}

void gr_cuda_forget(gr_gpu_device *gpu, void *commands) {
    gr_error ignored = {0};
    gr_gpu_synchronize(gpu, &ignored);
    (void)GR_CUDA_CALL_ON((gr_cuda_device *)gpu, &ignored, cuGraphExecDestroy, commands);
}
