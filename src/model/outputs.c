#include "model/outputs.h"

#include "base/util.h"
#include "cl/workers.h"
#include "gp/small.h"

#include <stdlib.h>
#include <string.h>

/* Of the matrices of all groups together. */
static const double MOST_NUMBERS = 1 << 24;

/* One group's share of the estimator's `output_statistics`. */
struct statistics {
    double *signal, *error; /* correlations: p x p each */
    double *variance;       /* p: the mean of the held-out variances */
};

static size_t statistics_size(size_t p) {
    return 2 * p * p + p;
}

static struct statistics statistics_of(double *all, size_t group, size_t p) {
    double *own = all + group * statistics_size(p);
    return (struct statistics){own, own + p * p, own + 2 * p * p};
}

static size_t group_count(const struct model *model) {
    return max_size(model->columns.groups.count, 1);
}

/* From sums of products in the lower triangle. An output that does not vary goes with no other. */
static void normalise(double *matrix, size_t p) {
    for (size_t a = 0; a < p; a++) {
        for (size_t b = 0; b < a; b++) {
            double ratio = matrix[a * p + b] / sqrt(matrix[a * p + a]) / sqrt(matrix[b * p + b]);
            matrix[a * p + b] = matrix[b * p + a] = isfinite(ratio) ? ratio : 0;
        }
    }
    for (size_t a = 0; a < p; a++)
        matrix[a * p + a] = 1;
}

static void add_products(double *matrix, const double *vector, size_t p) {
    for (size_t a = 0; a < p; a++) {
        for (size_t b = 0; b <= a; b++)
            matrix[a * p + b] += vector[a] * vector[b];
    }
}

/* A cell that is missing counts as ordinary, and a wild error as merely large. `work` has 4 p numbers. */
static void measure_group(struct dev_run *run, const struct gp_data *data, const struct gp_loo *loo,
                          const size_t *rows, size_t count, struct statistics out, double *work) {
    static const double WILDEST = 4;
    size_t p = data->p;
    double *middle = memset(work, 0, 2 * p * sizeof *work), *seen = work + p, *signal = seen + p,
           *error = signal + p;
    for (const size_t *row = rows; row < rows + count; row++) {
        for (size_t k = 0, at = *row * p; k < p; k++, at++) {
            if (isfinite(loo->mean[at])) {
                middle[k] += (loo->mean[at] - middle[k]) / ++seen[k];
                out.variance[k] += (loo->variance[at] - out.variance[k]) / seen[k];
            }
        }
    }
    for (const size_t *row = rows; row < rows + count && dev_account_seconds(run, 1e-9 * (double)(p * p));
         row++) {
        for (size_t k = 0, at = *row * p; k < p; k++, at++) {
            double score = (data->y[at] - loo->mean[at]) / sqrt(loo->variance[at]);
            signal[k] = isfinite(score) ? loo->mean[at] - middle[k] : 0;
            error[k] = isfinite(score) ? fmax(fmin(score, WILDEST), -WILDEST) : 0;
        }
        add_products(out.signal, signal, p);
        add_products(out.error, error, p);
    }
}

/* Where no row can be left out, the outputs are taken as independent. */
static double *measure(struct gp_call *call, struct model *model) {
    struct dev_run *run = &call->run;
    const struct gp_data *data = &model->rows.data;
    size_t groups = group_count(model), p = data->p;
    double *all = dev_host_doubles(run, groups * statistics_size(p)), *work = dev_host_room(run, 4 * p);
    struct partition partition = {0};
    struct gp_loo loo = {0};
    bool held_out = dev_ok(run) &&
                    partition_make(&partition, model->rows.groups, data->n, groups, &run->error) &&
                    model->estimator->kind->leave_one_out(call, model, &loo);
    if (run->error.kind == ERROR_UNCOMPUTABLE)
        run->error = (struct error){0};
    for (size_t g = 0; g < groups && dev_ok(run); g++) {
        struct statistics own = statistics_of(all, g, p);
        if (held_out)
            measure_group(run, data, &loo, partition_rows(&partition, g), partition_size(&partition, g), own,
                          work);
        normalise(own.signal, p);
        normalise(own.error, p);
    }
    gp_loo_clear(&loo);
    partition_clear(&partition);
    free(work);
    if (dev_ok(run))
        return all;
    free(all);
    return NULL;
}

