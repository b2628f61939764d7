/* Universal kriging on top of a solver (Rasmussen and Williams, equations 2.41 and 2.42). With h the trend's
 * basis at a point, w = k' K^-1 H, and C the factor of H' K^-1 H, not knowing the trend adds u'u to the
 * variance, for u = C^-1 (h - w). */
#include "gp/predict.h"

#include "base/random.h"
#include "base/util.h"
#include "cl/workers.h"
#include "gp/condition.h"
#include "gp/small.h"
#include "gp/solver/registry.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Points [first, first + kriging.m) of a query. */
struct batch {
    const struct gp_model *model;
    const struct gp_posterior *posterior;
    const struct gp_query *query;
    struct gp_prediction *out;
    size_t first;
    struct gp_kriging kriging;
    double *trend_error; /* u for each point, and for one more: its slope */
    struct random random;
};

/* Adds the trend's part to each output's mean, and turns the basis `h` into u. Given slopes, it gives slopes.
 */
static void apply_trend(const struct batch *batch, double *h, const double *weighted, double *means) {
    const struct gp_posterior *posterior = batch->posterior;
    size_t q = posterior->trend.terms, p = batch->model->data.p;
    for (size_t k = 0; k < p; k++)
        means[k] += small_dot(h, posterior->ordinary + k * q, q);
    for (size_t a = 0; a < q; a++)
        h[a] -= weighted[a];
    for (size_t k = 0; k < p; k++)
        means[k] += small_dot(h, posterior->correction + k * q, q);
    small_solve(posterior->trend_factor, q, h);
}

/* Starts `count` means, or their slopes, as `level` and what the solver makes of the residuals. */
static void start_means(const struct batch *batch, double *means, const double *weighted, size_t count,
                        double level) {
    size_t q = batch->posterior->trend.terms, p = batch->model->data.p;
    for (size_t k = 0; k < p; k++) {
        for (size_t i = 0; i < count; i++)
            means[i * p + k] = level + weighted[i * (q + p) + q + k];
    }
}

static double noise_of(const struct batch *batch, size_t point, size_t k) {
    const struct gp_query *query = batch->query;
    if (!query->include_noise)
        return 0;
    return query->noise ? query->noise[point]
                        : gp_model_noise(batch->model) * batch->model->output_variance[k];
}

/* From what finish_variances() leaves. */
static double variance_of(const struct batch *batch, size_t i, size_t k) {
    return batch->model->output_variance[k] * batch->kriging.variance[i] +
           noise_of(batch, batch->first + i, k);
}

static void finish_gradients(const struct batch *batch, size_t i) {
    const struct gp_kriging *kriging = &batch->kriging;
    size_t q = batch->posterior->trend.terms, d = batch->model->data.d, p = batch->model->data.p;
    double *slope = batch->trend_error + kriging->m * q;
    start_means(batch, batch->out->mean_gradient + (batch->first + i) * d * p,
                kriging->weighted_gradient + i * d * (q + p), d, 0);
    for (size_t j = 0; j < d; j++) {
        size_t at = ((batch->first + i) * d + j) * p;
        gp_trend_slopes(&batch->posterior->trend, kriging->x + i * d, j, slope);
        apply_trend(batch, slope, kriging->weighted_gradient + (i * d + j) * (q + p),
                    batch->out->mean_gradient + at);
        for (size_t k = 0; kriging->variance_gradient && k < p; k++)
            batch->out->variance_gradient[at + k] =
                batch->model->output_variance[k] *
                (kriging->variance_gradient[i * d + j] + 2 * small_dot(batch->trend_error + i * q, slope, q));
    }
}

static void finish_means(const struct batch *batch, struct dev_run *run) {
    const struct gp_kriging *kriging = &batch->kriging;
    size_t q = batch->posterior->trend.terms, d = batch->model->data.d, p = batch->model->data.p;
    double *means = batch->out->mean + batch->first * p;
    start_means(batch, means, kriging->weighted, kriging->m, q ? 0 : batch->model->spec.known_mean);
    double seconds = (double)((q + 10) * (q + p) * (kriging->weighted_gradient ? 1 + d : 1)) / DEV_HOST_FLOPS;
    for (size_t i = 0;
         (q || kriging->weighted_gradient) && i < kriging->m && dev_account_item(run, i, seconds); i++) {
        gp_trend_basis(&batch->posterior->trend, kriging->x + i * d, batch->trend_error + i * q);
        apply_trend(batch, batch->trend_error + i * q, kriging->weighted + i * (q + p), means + i * p);
        if (kriging->weighted_gradient)
            finish_gradients(batch, i);
    }
}

