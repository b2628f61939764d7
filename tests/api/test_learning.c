/* Learning finds what is in the data, and obeys what the request says. */
#include "base/random.h"
#include "support/sample.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ML "'optimize':{'objective':'ml'}"

/* Takes over the answer. */
static double likelihood_of(struct reply fit) {
    double likelihood = reply_number(&fit, "log_marginal_likelihood");
    reply_clear(&fit);
    return likelihood;
}

/* Replaces the sample's function with another, keeping its noise. */
static struct sample sample_of(double (*truth)(const double *x), size_t n, size_t d, double deviation,
                               uint64_t seed) {
    struct sample sample = sample_new(n, d, 1, deviation, seed);
    for (size_t i = 0; i < n; i++)
        sample.y[i] += truth(sample.x + i * d) - sample_truth(sample.x + i * d, d);
    return sample;
}

START_TEST(the_defaults_find_the_noise_and_the_inputs_that_matter) {
    struct sample data = sample_new(700, 12, 1, 0.1, 1), test = sample_new(200, 12, 1, 0, 2);
    struct reply fit = sample_fit(&data, NULL);
    ck_assert(json_is_true(reply_at(&fit, "optimization.converged")));
    assert_close(reply_number(&fit, "noise_variance"), 0.01, 0.25);
    for (size_t j = 3; j < data.d; j++)
        ck_assert_double_gt(number_at(&fit, "kernel.length_scale.%zu", j),
                            20 * reply_number(&fit, "kernel.length_scale.0"));
    ck_assert_double_lt(sample_error(&test, 0), 0.06);
    reply_clear(&fit);
    sample_clear(&data);
    sample_clear(&test);
}
END_TEST

START_TEST(maximum_likelihood_ends_where_the_gradient_vanishes) {
    struct sample data = sample_new(150, 2, 1, 0.1, 3);
    struct reply fit = sample_fit(&data, ML ",'gradient':true");
    const char *paths[] = {"kernel.variance", "kernel.length_scale.0", "kernel.length_scale.1",
                           "noise_variance"};
    for (size_t i = 0; i < 4; i++)
        ck_assert_double_eq_tol(number_at(&fit, "log_marginal_likelihood_gradient.%s", paths[i]), 0, 0.1);
    ck_assert_double_gt(likelihood_of(fit), likelihood_of(sample_fit(&data, NULL)));
    sample_clear(&data);
}
END_TEST

START_TEST(fixed_steered_and_free_parameters_mix) {
    struct sample data = sample_new(100, 3, 1, 0.1, 4);
    struct reply fit = sample_fit(
        &data,
        "'kernel':{'type':'matern32','variance':3,'length_scale':[0.5,{'start':1e6},{'min':2,'max':2}]},"
        "'noise_variance':{'min':0.5,'start':100}");
    ck_assert_double_eq(reply_number(&fit, "kernel.variance"), 3);
    ck_assert_double_eq(reply_number(&fit, "kernel.length_scale.0"), 0.5);
    ck_assert_double_lt(reply_number(&fit, "kernel.length_scale.1"), 10);
    ck_assert_double_eq(reply_number(&fit, "kernel.length_scale.2"), 2);
    ck_assert_double_eq(reply_number(&fit, "noise_variance"), 0.5);
    reply_clear(&fit);
    fit = sample_fit(&data, "'kernel':{'type':'matern32','length_scale':{}}");
    ck_assert(json_is_number(reply_at(&fit, "kernel.length_scale")));
    reply_clear(&fit);
    sample_clear(&data);
}
END_TEST

