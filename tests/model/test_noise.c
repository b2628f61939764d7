/* The likelihoods as a user meets them: named, or chosen by the automatic model. */
#include "base/util.h"
#include "gp/likelihood/special.h"
#include "support/sample.h"
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define AUTO "'kernel':'auto'"

static struct reply fit_case(const char *name) {
    char path[80];
    snprintf(path, sizeof path, "tests/model/cases/%s.csv", name);
    char *body = read_file(path, NULL);
    struct reply reply = daemon_call(daemon_shared(), (struct call){.path = "/fit?model=m&persist=false",
                                                                    .headers = LIST("Content-Type: text/csv"),
                                                                    .body = body});
    ck_assert_msg(reply.status == 200, "%s", reply.body);
    free(body);
    return reply;
}

static struct reply fit(const char *fields) {
    return daemon_post(daemon_shared(), "/fit", "{'model':'m','persist':false,%s}", fields);
}

static struct reply predict(const char *fields) {
    struct reply reply = daemon_post(daemon_shared(), "/predict", "{'model':'m','interval':0.95,%s}", fields);
    ck_assert_msg(reply.status == 200, "%s", reply.body);
    return reply;
}

static void expect_mean(const char *fields, double mean, double tolerance) {
    struct reply reply = predict(fields);
    ck_assert_double_eq_tol(reply_number(&reply, "mean.0"), mean, tolerance);
    reply_clear(&reply);
}

static const char *likelihood_of(const struct reply *model) {
    return reply_text(model, json_is_string(reply_at(model, "members.0.likelihood"))
                                 ? "members.0.likelihood"
                                 : "members.0.likelihood.type");
}

/* Clears the description. */
static void expect_outliers(struct reply model, const char *rows) {
    char *text = json_dumps(reply_at(&model, "outliers"), JSON_COMPACT);
    ck_assert_str_eq(text, rows);
    free(text);
    reply_clear(&model);
}

START_TEST(a_slipped_decimal_point_is_named_and_discounted) {
    expect_outliers(fit_case("outlier"), "[32]");
    expect_mean("'x':[3.8]", 18.2, 0.2);
}
END_TEST

START_TEST(a_penalty_for_failure_is_discounted) {
    expect_outliers(fit_case("penalty"), "[7,19]");
    expect_mean("'x':[[0.3,0.6]]", 0, 0.01);
}
END_TEST

START_TEST(the_band_follows_uneven_noise) {
    expect_outliers(fit_case("hetero"), "[]");
    struct reply reply = predict("'x':[0,10],'include_noise':true");
    ck_assert_double_eq_tol(number_at(&reply, "upper.0") - number_at(&reply, "mean.0"), 0.1, 0.05);
    ck_assert_double_eq_tol(number_at(&reply, "upper.1") - number_at(&reply, "mean.1"), 4, 0.7);
    reply_clear(&reply);
}
END_TEST

static double peak(double x) {
    return sin(3 * x) + 5 * exp(-pow((x - 0.5) / 0.015, 2) / 2);
}

static double step(double x) {
    return x > 0.505 ? 3 : 0;
}

START_TEST(peaks_and_steps_stay) {
    enum { ROWS = 100, STRAY = 20 };
    double (*truth)(double) = _i % 2 ? step : peak;
    struct sample rows = sample_new(ROWS, 1, 1, 0, 1);
    struct random random = {2};
    for (size_t i = 0; i < ROWS; i++) {
        rows.x[i] = (double)i / ROWS;
        rows.y[i] = truth(rows.x[i]) + 0.05 * random_normal(&random) + (_i >= 2 && i == STRAY ? 30 : 0);
    }
    struct reply model = sample_fit(&rows, AUTO);
    ck_assert(_i >= 2 ? reply_number(&model, "outliers.0") == STRAY : !reply_at(&model, "outliers.0"));
    expect_mean("'x':[0.2]", truth(0.2), 0.15);
    expect_mean("'x':[0.49]", truth(0.49), 0.3);
    expect_mean("'x':[0.52]", truth(0.52), 0.3);
    reply_clear(&model);
    sample_clear(&rows);
}
END_TEST

