/* Numbers on which Gaussian-process software commonly fails. */
#include "support/sample.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

START_TEST(repeated_inputs_are_replicates) {
    struct sample data = sample_new(120, 1, 1, 0.2, 1);
    for (size_t i = 10; i < data.n; i++) {
        data.y[i] += sample_truth(data.x + i % 10, 1) - sample_truth(data.x + i, 1);
        data.x[i] = data.x[i % 10];
    }
    struct reply fit = sample_fit(&data, "'kernel':'matern12','gradient':true");
    assert_close(reply_number(&fit, "noise_variance"), 0.04, 0.35);
    ck_assert(isfinite(reply_number(&fit, "log_marginal_likelihood_gradient.kernel.length_scale.0")));
    ck_assert(json_is_true(reply_at(&fit, "optimization.converged")));
    reply_clear(&fit);
    sample_clear(&data);
}
END_TEST

START_TEST(conflicting_rows_cannot_be_interpolated) {
    struct sample data = sample_new(20, 2, 1, 0.1, 2);
    memcpy(data.x + 17 * 2, data.x + 13 * 2, 2 * sizeof(double));
    expect_error(sample_try_fit(&data, "'noise_variance':0"), 422, "13");
    expect_error(sample_try_fit(
                     &data, "'noise_variance':0,'kernel':{'variance':1,'length_scale':1,'type':'matern32'}"),
                 422, "17");
    data.y[17] = data.y[13];
    expect_status(sample_try_fit(&data, "'noise_variance':0"), 200);
    ck_assert_double_lt(sample_error(&data, 0), 1e-6);
    sample_clear(&data);
}
END_TEST

START_TEST(a_matrix_that_no_jitter_cures_is_refused) {
    struct reply fit = daemon_post(
        daemon_shared(), "/fit",
        "{'x':[0,0],'y':[1,1],'mean':0,'noise_variance':0,'kernel':{'type':'linear','variance':1}}");
    expect_error(fit, 422, "Raise noise_variance");
}
END_TEST

START_TEST(a_singular_matrix_gets_little_jitter) {
    struct sample data = sample_new(200, 1, 1, 0, 3);
    const char *kernel = "'noise_variance':0,'kernel':{'type':'rbf','variance':100,'length_scale'";
    struct reply fit = sample_fit(&data, "%s:0.3}", kernel);
    ck_assert_double_ge(reply_number(&fit, "jitter"), 0.99e-14 * 100);
    ck_assert_double_le(reply_number(&fit, "jitter"), 1e-11 * 100);
    ck_assert_double_lt(sample_error(&data, 0), 1e-5);
    reply_clear(&fit);
    fit = sample_fit(&data, "%s:1e-6}", kernel);
    ck_assert_double_eq(reply_number(&fit, "jitter"), 0);
    reply_clear(&fit);
    sample_clear(&data);
}
END_TEST

/* Smooth data pulls the noise down until the matrix no longer factors. */
START_TEST(a_failed_factorisation_is_a_rejected_step) {
    struct sample data = sample_new(150, 1, 1, 0, 4), test = sample_new(50, 1, 1, 0, 5);
    const char *noises[] = {"{'min':1e-30}", "{'max':1e-25}", "0"};
    struct reply fit =
        sample_fit(&data, "'kernel':'rbf','optimize':{'objective':'ml'},'noise_variance':%s", noises[_i]);
    ck_assert_double_lt(reply_number(&fit, "noise_variance"), 1e-11);
    ck_assert_double_lt(sample_error(&test, 0), 1e-4);
    reply_clear(&fit);
    sample_clear(&data);
    sample_clear(&test);
}
END_TEST

START_TEST(a_constant_target_is_predicted) {
    const double constants[] = {0, 7.25, -1e12, 1e-9};
    struct sample data = sample_new(30, 2, 1, 0, 6), test = sample_new(5, 2, 1, 0, 7);
    for (size_t i = 0; i < data.n; i++)
        data.y[i] = constants[_i];
    struct reply fit = sample_fit(&data, NULL), at = sample_predict(&test, NULL);
    ck_assert_ptr_nonnull(warning_of(&fit, "constant_target"));
    for (size_t i = 0; i < test.n; i++) {
        assert_close(number_at(&at, "mean.%zu", i), constants[_i], 1e-12);
        ck_assert_double_lt(number_at(&at, "variance.%zu", i), 1e-4);
    }
    reply_clear(&fit);
    reply_clear(&at);
    sample_clear(&data);
    sample_clear(&test);
}
END_TEST

