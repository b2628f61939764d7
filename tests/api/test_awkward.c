/* Data that lead learning astray: unknown periods, stray inputs and rows sent twice. And the kernels that
 * have more to learn than sizes and scales. */
#include "base/random.h"
#include "base/util.h"
#include "support/sample.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double number_of(struct reply reply, const char *path) {
    double number = reply_number(&reply, path);
    reply_clear(&reply);
    return number;
}

/* With no start and with poor ones; then a cycle of sharp peaks, whose harmonics are as strong as itself. */
START_TEST(a_period_is_found_in_uneven_times) {
    const char *periods[] = {"{}", "{'start':1}", "{'start':2}", "{'start':6}", "{}"};
    struct sample data = sample_new(120, 1, 1, 0, 1);
    struct random random = {2};
    for (size_t i = 0; i < data.n; i++) {
        data.x[i] *= 40;
        double wave = sin(2 * M_PI * data.x[i] / 4.3);
        data.y[i] = (_i == 4 ? 4 * exp(12 * (wave - 1)) : wave) + 0.2 * random_normal(&random);
    }
    assert_close(number_of(sample_fit(&data, "'kernel':{'type':'periodic','period':%s}", periods[_i]),
                           "kernel.period"),
                 4.3, 0.005);
    sample_clear(&data);
}
END_TEST

/* One stray value; two far clusters; and clusters that are tight only because the function varies between
 * them. */
START_TEST(a_void_in_an_input_costs_nothing) {
    struct sample data = sample_new(240, 2, 1, 0.05, 3), test = sample_new(100, 2, 1, 0, 4);
    for (size_t i = 0; i < data.n; i++) {
        if (_i == 0 ? i == 7 : _i == 1 && i % 2)
            data.x[2 * i] += 1e6;
        if (_i == 2) {
            data.x[2 * i] = (double)(i % 5) / 4 + 1e-5 * data.x[2 * i];
            data.y[i] = sample_truth(data.x + 2 * i, 2) + 0.05 * sin(1e3 * (double)i);
        }
    }
    struct reply fit = sample_fit(&data, NULL);
    ck_assert_double_gt(number_at(&fit, "kernel.length_scale.0"), 0.1);
    ck_assert_double_lt(number_at(&fit, "kernel.length_scale.0"), 10);
    ck_assert_double_lt(sample_error(&test, 0), _i == 2 ? 0.15 : 0.06);
    reply_clear(&fit);
    sample_clear(&data);
    sample_clear(&test);
}
END_TEST

START_TEST(rows_sent_twice_count_once) {
    double x[] = {1, 2, 1, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 2},
           y[] = {2, 1, 2, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 1};
    double once_x[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12},
           once_y[] = {2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11};
    struct sample twice = {14, 1, 1, x, y}, once = {12, 1, 1, once_x, once_y}, at = sample_rows(&once, 4, 1);
    expect_status(sample_fit(&once, NULL), 200);
    struct reply expected = daemon_get(daemon_shared(), "/models/m/loo");
    double variance = number_of(sample_predict(&at, "'include_noise':true"), "variance.0");
    struct reply fit = sample_fit(&twice, NULL), loo = daemon_get(daemon_shared(), "/models/m/loo");
    ck_assert_ptr_nonnull(strstr(warning_of(&fit, "repeated_rows"), "row 2, which repeats row 0"));
    ck_assert_double_gt(variance, 1);
    assert_close(number_of(sample_predict(&at, "'include_noise':true"), "variance.0"), variance, 1e-9);
    for (size_t i = 0; i < twice.n; i++)
        assert_close(number_at(&loo, "mean.%zu", i), number_at(&expected, "mean.%zu", (size_t)x[i] - 1),
                     1e-9);
    expect_status(sample_append(&at, NULL), 200);
    ck_assert_double_lt(number_of(sample_predict(&at, "'include_noise':true"), "variance.0"), variance);
    reply_clear(&expected);
    reply_clear(&fit);
    reply_clear(&loo);
}
END_TEST

/* Replicates rounded coarsely and finely; then unrounded ones, of which some were also sent twice. */
START_TEST(ties_that_rounding_explains_still_count) {
    double step = (double[]){0.5, 0.05, 1e-9}[_i];
    struct sample data = sample_new(150, 1, 1, 0, 5);
    struct random random = {6};
    for (size_t i = 0; i < data.n; i++) {
        data.x[i] = (double)(i % 20) / 20;
        data.y[i] = _i == 2 && i >= 140
                        ? data.y[i - 20]
                        : step * round((sin(6 * data.x[i]) + 0.3 * random_normal(&random)) / step);
    }
    struct reply fit = sample_fit(&data, NULL);
    const char *warning = warning_of(&fit, "repeated_rows");
    ck_assert(_i == 2 ? warning && strstr(warning, "10 rows") : !warning);
    reply_clear(&fit);
    sample_clear(&data);
}
END_TEST

/* Fits again with the kernel and noise that a fit describes. */
static void assert_round_trip(const struct sample *data, const struct reply *fit, const char *fields) {
    char *kernel = json_dumps(reply_at(fit, "kernel"), 0);
    struct reply again = sample_fit(data, "%s,'kernel':%s,'noise_variance':%.17g", fields, kernel,
                                    number_at(fit, "noise_variance"));
    ck_assert_ptr_null(json_object_get(again.json, "optimization"));
    assert_close(number_of(again, "log_marginal_likelihood"), number_at(fit, "log_marginal_likelihood"),
                 1e-7);
    free(kernel);
}