START_TEST(counts_with_a_stray_keep_their_level_and_their_floor) {
    enum { ROWS = 150, STRAY = 70 };
    size_t d = 1 + (size_t)_i;
    struct sample rows = sample_new(ROWS, d, 1, 0, 5);
    struct random random = {5};
    for (size_t i = 0; i < ROWS; i++)
        rows.y[i] =
            i == STRAY ? 300 : fmax(0, round(2 + 1.5 * sin(9 * rows.x[i * d]) + random_normal(&random)));
    expect_outliers(sample_fit(&rows, AUTO), "[70]");
    struct reply reply =
        predict(d == 1 ? "'x':[0.52],'include_noise':true" : "'x':[[0.52,0.5]],'include_noise':true");
    ck_assert_double_eq_tol(number_at(&reply, "mean.0"), 0.6, 0.5);
    ck_assert_double_ge(number_at(&reply, "lower.0"), 0);
    reply_clear(&reply);
    sample_clear(&rows);
}
END_TEST

static const char *const KINDS[] = {"gaussian",  "heteroscedastic", "student_t",
                                    "bernoulli", "poisson",         "negative_binomial"};

static struct sample simulate(size_t kind, size_t n, uint64_t seed) {
    struct sample rows = sample_new(n, 1, 1, 0, seed);
    struct random random = {seed + 100};
    for (size_t i = 0; i < n; i++) {
        double f = sin(6 * rows.x[i]), normal = random_normal(&random);
        const double draws[] = {f + 0.1 * normal,
                                f + (0.03 + 0.5 * rows.x[i] * rows.x[i]) * normal,
                                f + 0.1 * normal / sqrt(random_gamma(&random, 1.25) / 1.25),
                                random_uniform(&random) < 1 / (1 + exp(-2 * f)),
                                random_poisson(&random, exp(1 + f)),
                                random_poisson(&random, exp(2 + f) * random_gamma(&random, 2) / 2)};
        rows.y[i] = draws[kind];
    }
    return rows;
}

static bool is_discrete(size_t kind) {
    return kind >= 3;
}

START_TEST(each_kind_is_recognised_and_covered) {
    enum { POINTS = 900 };
    struct sample rows = simulate(_i, 500, 1), points = simulate(_i, POINTS, 2);
    struct reply model = sample_fit(&rows, AUTO),
                 reply = sample_predict(&points, "'interval':0.95,'include_noise':true");
    ck_assert_str_eq(likelihood_of(&model), KINDS[_i]);
    double inside[3] = {0}, all[3] = {0};
    for (size_t i = 0; i < POINTS; i++) {
        double lower = number_at(&reply, "lower.%zu", i), upper = number_at(&reply, "upper.%zu", i);
        ck_assert(!is_discrete(_i) || (lower >= 0 && lower == floor(lower) && upper == floor(upper)));
        inside[(size_t)(3 * points.x[i])] += lower <= points.y[i] && points.y[i] <= upper;
        all[(size_t)(3 * points.x[i])]++;
    }
    for (size_t k = 0; k < 3; k++)
        ck_assert_msg(inside[k] / all[k] > 0.91 && (is_discrete(_i) || inside[k] / all[k] < 0.985), "%g",
                      inside[k] / all[k]);
    reply_clear(&model);
    reply_clear(&reply);
    sample_clear(&rows);
    sample_clear(&points);
}
END_TEST

#define PROBE "'x':[0.3,1.2],'include_noise':true"

static void expect_same_answers(const struct reply *before, double tolerance) {
    static const char *const NAMES[] = {"mean.0", "mean.1", "variance.0", "variance.1", "lower.0", "upper.1"};
    struct reply after = predict(PROBE);
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        assert_close(reply_number(&after, NAMES[i]), reply_number(before, NAMES[i]), tolerance);
    reply_clear(&after);
}

