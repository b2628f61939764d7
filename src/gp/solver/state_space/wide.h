/* The host's jobs again, in vectors along the states. On x86-64 it is built for AVX2 and FMA. */
#pragma once

#include "gp/solver/state_space/launch.h"

struct ss_arrays;

/* Vectors repay their overhead from a few dozen states. */
static inline bool ss_suits_wide_job(const struct ss_shape *shape) {
    enum { LEAST_STATES = 24 };
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return false;
#endif
    return shape->states >= LEAST_STATES;
}

/* As ss_run_host_job(). */
void ss_run_wide_job(const struct ss_launch *launch, const struct ss_arrays *arrays, size_t index,
                     void *cells, void *history);
