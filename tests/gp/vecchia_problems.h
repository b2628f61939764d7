/* Problems for the tests of the Vecchia solver, and ways to compare its answers. */
#pragma once

#include "base/util.h"
#include "gp/posterior.h"
#include "gp/predict.h"
#include "support/engine.h"
#include "support/reference.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { POINTS = 43, MAX_PARAMETERS = 32 };

struct problem {
    size_t n, d, p;
    double scale, noise;
    enum gp_mean mean;
    bool composite; /* geographic Matern 5/2 x periodic + linear, on 3 inputs */
    bool own_noise;
    size_t places; /* the rows repeat this many points; 0 repeats none */
};

static inline struct gp_data data_for(const struct problem *problem) {
    struct random random = {problem->n};
    size_t n = problem->n, d = problem->d, p = problem->p;
    struct gp_data data = {n,    d,    p,   reference_random(&random, n * d), reference_zeros(n * p),
                           NULL, NULL, NULL};
    data.noise = problem->own_noise ? reference_random(&random, n) : NULL;
    for (size_t i = 0; i < n; i++) {
        double *x = data.x + i * d, noise = data.noise ? data.noise[i] *= problem->noise : problem->noise;
        if (problem->places)
            memmove(x, data.x + i % problem->places * d, d * sizeof *x);
        for (size_t k = 0; k < p; k++)
            data.y[i * p + k] =
                sin(6 * x[0] + (double)k) + cos(4 * x[d - 1]) + sqrt(noise) * random_normal(&random);
    }
    return data;
}

static inline struct gp_kernel pair_of(enum gp_kernel_type type, struct gp_kernel a, struct gp_kernel b) {
    struct gp_kernel *terms = calloc(2, sizeof *terms);
    ck_assert_ptr_nonnull(terms);
    terms[0] = a;
    terms[1] = b;
    return (struct gp_kernel){.type = type, .term_count = 2, .terms = terms};
}

static inline struct gp_kernel composite_kernel(void) {
    static const size_t inputs[] = {0, 1, 2};
    struct gp_kernel globe = {.type = GP_MATERN52, .input_count = 2, .geographic = true};
    struct gp_kernel season = {.type = GP_PERIODIC, .input_count = 1, .shape.start = 1};
    globe.inputs = duplicate(inputs, 2 * sizeof *inputs);
    season.inputs = duplicate(inputs + 2, sizeof *inputs);
    return pair_of(GP_SUM, pair_of(GP_PRODUCT, globe, season), (struct gp_kernel){.type = GP_LINEAR});
}

/* With every parameter fixed. */
static inline struct gp_spec spec_for(const struct problem *problem, const struct gp_data *data) {
    struct gp_spec spec = {.mean = problem->mean, .known_mean = 0.25, .gradient = true};
    struct error err;
    if (problem->composite)
        spec.kernel = composite_kernel();
    ck_assert_msg(gp_spec_complete(&spec, data, &err), "%s", err.message);
    for (size_t i = 0; i + 1 < gp_spec_parameter_count(&spec); i++) {
        double value = i == 0 ? 1.5 : problem->scale * (1 + 0.2 * (double)(i % 3));
        *gp_spec_parameter(&spec, i) =
            (struct gp_parameter){true, problem->composite && i == 1 ? 40 : value, 0, 0, 0};
    }
    spec.noise = (struct gp_parameter){.fixed = true, .value = problem->own_noise ? 0 : problem->noise};
    return spec;
}

static inline struct gp_model *fit_data(struct gp_spec spec, struct gp_data data, enum gp_method method,
                                        size_t neighbors) {
    struct gp_call call = test_call();
    spec.method = method;
    spec.neighbors = neighbors;
    struct gp_model *model = gp_fit(&call, &spec, &data);
    assert_run_ok(&call.run);
    ck_assert_int_eq(model->method, method);
    return model;
}

static inline struct gp_model *fit(const struct problem *problem, enum gp_method method, size_t neighbors) {
    struct gp_data data = data_for(problem);
    return fit_data(spec_for(problem, &data), data, method, neighbors);
}

static inline struct gp_prediction ask(struct gp_model *model, struct gp_query query) {
    struct gp_call call = test_call();
    struct gp_prediction out;
    gp_predict(&call, model, &query, &out);
    assert_run_ok(&call.run);
    return out;
}