START_TEST(a_model_is_the_same_stored_sent_back_and_appended_to) {
    struct sample rows = simulate(_i, 80, 3), head = sample_rows(&rows, 0, 70),
                  tail = sample_rows(&rows, 70, 10);
    struct reply model = sample_fit(&rows, AUTO ",'likelihood':'%s'", KINDS[_i]), before = predict(PROBE),
                 file = daemon_get(daemon_shared(), "/models/m/file");
    ck_assert_str_eq(likelihood_of(&model), KINDS[_i]);
    struct reply again = daemon_call(
        daemon_shared(), (struct call){"PUT", "/models/m/file", .body = file.body, .size = file.size});
    ck_assert(json_equal(reply_at(&again, "outliers"), reply_at(&model, "outliers")));
    expect_same_answers(&before, 0);
    char *members = json_dumps(reply_at(&model, "members"), JSON_COMPACT);
    expect_status(sample_fit(&rows, AUTO ",'members':%s", members), 200);
    expect_same_answers(&before, 1e-9);
    expect_status(sample_fit(&head, AUTO ",'members':%s", members), 200);
    expect_status(sample_append(&tail, NULL), 200);
    expect_same_answers(&before, 1e-9);
    struct reply *spent[] = {&model, &before, &file, &again};
    for (size_t i = 0; i < COUNT_OF(spent); i++)
        reply_clear(spent[i]);
    free(members);
    sample_clear(&rows);
}
END_TEST

START_TEST(samples_thresholds_and_gradients_agree_with_the_moments) {
    enum { DRAWS = 4000 };
    struct sample rows = simulate(_i, 80, 4);
    expect_status(sample_fit(&rows, "'likelihood':'%s'", KINDS[_i]), 200);
    struct reply reply =
        predict("'x':[0.7,0.69999,0.70001],'include_noise':true,'gradient':true,'exceed':0.5,"
                "'samples':4000");
    double sum = 0, above = 0;
    for (size_t s = 0; s < DRAWS; s++) {
        double draw = number_at(&reply, "samples.%zu.0", s);
        sum += draw;
        above += draw > 0.5;
    }
    ck_assert_double_eq_tol(sum / DRAWS, number_at(&reply, "mean.0"),
                            4 * sqrt(number_at(&reply, "variance.0") / DRAWS));
    ck_assert_double_eq_tol(above / DRAWS, number_at(&reply, "probability.0"), 0.03);
    static const char *const MOMENTS[] = {"mean", "variance"};
    for (size_t i = 0; i < COUNT_OF(MOMENTS); i++)
        assert_close(number_at(&reply, "%s_gradient.0.0", MOMENTS[i]),
                     (number_at(&reply, "%s.2", MOMENTS[i]) - number_at(&reply, "%s.1", MOMENTS[i])) / 2e-5,
                     1e-3);
    reply_clear(&reply);
    sample_clear(&rows);
}
END_TEST

START_TEST(leave_one_out_is_near_a_fit_without_the_row) {
    enum { ROWS = 120 };
    struct sample rows = simulate(_i, ROWS, 5), head = sample_rows(&rows, 0, ROWS - 1),
                  last = sample_rows(&rows, ROWS - 1, 1);
    struct reply model = sample_fit(&rows, AUTO ",'likelihood':'%s'", KINDS[_i]),
                 loo = daemon_get(daemon_shared(), "/models/m/loo");
    char *members = json_dumps(reply_at(&model, "members"), JSON_COMPACT);
    expect_status(sample_fit(&head, AUTO ",'members':%s", members), 200);
    struct reply without = sample_predict(&last, "'include_noise':true");
    double variance = number_at(&without, "variance.0");
    ck_assert_double_eq_tol(number_at(&loo, "mean.%d", ROWS - 1), number_at(&without, "mean.0"),
                            0.05 * sqrt(variance));
    assert_close(number_at(&loo, "variance.%d", ROWS - 1), variance, 0.1);
    reply_clear(&model);
    reply_clear(&loo);
    reply_clear(&without);
    free(members);
    sample_clear(&rows);
}
END_TEST

