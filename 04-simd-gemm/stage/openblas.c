// Opens OpenBLAS and calls its cblas_sgemm.
#include "openblas.h"

#include "base/shared_library.h"
#include "ladder/ladder.h"

#include <gradus/sgemm.h>

#include <limits.h>
#include <pthread.h>
#include <unistd.h>

typedef void sgemm_function(int layout, int transpose_a, int transpose_b, int m, int n, int k,
                            float alpha, const float *a, int lda, const float *b, int ldb,
                            float beta, float *c, int ldc);

static pthread_once_t once = PTHREAD_ONCE_INIT;
static sgemm_function *sgemm;
static gr_error open_error;

// CMake looked for the file. Asking the loader instead would start the library's threads.
bool gr_openblas_installed(void) {
    return access(GR_OPENBLAS_PATH, R_OK) == 0;
}

static void open_library(void) {
    void *library = gr_library_open(GR_OPENBLAS_PATH);
    if (!library || !gr_library_bind(library, "cblas_sgemm", (void *)&sgemm))
        gr_fail(&open_error, GR_UNSUPPORTED, "cannot use OpenBLAS: %s", gr_library_failure());
}

bool gr_openblas_gemm(const gr_gemm_problem *g, gr_error *error) {
    pthread_once(&once, open_library);
    if (!sgemm)
        return gr_fail(error, open_error.status, "%s", open_error.message);
    if (g->m > INT_MAX || g->n > INT_MAX || g->k > INT_MAX)
        return gr_fail(error, GR_UNSUPPORTED, "OpenBLAS takes sizes up to %d", INT_MAX);
    // With nothing to add, only the scaling is left, and a leading dimension might be 0.
    if (g->alpha == 0 || g->k == 0 || g->n == 0) {
        gr_rung_begin(g);
        return true;
    }
    sgemm(GR_ROW_MAJOR, GR_NO_TRANSPOSE, GR_NO_TRANSPOSE, (int)g->m, (int)g->n, (int)g->k, g->alpha,
          g->a, (int)g->k, g->b, (int)g->n, g->beta, g->c, (int)g->n);
    return true;
}
