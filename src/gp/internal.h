/* What posterior.c, predict.c and the files that make and cache models share. */
#pragma once

#include "gp/model.h"
#include "gp/posterior.h"
#include "gp/small.h"
#include "gp/trend.h"

#include <stdatomic.h>

/* The solver's columns are the trend's basis H, then each output less its ordinary least-squares trend. */
struct gp_posterior {
    const struct gp_spec *spec;
    struct gp_covariance covariance;
    struct gp_trend trend;
    struct gp_system system;
    struct gp_solver *solver;
    double *columns;
    double *ordinary; /* p x terms: the coefficients that were taken out */

    /* As of the last evaluation: */
    double *gram;
    double *trend_factor; /* of H' K^-1 H: terms x terms */
    double *correction;   /* p x terms: generalised least squares adds this to `ordinary` */
};

/* The most rows for which the device holds two exact factors. */
size_t gp_two_factor_limit(const struct gp_engine *engine);
enum gp_method gp_method_for(const struct gp_engine *engine, const struct gp_spec *spec, size_t n);
const struct gp_solver_kind *gp_solver_for(enum gp_method method);

struct cached_model {
    struct gp_model model;
    _Atomic(struct gp_engine *) engine; /* set with the first posterior */

    /* Guarded by the engine's lock. */
    struct gp_posterior *posterior;
    size_t pins;
    struct cached_model *newer, *older;
};

/* Whether what a fit adds to the spec and data is finite and in range. */
bool gp_model_is_sound(const struct gp_model *model);

/* The model's posterior, rebuilt if need be, and safe from eviction until gp_unpin(). */
struct gp_posterior *gp_pin(struct gp_call *call, struct gp_model *model);
/* The same, but NULL when it is not cached. */
struct gp_posterior *gp_pin_cached(struct gp_model *model);
void gp_unpin(struct gp_model *model);
/* Any thread. */
bool gp_is_cached(struct gp_engine *engine, const struct gp_model *model);

/* Gives the model a posterior to cache, pinned, unless it has one by now. Returns the one it has. */
struct gp_posterior *gp_cache(struct gp_engine *engine, struct gp_model *model,
                              struct gp_posterior *posterior);
/* Any thread. */
void gp_uncache(struct gp_model *model);

/* Opens a posterior for the model and evaluates it at the model's parameters, from the leading rows in
 * `older` if that is not NULL. The caller sets the evaluation's options. */
struct gp_posterior *gp_settle(struct gp_call *call, const struct gp_model *model,
                               const struct gp_posterior *older, struct gp_evaluation *evaluation);

/* Brackets a public call. Leaving turns "no device memory now" into "never" when no other call holds any, and
 * says whether the call succeeded. */
void gp_enter(struct gp_call *call);
bool gp_leave(struct gp_call *call);
