/* Explanations, against functions whose indices and parts are known. */
#include "base/random.h"
#include "base/util.h"
#include "model/explain/components.h"
#include "model/explain/effects.h"
#include "support/decoded.h"
#include "support/engine.h"
#include "support/sample.h"
#include "support/suite.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static struct reply explain(void) {
    struct reply reply = daemon_get(daemon_shared(), "/models/m/explain");
    ck_assert_msg(reply.status == 200, "%s", reply.body);
    return reply;
}

static double ishigami(const double *u) {
    double a = M_PI * (2 * u[0] - 1), b = M_PI * (2 * u[1] - 1), c = M_PI * (2 * u[2] - 1);
    return sin(a) + 7 * sin(b) * sin(b) + 0.1 * pow(c, 4) * sin(a);
}

static struct sample sample_of(double (*function)(const double *), size_t n, size_t d) {
    struct sample sample = sample_new(n, d, 1, 0, 1);
    for (size_t i = 0; i < n; i++)
        sample.y[i] = function(sample.x + i * d);
    return sample;
}

/* Its partial variances have closed forms. */
START_TEST(the_indices_of_the_ishigami_function) {
    double first = pow(1 + 0.1 * pow(M_PI, 4) / 5, 2) / 2, second = 49.0 / 8,
           both = 0.01 * pow(M_PI, 8) * 8 / 225;
    double whole = first + second + both;
    const double expected[][2] = {{first, first + both}, {second, second}, {0, both}};
    struct sample sample = sample_of(ishigami, 400, 3);
    expect_status(sample_fit(&sample, "'kernel':'matern52'"), 200);
    struct reply reply = explain();
    for (size_t j = 0; j < 3; j++) {
        ck_assert_double_eq(number_at(&reply, "inputs.%zu.name", j), j);
        ck_assert_double_eq_tol(number_at(&reply, "inputs.%zu.first_order", j), expected[j][0] / whole, 0.02);
        ck_assert_double_eq_tol(number_at(&reply, "inputs.%zu.total", j), expected[j][1] / whole, 0.02);
    }
    reply_clear(&reply);
    sample_clear(&sample);
}

static double steep_and_wavy(const double *u) {
    return 0.5 * sin(8 * u[0]) + 10 * u[1];
}

START_TEST(inputs_are_ranked_by_their_effect_and_not_their_length_scale) {
    struct sample sample = sample_of(steep_and_wavy, 80, 2);
    expect_status(sample_fit(&sample, "'kernel':'auto'"), 200);
    struct reply reply = explain();
    ck_assert_double_eq(reply_number(&reply, "inputs.0.name"), 1);
    ck_assert_double_eq_tol(reply_number(&reply, "inputs.0.first_order"), 0.986, 0.01);
    reply_clear(&reply);
    sample_clear(&sample);
}

/* The noise grows with y, and one variance for all of it is too small at the top. */
START_TEST(checks_show_the_third_that_is_not_covered) {
    struct sample sample = sample_new(300, 2, 1, 0, 2);
    struct random random = {3};
    for (size_t i = 0; i < sample.n; i++)
        sample.y[i] = exp(4 * sample.x[2 * i] + 0.2 * random_normal(&random));
    expect_status(sample_fit(&sample, "'kernel':'matern32','transform':'log'"), 200);
    struct reply reply = explain(), loo = daemon_get(daemon_shared(), "/models/m/loo");
    ck_assert_str_eq(reply_text(&reply, "checks.method"), "leave_one_out");
    assert_close(reply_number(&reply, "checks.rmse"), reply_number(&loo, "rmse"), 1e-12);
    assert_close(reply_number(&reply, "checks.coverage95"), reply_number(&loo, "coverage95"), 1e-12);
    ck_assert_double_eq(reply_number(&reply, "checks.thirds.2.n"), 100);
    ck_assert_double_le(reply_number(&reply, "checks.thirds.1.to"),
                        reply_number(&reply, "checks.thirds.2.from"));
    ck_assert_double_gt(reply_number(&reply, "checks.thirds.2.coverage95"), 0.9);
    ck_assert_double_lt(reply_number(&reply, "checks.plain.thirds.2.coverage95"), 0.87);
    reply_clear(&reply);
    reply_clear(&loo);
    sample_clear(&sample);
}

/* The plain model interpolates a trend well, and only a forecast shows it up. */
START_TEST(a_series_is_checked_by_a_forecast_of_its_end) {
    struct sample sample = sample_new(100, 1, 1, 0, 2);
    struct random random = {4};
    for (size_t i = 0; i < sample.n; i++) {
        sample.x[i] = (double)(i * 37 % 100);
        sample.y[i] = sample.x[i] + 10 * sin(sample.x[i] * M_PI / 6) + 0.3 * random_normal(&random);
    }
    expect_status(sample_fit(&sample, "'kernel':{'type':'periodic','period':12},'mean':'linear'"), 200);
    struct reply reply = explain();
    ck_assert_str_eq(reply_text(&reply, "checks.method"), "forecast");
    ck_assert_double_eq(reply_number(&reply, "checks.n"), 15);
    ck_assert_double_gt(reply_number(&reply, "checks.thirds.0.from"), 70);
    ck_assert_double_lt(reply_number(&reply, "checks.rmse"), 0.5);
    ck_assert_double_gt(reply_number(&reply, "checks.plain.rmse"), 5);
    ck_assert_double_eq(reply_number(&reply, "inputs.0.total"), 1);
    reply_clear(&reply);
    sample_clear(&sample);
}

