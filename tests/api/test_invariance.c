/* Changes to a request that must leave the model as it was. Each test runs on several seeded problems. */
#include "base/random.h"
#include "base/util.h"
#include "support/sample.h"
#include "support/suite.h"

#include <math.h>
#include <string.h>

enum { PROBLEMS = 6, POINTS = 40 };

static const char FIXED[] =
    "'kernel':{'type':'matern32','variance':2,'length_scale':0.7},'noise_variance':0.02";

struct problem {
    struct random random;
    struct sample data, points;
    const char *mean;
};

/* The last problems are large enough to be learned on subsets first. */
static struct problem problem_new(int seed) {
    static const char *const means[] = {"'mean':'constant'", "'mean':'linear'", "'mean':'quadratic'"};
    struct problem problem = {.random = {seed}, .mean = means[seed % 3]};
    size_t d = 1 + random_below(&problem.random, 4), n = 30 + 90 * seed + random_below(&problem.random, 40);
    problem.data = sample_new(n, d, 1, 0.1, 100 + seed);
    problem.points = sample_new(POINTS, d, 1, 0, 200 + seed);
    return problem;
}

static void problem_clear(struct problem *problem) {
    sample_clear(&problem->data);
    sample_clear(&problem->points);
}

struct outcome {
    double likelihood, mean[POINTS], variance[POINTS];
};

/* Takes over the answer of a fit, and predicts from its model. */
static struct outcome outcome_of(struct reply fit, const struct sample *points) {
    struct outcome outcome = {.likelihood = reply_number(&fit, "log_marginal_likelihood")};
    struct reply at = sample_predict(points, NULL);
    for (size_t i = 0; i < POINTS; i++) {
        outcome.mean[i] = number_at(&at, "mean.%zu", i);
        outcome.variance[i] = number_at(&at, "variance.%zu", i);
    }
    reply_clear(&fit);
    reply_clear(&at);
    return outcome;
}

/* The tolerance is in nats, in posterior standard deviations, and relative for variances. */
static void expect_same(const struct outcome *actual, const struct outcome *expected, double tolerance) {
    ck_assert_double_eq_tol(actual->likelihood, expected->likelihood, tolerance);
    for (size_t i = 0; i < POINTS; i++) {
        ck_assert_double_eq_tol(actual->mean[i], expected->mean[i], tolerance * sqrt(expected->variance[i]));
        assert_close(actual->variance[i], expected->variance[i], tolerance);
    }
}

static void swap(double *a, double *b) {
    double kept = *a;
    *a = *b;
    *b = kept;
}

START_TEST(the_order_of_rows_does_not_matter) {
    struct problem problem = problem_new(_i);
    struct sample *data = &problem.data;
    struct outcome expected = outcome_of(sample_fit(data, "%s", problem.mean), &problem.points);
    for (size_t i = 1; i < data->n; i++) {
        size_t other = random_below(&problem.random, i + 1);
        swap(&data->y[i], &data->y[other]);
        for (size_t j = 0; j < data->d; j++)
            swap(&data->x[i * data->d + j], &data->x[other * data->d + j]);
    }
    struct outcome actual = outcome_of(sample_fit(data, "%s", problem.mean), &problem.points);
    expect_same(&actual, &expected, 1e-5);
    problem_clear(&problem);
}
END_TEST

/* Timestamps, nanometres, and 1e12, in turn for each input and for y. */
static double in_units(double value, size_t unit) {
    static const double scales[] = {86400, 1e-9, 1e12}, shifts[] = {1.7e9, 5e-7, -3e14};
    return value * scales[unit % 3] + shifts[unit % 3];
}

static void convert(struct sample *sample, size_t unit) {
    for (size_t i = 0; i < sample->n * sample->d; i++)
        sample->x[i] = in_units(sample->x[i], unit + 1 + i % sample->d);
    for (size_t i = 0; i < sample->n; i++)
        sample->y[i] = in_units(sample->y[i], unit);
}

START_TEST(units_do_not_matter) {
    struct problem problem = problem_new(_i);
    size_t unit = _i + _i / 3;
    double scale = in_units(1, unit) - in_units(0, unit);
    struct outcome expected = outcome_of(sample_fit(&problem.data, "%s", problem.mean), &problem.points);
    expected.likelihood -= problem.data.n * log(scale);
    for (size_t i = 0; i < POINTS; i++) {
        expected.mean[i] = in_units(expected.mean[i], unit);
        expected.variance[i] *= scale * scale;
    }
    convert(&problem.data, unit);
    convert(&problem.points, unit);
    struct outcome actual = outcome_of(sample_fit(&problem.data, "%s", problem.mean), &problem.points);
    expect_same(&actual, &expected, 1e-4);
    problem_clear(&problem);
}
END_TEST

