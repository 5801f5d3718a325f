// The lock, and the set of live objects: a stale or made-up handle is an error, never a crash.
#include "driver/driver.h"

#include <pthread.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int depth;

static sim_object **objects; // by address
static size_t count, capacity;

int sim_lock(void) {
    if (depth++ == 0)
        pthread_mutex_lock(&lock);
    return depth;
}

void sim_unlock(const int *held) {
    depth = *held - 1;
    if (depth == 0)
        pthread_mutex_unlock(&lock);
}

static size_t position(const void *handle) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)objects[middle] < (uintptr_t)handle)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void *sim_new(sim_object header, size_t size) {
    void *grown = gr_grow(objects, &capacity, count + 1, sizeof(void *));
    if (!grown)
        return NULL;
    objects = grown;
    sim_object *object = gr_alloc(1, size);
    if (!object)
        return NULL;
    *object = header;
    size_t at = position(object);
    memmove(objects + at + 1, objects + at, (count++ - at) * sizeof(void *));
    return objects[at] = object;
}

void sim_delete(void *object) {
    const sim_object *header = object;
    if (header->finish)
        header->finish(object);
    size_t at = position(object);
    memmove(objects + at, objects + at + 1, (--count - at) * sizeof(void *));
    gr_free(object);
}

static void delete_in(CUcontext context, bool modules_only) {
    for (size_t i = count; i-- > 0;) {
        if (objects[i]->context != context || (modules_only && objects[i]->kind != SIM_MODULE))
            continue;
        size_t before = count;
        sim_delete(objects[i]);
        if (count < before - 1) // it took others with it
            i = count;
    }
}

void sim_delete_all_in(CUcontext context) {
    delete_in(context, true); // a module deletes its own functions and variables
    delete_in(context, false);
}

CUresult sim_check_handle(const void *handle, sim_kind kind) {
    SIM_TRY(sim_ready());
    size_t at = position(handle);
    if (at < count && objects[at] == handle && objects[at]->kind == kind)
        return CUDA_SUCCESS;
    return kind == SIM_CONTEXT ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_INVALID_HANDLE;
}
