/* Grouped fits, and rows with missing inputs. */
#include "base/random.h"
#include "base/util.h"
#include "support/sample.h"
#include "support/suite.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GROUPS = 3, EACH = 24, N = GROUPS * EACH };

static const char *const LABELS[GROUPS] = {"a", "b", "c"};

static struct sample parts[GROUPS];

static void make_parts(void) {
    for (size_t g = 0; g < GROUPS; g++) {
        parts[g] = sample_new(EACH, 2, 1, 0.1, g + 1);
        for (size_t i = 0; i < EACH; i++)
            parts[g].y[i] = pow(10, (double)g) * (parts[g].y[i] + 5);
    }
}

static void clear_parts(void) {
    for (size_t g = 0; g < GROUPS; g++)
        sample_clear(&parts[g]);
}

/* Rows [first, last) of the groups' rows, which take turns. `fields` is a JSON object. */
static struct reply send_rows(const char *path, size_t first, size_t last, const char *fields) {
    json_t *body = json_loads(fields, 0, NULL), *x = json_array(), *y = json_array(), *group = json_array();
    for (size_t i = first; i < last; i++) {
        const struct sample *part = &parts[i % GROUPS];
        json_array_append_new(x, json_numbers(part->x + i / GROUPS * 2, 2, 0));
        json_array_append_new(y, json_real(part->y[i / GROUPS]));
        json_array_append_new(group, json_string(LABELS[i % GROUPS]));
    }
    json_object_set_new(body, "x", x);
    json_object_set_new(body, "y", y);
    json_object_set_new(body, "group", group);
    return daemon_post_json(daemon_shared(), path, body);
}

static struct reply predict_each_group(const char *fields) {
    return daemon_post(daemon_shared(), "/predict",
                       "{'model':'g','x':[[0.3,0.6],[0.3,0.6],[0.3,0.6]],'group':['a','b','c']%s}", fields);
}

static const char *const KERNELS[] = {"\"matern32\"", "\"auto\"", "{\"variance\":2,\"length_scale\":0.5}"};

static struct reply fit_groups(size_t rows, const char *kernel) {
    char fields[160];
    snprintf(fields, sizeof fields, "{\"model\":\"g\",\"kernel\":%s}", kernel);
    return send_rows("/fit", 0, rows, fields);
}

START_TEST(each_group_answers_as_a_fit_of_its_own) {
    struct reply fit = fit_groups(N, KERNELS[_i]), all = predict_each_group(",'covariance':true");
    struct reply loo = daemon_get(daemon_shared(), "/models/g/loo");
    ck_assert_double_eq(reply_number(&fit, "groups"), GROUPS);
    ck_assert_double_eq(reply_number(&all, "covariance.0.1"), 0);
    for (size_t g = 0; g < GROUPS; g++) {
        expect_status(sample_fit(&parts[g], "'kernel':%s", KERNELS[_i]), 200);
        struct reply own = daemon_post(daemon_shared(), "/predict", "{'model':'m','x':[[0.3,0.6]]}");
        struct reply own_loo = daemon_get(daemon_shared(), "/models/m/loo");
        ck_assert_double_eq_tol(number_at(&all, "mean.%zu", g), reply_number(&own, "mean.0"),
                                0.2 * sqrt(reply_number(&own, "variance.0")));
        assert_close(number_at(&all, "variance.%zu", g), reply_number(&own, "variance.0"), 0.2);
        ck_assert_double_eq_tol(number_at(&loo, "mean.%zu", GROUPS + g), reply_number(&own_loo, "mean.1"),
                                0.2 * sqrt(reply_number(&own_loo, "variance.1")));
        reply_clear(&own);
        reply_clear(&own_loo);
    }
    reply_clear(&fit);
    reply_clear(&all);
    reply_clear(&loo);
}