START_TEST(one_row_is_explained_without_checks) {
    expect_status(daemon_post(daemon_shared(), "/fit", "{'model':'m','x':[[1,2]],'y':[3]}"), 200);
    struct reply reply = explain();
    ck_assert_double_eq(reply_number(&reply, "inputs.0.total"), 0);
    ck_assert(json_is_null(reply_at(&reply, "checks")) && warning_of(&reply, "not_checked"));
    expect_error(daemon_get(daemon_shared(), "/models/m/explain?outpt=0"), 400, "output");
    reply_clear(&reply);
}

static struct model *fit_here(const struct sample *sample, const char *query) {
    json_t *tree = json_pack("{so so}", "x", json_numbers(sample->x, sample->n, sample->d), "y",
                             json_numbers(sample->y, sample->n, sample->p > 1 ? sample->p : 0));
    char *body = json_dumps(tree, 0);
    struct fit_request request = fitted((struct sent){.body = body, .query = query});
    struct gp_call call = test_call();
    struct model *model = model_fit(&call, &request.spec, &request.rows.kept, &request.columns);
    assert_run_ok(&call.run);
    fit_request_clear(&request);
    json_decref(tree);
    free(body);
    return model;
}

static double interacting(const double *u) {
    return 4 * u[0] * u[1];
}

START_TEST(a_main_effect_averages_over_the_other_inputs) {
    struct sample sample = sample_of(interacting, 60, 2);
    struct model *model = fit_here(&sample, "kernel=matern52&noise_variance=0.01&bounds=[[0,1],[0,1]]");
    struct effect effect = {.count = 3, .values = {0.1, 0.5, 0.9}};
    struct gp_call call = test_call();
    ck_assert(main_effect(&call, model, 0, 0, &effect) && effect.has_band);
    for (size_t v = 0; v < effect.count; v++) {
        double truth = 2 * (effect.values[v] - 0.5);
        ck_assert_double_eq_tol(effect.mean[v], truth, 0.02);
        ck_assert(effect.lower[v] < truth && truth < effect.upper[v] &&
                  effect.upper[v] - effect.lower[v] < 0.15);
    }
    model_release(model);
    sample_clear(&sample);
}

static double two_seasons(const double *u) {
    return 5 * u[0] + sin(2 * M_PI * u[0] / 0.25) + 0.3 * cos(2 * M_PI * u[0] / 0.05);
}

START_TEST(components_are_the_trend_and_each_season) {
    struct sample sample = sample_of(two_seasons, 200, 1);
    struct model *model = fit_here(
        &sample, "mean=linear&noise_variance=1e-4&kernel={\"type\":\"sum\",\"terms\":["
                 "{\"type\":\"periodic\",\"period\":0.25},{\"type\":\"periodic\",\"period\":0.05}]}");
    struct components parts;
    struct gp_call call = test_call();
    ck_assert(series_components(&call, model, 0, 0, 0, 1, &parts) && parts.season_count == 2);
    for (int i = 0; i <= 37; i++) {
        double t = i / 37.0;
        ck_assert_double_eq_tol(component_at(&parts, parts.trend, t), 5 * t, 0.02);
        /* Averaging over the short period takes a fifteenth of the long season with it. */
        ck_assert_double_eq_tol(component_at(&parts, parts.seasons[0], t), 0.3 * cos(2 * M_PI * t / 0.05),
                                0.08);
        ck_assert_double_eq_tol(component_at(&parts, parts.seasons[1], t), sin(2 * M_PI * t / 0.25), 0.08);
    }
    components_clear(&parts);
    model_release(model);
    sample_clear(&sample);
}

START_TEST(each_output_has_its_own_seasons) {
    static const double PERIODS[] = {0.25, 0.1};
    struct sample sample = sample_new(60, 1, 2, 0, 1);
    for (size_t i = 0; i < 2 * sample.n; i++)
        sample.y[i] = sin(2 * M_PI * sample.x[i / 2] / PERIODS[i % 2]);
    struct model *model =
        fit_here(&sample, "members=[{\"output\":0,\"kernel\":{\"type\":\"periodic\",\"period\":0.25}},"
                          "{\"output\":1,\"kernel\":{\"type\":\"periodic\",\"period\":0.1}}]");
    struct components parts;
    struct gp_call call = test_call();
    ck_assert(series_components(&call, model, (size_t)_i, 0, 0, 1, &parts) && parts.season_count == 1);
    assert_close(parts.periods[0], PERIODS[_i], 1e-12);
    components_clear(&parts);
    model_release(model);
    sample_clear(&sample);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_indices_of_the_ishigami_function);
    tcase_add_test(tests, inputs_are_ranked_by_their_effect_and_not_their_length_scale);
    tcase_add_test(tests, checks_show_the_third_that_is_not_covered);
    tcase_add_test(tests, a_series_is_checked_by_a_forecast_of_its_end);
    tcase_add_test(tests, one_row_is_explained_without_checks);
    tcase_add_test(tests, a_main_effect_averages_over_the_other_inputs);
    tcase_add_test(tests, components_are_the_trend_and_each_season);
    tcase_add_loop_test(tests, each_output_has_its_own_seasons, 0, 2);
}
