/* Asking a model. Results are row-major heap arrays in the data's units, whose last axis is the p outputs;
 * what was not asked for is NULL. Clear a result whether or not its call succeeded. */
#pragma once

#include "gp/predict.h"
#include "model/model.h"

struct model_query {
    size_t m;
    const double *x;     /* m x d */
    const double *noise; /* m variances to include in place of the model's, or NULL */
    bool variance;
    bool include_noise;
    double interval; /* a probability, or 0 */
    bool covariance;
    size_t samples;
    uint64_t seed;
    bool gradient;
};

struct model_prediction {
    double *mean, *variance, *lower, *upper;   /* m x p */
    double *covariance;                        /* m x m x p */
    double *samples;                           /* samples x m x p */
    double *mean_gradient, *variance_gradient; /* m x d x p; the second only with the variance */
};

/* Any thread: refuses what the model cannot answer, so that a request fails before it queues. */
bool model_check_query(const struct model *model, const struct model_query *query, struct error *err);

/* Any thread. Rough device seconds, the rebuilding of evicted factors included. */
double model_predict_seconds(struct gp_engine *engine, struct model *model, const struct model_query *query);

bool model_predict(struct gp_call *call, struct model *model, const struct model_query *query,
                   struct model_prediction *out);
void model_prediction_clear(struct model_prediction *prediction);

/* It costs about as much as the variances of all the rows. */
bool model_leave_one_out(struct gp_call *call, struct model *model, struct gp_loo *out);
