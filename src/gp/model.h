/* Fitted models. A model is immutable, and has one owner. What it keeps on the device is a cache, which
 * the engine evicts when memory is short and any call rebuilds on demand. */
#pragma once

#include "gp/copies.h"
#include "gp/engine.h"
#include "gp/spec.h"

/* Everything here is what a store must keep. */
struct gp_model {
    struct gp_spec spec; /* as asked for, completed */
    struct gp_data data;
    struct gp_data_owners owners; /* of its arrays, after an append; not stored */
    struct gp_copies copies;      /* rows that count for nothing; found only while the noise is learned */
    double *values;               /* of the spec's parameters, as a flat vector */
    double *gradient; /* of the log marginal likelihood by the logarithm of each, when the spec asks for it */
    enum gp_solver_type solver;             /* read it with gp_model_solver() */
    enum gp_method method;                  /* the solver's */
    char method_reason[160];                /* why */
    size_t neighbors, prediction_neighbors; /* 0 when exact */
    size_t appended_rows; /* since the last fit; a solver may keep them apart from the rest */
    double jitter;
    double log_marginal_likelihood;
    double *output_variance;   /* p */
    double *mean_coefficients; /* gp_mean_terms() x p; NULL for a known mean */
    size_t evaluations;        /* 0 when nothing was learned */
    bool converged;
    struct warnings warnings;
};

/* Any thread. An empty model, for a store to fill with heap arrays and then check. */
struct gp_model *gp_model_new(struct error *err);
bool gp_model_check(struct gp_model *model, struct error *err);
void gp_model_free(struct gp_model *model);

/* Whether what a fit adds to the spec and data is finite and in range. */
bool gp_model_is_sound(const struct gp_model *model);

/* A model that was stored without its solver has the first with its method. */
enum gp_solver_type gp_model_solver(const struct gp_model *model);

/* 0 when each row has its own. */
double gp_model_noise(const struct gp_model *model);

/* Any thread, and best not the device's holder: compiles what a completed spec needs for n rows, for
 * `fitting` or else to be factored as it is. That takes seconds for a new shape of kernel and microseconds
 * after that. Calls compile for themselves otherwise. */
bool gp_prepare(struct gp_engine *engine, const struct gp_spec *spec, size_t n, bool fitting,
                struct error *err);

/* Any thread. The solver on which a fit of n rows would do its learning; GP_SOLVER_AUTO if it has none. */
enum gp_solver_type gp_quickest_solver(struct gp_engine *engine, const struct gp_spec *spec, size_t n);

/* Any thread. Rough device seconds, for telling short work from long; rebuilding is included. */
double gp_fit_seconds(struct gp_engine *engine, const struct gp_spec *spec, const struct gp_data *data);
double gp_predict_seconds(struct gp_engine *engine, struct gp_model *model, size_t points, bool variance);
double gp_append_seconds(struct gp_engine *engine, struct gp_model *model, size_t added, bool refit);

/* Any thread. About the host memory that the engine keeps beside the factor of n rows shaped like `data`. */
size_t gp_cache_bytes(const struct gp_spec *spec, const struct gp_data *data, enum gp_method method,
                      size_t n);

/* On success the model has taken over the arrays of `spec` and `data`, which are left zeroed. On failure
 * both are still the caller's, fit for another try. */
struct gp_model *gp_fit(struct gp_call *call, struct gp_spec *spec, struct gp_data *data);

/* A new model with `more` after the old one's rows. `refit` learns again what was learned before. The solver
 * is chosen as for a fit of all the rows. */
struct gp_model *gp_append(struct gp_call *call, struct gp_model *old, const struct gp_data *more,
                           bool refit);
