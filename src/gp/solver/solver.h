/* What an inference method must do. With K the covariance of the training rows, noise and jitter included,
 * and Y a few columns (the mean's basis, then the targets), a solver answers questions about K^-1 and Y.
 * Means, output multipliers and likelihoods are built on those answers, once, in posterior.c and predict.c.
 *
 * A new solver is a struct gp_solver_kind and a row in registry.c. */
#pragma once

#include "base/random.h"
#include "gp/engine.h"
#include "gp/kernel/covariance.h"
#include "gp/spec.h"

#include <string.h>

/* Outlives the solver opened on it. */
struct gp_system {
    const struct gp_data *data; /* for n, d and x alone */
    const struct gp_covariance *covariance;
    const double *noise; /* each row's own variance: n, or NULL */
    size_t width;
    const double *columns; /* Y: n x width */
    size_t neighbors, prediction_neighbors;
    size_t appended_rows; /* the last rows, which came after the fit; may be set after open() */
};

/* Whether the older system's Y leads this one's. It is compared at a few rows, since all of it changes when
 * its least-squares trend does. */
static inline bool gp_system_extends(const struct gp_system *system, const struct gp_system *older) {
    size_t n = older->data->n, width = system->width;
    bool same = older->width == width;
    for (size_t i = 0; same && i < n; i += n / 16 + 1)
        same = memcmp(older->columns + i * width, system->columns + i * width, width * sizeof(double)) == 0;
    return same;
}

/* K is the kernel's matrix at `values`, plus the system's `noise` and `nugget` on the diagonal. */
struct gp_factoring {
    const double *values; /* the kernel's flat parameters */
    double nugget;
    bool new_rows; /* the system's `noise` and `columns` have changed since open() or the last factor() */
};

struct gp_factored {
    bool definite; /* false when K is not positive definite to rounding, which is not an error */
    double log_determinant;
    double *gram; /* Y' K^-1 Y: width x width, the caller's array */
};

/* The derivatives of -(weight log|K| + trace(C' gram C)) / 2. The arrays are the caller's. */
struct gp_derivatives {
    const double *mix; /* C, taken as fixed: width x rank */
    size_t rank;
    double weight;
    bool last;        /* the factor may be spoiled: the next call is factor() or close() */
    double *gradient; /* out: by the logarithm of each kernel parameter, then by the nugget itself */
};

/* For m points with cross-covariance k. The arrays are the caller's; NULL ones are not wanted. */
struct gp_kriging {
    size_t m;
    const double *x;           /* m x d */
    double *weighted;          /* k' K^-1 Y: m x width; always wanted */
    double *variance;          /* k(x, x) - k' K^-1 k: m; may fall below 0 by rounding */
    double *weighted_gradient; /* by each input: m x d x width */
    double *variance_gradient; /* m x d */
    double *covariance;        /* m x m */
    size_t draws;
    double *drawn; /* draws x m, with that covariance */
    struct random *random;
};

static inline bool gp_draw_normals(struct random *random, struct dev_run *run, double *normals,
                                   size_t count) {
    random_normals(random, normals, count);
    return dev_account(run, dev_host_flops(run, 35.0 * (double)count));
}

/* A piece of work, to be priced before any solver is opened. */
struct gp_workload {
    const struct gp_spec *spec; /* completed */
    size_t n, d;
    size_t width;                /* of Y */
    size_t prediction_neighbors; /* of a fitted model; otherwise 0 */
    size_t appended_rows;        /* of the n, for inherits() */
    bool differentiates;         /* for prepare() */
};

struct gp_solver;

struct gp_solver_kind {
    const char *name; /* as in gp_solver_names */
    enum gp_method method;
    bool uses_neighbors; /* takes `neighbors` */
    bool keeps_columns;  /* inherit() wants the leading rows of Y to be the very numbers that `older` had */
    bool learns_whole;   /* is so cheap that learning needs no subsets */

    /* These run on any thread. */

    /* Whether it can do the work at all. If not, `why` is the answer to a request that names it. NULL takes
     * everything. */
    bool (*applies)(const struct gp_workload *work, struct error *why);
    /* The most rows for which it is chosen unasked. NULL is no limit. */
    size_t (*row_limit)(const struct dev_device *device);
    /* Rough seconds for one factor(), and for krige() after it. Of the exact solvers that apply, the one
     * with the quickest factor() is chosen; so that the choice does not depend on a measurement, that figure
     * is gp_device_seconds() of a count of flops. */
    double (*factor_seconds)(const struct dev_device *device, const struct gp_workload *work);
    double (*krige_seconds)(const struct dev_device *device, const struct gp_workload *work, size_t points,
                            bool variance);
    /* Host memory that an open solver keeps, Y included; and the device memory of a factor, with or without
     * a gradient's workspace. The second may be NULL where it is no more than the data's. */
    size_t (*host_bytes)(const struct gp_workload *work);
    double (*device_bytes)(const struct gp_workload *work, bool gradient);
    /* Whether inherit() can spare it the earlier rows when the last `added` are new. NULL is always. */
    bool (*inherits)(const struct dev_device *device, const struct gp_workload *work, size_t added);
    /* Builds the programs that the work will ask for. */
    bool (*prepare)(struct dev_device *device, const struct gp_workload *work, struct error *err);
    void (*close)(struct gp_solver *solver);

    /* These are for the device's holder. */

    struct gp_solver *(*open)(struct dev_run *run, const struct gp_system *system);
    bool (*factor)(struct gp_solver *solver, struct dev_run *run, const struct gp_factoring *in,
                   struct gp_factored *out);
    /* After factor(). */
    bool (*differentiate)(struct gp_solver *solver, struct dev_run *run, const struct gp_derivatives *wanted);
    /* After factor(). While it pauses, other calls may krige with the same solver. */
    bool (*krige)(struct gp_solver *solver, struct dev_run *run, const struct gp_kriging *kriging);

    /* The rest may be NULL. */

    /* Chooses neighbours anew for these parameters. The first factor() does so by itself. */
    bool (*adapt)(struct gp_solver *solver, struct dev_run *run, const double *values);
    /* See gp_posterior_thin(). */
    void (*thin)(struct gp_solver *solver, size_t rows);
    /* Before factor(): `older` has factored the leading rows with the same parameters, and stays open
     * until that call returns. */
    void (*inherit)(struct gp_solver *solver, struct gp_solver *older);
    /* After factor(): the diagonal of K^-1 (n) and K^-1 Y (n x width). */
    bool (*precision)(struct gp_solver *solver, struct dev_run *run, double *diagonal, double *solved);
};

/* The first member of each solver's own struct. */
struct gp_solver {
    const struct gp_solver_kind *kind;
};

/* Seconds for `flops` at the device's nominal rate, and the flops of one covariance. */
static inline double gp_device_seconds(const struct dev_device *device, double flops) {
    return flops / dev_describe(device)->flops;
}

static inline double gp_element_flops(const struct gp_spec *spec) {
    return 250 + 15.0 * (double)gp_spec_parameter_count(spec);
}

/* The defaults, for learning and for predictions; docs/vecchia.md has the measurements behind them. */
enum { GP_NEIGHBORS = 52, GP_PREDICTION_NEIGHBORS = 512 };