START_TEST(a_ridge_is_found_at_any_angle) {
    double degrees = (double[]){45, -70}[_i], angle = degrees * M_PI / 180;
    struct sample data = sample_new(150, 2, 1, 0, 7);
    for (size_t i = 0; i < data.n; i++) {
        const double *x = data.x + 2 * i;
        data.y[i] = sin(14 * (cos(angle) * x[1] - sin(angle) * x[0])) + 0.05 * sin(1e3 * (double)i);
    }
    struct reply fit = sample_fit(&data, "'kernel':{'type':'matern32','distance':'rotated'}");
    bool first_is_long = number_at(&fit, "kernel.length_scale.0") > number_at(&fit, "kernel.length_scale.1");
    ck_assert_double_lt(
        fabs(remainder(number_at(&fit, "kernel.angle") + (first_is_long ? 0 : 90) - degrees, 180)), 1);
    assert_round_trip(&data, &fit, "'mean':'constant'");
    reply_clear(&fit);
    sample_clear(&data);
}
END_TEST

/* Level 1 is the mirror image of level 0, and has rows only on the left. */
START_TEST(opposite_levels_inform_one_another) {
    const char *kernel = "{'type':'product','terms':[{'inputs':[0]},{'type':'categorical','inputs':[1]}]}";
    struct sample data = sample_new(90, 2, 1, 0, 9);
    for (size_t i = 0; i < data.n; i++) {
        double *x = data.x + 2 * i;
        x[1] = (double)(i % 3);
        x[0] /= x[1] == 1 ? 2 : 1;
        data.y[i] =
            (x[1] == 2 ? cos(23 * x[0]) : (1 - 2 * x[1]) * sin(14 * x[0])) + 0.03 * sin(1e3 * (double)i);
    }
    struct reply fit = sample_fit(&data, "'categories':[1],'kernel':%s", kernel);
    struct reply at = sample_predict(&(struct sample){2, 2, 1, (double[]){0.8, 1, 0.8, 7}, NULL}, NULL);
    ck_assert_double_lt(number_at(&fit, "kernel.terms.1.correlation.0.1"), -0.95);
    ck_assert_double_eq_tol(number_at(&at, "mean.0"), -sin(14 * 0.8), 0.15);
    ck_assert_double_gt(number_at(&at, "variance.1"), 10 * number_at(&at, "variance.0"));
    struct sample more = {3, 2, 1, (double[]){0.1, 3, 0.3, 3, 0.6, 3},
                          (double[]){sin(1.4), sin(4.2), sin(8.4)}};
    ck_assert_double_gt(number_of(sample_append(&more, "'refit':true"), "kernel.terms.1.correlation.0.3"),
                        0.5);
    assert_round_trip(&data, &fit, "'categories':[1]");
    expect_error(sample_try_fit(&data, "'kernel':%s", kernel), 400, "categories");
    expect_error(sample_try_fit(&data, "'categories':[1],'kernel':{'type':'categorical','inputs':[1],'"
                                       "correlation':[[1,0.9,-0.9],[0.9,1,0.9],[-0.9,0.9,1]]}"),
                 400, "correlation");
    reply_clear(&fit);
    reply_clear(&at);
    sample_clear(&data);
}
END_TEST

START_TEST(names_say_which_input_is_the_longitude) {
    struct reply fit = daemon_post(
        daemon_shared(), "/fit",
        "{'model':'m','y':'z','x':[{'lat':10,'lon':120,'z':1},{'lat':12,'lon':125,'z':2},{'lat':15,'lon':121,"
        "'z':4}],"
        "'kernel':{'distance':'geographic','variance':1,'length_scale':500},'noise_variance':0.1}");
    ck_assert_msg(fit.status == 200, "%s", fit.body);
    ck_assert(number_at(&fit, "kernel.inputs.0") == 1 && number_at(&fit, "kernel.inputs.1") == 0);
    reply_clear(&fit);
}
END_TEST

/* The slope along the second input is real, but the mean may not read it. */
START_TEST(a_mean_reads_only_its_inputs) {
    struct sample data = sample_new(40, 3, 1, 0, 8);
    for (size_t i = 0; i < data.n; i++)
        data.y[i] = 1 + 0.01 * data.x[3 * i + 1] + 5 * data.x[3 * i + 2];
    struct reply fit = sample_fit(&data, "'mean':{'type':'linear','inputs':[2]}");
    ck_assert(number_at(&fit, "mean_coefficients.1") == 0 && number_at(&fit, "mean_coefficients.2") == 0);
    assert_close(number_at(&fit, "mean_coefficients.3"), 5, 1e-3);
    ck_assert(number_at(&fit, "mean.inputs.0") == 2);
    expect_error(sample_try_fit(&data, "'mean':{'type':'constant','inputs':[2]}"), 400, "mean.inputs");
    expect_error(sample_try_fit(&data, "'kernel':'random_walk'"), 400, "kernel.inputs");
    expect_error(sample_try_fit(&data, "'kernel':{'type':'rbf','distance':'manhattan'}"), 400,
                 "kernel.distance");
    expect_error(sample_try_fit(&data, "'solver':'dense','method':'vecchia'"), 400, "solver");
    reply_clear(&fit);
    sample_clear(&data);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_period_is_found_in_uneven_times, 0, 5);
    tcase_add_loop_test(tests, a_void_in_an_input_costs_nothing, 0, 3);
    tcase_add_test(tests, rows_sent_twice_count_once);
    tcase_add_loop_test(tests, ties_that_rounding_explains_still_count, 0, 3);
    tcase_add_loop_test(tests, a_ridge_is_found_at_any_angle, 0, 2);
    tcase_add_test(tests, opposite_levels_inform_one_another);
    tcase_add_test(tests, names_say_which_input_is_the_longitude);
    tcase_add_test(tests, a_mean_reads_only_its_inputs);
}
