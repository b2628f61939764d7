/* The Vecchia method against the exact one, against differences, and against itself. */
#include "gp/cache.h"
#include "vecchia_problems.h"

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

/* With few neighbours, and every other time a sample of the conditionals. */
START_TEST(the_gradient_matches_differences) {
    check_gradient(&PROBLEMS[_i], 4 * (size_t)_i, 0, _i % 2 ? 60 : 0);
}

/* On a GPU's tile paths a few points go through the dense solver, which rounds otherwise. */
static void assert_same_prediction(double a, double b, double rounding) {
    if (dev_describe(gp_engine_device(test_engine()))->path == DEV_PATH_CPU)
        ck_assert_double_eq(a, b);
    else
        ck_assert_double_eq_tol(a, b, rounding);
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
        assert_same_prediction(alone.mean[0], together.mean[i], 1e-12);
        assert_same_prediction(alone.variance[0], together.variance[i], 1e-12);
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

/* With fewer points than neighbours, and fewer rows than a prediction takes, nothing is left out. */
START_TEST(the_covariance_of_a_small_model_is_exact) {
    struct gp_model *models[] = {fit(&PROBLEMS[_i], GP_METHOD_VECCHIA, PROBLEMS[_i].n),
                                 fit(&PROBLEMS[_i], GP_METHOD_EXACT, 0)};
    double *x = reference_random(&(struct random){3}, POINTS * PROBLEMS[_i].d);
    struct gp_prediction out[2];
    for (int i = 0; i < 2; i++) {
        out[i] = ask(models[i], (struct gp_query){.m = POINTS, .x = x, .covariance = true});
        gp_model_free(models[i]);
    }
    assert_all_close(out[0].covariance, out[1].covariance, PROBLEMS[_i].p * POINTS * POINTS, 1e-7);
    gp_prediction_clear(&out[0]);
    gp_prediction_clear(&out[1]);
    free(x);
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

/* Smooth enough for averaging; too rough for it; with inducing points and refined means; with many outputs.
 */
static const struct problem GROWING[] = {
    {16700, 2, 2, 0.5, 0.01, .mean = GP_MEAN_LINEAR},
    {16700, 2, 1, 0.01, 1e-6, .mean = GP_MEAN_CONSTANT},
    {16700, 4, 1, 1, 0.01, .mean = GP_MEAN_CONSTANT},
    {16700, 2, 13, 0.5, 0.01, .mean = GP_MEAN_CONSTANT},
};

/* Past those, the first two again under `rbf`, which has inducing points on a map too. */
static const struct problem *growing(size_t number) {
    return &GROWING[number % COUNT_OF(GROWING)];
}

static struct gp_spec growing_spec(size_t number, const struct gp_data *data) {
    struct gp_spec spec = spec_for(growing(number), data);
    spec.kernel.type = number < COUNT_OF(GROWING) ? spec.kernel.type : GP_RBF;
    return spec;
}

static struct gp_model *append(struct gp_model *old, const struct gp_data *data, size_t first, size_t count) {
    struct gp_call call = test_call();
    struct gp_data more = gp_data_tail(data, first);
    more.n = count;
    struct gp_model *model = gp_append(&call, old, &more, false);
    assert_run_ok(&call.run);
    return model;
}

/* The appended rows lie beside the others, so predictions there rest on them. A second heir of one model must
 * not disturb the first. */
START_TEST(appends_agree_with_a_rebuilt_model_and_with_a_fit) {
    enum { FIRST = 16400, M = 20 };
    static const size_t ADDED[] = {1, 250, 9, 1, 39};
    struct gp_data all = data_for(growing(_i)), leading = data_for(growing(_i));
    for (size_t i = FIRST; i < all.n; i++) {
        double moved = 1 + all.x[all.d * i] / 50;
        for (size_t k = 0; k < all.p; k++)
            all.y[i * all.p + k] += sin(6 * moved + (double)k) - sin(6 * all.x[all.d * i] + (double)k);
        all.x[all.d * i] = moved;
    }
    leading.n = FIRST;
    struct gp_model *model = fit_data(growing_spec(_i, &leading), leading, GP_METHOD_VECCHIA, 0);
    for (size_t step = 0; step < COUNT_OF(ADDED); step++) {
        struct gp_prediction before = predict(model, 1);
        struct gp_model *heir = append(model, &all, model->data.n, ADDED[step]);
        gp_model_free(append(model, &all, 0, 1));
        gp_prediction_clear(&before);
        gp_model_free(model);
        model = heir;
    }
    struct gp_query query = {.m = M, .x = all.x + all.d * (all.n - M), .covariance = true};
    struct gp_prediction inherited = ask(model, query);
    struct gp_model *heir = append(model, &all, 0, 2);
    gp_uncache(model);
    struct gp_model *afresh = append(model, &all, 0, 2);
    assert_close(heir->log_marginal_likelihood, afresh->log_marginal_likelihood, 1e-10);
    gp_model_free(heir);
    gp_model_free(afresh);
    struct gp_prediction rebuilt = ask(model, query);
    struct gp_model *fitted = fit_data(growing_spec(_i, &all), all, GP_METHOD_VECCHIA, 0);
    struct gp_prediction fresh = ask(fitted, query);
    /* A rebuilt model refines y less a slightly different trend, and conjugate gradients are not linear. */
    assert_all_close(inherited.mean, rebuilt.mean, M * all.p, all.d > 3 ? 1e-6 : 1e-9);
    assert_all_close(inherited.covariance, rebuilt.covariance, all.p * M * M, 1e-8);
    for (size_t i = 0; i < M; i++)
        ck_assert_double_eq_tol(inherited.mean[i * all.p], fresh.mean[i * all.p],
                                0.4 * sqrt(fresh.covariance[i * (M + 1) * all.p]));
    assert_close(model->log_marginal_likelihood, fitted->log_marginal_likelihood, 0.005);
    gp_prediction_clear(&inherited);
    gp_prediction_clear(&rebuilt);
    gp_prediction_clear(&fresh);
    gp_model_free(fitted);
    gp_model_free(model);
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
    ck_assert_ptr_nonnull(interruption.served.mean);
    assert_same_prediction(out.mean[0], interruption.served.mean[0], 1e-11);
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
    /* The rest are larger, and test the host's side, which is the same on every path. */
    if (test_device_options().path == DEV_PATH_PORTABLE)
        return;
    tcase_add_loop_test(tests, the_covariance_of_a_small_model_is_exact, 2, 6);
    tcase_add_loop_test(tests, the_defaults_stay_near_the_exact_answer, 0, COUNT_OF(DENSE));
    tcase_add_test(tests, a_learned_model_is_rebuilt_from_its_parameters);
    tcase_add_loop_test(tests, appends_agree_with_a_rebuilt_model_and_with_a_fit, 0, COUNT_OF(GROWING) + 2);
    tcase_add_loop_test(tests, a_long_fit_can_be_cancelled, 0, 10);
    tcase_add_test(tests, a_prediction_can_run_while_the_first_one_pauses);
}
