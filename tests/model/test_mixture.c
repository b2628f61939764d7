/* A model of several members answers as their mixture does. The reference is one plain fit for each member,
 * on data that the test transforms itself. */
#include "base/util.h"
#include "support/sample.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>

enum { N = 40, M = 3, D = 2, MEMBERS = 4 };

#define AUTO "'kernel':'auto'"
#define PLAIN "'kernel':{'variance':3,'length_scale':[0.7,0.9]},'noise_variance':0.2"
#define SMALL "'kernel':{'variance':0.2,'length_scale':[0.8,0.5]},'noise_variance':0.03"
#define MIXTURE                                                                                              \
    "'members':[{'weight':4," PLAIN "},{'weight':3,'transform':'log'," SMALL "},"                            \
    "{'weight':2,'log_inputs':[1]," PLAIN "},{'weight':1,'transform':'log','log_inputs':[1]," SMALL "}]"

static const double WEIGHTS[MEMBERS] = {0.4, 0.3, 0.2, 0.1};

static struct sample rows, points;

static void make_rows(void) {
    rows = sample_new(N, D, 1, 0.3, 1);
    points = sample_new(M, D, 1, 0, 2);
    for (size_t i = 0; i < N; i++)
        rows.y[i] = 3 * exp(rows.y[i] / 2);
}

static void clear_rows(void) {
    sample_clear(&rows);
    sample_clear(&points);
}

static void fit_mixture(void) {
    expect_status(sample_fit(&rows, MIXTURE), 200);
}

static bool logs_y(size_t member) {
    return member % 2;
}

static struct sample as_seen_by(size_t member, const struct sample *sample) {
    struct sample seen = sample_copy(sample);
    for (size_t i = 0; i < seen.n; i++) {
        seen.y[i] = logs_y(member) ? log(fabs(seen.y[i])) : seen.y[i];
        seen.x[i * D + 1] = member >= 2 ? log(seen.x[i * D + 1]) : seen.x[i * D + 1];
    }
    return seen;
}

/* Each member's own answer at the points, or with no `fields` its leave-one-out. */
static void ask_members(struct reply replies[MEMBERS], const char *fields) {
    for (size_t k = 0; k < MEMBERS; k++) {
        struct sample seen = as_seen_by(k, &rows), at = as_seen_by(k, &points);
        expect_status(sample_fit(&seen, "%s", logs_y(k) ? SMALL : PLAIN), 200);
        replies[k] =
            fields ? sample_predict(&at, "%s", fields) : daemon_get(daemon_shared(), "/models/m/loo");
        sample_clear(&seen);
        sample_clear(&at);
    }
}

static void clear_replies(struct reply replies[MEMBERS]) {
    for (size_t k = 0; k < MEMBERS; k++)
        reply_clear(&replies[k]);
}

struct expected {
    double mean, variance, below, density; /* the last two at some y */
};

static struct expected mix(const struct reply replies[MEMBERS], size_t i, double y) {
    struct expected e = {0};
    for (size_t k = 0; k < MEMBERS; k++) {
        double m = number_at(&replies[k], "mean.%zu", i), v = number_at(&replies[k], "variance.%zu", i);
        double score = ((logs_y(k) ? log(y) : y) - m) / sqrt(v);
        e.mean += WEIGHTS[k] * (logs_y(k) ? exp(m + v / 2) : m);
        e.variance += WEIGHTS[k] * (logs_y(k) ? exp(2 * m + 2 * v) : v + m * m);
        e.below += WEIGHTS[k] * erfc(-score / M_SQRT2) / 2;
        e.density += WEIGHTS[k] * exp(-score * score / 2) / sqrt(2 * M_PI * v) / (logs_y(k) ? y : 1);
    }
    e.variance -= e.mean * e.mean;
    return e;
}

