#include "gp/solver/state_space/wide.h"

#include "gp/solver/state_space/host.h"

void ss_run_wide_job(const struct ss_launch *launch, const struct ss_arrays *arrays, size_t index,
                     void *cells, void *history) {
    ss_run_host_job(launch, arrays, index, cells, history);
}
