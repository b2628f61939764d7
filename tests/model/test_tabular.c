/* The search for tables, through the daemon: what it finds, and that it does no harm. */
#include "base/random.h"
#include "base/util.h"
#include "support/reference.h"
#include "support/sample.h"
#include "support/suite.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HELD_OUT = 300 };

#define AUTO "'kernel':'auto'"
#define PLAIN "'kernel':'matern32'"

/* Inputs in the unit cube. `y` may change them, and draw noise. */
static struct sample table_of(size_t n, size_t d, double (*y)(double *x, struct random *random),
                              uint64_t seed) {
    struct sample sample = sample_new(n + HELD_OUT, d, 1, 0, seed);
    struct random random = {~seed};
    for (size_t i = 0; i < sample.n; i++)
        sample.y[i] = y(sample.x + i * d, &random);
    return sample;
}

struct outcome {
    struct reply fit;
    double error, coverage, least_mean; /* on the rows held out */
};

static struct outcome try_fit(const struct sample *table, const char *fields) {
    struct sample train = sample_rows(table, 0, table->n - HELD_OUT),
                  test = sample_rows(table, train.n, HELD_OUT);
    struct outcome outcome = {.fit = sample_fit(&train, "%s", fields), .least_mean = INFINITY};
    struct reply reply = sample_predict(&test, "'include_noise':true,'interval':0.95");
    for (size_t i = 0; i < HELD_OUT; i++) {
        double mean = number_at(&reply, "mean.%zu", i), y = test.y[i];
        outcome.error += (mean - y) * (mean - y) / HELD_OUT;
        outcome.coverage += number_at(&reply, "lower.%zu", i) <= y && y <= number_at(&reply, "upper.%zu", i);
        outcome.least_mean = fmin(outcome.least_mean, mean);
    }
    outcome.error = sqrt(outcome.error);
    outcome.coverage /= HELD_OUT;
    reply_clear(&reply);
    return outcome;
}

static double plain_error(const struct sample *table) {
    struct outcome plain = try_fit(table, PLAIN);
    reply_clear(&plain.fit);
    return plain.error;
}

/* Two hot spots over a low background, as of a pollutant. */
static double concentration(double *x, struct random *random) {
    double first = hypot(x[0] - 0.3, x[1] - 0.6), second = hypot(x[0] - 0.75, x[1] - 0.25);
    return exp(-0.7 + 6 * exp(-first * first / 0.04) + 5.5 * exp(-second * second / 0.03) +
               0.05 * random_normal(random));
}

static double share(double *x, struct random *random) {
    return 1 / (1 + exp(-8 * (x[0] - x[1]) - 0.3 * random_normal(random)));
}

static double skewed_input(double *x, struct random *random) {
    double y = sin(5 * x[0]) + x[1] + 0.05 * random_normal(random);
    x[0] = pow(1e4, x[0]);
    return y;
}

static double steps(double *x, struct random *random) {
    return (x[0] > 0.5) - (x[1] > 0.3) + 2 * fabs(x[2] - 0.6) - (x[3] > 0.8) + 0.05 * random_normal(random);
}

static double simulator(double *x, struct random *random) {
    (void)random;
    return sin(3 * x[0]) * x[1] - x[2] * x[2] + x[3];
}

static double ridge(double *x, struct random *random) {
    return sin(14 * (x[0] - x[1])) + 0.05 * random_normal(random);
}

/* Nothing on a third of the square, and noise that grows with the rest. */
static double rainfall(double *x, struct random *random) {
    return pow(fmax(3 * x[0] + 2 * x[1] - 2 + 0.3 * random_normal(random), 0), 3);
}

static double separate_waves(double *x, struct random *random) {
    return sin(7 * x[0]) + cos(8 * x[1]) + sin(6 * x[2] + 1) + cos(7 * x[3]) + 0.15 * random_normal(random);
}

static const struct {
    double (*y)(double *x, struct random *random);
    size_t n, d;
    const char *words;   /* in the summary */
    double plain_errors; /* the most error allowed, in those of the plain model */
    bool positive;
} FINDINGS[] = {
    {concentration, 80, 2, "y is modelled on a log scale", 0.6, true},
    {share, 60, 2, "between 0 and 1", 1.0, true},
    {skewed_input, 60, 2, "1 input is read on a log scale", 0.6, false},
    {steps, 400, 4, "kinks and steps", 0.7, false}, /* screened on a subset */
    {steps, 600, 4, "a rough one", 0.7, false},     /* and too large for a batch */
    {separate_waves, 80, 4, "one for each input", 0.6, false},
    {simulator, 60, 4, "very smooth", 0.4, false},
    {ridge, 50, 2, "at an angle", 0.5, false},
    {rainfall, 100, 4, "to the power", 1.02, true},
};