START_TEST(a_groups_description_gives_its_model) {
    expect_status(fit_groups(N, KERNELS[1]), 200);
    struct reply one = daemon_get(daemon_shared(), "/models/g?group=b"), all = predict_each_group("");
    ck_assert_double_eq(reply_number(&one, "n"), EACH);
    ck_assert_double_gt(reply_number(&one, "kernel.variance"), 0);
    char *members = json_dumps(reply_at(&one, "members"), 0);
    expect_status(sample_fit(&parts[1], "'members':%s", members), 200);
    struct reply own = daemon_post(daemon_shared(), "/predict", "{'model':'m','x':[[0.3,0.6]]}");
    assert_close(reply_number(&own, "mean.0"), reply_number(&all, "mean.1"), 1e-8);
    expect_error(daemon_get(daemon_shared(), "/models/g?group=z"), 404, "unknown_group");
    expect_status(daemon_get(daemon_shared(), "/models/g/plot.svg?group=b"), 200);
    expect_error(predict_each_group(",'average':true"), 422, "one group");
    free(members);
    reply_clear(&one);
    reply_clear(&all);
    reply_clear(&own);
}

START_TEST(an_append_changes_its_own_groups_and_may_add_one) {
    expect_status(fit_groups(N - 2, KERNELS[_i]), 200);
    struct reply before = predict_each_group("");
    expect_status(send_rows("/models/g/append", N - 2, N - 1, "{}"), 200);
    struct reply added = daemon_post(daemon_shared(), "/models/g/append",
                                     "{'x':[[0,0],[1,0],[0,1]],'y':[7,7.1,6.9],'group':['d','d','d']}");
    struct reply file = daemon_get(daemon_shared(), "/models/g/file");
    expect_status(daemon_call(daemon_shared(),
                              (struct call){"PUT", "/models/g/file", .body = file.body, .size = file.size}),
                  200);
    struct reply after = predict_each_group("");
    struct reply fresh =
        daemon_post(daemon_shared(), "/predict", "{'model':'g','x':[[0.3,0.6]],'group':['d']}");
    ck_assert_double_eq(reply_number(&added, "groups"), GROUPS + 1);
    ck_assert_double_eq(reply_number(&after, "mean.0"), reply_number(&before, "mean.0"));
    ck_assert(reply_number(&after, "mean.1") != reply_number(&before, "mean.1"));
    ck_assert_double_eq(reply_number(&after, "mean.2"), reply_number(&before, "mean.2"));
    ck_assert_double_eq_tol(reply_number(&fresh, "mean.0"), 7, 0.2);
    struct reply *spent[] = {&before, &added, &file, &after, &fresh};
    for (size_t i = 0; i < COUNT_OF(spent); i++)
        reply_clear(spent[i]);
}

START_TEST(a_group_is_looked_up_as_in_a_prediction) {
    expect_status(
        daemon_post(
            daemon_shared(), "/fit",
            "{'model':'g','kernel':'matern32','x':[[0,0],[1,0],[0,1],[0,0],[1,0],[0,1],[1,1],[0,0],[1,0]],"
            "'y':[1,2,4,1,2,4,3,5,6],'group':['a','a','a','A','A','A','A','7','7']}"),
        200);
    static const struct {
        const char *path;
        double rows;
    } CASES[] = {{"/models/g?group=a", 3}, {"/models/g?group=A", 4}, {"/models/g?group=007", 2}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct reply one = daemon_get(daemon_shared(), CASES[i].path);
        ck_assert_double_eq(reply_number(&one, "n"), CASES[i].rows);
        reply_clear(&one);
    }
}

START_TEST(a_group_that_cannot_be_fitted_fails_no_other) {
    struct reply fit = daemon_post(daemon_shared(), "/fit",
                                   "{'model':'g','kernel':'matern32','noise_variance':0,'x':[1,2,3,1,1],'y':["
                                   "1,2,4,1,2],'group':['a','a','a','b','b']}");
    ck_assert_ptr_nonnull(strstr(warning_of(&fit, "group_not_fitted"), "\"b\""));
    struct reply answer = daemon_post(daemon_shared(), "/predict",
                                      "{'model':'g','x':[2,2],'group':['a','b'],'interval':0.5,'samples':1}");
    assert_close(reply_number(&answer, "mean.0"), 2, 1e-6);
    ck_assert(json_is_null(reply_at(&answer, "mean.1")) && json_is_null(reply_at(&answer, "lower.1")) &&
              json_is_null(reply_at(&answer, "samples.0.1")));
    expect_error(daemon_get(daemon_shared(), "/models/g?group=b"), 422, "group_not_fitted");
    reply_clear(&fit);
    reply_clear(&answer);
}