static inline struct gp_prediction predict_at(struct gp_model *model, const double *x, size_t m) {
    return ask(model, (struct gp_query){.m = m, .x = x, .variance = true, .gradient = true});
}

static inline struct gp_prediction predict(struct gp_model *model, size_t m) {
    double *x = reference_random(&(struct random){77}, m * model->data.d);
    struct gp_prediction out = predict_at(model, x, m);
    free(x);
    return out;
}

#define assert_all_close(actual, expected, count, tolerance)                                                 \
    ck_assert_double_le(reference_error(actual, expected, count), tolerance)

static inline void compare_predictions(struct gp_model *model, struct gp_model *other, double tolerance) {
    struct gp_prediction actual = predict(model, POINTS), expected = predict(other, POINTS);
    size_t count = POINTS * model->data.p;
    assert_all_close(actual.mean, expected.mean, count, tolerance);
    assert_all_close(actual.variance, expected.variance, count, tolerance);
    assert_all_close(actual.mean_gradient, expected.mean_gradient, count * model->data.d, tolerance);
    assert_all_close(actual.variance_gradient, expected.variance_gradient, count * model->data.d, tolerance);
    gp_prediction_clear(&actual);
    gp_prediction_clear(&expected);
}

/* Releases both. */
static inline void compare_models(struct gp_model *models[2], double tolerance) {
    size_t count = gp_spec_parameter_count(&models[0]->spec), values = models[0]->data.n * models[0]->data.p;
    double gradients[2][MAX_PARAMETERS];
    struct gp_loo loo[2];
    for (int i = 0; i < 2; i++) {
        struct gp_call call = test_call();
        ck_assert(gp_leave_one_out(&call, models[i], &loo[i]));
        for (size_t j = 0; j < count; j++)
            gradients[i][j] = models[i]->gradient[j];
    }
    assert_close(models[0]->log_marginal_likelihood, models[1]->log_marginal_likelihood, tolerance);
    assert_all_close(gradients[0], gradients[1], count, tolerance);
    assert_all_close(loo[0].mean, loo[1].mean, values, tolerance);
    assert_all_close(loo[0].variance, loo[1].variance, values, tolerance);
    compare_predictions(models[0], models[1], tolerance);
    for (int i = 0; i < 2; i++) {
        gp_loo_clear(&loo[i]);
        gp_model_free(models[i]);
    }
}

static inline double objective_at(struct gp_posterior *posterior, const double *values, double *gradient) {
    struct gp_call call = test_call();
    double multipliers[MAX_OUTPUTS];
    struct gp_evaluation evaluation = {.values = values, .restricted = true, .profile_outputs = true};
    evaluation.output_variance = multipliers;
    evaluation.gradient = gradient;
    ck_assert(gp_posterior_evaluate(posterior, &call.run, &evaluation) && evaluation.definite);
    return evaluation.objective;
}

static inline void check_gradient(const struct problem *problem, size_t neighbors,
                                  size_t prediction_neighbors, size_t sample) {
    struct gp_data data = data_for(problem);
    struct gp_spec spec = spec_for(problem, &data);
    struct gp_call call = test_call();
    struct gp_posterior *posterior =
        gp_posterior_open(&call.run, &spec, &data, GP_SOLVER_VECCHIA, neighbors, prediction_neighbors);
    gp_posterior_thin(posterior, sample);
    size_t count = gp_spec_parameter_count(&spec);
    double values[MAX_PARAMETERS], gradient[MAX_PARAMETERS], differences[MAX_PARAMETERS];
    for (size_t i = 0; i < count; i++)
        values[i] = gp_spec_parameter(&spec, i)->value;
    objective_at(posterior, values, gradient);
    for (size_t i = 0; i < count; i++) {
        double kept = values[i], step = 1e-5;
        values[i] = kept * exp(step);
        differences[i] = objective_at(posterior, values, NULL);
        values[i] = kept * exp(-step);
        differences[i] = (differences[i] - objective_at(posterior, values, NULL)) / (2 * step);
        values[i] = kept;
    }
    assert_all_close(gradient, differences, count, 1e-6);
    gp_posterior_close(posterior);
    gp_spec_clear(&spec);
    gp_data_clear(&data);
}
