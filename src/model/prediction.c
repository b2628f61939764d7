#include "model/prediction.h"

#include "base/random.h"
#include "base/util.h"
#include "gp/likelihood/check.h"
#include "gp/small.h"

#include <math.h>
#include <stdlib.h>

bool query_wants_tails(const struct model_query *query) {
    return query->interval > 0 || query->quantile_count > 0 || query->has_exceed;
}

bool query_exposure_check(const struct model_query *query, bool counts, struct error *err) {
    if (query->exposure && !counts)
        return fail(err, ERROR_INVALID, "conflicting_fields", "exposure",
                    "exposure is for a model of counts; fit with an exposure, or with the poisson or "
                    "negative_binomial likelihood");
    return gp_exposures_check(&(struct gp_data){.n = query->m, .exposure = (double *)query->exposure}, err);
}

bool tails_begin(struct tails *tails, struct dev_run *run, const struct model_query *query, size_t outputs,
                 struct model_prediction *out) {
    size_t count = model_result_points(query) * outputs;
    *tails = (struct tails){.query = query, .outputs = outputs, .out = out};
    if (query->interval > 0) {
        tails->interval_score = -normal_quantile((1 - query->interval) / 2);
        out->lower = dev_host_room(run, count);
        out->upper = dev_host_room(run, count);
    }
    for (size_t i = 0; i < query->quantile_count; i++)
        tails->scores[i] = normal_quantile(query->quantiles[i]);
    if (query->quantile_count)
        out->quantiles = dev_host_room(run, count * query->quantile_count);
    if (query->has_exceed)
        out->probability = dev_host_room(run, count);
    return dev_ok(run);
}

static double quantile(struct distribution distribution, double score) {
    return distribution.count ? distribution_quantile(distribution, score) : NAN;
}

void tails_record(const struct tails *tails, size_t point, size_t output, struct distribution distribution) {
    const struct model_query *query = tails->query;
    const struct model_prediction *out = tails->out;
    size_t at = point * tails->outputs + output;
    if (out->lower) {
        out->lower[at] = quantile(distribution, -tails->interval_score);
        out->upper[at] = quantile(distribution, tails->interval_score);
    }
    for (size_t i = 0; i < query->quantile_count; i++)
        out->quantiles[(point * query->quantile_count + i) * tails->outputs + output] =
            quantile(distribution, tails->scores[i]);
    if (out->probability)
        out->probability[at] = distribution.count ? distribution_above(distribution, query->exceed) : NAN;
}

double tails_seconds(const struct model_query *query) {
    return 2e-7 * (double)(2 * (query->interval > 0) + query->quantile_count + query->has_exceed);
}

void correlate_outputs(const double *lower, size_t p, double *normals) {
    for (size_t k = p; k-- > 0;)
        normals[k] = small_dot(lower + k * p, normals, k + 1);
}

void model_prediction_clear(struct model_prediction *prediction) {
    double *arrays[] = {prediction->mean,          prediction->variance,          prediction->lower,
                        prediction->upper,         prediction->covariance,        prediction->samples,
                        prediction->mean_gradient, prediction->variance_gradient, prediction->quantiles,
                        prediction->probability,   prediction->output_covariance};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    *prediction = (struct model_prediction){0};
}
