/* Several outputs: their correlation, and rows that lack some. */
#include "base/random.h"
#include "base/util.h"
#include "support/sample.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>

enum { ROWS = 90, DRAWS = 2000 };

static const char *const KERNELS[] = {"'kernel':'matern32'", "'kernel':'auto'"};

static double wave(double x) {
    return sin(25 * x) + 0.5 * sin(41 * x);
}

/* The second output is `multiple` times the first's function, or with 0 one of its own. */
static struct sample make_rows(double multiple) {
    struct sample rows = sample_new(ROWS, 1, 2, 0, 1);
    struct random random = {1};
    for (size_t i = 0; i < ROWS; i++) {
        double x = rows.x[i] = (double)i / ROWS;
        rows.y[2 * i] = wave(x) + 0.05 * random_normal(&random);
        rows.y[2 * i + 1] =
            (multiple != 0 ? multiple * wave(x) : cos(7 * x)) + x + 0.1 * random_normal(&random);
    }
    return rows;
}

START_TEST(identical_outputs_are_drawn_alike) {
    struct sample rows = make_rows(1);
    for (size_t i = 0; i < ROWS; i++)
        rows.y[2 * i + 1] = rows.y[2 * i];
    expect_status(sample_fit(&rows, "%s", KERNELS[_i % 2]), 200);
    struct reply reply =
        daemon_post(daemon_shared(), "/predict", "{'model':'m','x':[0.5,2],'samples':20,'include_noise':%s}",
                    _i / 2 ? "true" : "false");
    for (size_t i = 0; i < 40; i++)
        ck_assert_double_eq_tol(number_at(&reply, "samples.%zu.%zu.0", i / 2, i % 2),
                                number_at(&reply, "samples.%zu.%zu.1", i / 2, i % 2), 1e-4);
    ck_assert_double_ne(number_at(&reply, "samples.0.1.0"), number_at(&reply, "samples.1.1.0"));
    reply_clear(&reply);
    sample_clear(&rows);
}
END_TEST

START_TEST(samples_and_the_output_covariance_agree) {
    double multiple = _i / 2 ? 0 : -2;
    struct sample rows = make_rows(multiple);
    expect_status(sample_fit(&rows, "%s", KERNELS[_i % 2]), 200);
    struct reply reply = daemon_post(daemon_shared(), "/predict",
                                     "{'model':'m','x':[1.3],'samples':%d,'output_covariance':true}", DRAWS);
    double scale = sqrt(number_at(&reply, "variance.0.0") * number_at(&reply, "variance.0.1")), product = 0,
           square = 0;
    for (size_t s = 0; s < DRAWS; s++) {
        double second = number_at(&reply, "samples.%zu.0.1", s) - number_at(&reply, "mean.0.1");
        product += (number_at(&reply, "samples.%zu.0.0", s) - number_at(&reply, "mean.0.0")) * second / DRAWS;
        square += second * second / DRAWS;
    }
    double correlation = number_at(&reply, "output_covariance.0.0.1") / scale;
    ck_assert_double_eq_tol(correlation, multiple != 0 ? -0.9 : 0, 0.25);
    ck_assert_double_eq_tol(product / scale, correlation, 0.2);
    assert_close(square, number_at(&reply, "output_covariance.0.1.1"), 0.15);
    reply_clear(&reply);
    sample_clear(&rows);
}
END_TEST

/* The second output lacks the middle third. */
static struct reply fit_with_a_gap(double multiple, json_t *members) {
    struct sample rows = make_rows(multiple);
    json_t *y = json_numbers(rows.y, ROWS, 2);
    for (size_t i = ROWS / 3; i < 2 * ROWS / 3; i++)
        json_array_set_new(json_array_get(y, i), 1, json_null());
    struct reply model =
        daemon_post_json(daemon_shared(), "/fit",
                         json_pack("{ss sb so so sO*}", "model", "m", "persist", false, "x",
                                   json_numbers(rows.x, ROWS, 0), "y", y, "members", members));
    ck_assert_msg(model.status == 200 && reply_number(&model, "n") == ROWS, "%s", model.body);
    sample_clear(&rows);
    return model;
}

static struct reply predict_in_the_gap(void) {
    return daemon_post(daemon_shared(), "/predict",
                       "{'model':'m','x':[0.45,0.5,0.56,0.50001],'gradient':true,'covariance':true}");
}