START_TEST(finds_the_structure_and_beats_the_plain_model) {
    struct sample table = table_of(FINDINGS[_i].n, FINDINGS[_i].d, FINDINGS[_i].y, 1);
    struct outcome found = try_fit(&table, AUTO);
    ck_assert_msg(strstr(reply_text(&found.fit, "summary"), FINDINGS[_i].words), "%s",
                  reply_text(&found.fit, "summary"));
    ck_assert_double_lt(found.error, FINDINGS[_i].plain_errors * plain_error(&table));
    ck_assert_double_gt(found.coverage, 0.85);
    ck_assert(!FINDINGS[_i].positive || found.least_mean > 0);
    reply_clear(&found.fit);
    sample_clear(&table);
}
END_TEST

static double pure_noise(double *x, struct random *random) {
    (void)x;
    return 5 + random_normal(random);
}

static void draw_from_plain_model(struct sample *table, uint64_t seed) {
    size_t n = table->n, d = table->d;
    struct gp_parameter scale = {.fixed = true, .value = 0.5};
    struct gp_kernel kernel = {.variance = {.fixed = true, .value = 1}, .scale_count = 1, .scales = &scale};
    double *k = reference_zeros(n * n), *normals = reference_zeros(n);
    for (size_t i = 0; i < n * n; i++)
        k[i] = reference_kernel(&kernel, table->x + i / n * d, table->x + i % n * d, d) +
               0.02 * (i / n == i % n);
    random_normals(&(struct random){seed}, normals, n);
    double *lower = reference_cholesky(k, n), *y = reference_product(lower, normals, n, 1, n);
    for (size_t i = 0; i < n; i++)
        table->y[i] = 4 + y[i];
    free(k), free(normals), free(lower), free(y);
}

/* Pure noise and draws from the plain model, with five rows and with sixty. */
START_TEST(is_no_worse_than_the_plain_model_where_that_is_right) {
    enum { REPEATS = 6 };
    double log_ratio = 0, coverage = 0;
    for (uint64_t seed = 0; seed < REPEATS; seed++) {
        struct sample table = table_of(_i % 2 ? 60 : 5, 4, pure_noise, seed);
        if (_i >= 2)
            draw_from_plain_model(&table, seed);
        struct outcome found = try_fit(&table, AUTO);
        log_ratio += log(found.error / plain_error(&table)) / REPEATS;
        coverage += found.coverage / REPEATS;
        reply_clear(&found.fit);
        sample_clear(&table);
    }
    ck_assert_double_lt(log_ratio, 0.03);
    ck_assert_double_gt(coverage, _i % 2 ? 0.9 : 0.75);
}
END_TEST

static double constant(double *x, struct random *random) {
    (void)x;
    (void)random;
    return 7;
}

START_TEST(a_constant_stays_constant) {
    struct sample table = table_of(20, 2, constant, 1);
    struct outcome found = try_fit(&table, AUTO);
    ck_assert_double_lt(found.error, 1e-9);
    reply_clear(&found.fit);
    sample_clear(&table);
}
END_TEST

static double growth(double *x, struct random *random) {
    return exp(3 * x[0] + 2 * x[1] + x[3] + 0.01 * random_normal(random));
}

START_TEST(a_mean_on_a_log_scale_stays_sane_far_from_the_data) {
    struct sample table = table_of(50, 4, growth, 1);
    struct outcome found = try_fit(&table, AUTO);
    ck_assert_ptr_nonnull(strstr(reply_text(&found.fit, "summary"), "log scale"));
    struct reply far =
        daemon_post(daemon_shared(), "/predict", "{'model':'m','x':[[1e3,0,0,0],[0,-50,9,0]]}");
    for (size_t i = 0; i < 2; i++)
        ck_assert_double_lt(number_at(&far, "mean.%zu", i), 10 * exp(6));
    reply_clear(&far);
    reply_clear(&found.fit);
    sample_clear(&table);
}
END_TEST

static const struct {
    const char *fields, *member_has;
} GIVEN[] = {
    {AUTO ",'noise_variance':0.25", "\"noise_variance\":0.25"},
    {AUTO ",'noise_variance':0.25", "\"transform\":\"none\""},
    {AUTO ",'transform':'none'", "\"transform\":\"none\""},
    {AUTO ",'transform':{'type':'box_cox','power':0.75}", "\"power\":0.75"},
    {AUTO ",'transform':{'type':'box_cox'}", "\"power\":0.1"},
    {AUTO ",'log_inputs':[1]", "\"log_inputs\":[1]"},
    {AUTO ",'mean':'linear'", "linear"},
};