/* Another call may have got there while this one paused. */
static double *statistics_for(struct gp_call *call, struct model *model) {
    struct estimator *estimator = model->estimator;
    size_t p = model->rows.data.p;
    if ((double)group_count(model) * (double)statistics_size(p) > MOST_NUMBERS) {
        error_set(
            &call->run.error, ERROR_TOO_LARGE, "too_many_outputs", "samples",
            "the correlations of %zu outputs in each of %zu groups are past the limit of %.0f numbers; no "
            "setting raises it",
            p, group_count(model), MOST_NUMBERS);
        return NULL;
    }
    double *measured = estimator->output_statistics ? NULL : measure(call, model);
    if (estimator->output_statistics)
        free(measured);
    else
        estimator->output_statistics = measured;
    return dev_ok(&call->run) ? estimator->output_statistics : NULL;
}

/* The weight of the predictable parts' correlation at one point. Even among the data, about a quarter of the
 * uncertainty about a Matern-3/2 function is its own detail rather than the noise. */
static double signal_share(const struct statistics *statistics, const double *variance, size_t p,
                           bool include_noise) {
    static const double LEAST_SHARE = 0.25;
    double sum = 0;
    for (size_t k = 0; k < p; k++) {
        double held_out = statistics->variance[k];
        sum += include_noise ? fmax(1 - held_out / variance[k], 0)
                             : fmax(variance[k] / (variance[k] + held_out), LEAST_SHARE);
    }
    return sum / (double)p;
}

/* The ridge lets outputs that are copies of one another be factored. */
static void factor_blend(const struct statistics *statistics, double share, size_t p, double *lower) {
    static const double FIRST_RIDGE = 1e-14, GROWTH = 100;
    double ridge = FIRST_RIDGE;
    do {
        for (size_t i = 0; i < p * p; i++)
            lower[i] =
                i % (p + 1) == 0
                    ? 1
                    : (share * statistics->signal[i] + (1 - share) * statistics->error[i]) / (1 + ridge);
        ridge *= GROWTH;
    } while (!small_cholesky(lower, p, 0) && isfinite(ridge));
}

/* Sets each group's factor, from the mean share at its points. `shares` has two zeros for each group. */
static void factor_groups(struct dev_run *run, const struct model *model, const struct model_query *query,
                          const double *variance, double *shares, double *factors) {
    size_t p = model->rows.data.p;
    double *all = model->estimator->output_statistics;
    for (size_t i = 0; i < query->m; i++) {
        size_t g = model->rows.groups ? query->groups[i] : 0;
        struct statistics own = statistics_of(all, g, p);
        shares[2 * g] += signal_share(&own, variance + i * p, p, query->include_noise);
        shares[2 * g + 1]++;
    }
    for (size_t g = 0; g < group_count(model); g++) {
        struct statistics own = statistics_of(all, g, p);
        if (shares[2 * g + 1] > 0 && dev_account_seconds(run, 1e-9 * (double)(p * p * p)))
            factor_blend(&own, shares[2 * g] / shares[2 * g + 1], p, factors + g * p * p);
    }
}

static void record_output_covariance(struct dev_run *run, const struct model *model,
                                     const struct model_query *query, const double *variance,
                                     struct model_prediction *out) {
    size_t p = model->rows.data.p;
    double *to = out->output_covariance = dev_host_room(run, query->m * p * p + 1);
    for (size_t i = 0; to && i < query->m; i++, variance += p) {
        struct statistics own =
            statistics_of(model->estimator->output_statistics, model->rows.groups ? query->groups[i] : 0, p);
        double share = signal_share(&own, variance, p, query->include_noise);
        for (size_t at = 0; at < p * p; at++)
            *to++ = at % (p + 1) == 0 ? variance[at / p]
                                      : (share * own.signal[at] + (1 - share) * own.error[at]) *
                                            (sqrt(variance[at / p]) * sqrt(variance[at % p]));
    }
}

bool predict_correlated(struct gp_call *call, struct model *model, const struct model_query *query,
                        struct model_prediction *out) {
    struct dev_run *run = &call->run;
    const struct estimator_kind *kind = model->estimator->kind;
    size_t p = model->rows.data.p, groups = group_count(model);
    struct model_query marginal = {.m = query->m,
                                   .x = query->x,
                                   .groups = query->groups,
                                   .noise = query->noise,
                                   .exposure = query->exposure,
                                   .variance = true,
                                   .include_noise = query->include_noise},
                       asked = *query;
    struct model_prediction spread = {0};
    double *factors = kind->predict(call, model, &marginal, &spread) && statistics_for(call, model)
                          ? dev_host_doubles(run, groups * (p * p + 2))
                          : NULL;
    if (factors && query->samples)
        factor_groups(run, model, query, spread.variance, factors + groups * p * p, factors);
    asked.output_factors = factors;
    if (dev_ok(run) && kind->predict(call, model, &asked, out) && query->output_covariance)
        record_output_covariance(run, model, query, spread.variance, out);
    model_prediction_clear(&spread);
    free(factors);
    return dev_ok(run);
}
