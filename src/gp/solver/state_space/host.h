/* The filter and the smoother as C, with one job at a time. kernels/gp/solver/state_space/lanes.cl gives the
 * same names to the device. */
#pragma once

#include "gp/solver/state_space/launch.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline
#define UNROLL _Pragma("GCC unroll 16")
#define ROLLED
#define SMALL_LOOP
#ifdef __clang__
#define DISJOINT_LOOP
#else
#define DISJOINT_LOOP _Pragma("GCC ivdep")
#endif
#define GLOBAL
#define WORK
#define SHAPE
#define LANES 1
#define ANY(mask) (mask)
#define LANE(vector, lane) (vector)
#define WHOLE_REAL(value) ((double)(value))

typedef double real;
typedef long whole;

typedef struct {
    real v;
} cell, kept_cell;

static inline whole REAL_BITS(real value) {
    whole bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline real BITS_REAL(whole bits) {
    real value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline real gather(const double *from, whole at) {
    return from[at];
}

static inline void scatter(double *to, whole at, real value) {
    if (at >= 0)
        to[at] = value;
}

/* clang-format off */
#include "kernels/gp/kernel/phase.cl"
#include "kernels/gp/solver/state_space/model.cl"
#include "kernels/gp/solver/state_space/filter.cl"
#include "kernels/gp/solver/state_space/smoother.cl"
#include "kernels/gp/solver/state_space/jobs.cl"
/* clang-format on */

static inline void ss_run_host_job(const struct ss_launch *launch, const struct ss_arrays *arrays,
                                   size_t index, cell *cells, cell *history) {
    const struct ss_shape *shape = launch->shapes + launch->jobs[index].shape;
    struct ss_lanes lanes = ss_lanes_of(launch->jobs, (long)index);
    if (launch->smooth)
        ss_smooth_job(shape, arrays, &lanes, cells, history);
    else
        ss_filter_job(shape, arrays, &lanes, cells);
}

/* The default model, a Matern 3/2 of the only input with a constant mean, is worth code of its own: where a
 * function that is FLATTENED is given these constants, its loops are unrolled. */
#define FLATTENED __attribute__((flatten))
enum { SS_DEFAULT_WIDTH = 2 };
static const struct ss_shape SS_DEFAULT_SHAPE = {.terms = 1,
                                                 .states = 2,
                                                 .values = 2,
                                                 .d = 1,
                                                 .term = {{.envelope = SS_MATERN,
                                                           .order = 2,
                                                           .copies = 1,
                                                           .variances = {0, SS_NONE, SS_NONE},
                                                           .length_scale = 1,
                                                           .cycle_input = SS_NONE,
                                                           .cycle_scale = SS_NONE,
                                                           .period = SS_NONE,
                                                           .line_input = SS_NONE,
                                                           .line_scale = SS_NONE}}};

static inline bool ss_is_default(const struct ss_shape *shape, size_t width) {
    return ss_is_lone_matern(shape) && shape->states == 2 && width == SS_DEFAULT_WIDTH;
}
