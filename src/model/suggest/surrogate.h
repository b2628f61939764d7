/* The model of one result of the trials: a warp, and weighted GPs of the warped result. */
#pragma once

#include "gp/factored.h"
#include "model/suggest/study.h"
#include "model/suggest/warp.h"

enum { SURROGATE_KERNELS = 4, SURROGATE_MEMBERS = 12 };

/* The kernels of a space. Any thread. */
struct surrogate_kernels {
    struct gp_spec specs[SURROGATE_KERNELS];
};

/* Clear them whether or not this succeeds. */
bool surrogate_kernels_open(struct surrogate_kernels *kernels, const struct study *study, struct error *err);
void surrogate_kernels_clear(struct surrogate_kernels *kernels);

enum surrogate_role {
    SURROGATE_LOSS,   /* is to be made small, and is expected to be large far from the trials */
    SURROGATE_RESULT, /* any other number */
    SURROGATE_LABEL,  /* -1 or 1 */
};

struct surrogate {
    enum surrogate_role role;
    size_t d, capacity;
    size_t observed, n; /* rows: the trials' results, then those that are believed */
    double *x, *y;
    double low, high; /* the range in which a constraint wants y; infinite otherwise */

    /* Set by learning. */
    struct warp warp;
    size_t count;
    struct surrogate_member {
        const struct gp_spec *spec;
        double weight, noise_variance;
        double *values;    /* the flat parameters, with a noise variance of 0 */
        double *z, *noise; /* for each row */
    } members[SURROGATE_MEMBERS];
    double *memory;
};

/* With room for `capacity` rows. Close it whether or not this succeeds. */
bool surrogate_open(struct surrogate *surrogate, struct dev_run *run, enum surrogate_role role, size_t d,
                    size_t capacity);
void surrogate_close(struct surrogate *surrogate);

void surrogate_observe(struct surrogate *surrogate, const double *x, double y);
/* Once it has observed a row or more. The kernels must outlive it. */
bool surrogate_learn(struct surrogate *surrogate, struct gp_call *call,
                     const struct surrogate_kernels *kernels, uint64_t seed);

/* Adds a row at which each member knows the function to be its own mean, which lie `stride` apart. That
 * leaves the means as they were, and takes the variance away. */
void surrogate_believe(struct surrogate *surrogate, const double *x, const double *means, size_t stride);

/* A member on its first `rows` rows. */
struct gp_member surrogate_member(const struct surrogate *surrogate, size_t member, size_t rows);
