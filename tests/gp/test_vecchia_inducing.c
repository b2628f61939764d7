/* The Vecchia method with inducing points or many outputs, and its joint predictions. */
#include "gp/solver/registry.h"
#include "vecchia_problems.h"

/* The first three get inducing points if predictions take fewer rows than they have. */
static const struct problem SMALL[] = {
    {150, 5, 1, 1, 0.01, .mean = GP_MEAN_CONSTANT},
    {140, 4, 3, 0.7, 0.02, .mean = GP_MEAN_LINEAR, .own_noise = true},
    {130, 6, 16, 1, 0.1, .mean = GP_MEAN_KNOWN, .places = 50},
    {120, 2, 17, 0.3, 0.01, .mean = GP_MEAN_LINEAR},
};

enum { FEW_SITES = 64 };

START_TEST(the_gradient_matches_differences) {
    check_gradient(&SMALL[_i / 2], _i % 2 ? 5 : 24, FEW_SITES, _i % 2 && _i > 4 ? 60 : 0);
}

START_TEST(with_every_row_as_a_neighbour_the_likelihood_is_exact) {
    const struct problem *problem = &SMALL[_i];
    struct gp_data data = data_for(problem);
    struct gp_spec spec = spec_for(problem, &data);
    size_t count = gp_spec_parameter_count(&spec), n = problem->n, most = n * (problem->p + problem->d + 1);
    double values[MAX_PARAMETERS], gradients[2][MAX_PARAMETERS] = {0}, objectives[2];
    double *diagonals = reference_zeros(2 * n), *solved = reference_zeros(2 * most);
    for (size_t i = 0; i < count; i++)
        values[i] = gp_spec_parameter(&spec, i)->value;
    for (size_t i = 0; i < 2; i++) {
        struct gp_call call = test_call();
        struct gp_posterior *posterior =
            gp_posterior_open(&call.run, &spec, &data, i ? GP_SOLVER_DENSE : GP_SOLVER_VECCHIA, n, FEW_SITES);
        struct gp_evaluation evaluation = {
            .values = values, .restricted = true, .keep_factor = true, .gradient = gradients[i]};
        ck_assert(gp_posterior_evaluate(posterior, &call.run, &evaluation) && evaluation.definite);
        objectives[i] = evaluation.objective;
        ck_assert(posterior->solver->kind->precision(posterior->solver, &call.run, diagonals + i * n,
                                                     solved + i * most));
        gp_posterior_close(posterior);
    }
    assert_close(objectives[0], objectives[1], 1e-8);
    assert_all_close(gradients[0], gradients[1], count, 1e-7);
    assert_all_close(diagonals, diagonals + n, n, 1e-7);
    assert_all_close(solved, solved + most, most, 1e-7);
    free(diagonals);
    free(solved);
    gp_spec_clear(&spec);
    gp_data_clear(&data);
}

/* For the first two, neighbours alone are off by about half a standard deviation. */
static const struct problem MANY_INPUTS[] = {
    {1500, 26, 1, 2, 0.01, .mean = GP_MEAN_CONSTANT},
    {1500, 16, 2, 4, 1, .mean = GP_MEAN_LINEAR, .own_noise = true},
    {1500, 5, 1, 0.5, 0.1, .mean = GP_MEAN_KNOWN, .places = 700},
    {900, 4, 1, 0.5, 0, .mean = GP_MEAN_CONSTANT},
};

START_TEST(many_inputs_stay_near_the_exact_answer) {
    const struct problem *problem = &MANY_INPUTS[_i];
    struct gp_model *vecchia = fit(problem, GP_METHOD_VECCHIA, 0), *exact = fit(problem, GP_METHOD_EXACT, 0);
    struct gp_prediction actual = predict(vecchia, POINTS), expected = predict(exact, POINTS);
    size_t count = POINTS * problem->p;
    double squares = 0, ratios = 0;
    for (size_t i = 0; i < count; i++) {
        squares += pow(actual.mean[i] - expected.mean[i], 2) / expected.variance[i];
        ratios += sqrt(actual.variance[i] / expected.variance[i]);
    }
    ck_assert_double_lt(sqrt(squares / (double)count), 0.06);
    ck_assert_double_eq_tol(ratios / (double)count, 1, 0.08);
    gp_prediction_clear(&actual);
    gp_prediction_clear(&expected);
    gp_model_free(vecchia);
    gp_model_free(exact);
}

START_TEST(the_slopes_of_a_prediction_match_differences) {
    enum { D = 4, P = 2 };
    static const double STEP = 1e-6;
    struct gp_model *model =
        fit(&(struct problem){700, D, P, 0.5, 0.01, .mean = GP_MEAN_LINEAR}, GP_METHOD_VECCHIA, 0);
    double x[2 * D + 1][D], means[D * P], variances[D * P];
    for (size_t i = 0; i <= 2 * (size_t)D; i++) {
        for (size_t j = 0; j < D; j++)
            x[i][j] = 0.2 + 0.17 * (double)j + (i == 1 + j ? STEP : i == 1 + D + j ? -STEP : 0);
    }
    struct gp_prediction out = predict_at(model, x[0], COUNT_OF(x));
    for (size_t at = 0; at < COUNT_OF(means); at++) {
        means[at] = (out.mean[P + at] - out.mean[P + COUNT_OF(means) + at]) / (2 * STEP);
        variances[at] = (out.variance[P + at] - out.variance[P + COUNT_OF(means) + at]) / (2 * STEP);
    }
    assert_all_close(out.mean_gradient, means, COUNT_OF(means), 1e-6);
    assert_all_close(out.variance_gradient, variances, COUNT_OF(means), 1e-5);
    gp_prediction_clear(&out);
    gp_model_free(model);
}

