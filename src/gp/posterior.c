#include "gp/posterior.h"

#include "base/util.h"
#include "gp/small.h"
#include "gp/solver/registry.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The trend of earlier rows serves until the rows have doubled, unless a new one could bring new terms. */
static bool may_keep_columns(const struct gp_posterior *posterior, const struct gp_posterior *older) {
    const struct gp_spec *spec = posterior->spec;
    size_t inputs = spec->mean_input_count ? spec->mean_input_count : spec->d;
    return older && older->solver->kind->keeps_columns && gp_likelihood_kinds[spec->likelihood]->conjugate &&
           posterior->system.data->n < 2 * older->trend_rows &&
           older->trend.terms == gp_mean_terms(spec->mean, inputs);
}

/* With the trend and the leading rows of `kept`, unless that is NULL. */
static bool make_columns(struct gp_posterior *posterior, struct dev_run *run,
                         const struct gp_posterior *kept) {
    const struct gp_data *data = posterior->system.data;
    if (kept ? !gp_trend_copy(&posterior->trend, &kept->trend, &run->error)
             : !gp_trend_open(&posterior->trend, posterior->spec, data, &run->error))
        return false;
    size_t q = posterior->trend.terms, width = q + data->p, first = kept ? kept->system.data->n : 0,
           row = width * sizeof(double);
    posterior->system.width = width;
    posterior->system.columns = posterior->columns =
        gp_growing_extend(&posterior->columns_owner, kept ? kept->columns_owner : NULL,
                          kept ? kept->columns : NULL, first * row, (data->n - first) * row);
    posterior->trend_rows = kept ? kept->trend_rows : data->n;
    posterior->ordinary = dev_host_doubles(run, data->p * q);
    posterior->correction = dev_host_doubles(run, data->p * q);
    posterior->trend_factor = dev_host_doubles(run, q * q);
    posterior->gram = dev_host_doubles(run, width * width);
    if (!dev_ok(run) || !(posterior->columns || fail_memory(&run->error)))
        return false;
    if (!kept)
        return gp_trend_columns(&posterior->trend, data, posterior->columns, posterior->ordinary, run,
                                &run->error);
    struct gp_data more = gp_data_tail(data, first);
    memcpy(posterior->ordinary, kept->ordinary, data->p * q * sizeof(double));
    gp_trend_residuals(&posterior->trend, &more, posterior->ordinary, posterior->columns + first * width);
    return true;
}

static bool open_sites(struct gp_posterior *posterior, struct dev_run *run) {
    const struct gp_data *data = posterior->system.data;
    if (gp_likelihood_kinds[posterior->spec->likelihood]->conjugate)
        return true;
    posterior->system.noise = posterior->site_noise = dev_host_doubles(run, data->n);
    if (dev_ok(run) && (posterior->sites = gp_sites_open(posterior->spec, data, &run->error)))
        posterior->trend_precision = posterior->sites->level_precision;
    return dev_ok(run);
}

static struct gp_posterior *open_posterior(struct dev_run *run, const struct gp_spec *spec,
                                           struct gp_system system, const struct gp_solver_kind *kind,
                                           const struct gp_posterior *older) {
    struct gp_posterior *posterior = calloc(1, sizeof *posterior);
    if (!posterior) {
        (void)fail_memory(&run->error);
        return NULL;
    }
    posterior->spec = spec;
    gp_covariance_lay_out(&posterior->covariance, &spec->kernel, system.data->d);
    posterior->system = system;
    posterior->system.noise = system.data->noise;
    posterior->system.covariance = &posterior->covariance;
    if (make_columns(posterior, run, may_keep_columns(posterior, older) ? older : NULL) &&
        open_sites(posterior, run) && (posterior->solver = kind->open(run, &posterior->system)))
        return posterior;
    gp_posterior_close(posterior);
    return NULL;
}

struct gp_posterior *gp_posterior_open(struct dev_run *run, const struct gp_spec *spec,
                                       const struct gp_data *data, enum gp_solver_type solver,
                                       size_t neighbors, size_t prediction_neighbors) {
    struct gp_system system = {.data = data,
                               .neighbors = neighbors ? neighbors : GP_NEIGHBORS,
                               .prediction_neighbors =
                                   prediction_neighbors ? prediction_neighbors : GP_PREDICTION_NEIGHBORS};
    return open_posterior(run, spec, system, gp_solver_kinds[solver], NULL);
}