/* The solver's variances gain the trend's share, in place. */
static void finish_variances(const struct batch *batch) {
    const struct gp_prediction *out = batch->out;
    size_t m = batch->kriging.m, q = batch->posterior->trend.terms, p = batch->model->data.p,
           first = batch->first;
    double *variance = batch->kriging.variance;
    for (size_t i = 0; i < m; i++)
        variance[i] = variance[i] <= 0 ? 0 : variance[i];
    for (size_t i = 0; q && i < m; i++)
        variance[i] += small_dot(batch->trend_error + i * q, batch->trend_error + i * q, q);
    for (size_t k = 0; k < p; k++) {
        for (size_t i = 0; out->variance && i < m; i++)
            out->variance[(first + i) * p + k] = variance_of(batch, i, k);
    }
}

/* The solver's covariance lies at the start of the result, which it is spread over from the end. */
static void finish_covariance(const struct batch *batch, struct dev_run *run) {
    size_t m = batch->kriging.m, q = batch->posterior->trend.terms, p = batch->model->data.p;
    double *covariance = batch->out->covariance;
    for (size_t i = m; i-- > 0 && dev_account(run, dev_host_flops(run, (double)(2 * m * (q + p))));) {
        double *row = covariance + i * m, *spread = covariance + i * m * p;
        for (size_t j = 0; q && j < m; j++)
            row[j] += small_dot(batch->trend_error + i * q, batch->trend_error + j * q, q);
        for (size_t j = m; (p > 1 || batch->model->output_variance[0] != 1) && j-- > 0;) {
            double value = row[j];
            for (size_t k = 0; k < p; k++)
                spread[j * p + k] = batch->model->output_variance[k] * value;
        }
        for (size_t k = 0; k < p; k++)
            spread[i * p + k] = variance_of(batch, i, k);
    }
}

/* The solver's draws, the trend's error and the noise are independent of one another. */
static void finish_samples(struct batch *batch, struct dev_run *run) {
    size_t m = batch->kriging.m, q = batch->posterior->trend.terms, p = batch->model->data.p;
    double *normals = dev_host_doubles(run, q + m);
    size_t count = q + (batch->query->include_noise ? m : 0);
    for (size_t draw = 0;
         normals && draw < batch->kriging.draws && gp_draw_normals(&batch->random, run, normals, count);
         draw++) {
        size_t k = draw % p;
        for (size_t i = 0; i < m; i++) {
            double value =
                batch->kriging.drawn[draw * m + i] + small_dot(batch->trend_error + i * q, normals, q);
            batch->out->samples[(draw / p * m + i) * p + k] = batch->out->mean[i * p + k] +
                                                              sqrt(batch->model->output_variance[k]) * value +
                                                              sqrt(noise_of(batch, i, k)) * normals[q + i];
        }
    }
    free(normals);
}

static void predict_batch(struct batch *batch, struct dev_run *run, size_t m) {
    const struct gp_prediction *out = batch->out;
    struct gp_solver *solver = batch->posterior->solver;
    size_t d = batch->model->data.d, width = batch->posterior->system.width;
    struct gp_kriging *kriging = &batch->kriging;
    *kriging =
        (struct gp_kriging){.m = m, .x = batch->query->x + batch->first * d, .covariance = out->covariance};
    kriging->random = &batch->random;
    kriging->draws = batch->query->samples * batch->model->data.p;
    kriging->weighted = dev_host_doubles(run, m * width);
    kriging->variance = gp_result_if(run, out->variance || out->covariance, m);
    kriging->weighted_gradient = gp_result_if(run, out->mean_gradient, m * d * width);
    kriging->variance_gradient = gp_result_if(run, out->variance_gradient, m * d);
    kriging->drawn = gp_result_if(run, out->samples, kriging->draws * m);
    batch->trend_error = dev_host_doubles(run, (m + 1) * batch->posterior->trend.terms);
    if (dev_ok(run) && solver->kind->krige(solver, run, kriging)) {
        finish_means(batch, run);
        if (kriging->variance) {
            finish_variances(batch);
            if (out->covariance)
                finish_covariance(batch, run);
        }
        if (out->samples)
            finish_samples(batch, run);
    }
    free(kriging->weighted);
    free(kriging->variance);
    free(kriging->weighted_gradient);
    free(kriging->variance_gradient);
    free(kriging->drawn);
    free(batch->trend_error);
}