START_TEST(moments_quantiles_and_thresholds_are_the_mixtures) {
    struct reply members[MEMBERS];
    ask_members(members, "'include_noise':true");
    fit_mixture();
    struct reply noisy =
        sample_predict(&points, "'include_noise':true,'interval':0.9,'quantiles':[0.5,0.01],'exceed':3");
    struct reply quiet = sample_predict(&points, "'interval':0.9"),
                 bare = sample_predict(&points, "'variance':false");
    for (size_t i = 0; i < M; i++) {
        struct expected e = mix(members, i, 3);
        assert_close(number_at(&noisy, "mean.%zu", i), e.mean, 1e-10);
        assert_close(number_at(&noisy, "variance.%zu", i), e.variance, 1e-9);
        assert_close(number_at(&noisy, "probability.%zu", i), 1 - e.below, 1e-8);
        assert_close(mix(members, i, number_at(&noisy, "upper.%zu", i)).below, 0.95, 1e-9);
        assert_close(mix(members, i, number_at(&noisy, "lower.%zu", i)).below, 0.05, 1e-8);
        assert_close(mix(members, i, number_at(&noisy, "quantiles.%zu.0", i)).below, 0.5, 1e-8);
        assert_close(mix(members, i, number_at(&noisy, "quantiles.%zu.1", i)).below, 0.01, 1e-8);
        ck_assert_double_eq(number_at(&quiet, "mean.%zu", i), number_at(&noisy, "mean.%zu", i));
        ck_assert_double_eq(number_at(&bare, "mean.%zu", i), number_at(&noisy, "mean.%zu", i));
        ck_assert_double_lt(number_at(&quiet, "upper.%zu", i), number_at(&noisy, "upper.%zu", i));
    }
    clear_replies(members);
    reply_clear(&noisy);
    reply_clear(&quiet);
    reply_clear(&bare);
}

START_TEST(leave_one_out_is_the_mixtures) {
    struct reply members[MEMBERS];
    ask_members(members, NULL);
    fit_mixture();
    struct reply loo = daemon_get(daemon_shared(), "/models/m/loo");
    double nlpd = 0, covered = 0;
    for (size_t i = 0; i < N; i++) {
        struct expected e = mix(members, i, rows.y[i]);
        assert_close(number_at(&loo, "mean.%zu", i), e.mean, 1e-9);
        assert_close(number_at(&loo, "variance.%zu", i), e.variance, 1e-8);
        nlpd -= log(e.density) / N;
        covered += fabs(e.below - 0.5) <= 0.475;
    }
    assert_close(reply_number(&loo, "nlpd"), nlpd, 1e-8);
    assert_close(reply_number(&loo, "coverage95"), covered / N, 1e-12);
    clear_replies(members);
    reply_clear(&loo);
}

static const char *const MODELS[] = {(MIXTURE), ("'transform':{'type':'box_cox','power':0.4}," SMALL), PLAIN};

START_TEST(gradients_match_finite_differences) {
    const double step = 1e-5;
    expect_status(sample_fit(&rows, "%s", MODELS[_i]), 200);
    struct reply at = sample_predict(&points, "'gradient':true");
    for (size_t j = 0; j < D; j++) {
        points.x[j] += step;
        struct reply high = sample_predict(&points, NULL);
        points.x[j] -= 2 * step;
        struct reply low = sample_predict(&points, NULL);
        points.x[j] += step;
        assert_close(number_at(&at, "mean_gradient.0.%zu", j),
                     (reply_number(&high, "mean.0") - reply_number(&low, "mean.0")) / (2 * step), 1e-5);
        assert_close(number_at(&at, "variance_gradient.0.%zu", j),
                     (reply_number(&high, "variance.0") - reply_number(&low, "variance.0")) / (2 * step),
                     1e-4);
        reply_clear(&high);
        reply_clear(&low);
    }
    reply_clear(&at);
}

START_TEST(samples_the_covariance_and_the_average_agree) {
    enum { DRAWS = 20000 };
    const char *noise = _i % 2 ? "true" : "false";
    for (size_t j = 0; j < D; j++)
        points.x[D + j] = points.x[j] + 0.05;
    expect_status(sample_fit(&rows, "%s", MODELS[_i / 2]), 200);
    struct reply joint =
        sample_predict(&points, "'covariance':true,'samples':%d,'include_noise':%s", DRAWS, noise);
    struct reply average =
        sample_predict(&points, "'average':true,'quantiles':[0.8],'include_noise':%s", noise);
    double sums[M][M] = {{0}}, total = 0, mean = 0, below = 0;
    for (size_t s = 0; s < DRAWS; s++) {
        double gaps[M], own = 0;
        for (size_t i = 0; i < M; i++) {
            own += number_at(&joint, "samples.%zu.%zu", s, i) / M;
            gaps[i] = number_at(&joint, "samples.%zu.%zu", s, i) - number_at(&joint, "mean.%zu", i);
        }
        for (size_t i = 0; i < M * M; i++)
            sums[i / M][i % M] += gaps[i / M] * gaps[i % M] / DRAWS;
        below += own < reply_number(&average, "quantiles.0.0");
    }
    for (size_t i = 0; i < M; i++) {
        mean += number_at(&joint, "mean.%zu", i) / M;
        for (size_t j = 0; j < M; j++) {
            double covariance = number_at(&joint, "covariance.%zu.%zu", i, j);
            ck_assert_double_eq_tol(sums[i][j], covariance, 0.06 * sqrt(sums[i][i] * sums[j][j]));
            total += covariance / (M * M);
        }
    }
    ck_assert_uint_eq(json_array_size(reply_at(&average, "mean")), 1);
    assert_close(reply_number(&average, "mean.0"), mean, 1e-12);
    assert_close(reply_number(&average, "variance.0"), total, 1e-9);
    ck_assert_double_eq_tol(below / DRAWS, 0.8, 0.015);
    reply_clear(&joint);
    reply_clear(&average);
}