struct gp_posterior *gp_posterior_extend(struct dev_run *run, const struct gp_spec *spec,
                                         const struct gp_data *data, const struct gp_posterior *older) {
    const struct gp_solver_kind *kind = older->solver->kind;
    struct gp_system system = {.data = data,
                               .neighbors = older->system.neighbors,
                               .prediction_neighbors = older->system.prediction_neighbors};
    struct gp_posterior *posterior = open_posterior(run, spec, system, kind, older);
    if (posterior && kind->inherit)
        kind->inherit(posterior->solver, older->solver);
    return posterior;
}

void gp_posterior_close(struct gp_posterior *posterior) {
    if (!posterior)
        return;
    if (posterior->solver)
        posterior->solver->kind->close(posterior->solver);
    gp_trend_close(&posterior->trend);
    gp_sites_close(posterior->sites);
    free(posterior->site_noise);
    gp_growing_release(posterior->columns_owner);
    if (posterior->own_data)
        gp_data_clear(posterior->own_data);
    free(posterior->own_data);
    free(posterior->ordinary);
    free(posterior->gram);
    free(posterior->trend_factor);
    free(posterior->correction);
    free(posterior);
}

bool gp_posterior_adapt(struct gp_posterior *posterior, struct dev_run *run, const double *values) {
    struct gp_solver *solver = posterior->solver;
    return !solver->kind->adapt || solver->kind->adapt(solver, run, values);
}

void gp_posterior_thin(struct gp_posterior *posterior, size_t rows) {
    if (posterior->solver->kind->thin)
        posterior->solver->kind->thin(posterior->solver, rows);
}

static bool try_factor(struct gp_posterior *posterior, struct dev_run *run,
                       const struct gp_evaluation *evaluation, struct gp_factored *factored) {
    size_t q = posterior->trend.terms, width = posterior->system.width;
    double noise = posterior->sites ? 0 : gp_spec_noise(posterior->spec, evaluation->values);
    struct gp_factoring factoring = {
        .values = evaluation->values, .nugget = noise + evaluation->jitter, .new_rows = posterior->new_rows};
    *factored = (struct gp_factored){.gram = posterior->gram};
    if (!posterior->solver->kind->factor(posterior->solver, run, &factoring, factored))
        return false;
    posterior->new_rows = false;
    for (size_t a = 0; a < q; a++) {
        memcpy(posterior->trend_factor + a * q, posterior->gram + a * width, q * sizeof(double));
        posterior->trend_factor[a * q + a] += posterior->trend_precision;
    }
    for (size_t a = 0; a < width; a++)
        factored->definite &= isfinite(posterior->gram[a * width + a]) != 0;
    factored->definite = factored->definite && small_cholesky(posterior->trend_factor, q, 1e-15);
    return true;
}

static double largest_prior(const struct gp_posterior *posterior, const double *values) {
    const struct gp_data *data = posterior->system.data;
    double largest = 0;
    for (size_t i = 0; i < data->n; i++)
        largest = fmax(largest, gp_covariance_prior(&posterior->covariance, values, data->x + i * data->d));
    return largest;
}

static bool factor_with_jitter(struct gp_posterior *posterior, struct dev_run *run,
                               struct gp_evaluation *evaluation, struct gp_factored *factored) {
    if (!try_factor(posterior, run, evaluation, factored) || factored->definite || !evaluation->find_jitter)
        return dev_ok(run);
    double prior = largest_prior(posterior, evaluation->values);
    for (int power = -14; power <= -6 && !factored->definite; power++) {
        if (prior * pow(10, power) <= evaluation->jitter)
            continue;
        evaluation->jitter = prior * pow(10, power);
        if (!try_factor(posterior, run, evaluation, factored))
            return false;
    }
    return true;
}

/* Estimates output k's trend, and returns its residuals' squared length under K^-1. */
static double estimate_trend(struct gp_posterior *posterior, size_t k) {
    size_t q = posterior->trend.terms;
    const double *row = posterior->gram + (q + k) * posterior->system.width;
    double *correction = posterior->correction + k * q;
    memcpy(correction, row, q * sizeof *row);
    small_solve(posterior->trend_factor, q, correction);
    double misfit = row[q + k] - small_dot(correction, correction, q);
    small_solve_transposed(posterior->trend_factor, q, correction);
    return fmax(misfit, 0);
}

double gp_posterior_leave_out(const struct gp_posterior *posterior, double diagonal, double *solved) {
    size_t q = posterior->trend.terms;
    for (size_t k = 0; k < posterior->system.data->p; k++)
        solved[q + k] -= small_dot(solved, posterior->correction + k * q, q);
    small_solve(posterior->trend_factor, q, solved);
    return diagonal - small_dot(solved, solved, q);
}

static double multiplier_of(const struct gp_evaluation *evaluation, size_t k) {
    return evaluation->output_variance ? evaluation->output_variance[k] : 1;
}

