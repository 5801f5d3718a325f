// Each thread's scratch memory, so that a product neither allocates nor takes a lock.
#include "gemm/parts.h"

#include "base/alloc.h"

#include <pthread.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static bool have_key;

static void create_key(void) {
    have_key = pthread_key_create(&key, gr_free) == 0;
}

float *gr_gemm_workspace(void) {
    pthread_once(&once, create_key);
    if (!have_key)
        return NULL;
    float *workspace = pthread_getspecific(key);
    if (workspace)
        return workspace;
    workspace = gr_alloc_aligned(GR_WORKSPACE_FLOATS, sizeof(float));
    if (workspace && pthread_setspecific(key, workspace) != 0) {
        gr_free(workspace);
        return NULL;
    }
    return workspace;
}

// Once the library is unloaded, a thread that exits must not call gr_free.
__attribute__((destructor)) static void delete_key(void) {
    if (!have_key)
        return;
    gr_free(pthread_getspecific(key));
    pthread_key_delete(key);
    have_key = false;
}
