// Graphs, as far as they come from capturing the launches of one stream.
#include "driver/driver.h"

#include <string.h>

typedef struct node {
    struct node *next;
    CUfunction function;
    size_t bytes;
    _Alignas(16) char launch[];
} node;

typedef struct chain {
    sim_object object;
    node *first, **end;
} chain;

static void finish_chain(void *object) {
    for (node *at = ((chain *)object)->first, *next; at; at = next) {
        next = at->next;
        gr_free(at);
    }
}

static chain *new_chain(sim_kind kind, CUcontext context) {
    chain *made = sim_new((sim_object){kind, context, finish_chain}, sizeof *made);
    if (made)
        made->end = &made->first;
    return made;
}

static CUresult append(chain *graph, CUfunction function, const void *launch, size_t bytes) {
    node *added = *graph->end = gr_alloc(1, sizeof *added + bytes);
    if (!added)
        return CUDA_ERROR_OUT_OF_MEMORY;
    added->function = function;
    added->bytes = bytes;
    memcpy(added->launch, launch, bytes);
    graph->end = &added->next;
    return CUDA_SUCCESS;
}

CUresult sim_begin_capture(CUstream stream, CUstreamCaptureMode mode) {
    if (stream == stream->object.context->legacy)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (stream->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    stream->capture = (CUgraph)new_chain(SIM_GRAPH, stream->object.context);
    stream->capture_spoiled = false;
    stream->capture_mode = mode;
    stream->capturer = pthread_self();
    return stream->capture ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult sim_check_captures(CUcontext context, bool waits) {
    CUresult result = CUDA_SUCCESS;
    for (CUstream stream = context->streams; stream; stream = stream->next) {
        if (stream->capture && (waits || stream->capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL ||
                                (stream->capture_mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL &&
                                 pthread_equal(stream->capturer, pthread_self())))) {
            stream->capture_spoiled = true;
            result = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
        }
    }
    return result;
}

CUresult sim_capture_launch(CUstream stream, CUfunction function, const sim_work *launch,
                            size_t bytes) {
    return stream->capture_spoiled ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                                   : append((chain *)stream->capture, function, launch, bytes);
}

CUresult sim_end_capture(CUstream stream, CUgraph *graph) {
    *graph = stream->capture;
    stream->capture = NULL;
    if (!*graph)
        return CUDA_ERROR_ILLEGAL_STATE;
    if (!stream->capture_spoiled)
        return CUDA_SUCCESS;
    sim_delete(*graph);
    *graph = NULL;
    return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags) {
    SIM_LOCK();
    SIM_TRY(sim_check_handle(hGraph, SIM_GRAPH));
    SIM_REQUIRE(phGraphExec && flags == 0);
    const chain *graph = (const chain *)hGraph;
    chain *copy = new_chain(SIM_GRAPH_EXEC, graph->object.context);
    if (!copy)
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (const node *at = graph->first; at; at = at->next) {
        if (append(copy, at->function, at->launch, at->bytes) != CUDA_SUCCESS) {
            sim_delete(copy);
            return CUDA_ERROR_OUT_OF_MEMORY;
        }
    }
    *phGraphExec = (CUgraphExec)copy;
    return CUDA_SUCCESS;
}

CUresult sim_launch_graph(CUgraphExec graph, CUstream stream) {
    SIM_TRY(sim_check_handle(graph, SIM_GRAPH_EXEC));
    const chain *launches = (const chain *)graph;
    SIM_REQUIRE(launches->object.context == stream->object.context);
    for (const node *at = launches->first; at; at = at->next)
        SIM_TRY(sim_check_handle(at->function, SIM_FUNCTION)); // its module may have gone
    for (const node *at = launches->first; at; at = at->next)
        SIM_TRY(sim_repeat_launch((const sim_work *)at->launch, at->bytes, stream));
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph hGraph) {
    SIM_LOCK();
    SIM_TRY(sim_check_handle(hGraph, SIM_GRAPH));
    sim_delete(hGraph);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
    SIM_LOCK();
    SIM_TRY(sim_check_handle(hGraphExec, SIM_GRAPH_EXEC));
    sim_delete(hGraphExec);
    return CUDA_SUCCESS;
}