/* An output that its trend explains in full has no best multiplier, and says nothing about the kernel. */
static const double LEAST_MULTIPLIER = 1e-100;

static bool is_informative(const struct gp_evaluation *evaluation, size_t k) {
    return !evaluation->profile_outputs || evaluation->output_variance[k] > LEAST_MULTIPLIER;
}

static void add_up_likelihood(struct gp_posterior *posterior, struct gp_evaluation *evaluation,
                              double log_determinant) {
    const struct gp_data *data = posterior->system.data;
    size_t q = posterior->trend.terms;
    double n = (double)data->n, lost = evaluation->restricted ? (double)q : 0, trend_determinant = 0;
    for (size_t a = 0; evaluation->restricted && a < q; a++)
        trend_determinant += 2 * log(posterior->trend_factor[a * q + a]);
    evaluation->log_likelihood = evaluation->objective = 0;
    for (size_t k = 0; k < data->p; k++) {
        double misfit = estimate_trend(posterior, k);
        if (evaluation->profile_outputs)
            evaluation->output_variance[k] = fmax(misfit / fmax(n - lost, 1), LEAST_MULTIPLIER);
        double s = multiplier_of(evaluation, k);
        double likelihood = -(misfit / s + log_determinant + n * log(2 * M_PI * s)) / 2;
        evaluation->log_likelihood += likelihood;
        if (is_informative(evaluation, k))
            evaluation->objective += likelihood - (trend_determinant - lost * log(s)) / 2;
    }
    evaluation->definite = isfinite(evaluation->objective);
}

/* From the solver's, which ends with the derivative by the nugget. */
static void take_gradient(const struct gp_posterior *posterior, const double *from,
                          struct gp_evaluation *evaluation) {
    const struct gp_spec *spec = posterior->spec;
    size_t kernel = posterior->covariance.values;
    for (size_t i = gp_spec_parameter_count(spec); i-- > 0;) {
        bool noise = i == kernel && gp_likelihood_has_noise(gp_likelihood_kinds[spec->likelihood]);
        evaluation->gradient[i] = i < kernel ? from[i] : noise ? from[i] * evaluation->values[i] : 0;
        evaluation->definite &= isfinite(evaluation->gradient[i]) != 0;
    }
}

/* At their best values the trend and the multipliers add nothing to the gradient. What is left is the
 * derivative of each output's misfit, a quadratic form in the Gram matrix, and of log|H' K^-1 H|, which to
 * first order is one too. */
bool gp_posterior_differentiate(struct gp_posterior *posterior, struct dev_run *run,
                                struct gp_evaluation *evaluation) {
    size_t p = posterior->system.data->p, q = posterior->trend.terms, values = posterior->covariance.values;
    size_t rank = p + (evaluation->restricted ? q : 0);
    double *mix = dev_host_doubles(run, (q + p) * rank + q + values + 1);
    if (!mix)
        return false;
    double *column = mix + (q + p) * rank, weight = 0;
    for (size_t k = 0; k < p; k++)
        weight += is_informative(evaluation, k);
    for (size_t k = 0; k < rank; k++) {
        double scale = k < p ? 1 / sqrt(multiplier_of(evaluation, k)) : sqrt(weight);
        for (size_t a = 0; a < q; a++)
            column[a] = k < p ? -posterior->correction[k * q + a] : a == k - p;
        if (k < p)
            mix[(q + k) * rank + k] = scale;
        else
            small_solve_transposed(posterior->trend_factor, q, column);
        for (size_t a = 0; a < q; a++)
            mix[a * rank + k] = scale * column[a];
    }
    struct gp_derivatives wanted = {
        .mix = mix, .rank = rank, .weight = weight, .last = !evaluation->keep_factor, .gradient = column + q};
    if (posterior->solver->kind->differentiate(posterior->solver, run, &wanted))
        take_gradient(posterior, wanted.gradient, evaluation);
    free(mix);
    return dev_ok(run);
}

bool gp_posterior_evaluate(struct gp_posterior *posterior, struct dev_run *run,
                           struct gp_evaluation *evaluation) {
    struct gp_factored factored;
    evaluation->definite = false;
    if (!factor_with_jitter(posterior, run, evaluation, &factored))
        return false;
    if (factored.definite)
        add_up_likelihood(posterior, evaluation, factored.log_determinant);
    if (evaluation->definite && evaluation->gradient &&
        !gp_posterior_differentiate(posterior, run, evaluation))
        return false;
    return dev_account(run,
                       2e-4 * dev_describe(run->device)->flops); /* However small, it took a round trip. */
}