START_TEST(a_horizon_covers_every_group_at_its_own_spacing) {
    expect_status(daemon_post(daemon_shared(), "/fit",
                              "{'model':'g','x':[1,2,3,4,10,20,30,40],'y':[1,2,3,4,8,6,4,2],'group':['a','a',"
                              "'a','a','b','b','b','b']}"),
                  200);
    struct reply next = daemon_post(daemon_shared(), "/predict", "{'model':'g','horizon':2}");
    ck_assert_uint_eq(json_array_size(reply_at(&next, "mean")), 4);
    ck_assert_double_eq(reply_number(&next, "x.1"), 6);
    ck_assert_double_eq(reply_number(&next, "x.2"), 50);
    ck_assert_str_eq(reply_text(&next, "group.3"), "b");
    reply_clear(&next);
}

/* Series that rise by their number at each step. Every 50th has a wild row. */
static struct reply fit_rising(size_t count) {
    enum { STEPS = 30, WILD_STEP = 11 };
    json_t *x = json_array(), *y = json_array(), *group = json_array();
    for (size_t g = 0; g < count; g++) {
        struct random random = {g};
        for (size_t t = 0; t < STEPS; t++) {
            double wild = g % 50 == 0 && t == WILD_STEP ? 200 : 0;
            json_array_append_new(x, json_integer((json_int_t)t));
            json_array_append_new(
                y, json_real((double)(g + 1) * ((double)t + wild + 0.1 * random_normal(&random))));
            json_array_append_new(group, json_sprintf("g%zu", g));
        }
    }
    return daemon_post_json(
        daemon_shared(), "/fit",
        json_pack("{ss sb so so so}", "model", "g", "persist", 0, "x", x, "y", y, "group", group));
}

/* So many are fitted and asked in shares that go on at once. */
START_TEST(hundreds_of_groups_keep_their_own_answers_and_outliers) {
    enum { MANY = 450 };
    struct reply next[2];
    for (size_t i = 0; i < COUNT_OF(next); i++) {
        struct reply fit = fit_rising(MANY);
        ck_assert_uint_eq(json_array_size(reply_at(&fit, "outliers")), MANY / 50);
        next[i] = daemon_post(daemon_shared(), "/predict", "{'model':'g','horizon':1}");
        reply_clear(&fit);
    }
    ck_assert_str_eq(next[0].body, next[1].body);
    for (size_t g = 0; g < MANY; g++)
        assert_close(number_at(&next[0], "mean.%zu", g), 30.0 * (double)(g + 1), 0.02);
    reply_clear(&next[0]);
    reply_clear(&next[1]);
}

/* A random walk starts at its own group's first time, which must not make a form of its own. */
START_TEST(series_that_start_apart_are_stored_after_a_refit) {
    expect_status(daemon_post(daemon_shared(), "/fit",
                              "{'model':'g','kernel':'random_walk','x':[1,2,3,5,6,7],'y':[1,2,4,8,6,5],'"
                              "group':['a','a','a','b','b','b']}"),
                  200);
    expect_status(
        daemon_post(daemon_shared(), "/models/g/append", "{'x':[8],'y':[3],'group':['b'],'refit':true}"),
        200);
    struct reply file = daemon_get(daemon_shared(), "/models/g/file");
    expect_status(daemon_call(daemon_shared(),
                              (struct call){"PUT", "/models/g/file", .body = file.body, .size = file.size}),
                  200);
    reply_clear(&file);
}