START_TEST(one_point_gives_an_answer_and_a_warning) {
    struct sample data = {1, 1, 1, (double[]){2}, (double[]){5}}, test = {2, 1, 1, (double[]){2, 50}, NULL};
    struct reply fit = sample_fit(&data, NULL), at = sample_predict(&test, NULL);
    ck_assert_ptr_nonnull(warning_of(&fit, "few_points"));
    assert_close(reply_number(&at, "mean.0"), 5, 1e-12);
    assert_close(reply_number(&at, "mean.1"), 5, 1e-12);
    ck_assert_double_gt(reply_number(&at, "variance.1"), 10 * reply_number(&at, "variance.0"));
    reply_clear(&fit);
    reply_clear(&at);
}
END_TEST

START_TEST(a_constant_input_is_ignored) {
    struct sample data = sample_new(60, 1, 1, 0.1, 8), wide = sample_new(60, 2, 1, 0, 8);
    for (size_t i = 0; i < data.n; i++) {
        wide.x[2 * i] = 3;
        wide.x[2 * i + 1] = data.x[i];
        wide.y[i] = data.y[i];
    }
    struct reply narrow = sample_fit(&data, NULL);
    struct reply expected = sample_predict(&(struct sample){1, 1, 1, (double[]){0.5}, NULL}, NULL);
    struct reply fit = sample_fit(&wide, NULL);
    struct reply at = sample_predict(&(struct sample){1, 2, 1, (double[]){-1e6, 0.5}, NULL}, NULL);
    ck_assert_ptr_nonnull(strstr(warning_of(&fit, "constant_input"), "input 0"));
    assert_close(reply_number(&fit, "log_marginal_likelihood"),
                 reply_number(&narrow, "log_marginal_likelihood"), 1e-8);
    assert_close(reply_number(&at, "mean.0"), reply_number(&expected, "mean.0"), 1e-8);
    assert_close(reply_number(&at, "variance.0"), reply_number(&expected, "variance.0"), 1e-8);
    reply_clear(&narrow);
    reply_clear(&expected);
    reply_clear(&fit);
    reply_clear(&at);
    sample_clear(&data);
    sample_clear(&wide);
}
END_TEST

START_TEST(without_noise_the_training_points_are_reproduced) {
    struct sample data = sample_new(80, 2, 1, 0.1, 9);
    expect_status(sample_fit(&data, "'noise_variance':0"), 200);
    struct reply at = sample_predict(&data, "'covariance':true");
    for (size_t i = 0; i < data.n; i++) {
        double variance = number_at(&at, "variance.%zu", i);
        ck_assert_double_eq_tol(number_at(&at, "mean.%zu", i), data.y[i], 1e-8);
        ck_assert(variance >= 0 && variance < 1e-10);
        ck_assert_double_eq(number_at(&at, "covariance.%zu.%zu", i, i), variance);
    }
    reply_clear(&at);
    sample_clear(&data);
}
END_TEST

START_TEST(a_million_queries_fit_in_a_small_device) {
    enum { QUERIES = 1000000, DIGITS = 10 };
    struct daemon *daemon = daemon_start(LIST("--device-memory", "64M"));
    expect_status(
        daemon_post(daemon, "/fit", "{'model':'m','kernel':'matern32','x':[0,2,4,6,8],'y':[1,3,2,5,4]}"),
        200);
    struct reply few = daemon_post(daemon, "/predict", "{'model':'m','x':[0,1,2,3,4,5,6,7,8,9]}");
    char *table = malloc(2 * QUERIES);
    ck_assert_ptr_nonnull(table);
    for (size_t i = 0; i < QUERIES; i++) {
        table[2 * i] = (char)('0' + i % DIGITS);
        table[2 * i + 1] = '\n';
    }
    struct reply many = daemon_call(
        daemon, (struct call){.path = "/predict?model=m",
                              .headers = LIST("Content-Type: text/csv", "Accept: application/x-npy"),
                              .body = table,
                              .size = 2 * QUERIES});
    double expected[DIGITS][2], row[2], gap = 0;
    ck_assert_int_eq(many.status, 200);
    ck_assert_uint_gt(many.size, QUERIES * sizeof row);
    for (size_t i = 0; i < DIGITS; i++) {
        expected[i][0] = number_at(&few, "mean.%zu", i);
        expected[i][1] = number_at(&few, "variance.%zu", i);
    }
    for (size_t i = 0; i < QUERIES; i++) {
        memcpy(row, many.body + many.size - (QUERIES - i) * sizeof row, sizeof row);
        gap += fabs(row[0] - expected[i % DIGITS][0]) + fabs(row[1] - expected[i % DIGITS][1]);
    }
    ck_assert_double_lt(gap, 1e-6);
    free(table);
    reply_clear(&few);
    reply_clear(&many);
    daemon_free(daemon);
}
END_TEST