START_TEST(a_related_output_fills_a_gap) {
    static const double POINTS[] = {0.45, 0.5, 0.56};
    expect_status(fit_with_a_gap(-2, NULL), 200);
    struct reply reply = predict_in_the_gap(), loo = daemon_get(daemon_shared(), "/models/m/loo");
    for (size_t i = 0; i < COUNT_OF(POINTS); i++) {
        double deviation = sqrt(number_at(&reply, "variance.%zu.1", i));
        ck_assert_double_lt(deviation, 0.15);
        ck_assert_double_eq_tol(number_at(&reply, "mean.%zu.1", i), POINTS[i] - 2 * wave(POINTS[i]),
                                3 * deviation);
    }
    assert_close(number_at(&reply, "mean_gradient.1.0.1"),
                 (number_at(&reply, "mean.3.1") - number_at(&reply, "mean.1.1")) / 1e-5, 0.01);
    assert_close(number_at(&reply, "covariance.1.3.1"), number_at(&reply, "variance.1.1"), 0.01);
    ck_assert(json_is_null(reply_at(&loo, "mean.45.1")) && json_is_number(reply_at(&loo, "mean.45.0")));
    ck_assert_double_lt(number_at(&loo, "rmse.1"), 0.15);
    reply_clear(&reply);
    reply_clear(&loo);
}
END_TEST

START_TEST(members_sent_back_keep_their_partner) {
    struct reply model = fit_with_a_gap(-2, NULL), before = predict_in_the_gap();
    expect_status(fit_with_a_gap(-2, reply_at(&model, "members")), 200);
    struct reply after = predict_in_the_gap();
    assert_close(number_at(&after, "variance.1.1"), number_at(&before, "variance.1.1"), 1e-9);
    reply_clear(&model);
    reply_clear(&before);
    reply_clear(&after);
}
END_TEST

START_TEST(an_unrelated_output_does_no_harm) {
    expect_status(fit_with_a_gap(0, NULL), 200);
    struct reply reply = predict_in_the_gap();
    ck_assert_double_eq_tol(number_at(&reply, "mean.1.1"), 0.5 + cos(3.5), 0.35);
    ck_assert_double_eq_tol(number_at(&reply, "mean.1.0"), wave(0.5), 0.1);
    reply_clear(&reply);
}
END_TEST

START_TEST(a_model_with_gaps_is_stored_drawn_and_appended_to) {
    expect_status(fit_with_a_gap(-2, NULL), 200);
    expect_status(
        daemon_post(daemon_shared(), "/models/m/append", "{'x':[1.05],'y':[[%g,null]]}", wave(1.05)), 200);
    struct reply before = predict_in_the_gap(), file = daemon_get(daemon_shared(), "/models/m/file");
    expect_status(daemon_call(daemon_shared(),
                              (struct call){"PUT", "/models/m/file", .body = file.body, .size = file.size}),
                  200);
    struct reply after = predict_in_the_gap(),
                 beyond = daemon_post(daemon_shared(), "/predict", "{'model':'m','x':[1.05],'samples':2}");
    assert_close(number_at(&after, "mean.1.1"), number_at(&before, "mean.1.1"), 1e-9);
    ck_assert_double_eq_tol(number_at(&beyond, "mean.0.1"), 1.05 - 2 * wave(1.05), 0.35);
    expect_status(daemon_get(daemon_shared(), "/models/m/plot.svg?output=1"), 200);
    expect_status(daemon_get(daemon_shared(), "/models/m/explain?output=1"), 200);
    struct reply *spent[] = {&before, &file, &after, &beyond};
    for (size_t i = 0; i < COUNT_OF(spent); i++)
        reply_clear(spent[i]);
}
END_TEST

START_TEST(outputs_of_different_kinds_keep_their_own) {
    struct sample rows = make_rows(0);
    struct random random = {5};
    for (size_t i = 0; i < ROWS; i++)
        rows.y[2 * i + 1] = random_uniform(&random) < rows.x[i];
    expect_status(sample_fit(&rows, "%s", KERNELS[1]), 200);
    struct reply reply =
        daemon_post(daemon_shared(), "/predict", "{'model':'m','x':[0.9],'samples':1,'include_noise':true}");
    double drawn = number_at(&reply, "samples.0.0.1");
    ck_assert_double_eq_tol(number_at(&reply, "mean.0.0"), wave(0.9), 0.1);
    ck_assert(number_at(&reply, "mean.0.1") > 0.6 && (drawn == 0 || drawn == 1));
    reply_clear(&reply);
    sample_clear(&rows);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, identical_outputs_are_drawn_alike, 0, 4);
    tcase_add_loop_test(tests, samples_and_the_output_covariance_agree, 0, 4);
    tcase_add_test(tests, a_related_output_fills_a_gap);
    tcase_add_test(tests, members_sent_back_keep_their_partner);
    tcase_add_test(tests, an_unrelated_output_does_no_harm);
    tcase_add_test(tests, a_model_with_gaps_is_stored_drawn_and_appended_to);
    tcase_add_test(tests, outputs_of_different_kinds_keep_their_own);
}
