// The only file that knows of OpenMP.
#include "threads.h"

#ifdef _OPENMP
#include <omp.h>
#endif

int gr_thread_count(void) {
#ifdef _OPENMP
    return omp_in_parallel() ? 1 : omp_get_max_threads();
#else
    return 1;
#endif
}

void gr_set_thread_count(int count) {
#ifdef _OPENMP
    omp_set_num_threads(count > 1 ? count : 1);
#else
    (void)count;
#endif
}

void gr_parallel(int threads, gr_thread_work *work, void *context) {
    if (threads > 1) {
#ifdef _OPENMP
        // The whole team starts, though some may have nothing to do. Asked for a smaller team,
        // gcc's runtime would end the other threads, and have to create them again.
#pragma omp parallel
        {
            int working = threads < omp_get_num_threads() ? threads : omp_get_num_threads();
            if (omp_get_thread_num() < working)
                work(context, omp_get_thread_num(), working);
        }
        return;
#endif
    }
    work(context, 0, 1);
}

gr_range gr_share(int64_t count, int64_t grain, int part, int parts) {
    int64_t grains = (count + grain - 1) / grain;
    int64_t begin = grains * part / parts * grain;
    int64_t end = grains * (part + 1) / parts * grain;
    return (gr_range){begin < count ? begin : count, end < count ? end : count};
}