static void expect_same_answers(const struct reply *before, double tolerance) {
    struct reply after = sample_predict(&points, "'interval':0.9");
    for (size_t i = 0; i < M; i++) {
        assert_close(number_at(&after, "mean.%zu", i), number_at(before, "mean.%zu", i), tolerance);
        assert_close(number_at(&after, "upper.%zu", i), number_at(before, "upper.%zu", i), tolerance);
    }
    reply_clear(&after);
}

START_TEST(the_members_that_a_search_found_can_be_sent_back) {
    struct reply first = sample_fit(&rows, AUTO), before = sample_predict(&points, "'interval':0.9");
    char *members = json_dumps(reply_at(&first, "members"), 0);
    struct reply second = sample_fit(&rows, AUTO ",'members':%s", members),
                 plain = sample_fit(&rows, "'kernel':'matern32'");
    ck_assert(json_equal(reply_at(&first, "members"), reply_at(&second, "members")));
    ck_assert(json_equal(reply_at(&first, "kernel"), reply_at(&plain, "kernel")));
    ck_assert_double_eq(reply_number(&first, "log_marginal_likelihood"),
                        reply_number(&plain, "log_marginal_likelihood"));
    ck_assert_ptr_null(reply_at(&plain, "members"));
    expect_status(sample_fit(&rows, AUTO ",'members':%s", members), 200);
    expect_same_answers(&before, 0);
    free(members);
    reply_clear(&first);
    reply_clear(&second);
    reply_clear(&plain);
    reply_clear(&before);
}

START_TEST(an_exported_mixture_answers_the_same) {
    expect_status(_i ? sample_fit(&rows, "%s", MODELS[_i - 1]) : sample_fit(&rows, AUTO), 200);
    struct reply before = sample_predict(&points, "'interval':0.9"),
                 file = daemon_get(daemon_shared(), "/models/m/file");
    struct reply described = daemon_get(daemon_shared(), "/models/m");
    struct reply again = daemon_call(
        daemon_shared(), (struct call){"PUT", "/models/m/file", .body = file.body, .size = file.size});
    json_object_del(described.json, "persist");
    json_object_del(again.json, "persist");
    ck_assert_msg(json_equal(described.json, again.json), "%s", again.body);
    expect_same_answers(&before, 0);
    reply_clear(&before);
    reply_clear(&file);
    reply_clear(&described);
    reply_clear(&again);
}

START_TEST(an_append_gives_the_fit_of_all_the_rows) {
    struct sample head = sample_rows(&rows, 0, N - 5), tail = sample_rows(&rows, N - 5, 5);
    expect_status(sample_fit(&rows, "%s", MODELS[_i]), 200);
    struct reply before = sample_predict(&points, "'interval':0.9");
    expect_status(sample_fit(&head, "%s", MODELS[_i]), 200);
    expect_status(sample_append(&tail, NULL), 200);
    expect_same_answers(&before, 1e-10);
    reply_clear(&before);
}

START_TEST(members_that_cannot_take_a_row_or_a_point_give_way) {
    fit_mixture();
    points.x[1] = -0.5;
    struct reply partial = sample_predict(&points, NULL);
    struct reply appended = daemon_post(daemon_shared(), "/models/m/append", "{'x':[[0.5,0.5]],'y':[-1]}");
    ck_assert_uint_eq(json_array_size(reply_at(&appended, "members")), 2);
    assert_close(reply_number(&appended, "members.0.weight"), 2.0 / 3, 1e-12);
    expect_status(
        sample_fit(&rows, "'members':[{'weight':4," PLAIN "},{'weight':3,'transform':'log'," SMALL "}]"),
        200);
    struct reply rest = sample_predict(&points, NULL);
    assert_close(reply_number(&partial, "mean.0"), reply_number(&rest, "mean.0"), 1e-10);
    ck_assert(reply_number(&partial, "mean.1") != reply_number(&rest, "mean.1"));
    reply_clear(&partial);
    reply_clear(&appended);
    reply_clear(&rest);
}

