// While a stream is being captured, the driver adds its launches to a graph.
#include "cuda/cuda_recording.h"

#include "base/alloc.h"
#include "cuda/state.h"

struct gr_cuda_recording {
    CUgraphExec graph;
    gr_pool scratch;
};

gr_cuda_recording *gr_cuda_record(gr_cuda_device *device, bool (*work)(void *, gr_error *),
                                  void *context, gr_error *error) {
    gr_cuda_recording *recording = gr_alloc(1, sizeof *recording);
    if (!recording) {
        gr_fail(error, GR_NO_MEMORY, "out of memory");
        return NULL;
    }
    const gr_cuda_api *api = device->api;
    gr_pool *pool = &gr_cuda_state_of(device)->pool;
    gr_pool_start_own(&recording->scratch, pool);

    // Only the relaxed mode allows cuMemAlloc meanwhile.
    CUgraph graph = NULL;
    bool done = gr_cuda_enter(device, error) &&
                GR_CUDA_CALL(api, error, cuStreamBeginCapture, device->stream,
                             CU_STREAM_CAPTURE_MODE_RELAXED);
    if (done) {
        gr_pool_swap(pool, &recording->scratch);
        done = work(context, error);
        gr_pool_swap(pool, &recording->scratch);
        done = GR_CUDA_CALL(api, error, cuStreamEndCapture, device->stream, &graph) && done &&
               GR_CUDA_MAKE(api, error, cuGraphInstantiateWithFlags, &recording->graph, graph, 0);
    }
    if (graph)
        api->cuGraphDestroy(graph);
    if (done)
        return recording;
    gr_cuda_forget(device, recording);
    return NULL;
}

bool gr_cuda_replay(gr_cuda_device *device, const gr_cuda_recording *recording, gr_error *error) {
    return gr_cuda_enter(device, error) &&
           GR_CUDA_CALL(device->api, error, cuGraphLaunch, recording->graph, device->stream);
}

void gr_cuda_forget(gr_cuda_device *device, gr_cuda_recording *recording) {
    gr_cuda_synchronize(device, &(gr_error){0});
    if (recording->graph)
        device->api->cuGraphExecDestroy(recording->graph);
    recording->scratch.pinned = false;
    gr_pool_trim(&recording->scratch);
    gr_free(recording);
}