START_TEST(an_exposure_scales_the_count) {
    expect_status(fit(_i ? "'kernel':'matern32','x':[1,2,3,4,5,6],'y':[20,205,41,790,98,9],'exposure':[10,"
                           "100,20,400,50,5]"
                         : "'x':[1,2,3,4,5,6],'y':[20,205,41,790,98,9],'exposure':[10,100,20,400,50,5]"),
                  200);
    expect_mean("'x':[3.5]", 2, 0.3);
    expect_mean("'x':[3.5],'exposure':1000", 2000, 300);
    expect_error(daemon_post(daemon_shared(), "/models/m/append", "{'x':[7],'y':[3]}"), 400, "exposure");
    expect_status(daemon_post(daemon_shared(), "/models/m/append", "{'x':[7],'y':[60],'exposure':[30]}"),
                  200);
    expect_mean("'x':[7]", 2, 0.3);
}
END_TEST

START_TEST(words_are_classes_and_groups_have_their_own) {
    struct reply model =
        fit("'x':[1,2,3,4,5,6,1,2,3,4,5,6],'group':['a','a','a','a','a','a','b','b','b','b','b','b'],"
            "'y':['no','no','no','no','yes','no','yes','yes','no','yes','yes','yes']");
    ck_assert_str_eq(reply_text(&model, "classes.1"), "yes");
    struct reply reply = predict("'x':[3,3],'group':['a','b']");
    ck_assert(0 < number_at(&reply, "lower.0") && number_at(&reply, "mean.0") < 0.4);
    ck_assert(0.6 < number_at(&reply, "mean.1") && number_at(&reply, "upper.1") < 1);
    reply_clear(&model);
    reply_clear(&reply);
}
END_TEST

START_TEST(an_append_that_is_no_count_brings_a_new_fit) {
    struct sample rows = simulate(4, 60, 6);
    struct reply model = sample_fit(&rows, AUTO),
                 appended = daemon_post(daemon_shared(), "/models/m/append", "{'x':[0.5],'y':[2.5]}");
    ck_assert_str_eq(likelihood_of(&model), "poisson");
    ck_assert_str_ne(likelihood_of(&appended), "poisson");
    reply_clear(&model);
    reply_clear(&appended);
    sample_clear(&rows);
}
END_TEST

#define SIX "'x':[0,1,2,3,4,5],"

static const char *const REFUSALS[][2] = {
    {SIX "'y':[0,1,-2,3,4,5],'likelihood':'poisson'", "row 2"},
    {SIX "'y':[0,1,2,3.5,4,5],'likelihood':'negative_binomial','kernel':'rbf'", "row 3"},
    {SIX "'y':[0,1,0,1,2,1],'likelihood':'bernoulli'", "row 4"},
    {SIX "'y':[0,1,2,3,4,5],'exposure':[1,0,1,1,1,1]", "row 1"},
    {SIX "'y':[0,1,2,3,4,0.5],'exposure':[1,1,1,1,1,1]", "row 5"},
    {SIX "'y':[0,1,2,3,4,5],'exposure':[1,1,1,1,1,1],'likelihood':'student_t'", "exposure"},
    {SIX "'y':[1,1,2,3,4,5],'likelihood':'poisson','transform':'log'", "transform"},
    {SIX "'y':[0,1,2,3,4,5],'likelihood':'poisson','noise_variance':1", "noise_variance"},
    {SIX "'y':[0,1,2,3,4,5],'likelihood':{'type':'student_t','degrees_of_freedom':2}", "above 2"},
    {SIX "'y':[0,1,2,3,4,5],'likelihood':{'type':'poisson','dispersion':2}", "dispersion"},
    {SIX "'y':[0,1,2,3,4,5],'members':[{'likelihood':'poisson'},{}]", "members[1].likelihood"},
};