START_TEST(limits_stop_learning_with_a_usable_model) {
    struct sample data = sample_new(500, 2, 1, 0.1, 5);
    const char *limits[] = {"'max_evaluations':1", "'max_evaluations':12", "'max_seconds':1e-9"};
    struct reply fit = sample_fit(&data, "'optimize':{%s}", limits[_i]);
    ck_assert_double_eq(reply_number(&fit, "optimization.evaluations"), _i == 1 ? 12 : 1);
    ck_assert_ptr_nonnull(warning_of(&fit, "not_converged"));
    ck_assert_double_lt(sample_error(&data, 0), 0.15);
    reply_clear(&fit);
    sample_clear(&data);
}
END_TEST

/* The likelihood is flat in a length scale far below the spacing of the points. */
START_TEST(restarts_escape_a_bad_start) {
    struct sample data = sample_new(80, 1, 1, 0.1, 6);
    const char *start = "'kernel':{'type':'matern32','variance':{'start':1},'length_scale':{'start':1e-9}},'"
                        "noise_variance':{'start':1}";
    double stuck = likelihood_of(sample_fit(&data, "%s," ML, start));
    double restarted =
        likelihood_of(sample_fit(&data, "%s,'optimize':{'objective':'ml','restarts':4,'seed':3}", start));
    ck_assert_double_gt(restarted, stuck + 50);
    ck_assert_double_eq_tol(restarted, likelihood_of(sample_fit(&data, ML)), 0.01);
    sample_clear(&data);
}
END_TEST

START_TEST(bounds_scale_the_prior) {
    struct sample data = {2, 1, 1, (double[]){0, 1}, (double[]){0, 1}};
    struct reply plain = sample_fit(&data, NULL), wide = sample_fit(&data, "'bounds':[[-500,500]]");
    ck_assert_double_gt(reply_number(&wide, "kernel.length_scale.0"),
                        50 * reply_number(&plain, "kernel.length_scale.0"));
    reply_clear(&plain);
    reply_clear(&wide);
}
END_TEST

START_TEST(rows_with_much_noise_of_their_own_count_for_little) {
    struct sample data = sample_new(400, 1, 1, 0.05, 7), test = sample_new(100, 1, 1, 0, 8);
    struct random random = {9};
    double noise[400];
    for (size_t i = 0; i < data.n; i++) {
        noise[i] = i % 2 ? 25 : 0.0025;
        data.y[i] += i % 2 ? 5 * random_normal(&random) : 0;
    }
    json_t *numbers = json_numbers(noise, data.n, 0);
    char *text = json_dumps(numbers, 0);
    expect_status(sample_fit(&data, "'noise_variance':%s", text), 200);
    ck_assert_double_lt(sample_error(&test, 0), 0.025);
    free(text);
    json_decref(numbers);
    sample_clear(&data);
    sample_clear(&test);
}
END_TEST

/* Enough rows for a thinned stage. */
START_TEST(vecchia_learns_the_same_function) {
    struct sample data = sample_new(70000, 2, 1, 0.1, 14), test = sample_new(200, 2, 1, 0, 15);
    struct reply fit = sample_fit(&data, "'method':'vecchia','neighbors':12");
    ck_assert(json_is_true(reply_at(&fit, "optimization.converged")));
    assert_close(reply_number(&fit, "noise_variance"), 0.01, 0.05);
    ck_assert_double_lt(sample_error(&test, 0), 0.04);
    reply_clear(&fit);
    sample_clear(&data);
    sample_clear(&test);
}
END_TEST

static double steep_trend(const double *x) {
    return 1e6 * x[0] + sin(12 * x[0]);
}

/* Too fine for a thinned subset to see. */
static double fine_ripple(const double *x) {
    return 3 * sin(5 * x[0]) + 0.3 * sin(900 * x[0]);
}

static double ripple_in_the_plane(const double *x) {
    return 3 * sin(5 * x[0]) + 0.3 * sin(40 * x[0]) * sin(40 * x[1]);
}

static double far_from_zero(const double *x) {
    return 1e4 + sin(12 * x[0]);
}

static double two_scales(const double *x) {
    return 10 * sin(4 * x[0]) + 0.5 * sin(70 * x[0]);
}