START_TEST(outputs_of_any_scale_are_fitted_alike) {
    const double scales[] = {1e-6, 1, 1e6, 0};
    struct sample data = sample_new(100, 2, 4, 0.1, 10), test = sample_new(100, 2, 4, 0, 11);
    for (size_t i = 0; i < 4 * data.n; i++) {
        data.y[i] *= scales[i % 4];
        test.y[i] *= scales[i % 4];
        if (i % 4 == 3)
            data.y[i] = test.y[i] = 0.7;
    }
    struct reply fit = sample_fit(&data, NULL);
    ck_assert(json_is_true(reply_at(&fit, "optimization.converged")));
    for (size_t k = 0; k < 4; k++) {
        double noise = reply_number(&fit, "noise_variance") * number_at(&fit, "output_variance.%zu", k);
        ck_assert_double_le(sample_error(&test, k), 0.1 * scales[k] + 1e-15);
        if (scales[k] > 0)
            assert_close(noise, 0.01 * scales[k] * scales[k], 0.5);
    }
    reply_clear(&fit);
    sample_clear(&data);
    sample_clear(&test);
}
END_TEST

START_TEST(an_undetermined_trend_is_refused) {
    struct sample few = sample_new(8, 3, 1, 0.1, 12), collinear = sample_new(40, 2, 1, 0.1, 13);
    expect_error(sample_try_fit(&few, "'mean':'quadratic'"), 422, "mean");
    expect_status(sample_try_fit(&few, "'mean':'linear'"), 200);
    for (size_t i = 0; i < collinear.n; i++)
        collinear.x[2 * i + 1] = 3 * collinear.x[2 * i] + 1;
    expect_error(sample_try_fit(&collinear, "'mean':'linear'"), 422, "mean");
    sample_clear(&few);
    sample_clear(&collinear);
}
END_TEST

START_TEST(doubtful_learning_is_warned_of) {
    struct sample data = sample_new(60, 2, 1, 0.1, 14), ten = sample_rows(&data, 0, 10);
    struct reply fit = sample_fit(&data, NULL);
    ck_assert_uint_eq(json_array_size(reply_at(&fit, "warnings")), 0);
    reply_clear(&fit);

    fit = sample_fit(&data, "'kernel':{'type':'matern32','length_scale':[{},{'max':0.07}]}");
    ck_assert_double_eq(reply_number(&fit, "kernel.length_scale.1"), 0.07);
    ck_assert_ptr_nonnull(strstr(warning_of(&fit, "parameter_at_bound"), "kernel.length_scale[1] (max)"));
    reply_clear(&fit);

    fit = sample_fit(&data, "'optimize':{'max_evaluations':5}");
    ck_assert(json_is_false(reply_at(&fit, "optimization.converged")));
    ck_assert_double_eq(reply_number(&fit, "optimization.evaluations"), 5);
    ck_assert_ptr_nonnull(warning_of(&fit, "not_converged"));
    reply_clear(&fit);

    fit = sample_fit(&ten, NULL);
    ck_assert_ptr_nonnull(warning_of(&fit, "few_points"));
    reply_clear(&fit);
    sample_clear(&data);
}
END_TEST

/* The kernel has a cusp there, whose two slopes cancel: a central difference gives the rest. */
START_TEST(a_matern12_training_point_adds_no_gradient) {
    struct sample data = {3, 1, 1, (double[]){0, 1, 3}, (double[]){1, 2, -1}};
    expect_status(
        sample_fit(&data, "'kernel':{'type':'matern12','variance':1,'length_scale':2},'noise_variance':0.1"),
        200);
    struct reply at =
        sample_predict(&(struct sample){3, 1, 1, (double[]){1 - 1e-7, 1, 1 + 1e-7}, NULL}, "'gradient':true");
    assert_close(reply_number(&at, "mean_gradient.1.0"),
                 (reply_number(&at, "mean.2") - reply_number(&at, "mean.0")) / 2e-7, 1e-5);
    ck_assert(isfinite(reply_number(&at, "variance_gradient.1.0")));
    reply_clear(&at);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, repeated_inputs_are_replicates);
    tcase_add_test(tests, conflicting_rows_cannot_be_interpolated);
    tcase_add_test(tests, a_matrix_that_no_jitter_cures_is_refused);
    tcase_add_test(tests, a_singular_matrix_gets_little_jitter);
    tcase_add_loop_test(tests, a_failed_factorisation_is_a_rejected_step, 0, 3);
    tcase_add_loop_test(tests, a_constant_target_is_predicted, 0, 4);
    tcase_add_test(tests, one_point_gives_an_answer_and_a_warning);
    tcase_add_test(tests, a_constant_input_is_ignored);
    tcase_add_test(tests, without_noise_the_training_points_are_reproduced);
    tcase_add_test(tests, a_million_queries_fit_in_a_small_device);
    tcase_add_test(tests, outputs_of_any_scale_are_fitted_alike);
    tcase_add_test(tests, an_undetermined_trend_is_refused);
    tcase_add_test(tests, doubtful_learning_is_warned_of);
    tcase_add_test(tests, a_matern12_training_point_adds_no_gradient);
}
