/* Filling in the results of a query, for any kind of model. */
#pragma once

#include "model/distribution.h"
#include "model/predict.h"

/* What a query asks of each point's distribution besides its moments: intervals, quantiles and the
 * probability of exceeding. */
struct tails {
    const struct model_query *query;
    size_t outputs;
    double interval_score;
    double scores[MAX_QUANTILES];
    struct model_prediction *out;
};

bool query_wants_tails(const struct model_query *query);
/* For a model that is of counts, or is not. */
bool query_exposure_check(const struct model_query *query, bool counts, struct error *err);

/* Allocates those results in `out`. */
bool tails_begin(struct tails *tails, struct dev_run *run, const struct model_query *query, size_t outputs,
                 struct model_prediction *out);
/* Any thread. A distribution with no components gives NaN. */
void tails_record(const struct tails *tails, size_t point, size_t output, struct distribution distribution);
/* About the host seconds that one component adds to that. */
double tails_seconds(const struct model_query *query);

/* Gives p independent standard normals the correlation whose Cholesky factor is `lower`. */
void correlate_outputs(const double *lower, size_t p, double *normals);