START_TEST(bad_input_is_refused) {
    expect_error(fit(REFUSALS[_i][0]), 400, REFUSALS[_i][1]);
}
END_TEST

static const struct {
    const char *fields, *warning;
    double low, high; /* of the mean at 5 */
} EXTREMES[] = {
    {SIX "'y':[0,0,0,1,1,1]", "separated_classes", 0.6, 1},
    {SIX "'y':[1,1,1,1,1,1],'likelihood':'bernoulli','kernel':'matern32'", "one_class", 0.8, 1},
    {SIX "'y':[0,0,0,0,0,0],'likelihood':'poisson'", "all_zero", 0, 0.2},
    {"'x':[5],'y':[0],'likelihood':'negative_binomial'", "all_zero", 0, 2},
};

START_TEST(extreme_data_give_finite_answers_and_a_warning) {
    struct reply model = fit(EXTREMES[_i].fields), reply = predict("'x':[5,1000]");
    ck_assert_msg(warning_of(&model, EXTREMES[_i].warning), "%s", model.body);
    ck_assert(number_at(&reply, "mean.0") > EXTREMES[_i].low &&
              number_at(&reply, "mean.0") < EXTREMES[_i].high);
    ck_assert(isfinite(number_at(&reply, "variance.1")));
    reply_clear(&model);
    reply_clear(&reply);
}
END_TEST

START_TEST(rows_sent_twice_count_once) {
    struct reply model = fit("'x':[1,2,3,4,5,6,7,8,9,10,11,12,1,2],'y':[2,1,4,3,6,5,8,7,10,9,12,11,2,1]"),
                 loo = daemon_get(daemon_shared(), "/models/m/loo"),
                 reply = predict("'x':[5],'include_noise':true");
    ck_assert(warning_of(&model, "repeated_rows"));
    ck_assert_double_eq(number_at(&loo, "mean.13"), number_at(&loo, "mean.1"));
    expect_status(fit("'x':[1,2,3,4,5,6,7,8,9,10,11,12],'y':[2,1,4,3,6,5,8,7,10,9,12,11]"), 200);
    struct reply once = predict("'x':[5],'include_noise':true");
    assert_close(number_at(&reply, "variance.0"), number_at(&once, "variance.0"), 1e-9);
    struct reply *spent[] = {&model, &loo, &reply, &once};
    for (size_t i = 0; i < COUNT_OF(spent); i++)
        reply_clear(spent[i]);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_slipped_decimal_point_is_named_and_discounted);
    tcase_add_test(tests, a_penalty_for_failure_is_discounted);
    tcase_add_test(tests, the_band_follows_uneven_noise);
    tcase_add_loop_test(tests, counts_with_a_stray_keep_their_level_and_their_floor, 0, 2);
    tcase_add_loop_test(tests, peaks_and_steps_stay, 0, 4);
    tcase_add_loop_test(tests, each_kind_is_recognised_and_covered, 0, COUNT_OF(KINDS));
    tcase_add_loop_test(tests, a_model_is_the_same_stored_sent_back_and_appended_to, 1, COUNT_OF(KINDS));
    tcase_add_loop_test(tests, samples_thresholds_and_gradients_agree_with_the_moments, 1, COUNT_OF(KINDS));
    tcase_add_loop_test(tests, leave_one_out_is_near_a_fit_without_the_row, 1, COUNT_OF(KINDS));
    tcase_add_loop_test(tests, an_exposure_scales_the_count, 0, 2);
    tcase_add_test(tests, words_are_classes_and_groups_have_their_own);
    tcase_add_test(tests, an_append_that_is_no_count_brings_a_new_fit);
    tcase_add_loop_test(tests, bad_input_is_refused, 0, COUNT_OF(REFUSALS));
    tcase_add_loop_test(tests, extreme_data_give_finite_answers_and_a_warning, 0, COUNT_OF(EXTREMES));
    tcase_add_test(tests, rows_sent_twice_count_once);
}
