/* A solver joined to a mean: generalised least squares, the likelihood and its gradient (Rasmussen and
 * Williams, equations 2.41, 2.45 and 5.9). Learning evaluates one at many parameters; a model keeps one, at
 * its own, to predict from. */
#pragma once

#include "gp/inference/sites.h"
#include "gp/solver/solver.h"
#include "gp/trend.h"

/* The solver's columns are the trend's basis H, then each output less its ordinary least-squares trend. */
struct gp_posterior {
    const struct gp_spec *spec;
    struct gp_covariance covariance;
    struct gp_trend trend;
    struct gp_system system;
    struct gp_solver *solver;
    bool new_rows;            /* since the last factorisation */
    struct gp_data *own_data; /* the system's, on the heap, if it is to be freed with the posterior */
    double *columns;
    struct gp_growing *columns_owner;
    size_t trend_rows; /* to which the basis was scaled and `ordinary` fitted */
    double *ordinary;  /* p x terms: the coefficients that were taken out */

    /* Under a likelihood that is not conjugate, the solver's rows are these sites. Otherwise NULL. */
    struct gp_sites *sites;
    double *site_noise;     /* n */
    bool sites_are_warm;    /* they and their cavities are those of the last factorisation */
    double trend_precision; /* of a normal prior about `ordinary` on each coefficient; 0 is flat */

    /* As of the last evaluation: */
    double *gram;
    double *trend_factor; /* of H' K^-1 H: terms x terms */
    double *correction;   /* p x terms: generalised least squares adds this to `ordinary` */
};

/* `spec` (completed) and `data` must outlive it; the values in `spec` are not used. `solver` is not
 * GP_SOLVER_AUTO, and 0 neighbours takes the default. Fails when the data cannot determine the mean's terms.
 */
struct gp_posterior *gp_posterior_open(struct dev_run *run, const struct gp_spec *spec,
                                       const struct gp_data *data, enum gp_solver_type solver,
                                       size_t neighbors, size_t prediction_neighbors);
/* The same on the solver of `older`, which has factored the leading rows with the same parameters, and stays
 * open until the first evaluation has returned. */
struct gp_posterior *gp_posterior_extend(struct dev_run *run, const struct gp_spec *spec,
                                         const struct gp_data *data, const struct gp_posterior *older);
/* Any thread; NULL is fine. */
void gp_posterior_close(struct gp_posterior *posterior);

struct gp_evaluation {
    const double *values; /* the spec's flat parameters */
    bool restricted;      /* integrate an estimated mean out, rather than take its best value */
    bool profile_outputs; /* set each output's multiplier to its best value */
    bool find_jitter;     /* raise `jitter` to the least that works, up to 1e-6 of the prior variance */
    bool keep_factor;     /* for predictions; otherwise a gradient may take its memory */

    double jitter;           /* in and out */
    double *output_variance; /* p: in, or out when profiled; NULL is all 1 */
    double *gradient;        /* out: of `objective` by the logarithm of each value; NULL is not wanted */

    bool definite;         /* out; when false, which is not an error, the other results are not set */
    double log_likelihood; /* out: log N(y | m, K) at the known or estimated mean */
    double objective;      /* out: the same, or up to a constant the restricted likelihood */
};

/* Of the solver's rows as they stand. gp_evaluate() is the one for any likelihood. */
bool gp_posterior_evaluate(struct gp_posterior *posterior, struct dev_run *run,
                           struct gp_evaluation *evaluation);
/* Adds the gradient to an evaluation that was made without it. */
bool gp_posterior_differentiate(struct gp_posterior *posterior, struct dev_run *run,
                                struct gp_evaluation *evaluation);

/* Leaving a row out, in closed form (Rasmussen and Williams, equation 5.12). With P = K^-1 - K^-1 H (H' K^-1
 * H)^-1 H' K^-1, which allows for estimating the trend again, row i's error is (P y)[i] / P[i][i] and its
 * variance 1 / P[i][i]. Given the row's share of the solver's precision(), this returns P[i][i], and leaves
 * (P y)[i] in each output's place in `solved`. */
double gp_posterior_leave_out(const struct gp_posterior *posterior, double diagonal, double *solved);

/* Under Vecchia, chooses neighbours anew for these parameters, which changes the objective a little. */
bool gp_posterior_adapt(struct gp_posterior *posterior, struct dev_run *run, const double *values);

/* Under Vecchia, has later evaluations estimate the objective of all the rows from about `rows` of their
 * conditionals, each with its true neighbours; 0 takes them all again. It needs no new tree. */
void gp_posterior_thin(struct gp_posterior *posterior, size_t rows);