START_TEST(repeats_are_bit_identical) {
    const struct problem problem = {600, 4, 2, 1, 0.1, .mean = GP_MEAN_LINEAR};
    compare_models(
        (struct gp_model *[]){fit(&problem, GP_METHOD_VECCHIA, 0), fit(&problem, GP_METHOD_VECCHIA, 0)}, 0);
}

/* The points fill a cube of this side, and the last repeats the first. */
static const struct {
    struct problem problem;
    size_t m;
    double side;
} JOINT[] = {
    {{1500, 2, 1, 0.1, 0.01, .mean = GP_MEAN_LINEAR}, 300, 0.3},
    {{1500, 2, 1, 1, 0.3, .mean = GP_MEAN_KNOWN}, 300, 1.5},
    {{1000, 5, 1, 3, 0.3, .mean = GP_MEAN_CONSTANT}, 270, 1},
    {{1000, 5, 1, 3, 0.3, .mean = GP_MEAN_KNOWN}, 20, 1},
};

/* The root mean square of the differences, as correlations. */
static double correlation_error(const double *actual, const double *expected, size_t m) {
    double squares = 0;
    for (size_t i = 0; i < m; i++) {
        for (size_t j = 0; j < m; j++)
            squares += pow(actual[i * m + j] - expected[i * m + j], 2) /
                       (expected[i * (m + 1)] * expected[j * (m + 1)]);
    }
    return sqrt(squares) / (double)m;
}

START_TEST(joint_predictions_stay_near_the_exact_ones) {
    enum { DRAWS = 1600 };
    const struct problem *problem = &JOINT[_i].problem;
    size_t m = JOINT[_i].m, d = problem->d;
    double *x = reference_random(&(struct random){9}, m * d), *spread = reference_zeros(m * m);
    for (size_t i = 0; i < m * d; i++)
        x[i] = i < (m - 1) * d ? x[i] * JOINT[_i].side : x[i % d];
    struct gp_model *vecchia = fit(problem, GP_METHOD_VECCHIA, 0), *exact = fit(problem, GP_METHOD_EXACT, 0);
    struct gp_prediction actual =
        ask(vecchia, (struct gp_query){.m = m, .x = x, .covariance = true, .samples = DRAWS});
    struct gp_prediction expected = ask(exact, (struct gp_query){.m = m, .x = x, .covariance = true});
    for (double *draw = actual.samples; draw < actual.samples + DRAWS * m; draw += m) {
        for (size_t i = 0; i < m; i++) {
            for (size_t j = 0; j < m; j++)
                spread[i * m + j] += (draw[i] - actual.mean[i]) * (draw[j] - actual.mean[j]) / DRAWS;
        }
    }
    ck_assert_double_lt(correlation_error(actual.covariance, expected.covariance, m), 0.02);
    ck_assert_double_lt(correlation_error(spread, expected.covariance, m), 0.02 + 1 / sqrt(DRAWS));
    ck_assert_double_eq_tol(actual.samples[0], actual.samples[m - 1], 1e-4);
    gp_prediction_clear(&actual);
    gp_prediction_clear(&expected);
    gp_model_free(vecchia);
    gp_model_free(exact);
    free(x);
    free(spread);
}

/* An exact fit learns with the approximation only when it is large and asks for nothing in particular. */
START_TEST(the_approximation_stands_in_for_large_default_fits) {
    const struct dev_device *device = gp_engine_device(test_engine());
    const struct gp_spec specs[] = {{.d = 4},
                                    {.d = 4, .method = GP_METHOD_EXACT},
                                    {.d = 4, .solver = GP_SOLVER_DENSE},
                                    {.d = 4, .gradient = true},
                                    {.d = 4, .optimize.objective = GP_OBJECTIVE_ML}};
    struct gp_workload large = gp_workload_of(&specs[_i], 40000), small = gp_workload_of(&specs[_i], 4000);
    ck_assert_int_eq(gp_learning_solver(device, &large, GP_SOLVER_DENSE),
                     _i ? GP_SOLVER_DENSE : GP_SOLVER_VECCHIA);
    ck_assert_int_eq(gp_learning_solver(device, &small, GP_SOLVER_DENSE), GP_SOLVER_DENSE);
    ck_assert_int_eq(gp_learning_solver(device, &large, GP_SOLVER_STATE_SPACE), GP_SOLVER_STATE_SPACE);
}

START_TEST(a_model_learned_by_the_stand_in_is_exact) {
    const struct problem problem = {6100, 2, 1, 0, 0.04, .mean = GP_MEAN_CONSTANT};
    struct gp_data data = data_for(&problem);
    struct gp_spec spec = {0};
    struct gp_call call = test_call();
    struct gp_model *model = gp_fit(&call, &spec, &data);
    assert_run_ok(&call.run);
    ck_assert(model->solver == GP_SOLVER_DENSE && model->converged);
    ck_assert_double_eq_tol(gp_model_noise(model), problem.noise, 0.002);
    gp_model_free(model);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_gradient_matches_differences, 0, 2 * COUNT_OF(SMALL));
    tcase_add_loop_test(tests, with_every_row_as_a_neighbour_the_likelihood_is_exact, 0, COUNT_OF(SMALL));
    tcase_add_loop_test(tests, many_inputs_stay_near_the_exact_answer, 0, COUNT_OF(MANY_INPUTS));
    tcase_add_test(tests, the_slopes_of_a_prediction_match_differences);
    tcase_add_test(tests, repeats_are_bit_identical);
    tcase_add_loop_test(tests, joint_predictions_stay_near_the_exact_ones, 0, COUNT_OF(JOINT));
    tcase_add_loop_test(tests, the_approximation_stands_in_for_large_default_fits, 0, 5);
    tcase_add_test(tests, a_model_learned_by_the_stand_in_is_exact);
}
