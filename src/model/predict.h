/* Asking a model. Results are row-major heap arrays in the data's units, whose last axis is the p outputs;
 * what was not asked for is NULL. Clear a result whether or not its call succeeded. */
#pragma once

#include "gp/predict.h"
#include "model/model.h"

enum { MAX_QUANTILES = 101 };

struct model_query {
    size_t m;
    const double *x;        /* m x d; NaN is a missing input, where the model takes gaps */
    const uint32_t *groups; /* m, for a grouped model */
    const double *noise;    /* m variances to include in place of the model's, or NULL */
    const double *exposure; /* m multipliers of a count, or NULL for 1 */
    bool variance;
    bool plug_in; /* for means alone: take each GP to be at its mean, which is rough but needs no variance */
    bool include_noise;
    double interval; /* a probability, or 0 */
    size_t quantile_count;
    const double *quantiles; /* probabilities, above 0 and below 1 */
    bool has_exceed;
    double exceed; /* a threshold */
    bool average;  /* one result, for the average over the points */
    bool covariance;
    bool output_covariance;
    size_t samples;
    uint64_t seed;
    bool gradient;
    /* model_predict()'s own, for an estimator's samples: each group's factor of its outputs' correlation. */
    const double *output_factors;
};

/* The rows as points to predict at. */
static inline struct model_query model_query_of_rows(const struct gp_data *rows) {
    return (struct model_query){.m = rows->n, .x = rows->x, .noise = rows->noise, .exposure = rows->exposure};
}

/* The m of the results below. */
static inline size_t model_result_points(const struct model_query *query) {
    return query->average ? 1 : query->m;
}

/* Points of a group that could not be fitted have NaN. */
struct model_prediction {
    double *mean, *variance, *lower, *upper;   /* m x p */
    double *quantiles;                         /* m x quantile_count x p */
    double *probability;                       /* m x p: of lying above `exceed` */
    double *covariance;                        /* m x m x p */
    double *output_covariance;                 /* m x p x p: between the outputs at each point */
    double *samples;                           /* samples x m x p */
    double *mean_gradient, *variance_gradient; /* m x d x p; the second only with the variance */
};

/* The points that continue a series. The arrays are for free(), whether or not model_horizon() succeeds. */
struct model_horizon {
    size_t m;
    double *x;
    uint32_t *groups; /* NULL unless the model is grouped */
};

/* Any thread. The next `steps` of each group in turn, so m is at most `steps` times the groups. */
bool model_horizon(const struct model *model, size_t steps, struct model_horizon *out, struct error *err);

/* Any thread: refuses what the model cannot answer, so that a request fails before it queues. */
bool model_check_query(const struct model *model, const struct model_query *query, struct error *err);

/* Any thread. Rough device seconds, the rebuilding of evicted factors included. */
double model_predict_seconds(struct gp_engine *engine, struct model *model, const struct model_query *query);

bool model_predict(struct gp_call *call, struct model *model, const struct model_query *query,
                   struct model_prediction *out);
void model_prediction_clear(struct model_prediction *prediction);

/* It costs about as much as the variances of all the rows. */
bool model_leave_one_out(struct gp_call *call, struct model *model, struct gp_loo *out);