START_TEST(what_the_request_gives_holds_for_every_member) {
    struct sample table = table_of(40, 4, growth, 2);
    struct outcome found = try_fit(&table, GIVEN[_i].fields);
    size_t i;
    json_t *member;
    ck_assert_uint_gt(json_array_size(reply_at(&found.fit, "members")), 0);
    json_array_foreach (reply_at(&found.fit, "members"), i, member) {
        char *text = json_dumps(member, JSON_COMPACT | JSON_REAL_PRECISION(6));
        ck_assert_msg(strstr(text, GIVEN[_i].member_has), "%s", text);
        free(text);
    }
    reply_clear(&found.fit);
    sample_clear(&table);
}
END_TEST

START_TEST(repeats_itself_and_yields_to_a_deadline) {
    struct sample table = table_of(70, 4, steps, 3);
    struct outcome first = try_fit(&table, AUTO), second = try_fit(&table, AUTO);
    ck_assert(json_equal(reply_at(&first.fit, "members"), reply_at(&second.fit, "members")));
    struct outcome hurried = try_fit(&table, AUTO ",'optimize':{'max_seconds':1e-9}");
    ck_assert_uint_eq(json_array_size(reply_at(&hurried.fit, "members")), 1);
    ck_assert_str_eq(reply_text(&hurried.fit, "members.0.kernel.type"), "matern32");
    reply_clear(&first.fit);
    reply_clear(&second.fit);
    reply_clear(&hurried.fit);
    sample_clear(&table);
}
END_TEST

static struct reply fit_csv(const char *query, char *csv) {
    char path[128];
    snprintf(path, sizeof path, "/fit?model=m&persist=false&%s", query);
    struct reply reply = daemon_call(
        daemon_shared(), (struct call){.path = path, .headers = LIST("Content-Type: text/csv"), .body = csv});
    ck_assert_msg(reply.status == 200, "%.400s", reply.body);
    free(csv);
    return reply;
}

START_TEST(named_degrees_are_on_the_globe) {
    char *csv;
    size_t size;
    FILE *out = open_memstream(&csv, &size);
    struct random random = {1};
    fputs("lat,lon,warmth\n", out);
    for (size_t i = 0; i < 40; i++) {
        double east = 40 * random_uniform(&random) - 20, north = 30 * random_uniform(&random);
        fprintf(out, "%.4f,%.4f,%.4f\n", north, remainder(180 + east, 360), sin(east / 7) + cos(north / 9));
    }
    fclose(out);
    struct reply fit = fit_csv("", csv);
    ck_assert_str_eq(reply_text(&fit, "members.0.kernel.distance"), "geographic");
    struct reply line = daemon_post(daemon_shared(), "/predict", "{'model':'m','x':[[9,180],[9,-180]]}");
    ck_assert_double_eq_tol(number_at(&line, "mean.0"), cos(1), 0.01);
    ck_assert_double_eq_tol(number_at(&line, "mean.1"), cos(1), 0.01);
    reply_clear(&line);
    reply_clear(&fit);
}
END_TEST

/* Rows of groups [first, last), each with a law and a size of its own, and a category among its inputs. */
static char *grouped_csv(size_t first, size_t last) {
    char *csv;
    size_t size;
    FILE *out = open_memstream(&csv, &size);
    fputs("site,kind,a,b,c,d,y\n", out);
    for (size_t g = first; g < last; g++) {
        struct random random = {g};
        for (size_t i = 0; i < 3 + 20 * g; i++) {
            double x[4];
            for (size_t j = 0; j < 4; j++)
                x[j] = random_uniform(&random);
            double y = (g % 2 ? growth : steps)(x, &random) * (double)(1 + i % 3);
            fprintf(out, "s%zu,%s,%.4f,%.4f,%.4f,%.4f,%.4f\n", g, LIST("oak", "elm", "ash")[i % 3], x[0],
                    x[1], x[2], x[3], y);
        }
    }
    fclose(out);
    return csv;
}

START_TEST(a_group_gets_the_same_members_in_any_company) {
    struct reply found[2];
    for (size_t i = 0; i < 2; i++) {
        expect_status(fit_csv("group=site", i ? grouped_csv(0, 6) : grouped_csv(3, 5)), 200);
        found[i] = daemon_get(daemon_shared(), "/models/m?group=s3");
    }
    ck_assert_str_eq(reply_text(&found[0], "members.0.transform"), "log");
    ck_assert(json_equal(reply_at(&found[0], "members"), reply_at(&found[1], "members")));
    reply_clear(&found[0]);
    reply_clear(&found[1]);
}
END_TEST