/* Its logarithm is all but straight between knots, so differences serve for the gradient. */
static void predict_noise(const struct batch *batch, struct dev_run *run) {
    static const double STEP = 1e-7, INPUT_SECONDS = 3e-8;
    const struct gp_sites *sites = batch->posterior->sites;
    const struct gp_query *query = batch->query;
    const double *values = batch->model->values + batch->posterior->covariance.values;
    size_t d = sites->data->d;
    struct gp_prediction *out = batch->out;
    out->noise = dev_host_room(run, query->m);
    out->noise_gradient = gp_result_if(run, query->gradient, query->m * d);
    double *ranges = gp_result_if(run, query->gradient, 3 * d), *moved = ranges ? ranges + 2 * d : NULL;
    if (ranges)
        gp_data_ranges(sites->data, ranges);
    for (size_t i = 0; i < query->m && dev_account_item(run, i, INPUT_SECONDS * (double)d); i++) {
        out->noise[i] = sites->kind->noise_at(sites, values, query->x + i * d);
        for (size_t j = 0; moved && j < d && dev_account_seconds(run, INPUT_SECONDS * (double)d); j++) {
            memcpy(moved, query->x + i * d, d * sizeof *moved);
            moved[j] += STEP * (ranges[2 * j + 1] - ranges[2 * j]);
            double step = moved[j] - query->x[i * d + j];
            out->noise_gradient[i * d + j] =
                step > 0 ? (sites->kind->noise_at(sites, values, moved) - out->noise[i]) / step : 0;
        }
    }
    free(ranges);
}

static bool check_query(const struct gp_model *model, const struct gp_query *query, struct error *err) {
    if (query->include_noise && model->data.noise && !query->noise)
        return fail(err, ERROR_INVALID, "missing_field", "noise_variance",
                    "the model has a noise_variance for each point, so include_noise needs one here too");
    return gp_latitudes_check(&model->spec.kernel, query->x, query->m, model->data.d, err);
}

static bool allocate(struct dev_run *run, const struct gp_data *data, const struct gp_query *query,
                     struct gp_prediction *out) {
    size_t count = query->m * data->p;
    out->mean = dev_host_doubles(run, count);
    out->variance = gp_result_if(run, query->variance, count);
    out->covariance = query->covariance ? dev_host_room(run, count * query->m) : NULL;
    out->samples = gp_result_if(run, query->samples, count * query->samples);
    out->mean_gradient = gp_result_if(run, query->gradient, count * data->d);
    out->variance_gradient = gp_result_if(run, query->gradient && query->variance, count * data->d);
    return dev_ok(run);
}

/* Adding 1 to the exponent carries into the sign for infinities and NaNs alone. Unlike isfinite(), that
 * vectorises. */
static bool check_finite(const double *values, size_t count, struct error *err) {
    uint64_t carries = 0;
    for (size_t i = 0; values && i < count; i++) {
        uint64_t bits;
        memcpy(&bits, values + i, sizeof bits);
        carries |= (bits & INT64_MAX) + ((uint64_t)1 << 52);
    }
    return carries >> 63 == 0 ||
           fail(err, ERROR_UNCOMPUTABLE, "overflow", "x",
                "the prediction overflows the range of a double: a point is too far from the data");
}

bool gp_predict(struct gp_call *call, struct gp_model *model, const struct gp_query *query,
                struct gp_prediction *out) {
    struct dev_run *run = &call->run;
    *out = (struct gp_prediction){0};
    if (!check_query(model, query, &run->error) || !allocate(run, &model->data, query, out))
        return false;
    gp_enter(call);
    struct batch batch = {model, gp_pin(call, model), query, out, .random = {query->seed}};
    if (batch.posterior) {
        size_t each = batch.posterior->system.width * (query->gradient ? 1 + model->data.d : 1);
        size_t size = query->covariance || query->samples ? query->m : (1 << 22) / each + 1;
        for (; batch.first < query->m && dev_ok(run); batch.first += size)
            predict_batch(&batch, run, min_size(size, query->m - batch.first));
        if (batch.posterior->sites && batch.posterior->sites->kind->noise_at)
            predict_noise(&batch, run);
        gp_unpin(model);
    }
    size_t count = query->m * model->data.p;
    return gp_leave(call) && check_finite(out->mean, count, &run->error) &&
           check_finite(out->variance, count, &run->error) &&
           check_finite(out->samples, count * query->samples, &run->error) &&
           check_finite(out->covariance, count * query->m, &run->error) &&
           check_finite(out->mean_gradient, count * model->data.d, &run->error) &&
           check_finite(out->variance_gradient, count * model->data.d, &run->error);
}

void gp_prediction_clear(struct gp_prediction *prediction) {
    double *arrays[] = {prediction->mean,    prediction->variance,      prediction->covariance,
                        prediction->samples, prediction->mean_gradient, prediction->variance_gradient,
                        prediction->noise,   prediction->noise_gradient};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    *prediction = (struct gp_prediction){0};
}
