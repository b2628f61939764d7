/* A kernel tree as the terms of a state-space model. Any thread. */
#pragma once

#include "gp/kernel/covariance.h"
#include "kernels/gp/solver/state_space/records.cl"

enum { SS_MAX_STATES = 640 };

/* The share of a periodic kernel's variance that its left-out harmonics may have. */
#define SS_FULL_ACCURACY 1e-14

/* Points into the tree, which must outlive it. */
struct ss_form {
    struct ss_shape shape; /* with one copy of each periodic factor, until ss_shape_size() */
    bool drifts;           /* it has a random walk or a trend, which starts at an origin */
    bool origin_matters;   /* even when the mean has an estimated constant */
    const struct gp_kernel *drift_leaf;
    struct {
        const struct gp_kernel *leaf;
        size_t input; /* among the leaf's */
    } lines[SS_MAX_TERMS];
};

static inline bool ss_is_lone_matern(const struct ss_shape *shape) {
    return shape->values == 2 && shape->d == 1 && shape->term[0].envelope == SS_MATERN;
}

/* Multiplies a completed tree out. If it has no such form, returns why not, to follow "because"; else NULL.
 */
const char *ss_form_of(struct ss_form *form, const struct gp_kernel *kernel, size_t d);

/* The copies that a periodic factor needs, so that those left out have `tolerance` of its variance. */
int ss_copies_for(double length_scale, double tolerance);

/* Places the states, once the terms have their copies. False when there are more than SS_MAX_STATES. */
bool ss_shape_place(struct ss_shape *shape);
/* Gives the periodic factors the copies that full accuracy needs at these values, and places the states. */
bool ss_shape_size(struct ss_shape *shape, const double *values);
bool ss_shapes_equal(const struct ss_shape *a, const struct ss_shape *b);

/* The `origins` of a struct ss_job, for rows of which `x` is one. */
void ss_form_origins(const struct ss_form *form, const struct gp_covariance *covariance, const double *x,
                     double *origins);

/* Roughly the flops of one row of the filter, and how many a core of the host does in a second. */
#define SS_HOST_FLOPS 4e9
static inline double ss_row_flops(const struct ss_shape *shape, size_t width) {
    double states = shape->states, columns = (double)width;
    return 3 * states * states + (4 * columns + 20) * states + columns * columns + 60.0 * shape->terms;
}
