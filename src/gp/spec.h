/* What a fit is given: the data, and the model to put on it. Any thread. */
#pragma once

#include "gp/growing.h"
#include "gp/kernel/kernel.h"
#include "gp/likelihood/likelihood.h"

#include <math.h>
#include <stdint.h>

enum { GP_MAX_TREND_TERMS = 1025, GP_MAX_NEIGHBORS = 512 };

/* Numbers within MAX_MAGNITUDE only, row after row, on the heap. */
struct gp_data {
    size_t n, d, p;
    double *x;        /* n x d */
    double *y;        /* n x p */
    double *noise;    /* n variances, or NULL */
    double *exposure; /* n multipliers of the expected count, or NULL */
    size_t *rows;     /* what messages call each row; NULL counts from 0 */
};

enum gp_mean { GP_MEAN_CONSTANT, GP_MEAN_LINEAR, GP_MEAN_QUADRATIC, GP_MEAN_KNOWN, GP_MEANS };
enum gp_method { GP_METHOD_AUTO, GP_METHOD_EXACT, GP_METHOD_VECCHIA, GP_METHODS };
enum gp_solver_type { GP_SOLVER_AUTO, GP_SOLVER_DENSE, GP_SOLVER_VECCHIA, GP_SOLVER_STATE_SPACE, GP_SOLVERS };
enum gp_objective { GP_OBJECTIVE_MAP, GP_OBJECTIVE_ML, GP_OBJECTIVES };

extern const char *const gp_mean_names[GP_MEAN_KNOWN];
extern const char *const gp_method_names[GP_METHODS];
extern const char *const gp_solver_names[GP_SOLVERS];
extern const char *const gp_objective_names[GP_OBJECTIVES];

struct gp_optimize {
    enum gp_objective objective;
    size_t restarts;        /* seeded random starts, besides the default ones */
    size_t max_evaluations; /* 0 takes the default */
    double max_seconds;     /* 0 is no limit */
    uint64_t seed;
    /* Nats a row that are not worth another step, where a fit is only a trial. 0 takes the defaults. It is
     * not stored, and no request sets it. */
    double tolerance;
};

/* All zeros is the default of every field. */
struct gp_spec {
    struct gp_kernel kernel;
    struct gp_parameter noise; /* of a likelihood that has one; held at 0 when the data has its own */
    struct gp_parameter likelihood_shapes[GP_MAX_LIKELIHOOD_SHAPES]; /* its other parameters */
    enum gp_likelihood_type likelihood;
    enum gp_mean mean;
    size_t mean_input_count; /* that a linear or quadratic mean reads; 0 is all that are numbers */
    size_t *mean_inputs;
    double known_mean;
    double *output_variance; /* p multipliers to hold fixed, or NULL */
    /* For each of the d inputs, how many levels it has if it is a category, else 0; or NULL. The input holds
     * a level's index, and an index past the count is a level that the fit has not seen. */
    size_t *levels;
    double *bounds; /* d x {low, high}, or NULL */
    struct gp_optimize optimize;
    enum gp_method method;
    enum gp_solver_type solver;
    size_t neighbors; /* 0 takes the defaults */
    bool gradient;
    bool one_of_many; /* that are fitted at once, and take turns at the device; not stored */

    size_t d, p; /* of the data; set by completion, and not stored */
};

static inline size_t gp_row_number(const struct gp_data *data, size_t row) {
    return data->rows ? data->rows[row] : row;
}

static inline double gp_log_exposure(const double *exposure, size_t row) {
    return exposure ? log(exposure[row]) : 0;
}

/* Whether the numbers are what struct gp_data promises. The decoders see to that for a request. */
bool gp_data_check(const struct gp_data *data, struct error *err);

/* Sets `ranges` to d x {least, greatest}. */
void gp_data_ranges(const struct gp_data *data, double *ranges);

/* What holds arrays that several versions of a model share. All are NULL for data with arrays of its own. */
struct gp_data_owners {
    struct gp_growing *x, *y, *noise, *exposure, *rows;
};

/* `old` and then `more`, whose rows are numbered on from the last of `old`, mostly at the cost of the new
 * rows alone. It refuses rows of another shape. The arrays belong to `owners`; release them in any case. */
bool gp_data_grow(struct gp_data *all, struct gp_data_owners *owners, const struct gp_data *old,
                  const struct gp_data_owners *old_owners, const struct gp_data *more, struct error *err);
/* Clears the data, or releases its owners if it has any. */
void gp_data_release(struct gp_data *data, struct gp_data_owners *owners);

/* The rows at these `count` places, or with NULL the first `count`. They keep their numbers. Clear `to`
 * whether or not this succeeds. */
bool gp_data_select(struct gp_data *to, const struct gp_data *from, const size_t *rows, size_t count,
                    struct error *err);

/* A view of the rows from `first` on, which is not to be cleared. */
struct gp_data gp_data_tail(const struct gp_data *data, size_t first);

/* Checks a spec against its data and completes it. Doing it twice changes nothing. */
bool gp_spec_complete(struct gp_spec *spec, const struct gp_data *data, struct error *err);

/* Part of that check, for the points of a prediction. */
bool gp_latitudes_check(const struct gp_kernel *kernel, const double *x, size_t n, size_t d,
                        struct error *err);

/* The flat vector of parameters: the kernel's, then the likelihood's. */
size_t gp_spec_parameter_count(const struct gp_spec *spec);
struct gp_parameter *gp_spec_parameter(const struct gp_spec *spec, size_t index);

/* The noise variance among the flat `values`; 0 when the likelihood has none. */
double gp_spec_noise(const struct gp_spec *spec, const double *values);

/* Holds every parameter at its place in the flat `values`. */
void gp_spec_fix(struct gp_spec *spec, const double *values);

/* Whether a fit has parameters to learn, and whether it learns a multiplier for each output. */
bool gp_spec_learns(const struct gp_spec *spec);
bool gp_spec_learns_outputs(const struct gp_spec *spec, const struct gp_data *data);

/* Coefficients of an estimated mean for each output: 1; then x[0..d); then x[i] x[j] for i <= j. Those of
 * inputs that the mean does not read are 0. */
size_t gp_mean_terms(enum gp_mean mean, size_t d);

/* `to` can be cleared whether or not the copy succeeds. */
bool gp_spec_copy(struct gp_spec *to, const struct gp_spec *from, const struct gp_data *data,
                  struct error *err);
void gp_spec_clear(struct gp_spec *spec);
void gp_data_clear(struct gp_data *data);