START_TEST(vecchia_has_one_winner) {
    struct sample table = table_of(600, 4, growth, 1);
    struct outcome found = try_fit(&table, AUTO ",'method':'vecchia','neighbors':10");
    ck_assert_uint_eq(json_array_size(reply_at(&found.fit, "members")), 1);
    ck_assert_str_eq(reply_text(&found.fit, "members.0.transform"), "log");
    ck_assert_double_lt(found.error, 1); /* The noise is 0.6 of that. */
    reply_clear(&found.fit);
    sample_clear(&table);
}
END_TEST

/* The finalists are learned on a share of the rows. */
START_TEST(a_huge_table_gets_a_model_that_its_description_reproduces) {
    struct sample table = table_of(8200, 4, growth, 1);
    struct outcome found = try_fit(&table, AUTO);
    ck_assert_uint_eq(json_array_size(reply_at(&found.fit, "members")), 1);
    ck_assert_str_eq(reply_text(&found.fit, "members.0.transform"), "log");
    ck_assert_double_lt(found.error, 0.8);
    ck_assert_double_gt(found.coverage, 0.9);
    char *members = json_dumps(reply_at(&found.fit, "members"), JSON_COMPACT), *fields;
    ck_assert_int_gt(asprintf(&fields, AUTO ",'members':%s", members), 0);
    struct outcome again = try_fit(&table, fields);
    assert_close(again.error, found.error, 1e-9);
    free(members);
    free(fields);
    reply_clear(&again.fit);
    reply_clear(&found.fit);
    sample_clear(&table);
}
END_TEST

/* Twice the first input, which is a whole number, or as large as it on a twelfth of the rows. */
static double rule_with_exceptions(double *x, struct random *random) {
    x[0] = ceil(20 * x[0]);
    return random_below(random, 12) ? 2 * x[0] : x[0];
}

START_TEST(many_exceptions_to_an_exact_rule_are_covered) {
    struct sample table = table_of(400, 4, rule_with_exceptions, 1);
    struct outcome found = try_fit(&table, AUTO);
    ck_assert_double_gt(found.coverage, 0.93);
    reply_clear(&found.fit);
    sample_clear(&table);
}
END_TEST

/* Exactly 0 wherever the first two inputs are small, and noisy elsewhere. */
static double idle_or_noisy(double *x, struct random *random) {
    double load = fmax(x[0] + x[1] - 1, 0);
    return 50 * load * exp(0.3 * random_normal(random));
}

START_TEST(uneven_noise_stays_within_the_errors_that_were_seen) {
    struct sample table = table_of(80, 12, idle_or_noisy, 1);
    struct outcome found =
        try_fit(&table, "'kernel':{'type':'matern32','variance':100,'length_scale':3},"
                        "'noise_variance':0.5,'transform':{'type':'box_cox','power':0.5},"
                        "'likelihood':{'type':'heteroscedastic','variance':1000,'length_scale':0.3}");
    ck_assert_double_lt(found.error, 10); /* y's own deviation is 12. */
    reply_clear(&found.fit);
    sample_clear(&table);
}
END_TEST

/* The test adds a row that makes up all the variance. */
static double power_law(double *x, struct random *random) {
    x[0] = exp(2 * random_normal(random));
    return x[0] * exp(random_normal(random));
}

START_TEST(a_vast_row_does_not_hide_a_pattern_from_the_summary) {
    struct sample table = table_of(60, 3, power_law, (uint64_t)_i);
    table.x[0] = 100;
    table.y[0] = 5000;
    struct outcome found = try_fit(&table, AUTO);
    ck_assert_ptr_nonnull(strstr(reply_text(&found.fit, "summary"), "log scale"));
    reply_clear(&found.fit);
    sample_clear(&table);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, finds_the_structure_and_beats_the_plain_model, 0, COUNT_OF(FINDINGS));
    tcase_add_loop_test(tests, is_no_worse_than_the_plain_model_where_that_is_right, 0, 4);
    tcase_add_test(tests, a_constant_stays_constant);
    tcase_add_test(tests, named_degrees_are_on_the_globe);
    tcase_add_test(tests, a_group_gets_the_same_members_in_any_company);
    tcase_add_test(tests, many_exceptions_to_an_exact_rule_are_covered);
    tcase_add_test(tests, uneven_noise_stays_within_the_errors_that_were_seen);
    tcase_add_loop_test(tests, a_vast_row_does_not_hide_a_pattern_from_the_summary, 1, 5);
    tcase_add_test(tests, vecchia_has_one_winner);
    tcase_add_test(tests, a_huge_table_gets_a_model_that_its_description_reproduces);
    tcase_add_test(tests, a_mean_on_a_log_scale_stays_sane_far_from_the_data);
    tcase_add_loop_test(tests, what_the_request_gives_holds_for_every_member, 0, COUNT_OF(GIVEN));
    tcase_add_test(tests, repeats_itself_and_yields_to_a_deadline);
}
