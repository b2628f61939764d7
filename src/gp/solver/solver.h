/* What an inference method must do. With K the covariance of the training rows, noise and jitter included,
 * and Y a few columns (the mean's basis, then the targets), a solver answers questions about K^-1 and Y.
 * Means, output multipliers and likelihoods are built on those answers, once, in posterior.c and predict.c.
 */
#pragma once

#include "base/random.h"
#include "gp/engine.h"
#include "gp/kernel/covariance.h"
#include "gp/spec.h"

/* Outlives the solver opened on it. */
struct gp_system {
    const struct gp_data *data; /* for x and the per-point noise */
    const struct gp_covariance *covariance;
    size_t width;
    const double *columns; /* Y: n x width */
    size_t neighbors, prediction_neighbors;
};

struct gp_factored {
    bool definite; /* false when K is not positive definite to rounding, which is not an error */
    double log_determinant;
    double *gram; /* Y' K^-1 Y: width x width, the caller's array */
};

/* For m points with cross-covariance k. The arrays are the caller's; NULL ones are not wanted. */
struct gp_kriging {
    size_t m;
    const double *x;           /* m x d */
    double *weighted;          /* k' K^-1 Y: m x width; always wanted */
    double *variance;          /* k(x, x) - k' K^-1 k: m; may fall below 0 by rounding */
    double *weighted_gradient; /* by each input: m x d x width */
    double *variance_gradient; /* m x d */
    /* The rest are for solvers that are `joint`. */
    double *covariance; /* m x m */
    size_t draws;
    double *drawn; /* draws x m, with that covariance */
    struct random *random;
};

static inline bool gp_draw_normals(struct random *random, struct dev_run *run, double *normals,
                                   size_t count) {
    random_normals(random, normals, count);
    return dev_account(run, dev_host_flops(run, 35.0 * (double)count));
}

struct gp_solver;

struct gp_solver_kind {
    bool joint; /* gives covariances and draws */

    /* Any thread: builds the programs that open() will ask for. */
    bool (*prepare)(struct dev_device *device, const struct gp_kernel *kernel, size_t n, struct error *err);
    struct gp_solver *(*open)(struct dev_run *run, const struct gp_system *system);
    /* Any thread. */
    void (*close)(struct gp_solver *solver);

    /* Sets the kernel's flat parameters to `values`, with `nugget` more on the diagonal, and factors. */
    bool (*factor)(struct gp_solver *solver, struct dev_run *run, const double *values, double nugget,
                   struct gp_factored *out);
    /* After factor(): the derivatives of -(weight log|K| + trace(C' gram C)) / 2, for C = `mix`, a fixed
     * width x rank matrix: by the logarithm of each kernel parameter, then by the nugget itself. With
     * `last` it may spoil the factor, and the next call is factor() or close(). */
    bool (*differentiate)(struct gp_solver *solver, struct dev_run *run, const double *mix, size_t rank,
                          double weight, bool last, double *gradient);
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

extern const struct gp_solver_kind gp_exact_solver, gp_vecchia_solver;

/* The defaults, for learning and for predictions; docs/vecchia.md has the measurements behind them. */
enum { GP_NEIGHBORS = 52, GP_PREDICTION_NEIGHBORS = 512 };
