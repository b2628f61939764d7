/* The posterior of a fitted model. Results are row-major heap arrays whose last axis is the p outputs;
 * what was not asked for is NULL. Clear a result whether or not its call succeeded. */
#pragma once

#include "gp/model.h"

struct gp_query {
    size_t m;
    const double *x; /* m x d, finite */
    bool variance;
    bool include_noise;
    const double *noise; /* m variances to include in place of the model's, or NULL */
    bool covariance;
    size_t samples;
    uint64_t seed;
    bool gradient;
};

struct gp_prediction {
    double *mean, *variance;                   /* m x p */
    double *covariance;                        /* m x m x p */
    double *samples;                           /* samples x m x p */
    double *mean_gradient, *variance_gradient; /* m x d x p; the second only with the variance */
    /* Only where the noise variance depends on the inputs: m, and with gradients m x d. */
    double *noise, *noise_gradient;
};

/* Under a likelihood that is not conjugate, results are of the latent function, and `include_noise` is
 * false. */
bool gp_predict(struct gp_call *call, struct gp_model *model, const struct gp_query *query,
                struct gp_prediction *out);
void gp_prediction_clear(struct gp_prediction *prediction);

/* Zeros for a result that is wanted, and otherwise NULL. */
static inline double *gp_result_if(struct dev_run *run, bool wanted, size_t count) {
    return wanted ? dev_host_doubles(run, count) : NULL;
}

/* Each row predicted from all the others, noise included. */
struct gp_loo {
    double *mean, *variance;          /* n x p */
    double *rmse, *nlpd, *coverage95; /* p */
    bool *covered;                    /* n x p: whether y lies inside its 95% interval */
};

bool gp_leave_one_out(struct gp_call *call, struct gp_model *model, struct gp_loo *out);
void gp_loo_clear(struct gp_loo *loo);

/* In its place under a likelihood that is not conjugate: the latent function's mean and variance at each row,
 * and the noise there, as the other rows predict them. */
bool gp_cavities(struct gp_call *call, struct gp_model *model, struct gp_prediction *out);

/* Under Student's t: the numbers of the rows that lie far from what the others predict, and count for little.
 * `rows` has room for them all. */
bool gp_outliers(struct gp_call *call, struct gp_model *model, size_t *rows, size_t *count);