START_TEST(the_automatic_model_takes_any_row_and_any_point) {
    for (size_t i = 0; i < N; i++) {
        rows.y[i] = pow(rows.y[i], 6);
        rows.x[i * D] = exp(10 * rows.x[i * D]);
    }
    expect_status(sample_fit(&rows, AUTO), 200);
    expect_status(daemon_post(daemon_shared(), "/predict", "{'model':'m','x':[[-1,-1]],'samples':2}"), 200);
    struct reply appended = daemon_post(daemon_shared(), "/models/m/append", "{'x':[[-1,0.5]],'y':[-1]}");
    ck_assert_double_eq(reply_number(&appended, "n"), N + 1);
    ck_assert_str_eq(reply_text(&appended, "members.0.transform"), "none");
    reply_clear(&appended);
}

START_TEST(a_named_transform_is_learned_and_enforced) {
    struct sample curve = sample_new(150, 1, 1, 0.1, 3);
    for (size_t i = 0; i < curve.n; i++)
        curve.y[i] = pow(2.5 + curve.y[i], 3);
    struct reply fit = sample_fit(&curve, "'kernel':'matern32','transform':{'type':'box_cox'}");
    ck_assert_double_eq_tol(reply_number(&fit, "transform.power"), 1.0 / 3, 0.1);
    reply_clear(&fit);
    expect_error(daemon_post(daemon_shared(), "/models/m/append", "{'x':[0.5,0.6],'y':[1,-2]}"), 400,
                 "y is -2 in row 1");
    curve.y[7] = 0;
    expect_error(sample_try_fit(&curve, "'transform':'log'"), 400, "y is 0 in row 7");
    expect_error(sample_try_fit(&curve, AUTO ",'members':[{'transform':'log'}]"), 400,
                 "members[0].transform");
    expect_error(sample_try_fit(&rows, "'transform':'logit'"), 400, "below 1");
    expect_error(sample_try_fit(&rows, "'kernel':'rbf'," MIXTURE), 400, "conflicting_fields");
    expect_status(sample_fit(&rows, PLAIN ",'log_inputs':[0]"), 200);
    expect_error(daemon_post(daemon_shared(), "/predict", "{'model':'m','x':[[0,1]]}"), 400, "log scale");
    sample_clear(&curve);
}

START_TEST(a_number_in_the_datas_units_holds_for_every_member) {
    struct reply fit = sample_fit(&rows, AUTO ",'noise_variance':0.25");
    for (size_t k = 0; k < json_array_size(reply_at(&fit, "members")); k++) {
        const json_t *member = json_array_get(reply_at(&fit, "members"), k);
        ck_assert_double_eq(json_number_value(json_object_get(member, "noise_variance")), 0.25);
        ck_assert_str_eq(json_string_value(json_object_get(member, "transform")), "none");
    }
    ck_assert_double_gt(reply_number(&fit, "members.0.weight"), 0);
    reply_clear(&fit);
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, make_rows, clear_rows);
    tcase_add_test(tests, moments_quantiles_and_thresholds_are_the_mixtures);
    tcase_add_test(tests, leave_one_out_is_the_mixtures);
    tcase_add_loop_test(tests, gradients_match_finite_differences, 0, 2);
    tcase_add_loop_test(tests, samples_the_covariance_and_the_average_agree, 0, 2 * COUNT_OF(MODELS));
    tcase_add_test(tests, the_members_that_a_search_found_can_be_sent_back);
    tcase_add_loop_test(tests, an_exported_mixture_answers_the_same, 0, 3);
    tcase_add_loop_test(tests, an_append_gives_the_fit_of_all_the_rows, 0, 2);
    tcase_add_test(tests, members_that_cannot_take_a_row_or_a_point_give_way);
    tcase_add_test(tests, the_automatic_model_takes_any_row_and_any_point);
    tcase_add_test(tests, a_named_transform_is_learned_and_enforced);
    tcase_add_test(tests, a_number_in_the_datas_units_holds_for_every_member);
}
