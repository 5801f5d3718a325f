// Stands in for nccl.c in a build that has no nccl.h.
#include "distributed/group.h"

bool gr_start_nccl(gr_team *team, gr_error *error) {
    (void)team;
    return gr_fail(error, GR_UNSUPPORTED, "this build was made without nccl.h");
}

void gr_stop_nccl(gr_team *team) {
    (void)team;
}
