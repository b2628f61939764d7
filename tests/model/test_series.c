/* The search for series and curves, through the daemon: what it finds, and that it does no harm. */
#include "base/random.h"
#include "base/util.h"
#include "support/reference.h"
#include "support/sample.h"
#include "support/suite.h"
#include "table/text/date.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define AUTO "'kernel':'auto'"
#define PLAIN "'kernel':'matern32'"

static struct reply fit_text(const char *csv) {
    struct reply reply = daemon_call(daemon_shared(), (struct call){.path = "/fit?model=m&persist=false",
                                                                    .headers = LIST("Content-Type: text/csv"),
                                                                    .body = csv});
    ck_assert_msg(reply.status == 200, "%s", reply.body);
    return reply;
}

static void expect_summary(struct reply fit, const char *part) {
    ck_assert_msg(strstr(reply_text(&fit, "summary"), part), "%s", reply_text(&fit, "summary"));
    reply_clear(&fit);
}

static struct reply fit_file(const char *path) {
    static char text[1 << 16];
    FILE *file = fopen(path, "rb");
    ck_assert_ptr_nonnull(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return fit_text(text);
}

static struct reply predict(const char *fields) {
    struct reply reply = daemon_post(daemon_shared(), "/predict", "{'model':'m','interval':0.95,%s}", fields);
    ck_assert_msg(reply.status == 200, "%s", reply.body);
    return reply;
}

static void expect_near(const char *fields, double truth, double tolerance, double widest) {
    struct reply reply = predict(fields);
    double lower = number_at(&reply, "lower.0"), upper = number_at(&reply, "upper.0");
    ck_assert_double_eq_tol(number_at(&reply, "mean.0"), truth, tolerance);
    ck_assert_msg(lower < truth && truth < upper && upper - lower < widest, "%g to %g", lower, upper);
    reply_clear(&reply);
}

START_TEST(co2_goes_on_rising) {
    expect_summary(fit_file("examples/co2-weekly.csv"), "A trend and a yearly season");
    expect_near("'x':['2005-05-15'],'include_noise':true", 382, 3, 12);
}
END_TEST

START_TEST(a_trend_goes_on) {
    expect_summary(fit_file("tests/model/cases/trend.csv"), "A trend");
    expect_near("'x':[120]", 70, 2, 40);
}
END_TEST

START_TEST(a_season_goes_on) {
    expect_summary(fit_file("tests/model/cases/season.csv"), "A trend and a yearly season");
    struct reply reply = predict("'horizon':24");
    double squares = 0;
    for (size_t i = 0; i < 24; i++)
        squares +=
            pow(number_at(&reply, "mean.%zu", i) - (196 + (double)i + 15 * sin(M_PI * (double)i / 6)), 2);
    ck_assert_double_lt(sqrt(squares / 24), 1);
    reply_clear(&reply);
}
END_TEST

START_TEST(a_fraction_stays_one) {
    expect_summary(fit_file("tests/model/cases/fraction.csv"), "between 0 and 1");
    struct reply reply = predict("'x':[-5,0,2,5,8,10,12,30],'include_noise':true");
    for (size_t i = 0; i < 8; i++)
        ck_assert(number_at(&reply, "lower.%zu", i) >= 0 && number_at(&reply, "upper.%zu", i) <= 1);
    ck_assert_double_eq_tol(number_at(&reply, "mean.3"), 0.5, 0.05);
    reply_clear(&reply);
}
END_TEST

START_TEST(an_input_is_read_on_a_log_scale) {
    expect_summary(fit_file("tests/model/cases/log-input.csv"), "logarithm");
    expect_near("'x':[1e-6]", 4, 0.15, 0.6);
}
END_TEST

static double monthly(double t) {
    static const double PATTERN[] = {3, -2, 0, 1, 5, -4, -3, 0, 2, -1, -6, 5};
    return 0.1 * t + PATTERN[(size_t)t % 12];
}

static double quarterly(double t) {
    return 0.2 * t + (fmod(t, 4) == 3 ? 4 : 0);
}

static double spikes(double t) {
    return fmod(t, 17) == 5 ? 6 : 0;
}

static double days_and_weeks(double t) {
    return 3 * sin(M_PI * t / 12) + (fmod(t, 168) >= 120 ? 4 : 0);
}

static double days_and_a_weekly_peak(double t) {
    return 3 * sin(M_PI * t / 12) + 4 * exp(2 * cos(M_PI * t / 84) - 2);
}

static double opening_hours(double t) {
    return fmod(t, 168) < 120 && fmod(t, 24) >= 9 && fmod(t, 24) < 18 ? 20 : 0;
}

static double tides(double t) {
    return 3 * sin(2 * M_PI * t / 12.42) + 2 * cos(2 * M_PI * t / 5.3);
}

static const struct {
    double (*truth)(double t);
    size_t n, ahead;
    bool uneven;
    const char *summary;
} PERIODIC[] = {
    {monthly, 60, 18, false, "period 12"},
    {quarterly, 28, 8, false, "period 4"},
    {spikes, 140, 34, false, "period 17"},
    {days_and_weeks, 700, 168, false, "period 168"},
    {days_and_a_weekly_peak, 540, 168, false, "period 24 and a "},
    {opening_hours, 680, 168, false, "period 168"},
    {tides, 200, 30, true, "period 12.4"},
};

START_TEST(periods_are_found_without_dates) {
    size_t n = PERIODIC[_i].n, all = n + PERIODIC[_i].ahead;
    struct sample series = sample_new(all, 1, 1, 0, 1);
    struct random random = {(uint64_t)_i};
    for (size_t i = 0; i < all; i++) {
        series.x[i] = (double)i + 1 + (PERIODIC[_i].uneven ? 3 * series.x[i] : 0);
        series.y[i] = PERIODIC[_i].truth(series.x[i]) + (i < n ? 0.3 * random_normal(&random) : 0);
    }
    struct sample past = sample_rows(&series, 0, n), future = sample_rows(&series, n, all - n);
    expect_summary(sample_fit(&past, AUTO), PERIODIC[_i].summary);
    ck_assert_double_lt(sample_error(&future, 0), 0.5);
    sample_clear(&series);
}
END_TEST

static double sales(double day, double heat, bool offer) {
    return 50 + 0.05 * day + (fmod(day, 7) < 2 ? 8 : 0) + 0.1 * (heat - 15) * (heat - 15) + (offer ? 6 : 0);
}

START_TEST(covariates_join_a_season_across_gaps) {
    char *csv = NULL, date[DATE_TEXT_SIZE];
    size_t size = 0;
    FILE *out = open_memstream(&csv, &size);
    struct random random = {5};
    fputs("heat,date,offer,sales\n", out);
    for (int day = 0; day < 160; day++) {
        double heat = 5 + 20 * random_uniform(&random);
        bool offer = random_uniform(&random) < 0.2;
        date_write(19723 + day, date);
        if (day % 11 != 3 && (day < 60 || day > 75))
            fprintf(out, "%g,%s,%s,%g\n", heat, date, offer ? "on" : "off",
                    sales(day, heat, offer) + 0.5 * random_normal(&random));
    }
    fclose(out);
    expect_summary(fit_text(csv), "weekly season");
    expect_near("'x':[[8,'2024-06-17','on']],'include_noise':true", sales(168, 8, true), 0.7, 5);
    free(csv);
}
END_TEST

/* The held-out error of the search over that of the plain model, both on the first n rows. */
static double error_ratio(const struct sample *sample, size_t n) {
    struct sample train = sample_rows(sample, 0, n), test = sample_rows(sample, n, sample->n - n);
    struct reply fit = sample_fit(&train, AUTO);
    double error = sample_error(&test, 0);
    reply_clear(&fit);
    fit = sample_fit(&train, PLAIN);
    reply_clear(&fit);
    return error / sample_error(&test, 0);
}

static void draw_from_plain(struct sample *sample, struct random *random) {
    size_t n = sample->n;
    double *covariance = reference_zeros(n * n), *normals = reference_zeros(n);
    for (size_t i = 0; i < n * n; i++) {
        double u = sqrt(3) * fabs(sample->x[i / n] - sample->x[i % n]) / 0.2;
        covariance[i] = (1 + u) * exp(-u) + (i / n == i % n ? 0.02 : 0);
    }
    random_normals(random, normals, n);
    double *lower = reference_cholesky(covariance, n), *drawn = reference_product(lower, normals, n, 1, n);
    memcpy(sample->y, drawn, n * sizeof *drawn);
    free(covariance);
    free(normals);
    free(lower);
    free(drawn);
}

START_TEST(it_does_no_harm) {
    enum { REPEATS = 8 };
    static const struct {
        size_t n;
        bool noise;
    } cases[] = {{40, true}, {40, false}, {10, true}, {10, false}, {5, true}, {5, false}};
    double mean = 0, square = 0;
    for (uint64_t seed = 0; seed < REPEATS; seed++) {
        struct sample sample = sample_new(cases[_i].n + 60, 1, 1, 0, seed);
        struct random random = {~seed};
        random_normals(&random, sample.y, sample.n);
        if (!cases[_i].noise)
            draw_from_plain(&sample, &random);
        double loss = log(error_ratio(&sample, cases[_i].n));
        mean += loss / REPEATS, square += loss * loss / REPEATS;
        sample_clear(&sample);
    }
    double chance = 2 * sqrt((square - mean * mean) / (REPEATS - 1) + 1e-12);
    ck_assert_double_lt(mean, fmin(0.01 + chance, 0.1));
}
END_TEST

START_TEST(a_constant_stays_constant) {
    struct reply fit = fit_text("t,y\n1,7\n2,7\n3,7\n4,7\n5,7\n6,7\n7,7\n8,7\n");
    struct reply reply = predict("'horizon':3");
    ck_assert_double_eq_tol(number_at(&reply, "mean.2"), 7, 1e-9);
    reply_clear(&fit);
    reply_clear(&reply);
}
END_TEST

START_TEST(noise_is_called_noise) {
    struct sample sample = sample_new(60, 1, 1, 0, 1);
    struct random random = {1};
    for (size_t i = 0; i < sample.n; i++)
        sample.x[i] = (double)i, sample.y[i] = 100 + random_normal(&random);
    expect_summary(sample_fit(&sample, AUTO), "Noise about a steady level.");
    sample_clear(&sample);
}
END_TEST

START_TEST(a_short_alternation_is_no_season) {
    struct reply fit =
        fit_text("x,y\n1,2\n2,1\n3,4\n4,3\n5,6\n6,5\n7,8\n8,7\n9,10\n10,9\n11,12\n12,11\n1,2\n2,1\n");
    expect_near("'x':[5],'include_noise':true", 5, 0.6, 8);
    reply_clear(&fit);
}
END_TEST

START_TEST(a_smooth_simulator_is_followed_closely) {
    struct sample sample = sample_new(80, 1, 1, 0, 3);
    for (size_t i = 0; i < sample.n; i++) {
        sample.x[i] = i < 20 ? (double)i / 19 : sample.x[i];
        sample.y[i] = pow(6 * sample.x[i] - 2, 2) * sin(12 * sample.x[i] - 4);
    }
    ck_assert_double_lt(error_ratio(&sample, 20), 0.5);
    sample_clear(&sample);
}
END_TEST

static struct sample growing_season(void) {
    struct sample sample = sample_new(48, 1, 1, 0, 1);
    struct random random = {2};
    for (size_t i = 0; i < sample.n; i++) {
        sample.x[i] = (double)i;
        sample.y[i] = exp(0.05 * (double)i + 0.1 * monthly((double)i) + 0.02 * random_normal(&random));
    }
    return sample;
}

static const struct {
    const char *fields, *path, *value;
} STEERING[] = {
    {"'noise_variance':0.25", "noise_variance", "0.25"}, {"'transform':'none'", "transform", "\"none\""},
    {"'transform':'log'", "transform", "\"log\""},       {"'mean':3", "mean", "3"},
    {"'noise_variance':0", "noise_variance", "0"},
};

START_TEST(every_member_keeps_what_the_request_gives) {
    struct sample sample = growing_season();
    struct reply fit = sample_fit(&sample, AUTO ",%s", STEERING[_i].fields);
    json_t *members = reply_at(&fit, "members"),
           *wanted = json_loads(STEERING[_i].value, JSON_DECODE_ANY, NULL);
    ck_assert_uint_gt(json_array_size(members), 1);
    for (size_t i = 0; i < json_array_size(members); i++) {
        json_t *value = json_object_get(json_array_get(members, i), STEERING[_i].path);
        ck_assert(json_is_number(value) ? json_number_value(value) == json_number_value(wanted)
                                        : json_equal(value, wanted));
    }
    json_decref(wanted);
    expect_summary(fit, "period 12");
    sample_clear(&sample);
}
END_TEST

START_TEST(the_search_repeats_itself) {
    struct sample sample = growing_season();
    struct reply fits[] = {sample_fit(&sample, AUTO), sample_fit(&sample, AUTO)};
    ck_assert(json_equal(reply_at(&fits[0], "members"), reply_at(&fits[1], "members")));
    expect_summary(fits[0], "grows with the level");
    reply_clear(&fits[1]);
    sample_clear(&sample);
}
END_TEST

/* Rows [first, last) of a weekly pattern from a Monday on, as CSV on the heap. The first year has holidays.
 */
static char *working_weeks(size_t first, size_t last, double level) {
    static const size_t HOLIDAYS[] = {21, 93, 120, 149, 185, 247, 326, 357};
    enum { HOLIDAY_ROWS = 3 };
    struct random random = {first};
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fputs("day,y\n", out);
    for (size_t t = first; t < last; t++) {
        bool holiday = false;
        for (size_t h = 0; h < COUNT_OF(HOLIDAYS); h++)
            holiday |= t >= HOLIDAYS[h] && t < HOLIDAYS[h] + HOLIDAY_ROWS;
        fprintf(out, "%zu,%.2f\n", t, level + (holiday ? -10 : t % 7 < 5 ? 20 : 0) + random_normal(&random));
    }
    fclose(out);
    return text;
}

START_TEST(holidays_are_discounted_and_a_new_level_is_not) {
    char *year = working_weeks(0, 364, 100), *later = working_weeks(364, 385, 115);
    expect_summary(fit_text(year), "rows are outliers");
    expect_near("'x':[372]", 120, 0.5, 3);
    struct reply appended = daemon_call(
        daemon_shared(),
        (struct call){.path = "/models/m/append", .headers = LIST("Content-Type: text/csv"), .body = later});
    ck_assert_int_eq(appended.status, 200);
    expect_near("'x':[386]", 135, 2, 20);
    reply_clear(&appended);
    free(year);
    free(later);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, co2_goes_on_rising);
    tcase_add_test(tests, a_trend_goes_on);
    tcase_add_test(tests, a_season_goes_on);
    tcase_add_test(tests, a_fraction_stays_one);
    tcase_add_test(tests, an_input_is_read_on_a_log_scale);
    tcase_add_loop_test(tests, periods_are_found_without_dates, 0, COUNT_OF(PERIODIC));
    tcase_add_test(tests, covariates_join_a_season_across_gaps);
    tcase_add_loop_test(tests, it_does_no_harm, 0, 6);
    tcase_add_test(tests, a_constant_stays_constant);
    tcase_add_test(tests, noise_is_called_noise);
    tcase_add_test(tests, a_short_alternation_is_no_season);
    tcase_add_test(tests, a_smooth_simulator_is_followed_closely);
    tcase_add_loop_test(tests, every_member_keeps_what_the_request_gives, 0, COUNT_OF(STEERING));
    tcase_add_test(tests, the_search_repeats_itself);
    tcase_add_test(tests, holidays_are_discounted_and_a_new_level_is_not);
}