/* y = a + b + c, where b nearly follows a, and c is apart. A tenth of the rows have a gap. */
START_TEST(a_missing_input_is_inferred_and_widens_the_interval) {
    enum { ROWS = 120 };
    struct random random = {5};
    json_t *x = json_array(), *y = json_array();
    for (size_t i = 0; i < ROWS; i++) {
        double a = random_normal(&random),
               row[] = {a, a + 0.2 * random_normal(&random), random_normal(&random)};
        json_array_append_new(y, json_real(row[0] + row[1] + row[2] + 0.05 * random_normal(&random)));
        json_array_append_new(x, json_numbers(row, 3, 0));
        if (i % 10 == 0)
            json_array_set_new(json_array_get(x, i), 1, json_null());
    }
    struct reply fit =
        daemon_post_json(daemon_shared(), "/fit", json_pack("{ss sO sO}", "model", "g", "x", x, "y", y));
    struct reply at =
        daemon_post(daemon_shared(), "/predict", "{'model':'g','x':[[1,1,0],[1,null,0],[1,1,null]]}");
    ck_assert_double_eq(reply_number(&fit, "n"), ROWS);
    for (size_t i = 0; i < 3; i++)
        ck_assert_double_eq_tol(number_at(&at, "mean.%zu", i), 2, 0.3);
    ck_assert_double_lt(sqrt(reply_number(&at, "variance.0")), 0.1);
    ck_assert_double_eq_tol(sqrt(reply_number(&at, "variance.1")), 0.35, 0.2);
    ck_assert_double_eq_tol(sqrt(reply_number(&at, "variance.2")), 1, 0.25);
    struct reply named =
        daemon_post_json(daemon_shared(), "/fit",
                         json_pack("{ss ss so so}", "model", "g", "kernel", "matern32", "x", x, "y", y));
    ck_assert_double_eq(reply_number(&named, "rows_skipped"), ROWS / 10.0);
    reply_clear(&fit);
    reply_clear(&at);
    reply_clear(&named);
}

/* y = a + b, and b is missing from half the rows. Such a row's y has a deviation of 1 about a. */
START_TEST(gaps_in_the_fit_do_not_widen_intervals_twice) {
    enum { ROWS = 200 };
    struct random random = {6};
    json_t *x = json_array(), *y = json_array();
    for (size_t i = 0; i < ROWS; i++) {
        double a = random_normal(&random), b = random_normal(&random);
        json_array_append_new(y, json_real(a + b));
        json_array_append_new(x, json_pack("[f o]", a, i % 2 ? json_null() : json_real(b)));
    }
    expect_status(
        daemon_post_json(daemon_shared(), "/fit",
                         json_pack("{ss ss so so}", "model", "g", "likelihood", "gaussian", "x", x, "y", y)),
        200);
    struct reply at =
        daemon_post(daemon_shared(), "/predict", "{'model':'g','x':[[0,null]],'include_noise':true}");
    ck_assert_double_eq_tol(sqrt(reply_number(&at, "variance.0")), 1, 0.12);
    reply_clear(&at);
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, make_parts, clear_parts);
    tcase_add_loop_test(tests, each_group_answers_as_a_fit_of_its_own, 0, COUNT_OF(KERNELS));
    tcase_add_test(tests, a_groups_description_gives_its_model);
    tcase_add_loop_test(tests, an_append_changes_its_own_groups_and_may_add_one, 0, 2);
    tcase_add_test(tests, a_group_is_looked_up_as_in_a_prediction);
    tcase_add_test(tests, a_group_that_cannot_be_fitted_fails_no_other);
    tcase_add_test(tests, series_that_start_apart_are_stored_after_a_refit);
    tcase_add_test(tests, a_horizon_covers_every_group_at_its_own_spacing);
    tcase_add_test(tests, hundreds_of_groups_keep_their_own_answers_and_outliers);
    tcase_add_test(tests, gaps_in_the_fit_do_not_widen_intervals_twice);
    tcase_add_test(tests, a_missing_input_is_inferred_and_widens_the_interval);
}