START_TEST(the_batch_does_not_matter) {
    struct problem problem = problem_new(_i);
    struct outcome expected =
        outcome_of(sample_fit(&problem.data, "%s,%s", FIXED, problem.mean), &problem.points);
    struct outcome actual = expected;
    for (size_t first = 0, count = 1; first < POINTS;
         first += count, count = min_size(3 * count, POINTS - first)) {
        struct sample part = sample_rows(&problem.points, first, count);
        struct reply at = sample_predict(&part, NULL);
        for (size_t i = 0; i < count; i++) {
            actual.mean[first + i] = number_at(&at, "mean.%zu", i);
            actual.variance[first + i] = number_at(&at, "variance.%zu", i);
        }
        reply_clear(&at);
    }
    expect_same(&actual, &expected, 1e-9);
    problem_clear(&problem);
}
END_TEST

START_TEST(appending_equals_fitting_all_the_rows) {
    struct problem problem = problem_new(_i);
    size_t n = problem.data.n, split = 20 + random_below(&problem.random, n - 21);
    struct sample head = sample_rows(&problem.data, 0, split),
                  middle = sample_rows(&problem.data, split, n - split - 1);
    struct sample last = sample_rows(&problem.data, n - 1, 1);
    struct outcome expected =
        outcome_of(sample_fit(&problem.data, "%s,%s", FIXED, problem.mean), &problem.points);
    expect_status(sample_fit(&head, "%s,%s", FIXED, problem.mean), 200);
    expect_status(sample_append(&middle, NULL), 200);
    struct outcome actual = outcome_of(sample_append(&last, NULL), &problem.points);
    expect_same(&actual, &expected, 1e-8);
    problem_clear(&problem);
}
END_TEST

/* The two descents stop at different points near one minimum. */
START_TEST(appending_with_refit_equals_learning_on_all_the_rows) {
    struct problem problem = problem_new(_i);
    struct sample head = sample_rows(&problem.data, 0, 8),
                  tail = sample_rows(&problem.data, 8, problem.data.n - 8);
    struct outcome expected = outcome_of(sample_fit(&problem.data, NULL), &problem.points);
    expect_status(sample_fit(&head, NULL), 200);
    struct reply refit = sample_append(&tail, "'refit':true");
    ck_assert_ptr_null(warning_of(&refit, "few_points"));
    struct outcome actual = outcome_of(refit, &problem.points);
    expect_same(&actual, &expected, 0.2);
    problem_clear(&problem);
}
END_TEST

START_TEST(a_repeat_is_identical_and_its_parameters_give_the_same_model) {
    struct problem problem = problem_new(_i);
    struct outcome expected = outcome_of(sample_fit(&problem.data, "%s", problem.mean), &problem.points);
    struct reply fit = sample_fit(&problem.data, "%s", problem.mean);
    char kernel[512] = "";
    json_dumpb(reply_at(&fit, "kernel"), kernel, sizeof kernel - 1, 0);
    double noise = reply_number(&fit, "noise_variance");
    struct outcome actual = outcome_of(fit, &problem.points);
    ck_assert_mem_eq(&actual, &expected, sizeof actual);
    actual = outcome_of(
        sample_fit(&problem.data, "%s,'kernel':%s,'noise_variance':%.17g", problem.mean, kernel, noise),
        &problem.points);
    expect_same(&actual, &expected, 1e-8);
    problem_clear(&problem);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_order_of_rows_does_not_matter, 0, PROBLEMS);
    tcase_add_loop_test(tests, units_do_not_matter, 0, PROBLEMS);
    tcase_add_loop_test(tests, the_batch_does_not_matter, 0, PROBLEMS);
    tcase_add_loop_test(tests, appending_equals_fitting_all_the_rows, 0, PROBLEMS);
    tcase_add_loop_test(tests, appending_with_refit_equals_learning_on_all_the_rows, 0, PROBLEMS);
    tcase_add_loop_test(tests, a_repeat_is_identical_and_its_parameters_give_the_same_model, 0, PROBLEMS);
}
