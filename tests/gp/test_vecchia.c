/* The Vecchia method against the exact one, against differences, and against itself. */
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

static const struct problem PROBLEMS[] = {
    {1, 2, 1, 0.3, 0.1, .mean = GP_MEAN_KNOWN},
    {13, 1, 1, 0.1, 0, .mean = GP_MEAN_CONSTANT},
    {203, 2, 1, 0.3, 0.01, .mean = GP_MEAN_CONSTANT},
    {120, 2, 3, 0.3, 0.01, .mean = GP_MEAN_QUADRATIC, .own_noise = true},
    {150, 2, 2, 0.3, 0.05, .mean = GP_MEAN_LINEAR, .places = 20},
    {129, 8, 1, 1, 0.01, .mean = GP_MEAN_LINEAR},
    {100, 26, 1, 2, 0.01, .mean = GP_MEAN_KNOWN},
    {140, 3, 2, 0.7, 0.02, .mean = GP_MEAN_CONSTANT, .composite = true},
};

static struct gp_data data_for(const struct problem *problem) {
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

static struct gp_kernel pair_of(enum gp_kernel_type type, struct gp_kernel a, struct gp_kernel b) {
    struct gp_kernel *terms = calloc(2, sizeof *terms);
    ck_assert_ptr_nonnull(terms);
    terms[0] = a;
    terms[1] = b;
    return (struct gp_kernel){.type = type, .term_count = 2, .terms = terms};
}

static struct gp_kernel composite_kernel(void) {
    static const size_t inputs[] = {0, 1, 2};
    struct gp_kernel globe = {.type = GP_MATERN52, .input_count = 2, .geographic = true};
    struct gp_kernel season = {.type = GP_PERIODIC, .input_count = 1, .shape.start = 1};
    globe.inputs = duplicate(inputs, 2 * sizeof *inputs);
    season.inputs = duplicate(inputs + 2, sizeof *inputs);
    return pair_of(GP_SUM, pair_of(GP_PRODUCT, globe, season), (struct gp_kernel){.type = GP_LINEAR});
}

/* With every parameter fixed. */
static struct gp_spec spec_for(const struct problem *problem, const struct gp_data *data) {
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

static struct gp_model *fit_data(struct gp_spec spec, struct gp_data data, enum gp_method method,
                                 size_t neighbors) {
    struct gp_call call = test_call();
    spec.method = method;
    spec.neighbors = neighbors;
    struct gp_model *model = gp_fit(&call, &spec, &data);
    assert_run_ok(&call.run);
    ck_assert_int_eq(model->method, method);
    return model;
}

static struct gp_model *fit(const struct problem *problem, enum gp_method method, size_t neighbors) {
    struct gp_data data = data_for(problem);
    return fit_data(spec_for(problem, &data), data, method, neighbors);
}

static struct gp_prediction predict_at(struct gp_model *model, const double *x, size_t m) {
    struct gp_call call = test_call();
    struct gp_prediction out;
    gp_predict(&call, model, &(struct gp_query){.m = m, .x = x, .variance = true, .gradient = true}, &out);
    assert_run_ok(&call.run);
    return out;
}

static struct gp_prediction predict(struct gp_model *model, size_t m) {
    double *x = reference_random(&(struct random){77}, m * model->data.d);
    struct gp_prediction out = predict_at(model, x, m);
    free(x);
    return out;
}

#define assert_all_close(actual, expected, count, tolerance)                                                 \
    ck_assert_double_le(reference_error(actual, expected, count), tolerance)

static void compare_predictions(struct gp_model *model, struct gp_model *other, double tolerance) {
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
static void compare_models(struct gp_model *models[2], double tolerance) {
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

START_TEST(with_every_row_as_a_neighbour_it_is_exact) {
    const struct problem *problem = &PROBLEMS[_i];
    compare_models((struct gp_model *[]){fit(problem, GP_METHOD_VECCHIA, max_size(problem->n - 1, 1)),
                                         fit(problem, GP_METHOD_EXACT, 0)},
                   1e-8);
}

START_TEST(repeats_are_bit_identical) {
    const struct problem problem = {900, 2, 2, 1, 0.1, .mean = GP_MEAN_LINEAR};
    compare_models(
        (struct gp_model *[]){fit(&problem, GP_METHOD_VECCHIA, 0), fit(&problem, GP_METHOD_VECCHIA, 0)}, 0);
}

static double objective_at(struct gp_posterior *posterior, const double *values, double *gradient) {
    struct gp_call call = test_call();
    double multipliers[3];
    struct gp_evaluation evaluation = {.values = values, .restricted = true, .profile_outputs = true};
    evaluation.output_variance = multipliers;
    evaluation.gradient = gradient;
    ck_assert(gp_posterior_evaluate(posterior, &call.run, &evaluation) && evaluation.definite);
    return evaluation.objective;
}

/* With few neighbours, and every other time a sample of the conditionals. */
START_TEST(the_gradient_matches_differences) {
    const struct problem *problem = &PROBLEMS[_i];
    struct gp_data data = data_for(problem);
    struct gp_spec spec = spec_for(problem, &data);
    struct gp_call call = test_call();
    struct gp_posterior *posterior =
        gp_posterior_open(&call.run, &spec, &data, GP_SOLVER_VECCHIA, 4 * (size_t)_i, 0);
    gp_posterior_thin(posterior, _i % 2 ? 60 : 0);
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

/* Some of the points lie outside the data, and have sets of their own. */
START_TEST(a_point_does_not_depend_on_its_batch) {
    struct gp_model *model =
        fit(&(struct problem){1200, 2, 1, 0.1, 0.01, .mean = GP_MEAN_CONSTANT}, GP_METHOD_VECCHIA, 0);
    double *x = reference_random(&(struct random){5}, 2 * POINTS);
    for (size_t i = 0; i < POINTS; i++)
        x[i] *= i % 4 ? 0.1 : 1.5;
    struct gp_prediction together = predict_at(model, x, POINTS);
    for (size_t i = 0; i < POINTS; i += 2) {
        struct gp_prediction alone = predict_at(model, x + 2 * i, 1);
        ck_assert(alone.mean[0] == together.mean[i] && alone.variance[0] == together.variance[i]);
        gp_prediction_clear(&alone);
    }
    gp_prediction_clear(&together);
    free(x);
    gp_model_free(model);
}

/* The second is so smooth that the fit needs jitter, and the denser sets of a prediction more of it. */
START_TEST(without_noise_it_interpolates) {
    struct problem problem = {700, 1 + (size_t)!_i, 1, _i ? 30 : 0.2, 0, .mean = GP_MEAN_KNOWN};
    struct gp_model *model = fit(&problem, GP_METHOD_VECCHIA, 0);
    struct gp_prediction out = predict_at(model, model->data.x, POINTS);
    assert_all_close(out.mean, model->data.y, POINTS, _i ? 1e-4 : 1e-8);
    for (size_t i = 0; i < POINTS; i++)
        ck_assert(out.variance[i] >= 0 && out.variance[i] < 1e-9);
    ck_assert_int_eq(model->jitter > 0, _i);
    gp_prediction_clear(&out);
    gp_model_free(model);
}

START_TEST(joint_predictions_are_refused) {
    struct gp_model *model = fit(&PROBLEMS[2], GP_METHOD_VECCHIA, 0);
    struct gp_call call = test_call();
    struct gp_query query = {.m = 2, .x = model->data.x, .covariance = _i == 0, .samples = (size_t)_i};
    struct gp_prediction out;
    ck_assert(!gp_predict(&call, model, &query, &out));
    ck_assert_int_eq(call.run.error.kind, ERROR_UNCOMPUTABLE);
    ck_assert_str_eq(call.run.error.field, _i ? "samples" : "covariance");
    gp_prediction_clear(&out);
    gp_model_free(model);
}

static const struct problem DENSE[] = {
    {2500, 2, 1, 0.1, 0.01, .mean = GP_MEAN_CONSTANT},
    {2500, 2, 1, 1, 0.3, .mean = GP_MEAN_CONSTANT},
    {2500, 2, 1, 0.5, 0.2, .mean = GP_MEAN_LINEAR, .own_noise = true},
    {2500, 2, 1, 0.3, 0.1, .mean = GP_MEAN_KNOWN, .places = 10},
};

/* For all but the first, the nearest rows alone would be far off. */
START_TEST(the_defaults_stay_near_the_exact_answer) {
    enum { MANY = 200 };
    struct gp_model *vecchia = fit(&DENSE[_i], GP_METHOD_VECCHIA, 0),
                    *exact = fit(&DENSE[_i], GP_METHOD_EXACT, 0);
    struct gp_prediction actual = predict(vecchia, MANY), expected = predict(exact, MANY);
    double squares = 0;
    for (size_t i = 0; i < MANY; i++)
        squares += pow(actual.mean[i] - expected.mean[i], 2) / expected.variance[i];
    ck_assert_double_lt(sqrt(squares / MANY), 0.1);
    assert_all_close(actual.variance, expected.variance, MANY, 0.05);
    ck_assert_double_eq_tol(vecchia->log_marginal_likelihood, exact->log_marginal_likelihood,
                            0.015 * DENSE[_i].n);
    gp_prediction_clear(&actual);
    gp_prediction_clear(&expected);
    gp_model_free(vecchia);
    gp_model_free(exact);
}

/* Whatever neighbours learning went through, the model is the one that its parameters alone give. */
START_TEST(a_learned_model_is_rebuilt_from_its_parameters) {
    const struct problem problem = {3000, 2, 1, 0, 0.04, .mean = GP_MEAN_CONSTANT};
    struct gp_model *learned =
        fit_data((struct gp_spec){.gradient = true}, data_for(&problem), GP_METHOD_VECCHIA, 0);
    assert_close(gp_model_noise(learned), problem.noise, 0.1);
    struct gp_spec spec;
    struct error err;
    ck_assert(gp_spec_copy(&spec, &learned->spec, &learned->data, &err));
    gp_spec_fix(&spec, learned->values);
    compare_models((struct gp_model *[]){learned, fit_data(spec, data_for(&problem), GP_METHOD_VECCHIA, 0)},
                   0);
}

struct interruption {
    size_t pauses_left;
    struct gp_model *model; /* to predict from at the last pause; without one that pause cancels */
    struct gp_prediction served;
    struct gp_call call;
};

/* However fast the device is, the call pauses at its next chance. */
static void hasten(struct interruption *interruption) {
    interruption->call.run.queued_flops = dev_step_flops(interruption->call.run.device);
}

static bool interrupt(void *context) {
    struct interruption *interruption = context;
    hasten(interruption);
    if (interruption->pauses_left-- != 1)
        return true;
    if (interruption->model)
        interruption->served = predict(interruption->model, 1);
    return interruption->model != NULL;
}

static struct gp_call *begin_interrupted(struct interruption *interruption) {
    interruption->call = gp_call_begin(test_engine(), interrupt, interruption);
    hasten(interruption);
    return &interruption->call;
}

static const struct problem LARGE = {60000, 2, 1, 0.5, 0.01, .mean = GP_MEAN_CONSTANT};

START_TEST(a_long_fit_can_be_cancelled) {
    struct interruption interruption = {.pauses_left = 1 + (size_t)_i};
    struct gp_call *call = begin_interrupted(&interruption);
    struct gp_data data = data_for(&LARGE);
    struct gp_spec spec = spec_for(&LARGE, &data);
    spec.method = GP_METHOD_VECCHIA;
    ck_assert_ptr_null(gp_fit(call, &spec, &data));
    ck_assert_int_eq(call->run.error.kind, ERROR_CANCELLED);
    gp_spec_clear(&spec);
    gp_data_clear(&data);
}

/* Both find that the model has no bins yet. */
START_TEST(a_prediction_can_run_while_the_first_one_pauses) {
    struct interruption interruption = {.pauses_left = 1, .model = fit(&LARGE, GP_METHOD_VECCHIA, 8)};
    struct gp_call *call = begin_interrupted(&interruption);
    double *x = reference_random(&(struct random){77}, LARGE.d);
    struct gp_prediction out;
    ck_assert(gp_predict(call, interruption.model, &(struct gp_query){.m = 1, .x = x}, &out));
    ck_assert(interruption.served.mean && out.mean[0] == interruption.served.mean[0]);
    ck_assert_double_eq_tol(out.mean[0], sin(6 * x[0]) + cos(4 * x[1]), 0.03);
    gp_prediction_clear(&out);
    gp_prediction_clear(&interruption.served);
    free(x);
    gp_model_free(interruption.model);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, with_every_row_as_a_neighbour_it_is_exact, 0, COUNT_OF(PROBLEMS));
    tcase_add_loop_test(tests, the_gradient_matches_differences, 2, COUNT_OF(PROBLEMS));
    tcase_add_test(tests, repeats_are_bit_identical);
    tcase_add_test(tests, a_point_does_not_depend_on_its_batch);
    tcase_add_loop_test(tests, without_noise_it_interpolates, 0, 2);
    tcase_add_loop_test(tests, joint_predictions_are_refused, 0, 2);
    /* The rest are larger, and test the host's side, which is the same on every path. */
    if (test_device_options().path == DEV_PATH_PORTABLE)
        return;
    tcase_add_loop_test(tests, the_defaults_stay_near_the_exact_answer, 0, COUNT_OF(DENSE));
    tcase_add_test(tests, a_learned_model_is_rebuilt_from_its_parameters);
    tcase_add_loop_test(tests, a_long_fit_can_be_cancelled, 0, 10);
    tcase_add_test(tests, a_prediction_can_run_while_the_first_one_pauses);
}