static const struct {
    double (*truth)(const double *x);
    size_t n, d;
    const char *fields;
} STRUCTURES[] = {
    {steep_trend, 150, 1, "'mean':'linear'"},
    {fine_ripple, 1500, 1, "'kernel':'matern32'"},
    {ripple_in_the_plane, 1200, 2, "'kernel':'rbf'"},
    {far_from_zero, 150, 1, "'mean':0"},
    {two_scales, 200, 1, "'kernel':{'type':'sum','terms':['rbf','rbf']}"},
};

START_TEST(small_structure_is_not_taken_for_noise) {
    struct sample data = sample_of(STRUCTURES[_i].truth, STRUCTURES[_i].n, STRUCTURES[_i].d, 0.03, 10);
    struct sample test = sample_of(STRUCTURES[_i].truth, 200, STRUCTURES[_i].d, 0, 11);
    struct reply fit = sample_fit(&data, "%s", STRUCTURES[_i].fields);
    assert_close(reply_number(&fit, "noise_variance"), 0.03 * 0.03, 0.4);
    ck_assert_double_lt(sample_error(&test, 0), 0.06);
    reply_clear(&fit);
    sample_clear(&data);
    sample_clear(&test);
}
END_TEST

static double season_on_a_slope(const double *x) {
    return 8 * x[0] + sin(2 * M_PI * x[0] / 0.04);
}

START_TEST(a_period_is_found_from_a_rough_start) {
    struct sample data = sample_of(season_on_a_slope, 300, 1, 0.2, 12);
    struct reply fit = sample_fit(
        &data, "'kernel':{'type':'sum','terms':['linear',{'type':'periodic','period':{'start':0.045}}]}");
    assert_close(reply_number(&fit, "kernel.terms.1.period"), 0.04, 1e-3);
    double far = 1.51, expected = season_on_a_slope(&far);
    ck_assert_double_lt(sample_error(&(struct sample){1, 1, 1, &far, &expected}, 0), 0.2);
    reply_clear(&fit);
    sample_clear(&data);
}
END_TEST

/* A region of 2 degrees by 2 on the equator, across the date line, is nearly flat. */
START_TEST(a_geographic_scale_is_in_kilometres) {
    struct sample data = sample_new(100, 2, 1, 0.1, 13);
    struct reply flat = sample_fit(&data, "'kernel':{'type':'matern32','length_scale':{}}");
    for (size_t i = 0; i < data.n; i++) {
        data.x[2 * i] = remainder(179 + 2 * data.x[2 * i], 360);
        data.x[2 * i + 1] = 2 * data.x[2 * i + 1] - 1;
    }
    struct reply fit = sample_fit(&data, "'kernel':{'type':'matern32','distance':'geographic'}");
    assert_close(reply_number(&fit, "kernel.length_scale"),
                 222.4 * reply_number(&flat, "kernel.length_scale"), 0.02);
    reply_clear(&flat);
    reply_clear(&fit);
    sample_clear(&data);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_defaults_find_the_noise_and_the_inputs_that_matter);
    tcase_add_test(tests, maximum_likelihood_ends_where_the_gradient_vanishes);
    tcase_add_test(tests, fixed_steered_and_free_parameters_mix);
    tcase_add_loop_test(tests, limits_stop_learning_with_a_usable_model, 0, 3);
    tcase_add_test(tests, restarts_escape_a_bad_start);
    tcase_add_test(tests, bounds_scale_the_prior);
    tcase_add_test(tests, rows_with_much_noise_of_their_own_count_for_little);
    tcase_add_test(tests, vecchia_learns_the_same_function);
    tcase_add_loop_test(tests, small_structure_is_not_taken_for_noise, 0, 5);
    tcase_add_test(tests, a_period_is_found_from_a_rough_start);
    tcase_add_test(tests, a_geographic_scale_is_in_kilometres);
}
