/* The numerics under /suggest, against references and differences. */
#include "base/util.h"
#include "gp/likelihood/special.h"
#include "gp/small.h"
#include "model/suggest/acquisition.h"
#include "model/suggest/criteria.h"
#include "model/suggest/suggest.h"
#include "support/engine.h"
#include "support/suite.h"

#include <stdlib.h>

enum { D = 3, MOST_ROWS = 41, POINTS = 11, MEMBERS = 3 };

static const struct study MIXED = {
    .d = D, .dimensions = {{.max = 1}, {.max = 1}, {.max = 2, .integer = true, .levels = 3}}, .count = 2};

static void draw_points(struct random *random, size_t count, double *x) {
    for (size_t i = 0; i < count * D; i++)
        x[i] = dimension_draw(&MIXED.dimensions[i % D], random_uniform(random));
}

static double covariance(const struct gp_member *member, const double *a, const double *b) {
    const double *values = member->values;
    double r = hypot(hypot((a[0] - b[0]) / values[1], (a[1] - b[1]) / values[2]), (a[2] != b[2]) / values[3]);
    if (member->spec->kernel.type == GP_RBF)
        return values[0] * exp(-r * r / 2);
    if (member->spec->kernel.type == GP_MATERN32)
        return values[0] * (1 + sqrt(3) * r) * exp(-sqrt(3) * r);
    return values[0] * (1 + sqrt(5) * r + 5 * r * r / 3) * exp(-sqrt(5) * r);
}

/* Of f(x), less f(anchor) unless that is NULL. */
static struct gp_moments posterior(const struct gp_member *member, const double *x, const double *anchor) {
    const struct gp_data *data = &member->data;
    size_t n = data->n;
    double matrix[MOST_ROWS * MOST_ROWS], k[MOST_ROWS], y[MOST_ROWS];
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++)
            matrix[i * n + j] = covariance(member, data->x + i * D, data->x + j * D);
        matrix[i * n + i] += member->values[D + 1] + data->noise[i];
        k[i] = covariance(member, x, data->x + i * D) -
               (anchor ? covariance(member, anchor, data->x + i * D) : 0);
        y[i] = data->y[i];
    }
    ck_assert(small_cholesky(matrix, n, 0));
    small_solve(matrix, n, k);
    small_solve(matrix, n, y);
    double prior = anchor ? 2 * (member->values[0] - covariance(member, x, anchor)) : member->values[0];
    return (struct gp_moments){small_dot(k, y, n), prior - small_dot(k, k, n)};
}

static void check_point(const struct gp_member *member, const double *x, const double *anchor,
                        const struct gp_slopes *out, size_t at) {
    const double step = 1e-6;
    struct gp_moments expected = posterior(member, x, anchor);
    ck_assert_double_eq_tol(out->mean[at], expected.mean, 1e-10);
    ck_assert_double_eq_tol(out->variance[at], expected.variance, 1e-10);
    for (size_t j = 0; j < 2; j++) {
        double above[D] = {x[0], x[1], x[2]}, below[D] = {x[0], x[1], x[2]};
        above[j] += step, below[j] -= step;
        struct gp_moments up = posterior(member, above, anchor), down = posterior(member, below, anchor);
        ck_assert_double_eq_tol(out->mean_gradient[at * D + j], (up.mean - down.mean) / (2 * step), 1e-6);
        ck_assert_double_eq_tol(out->variance_gradient[at * D + j],
                                (up.variance - down.variance) / (2 * step), 1e-6);
    }
    ck_assert_double_eq(out->mean_gradient[at * D + 2], 0);
}

START_TEST(members_match_a_plain_posterior) {
    static const size_t sizes[][MEMBERS] = {{1, 7, 8}, {9, MOST_ROWS, 16}};
    struct gp_call call = test_call();
    struct random random = {_i};
    struct surrogate_kernels kernels;
    ck_assert(surrogate_kernels_open(&kernels, &MIXED, &call.run.error));
    double rows[MOST_ROWS * D], y[MOST_ROWS], noise[MOST_ROWS], x[POINTS * D];
    draw_points(&random, MOST_ROWS, rows);
    draw_points(&random, POINTS, x);
    random_normals(&random, y, MOST_ROWS);
    for (size_t i = 0; i < MOST_ROWS; i++)
        noise[i] = 0.1 * random_uniform(&random);
    const double values[MEMBERS][D + 2] = {
        {1, 0.3, 0.5, 1, 0.01}, {2, 0.2, 0.9, 2, 0.1}, {0.5, 1, 0.1, 0.7, 0}};
    const size_t anchors[MEMBERS] = {0, GP_NO_ANCHOR, 7};
    struct gp_member members[MEMBERS];
    for (size_t k = 0; k < MEMBERS; k++)
        members[k] =
            (struct gp_member){&kernels.specs[k],
                               values[k],
                               {.n = sizes[_i / 2][k], .d = D, .p = 1, .x = rows, .y = y, .noise = noise}};
    double mean[MEMBERS * POINTS], variance[MEMBERS * POINTS], slopes[2][MEMBERS * POINTS * D];
    struct gp_slopes out = {mean, variance, slopes[0], slopes[1]};
    struct gp_factored *factored = gp_factored_open(&call.run, members, MEMBERS);
    assert_run_ok(&call.run);
    gp_factored_anchor(factored, &call.run, anchors);
    ck_assert(gp_factored_predict(factored, &call.run, x, POINTS, _i % 2, &out));
    for (size_t k = 0; k < MEMBERS; k++) {
        const double *anchor = _i % 2 && anchors[k] != GP_NO_ANCHOR ? rows + anchors[k] * D : NULL;
        for (size_t i = 0; i < POINTS; i++)
            check_point(&members[k], x + i * D, anchor, &out, k * POINTS + i);
        ck_assert_double_eq_tol(gp_factored_fitted(factored, k, 0), posterior(&members[k], rows, NULL).mean,
                                1e-10);
    }
    gp_factored_close(factored);
    surrogate_kernels_clear(&kernels);
}
END_TEST

START_TEST(a_singular_member_gets_jitter) {
    struct gp_call call = test_call();
    struct surrogate_kernels kernels;
    ck_assert(surrogate_kernels_open(&kernels, &MIXED, &call.run.error));
    double rows[2 * D] = {0}, mean, variance;
    struct gp_member member = {
        kernels.specs, (double[]){1, 1, 1, 1, 0}, {.n = 2, .d = D, .p = 1, .x = rows, .y = (double[]){3, 3}}};
    struct gp_factored *factored = gp_factored_open(&call.run, &member, 1);
    assert_run_ok(&call.run);
    gp_factored_predict(factored, &call.run, rows, 1, false,
                        &(struct gp_slopes){&mean, &variance, NULL, NULL});
    ck_assert_double_eq_tol(mean, 3, 1e-6);
    ck_assert_double_lt(variance, 1e-9);
    gp_factored_close(factored);
    surrogate_kernels_clear(&kernels);
}
END_TEST

/* The logarithm of the integral of gain^power over the density of a gain, by the midpoint rule. */
static double log_integral(double mean, double deviation, int power) {
    enum { NODES = 40000 };
    double t = mean / deviation, step = (t > 1 ? 40 / t : 12 - t) / NODES, sum = 0;
    for (size_t i = 0; i < NODES; i++) {
        double u = ((double)i + 0.5) * step;
        sum += step * pow(deviation * u, power) * exp(-u * t - u * u / 2);
    }
    return log(sum) + log_normal_density(t, 1);
}

START_TEST(criteria_are_accurate_far_into_the_tail) {
    static const double scores[] = {-8, -1, 0, 2, 10, 24.9, 25.1, 100, 3000};
    const double variance = 0.09, step = 1e-6, mean = scores[_i] * sqrt(variance);
    for (int power = 0; power < 2; power++) {
        struct criterion (*f)(double, double) = power ? log_improvement : log_probability;
        struct criterion at = f(mean, variance);
        ck_assert_double_eq_tol(at.value, log_integral(mean, sqrt(variance), power), 1e-6);
        ck_assert_double_eq_tol(
            at.by_mean, (f(mean + step, variance).value - f(mean - step, variance).value) / (2 * step),
            1e-5 * (1 + fabs(at.by_mean)));
        ck_assert_double_eq_tol(
            at.by_variance, (f(mean, variance + step).value - f(mean, variance - step).value) / (2 * step),
            1e-5 * (1 + fabs(at.by_variance)));
    }
}
END_TEST

START_TEST(a_warp_is_standard_and_has_an_inverse_and_a_slope) {
    static const double reaches[] = {0, 1, 0.1, -1}, sorted[] = {-3, -3, -2, 0, 5, 400};
    struct warp warp = warp_for(sorted, COUNT_OF(sorted), reaches[_i]);
    double sum = 0, squares = 0;
    for (size_t i = 0; i < COUNT_OF(sorted); i++) {
        sum += warp_forward(&warp, sorted[i]);
        squares += pow(warp_forward(&warp, sorted[i]), 2);
    }
    ck_assert_double_eq_tol(sum, 0, 1e-12);
    ck_assert_double_eq_tol(squares, 6, 1e-12);
    for (int y = -50; y < 1000; y += 49)
        ck_assert_double_eq_tol(warp_inverse(&warp, warp_forward(&warp, y)), y, 1e-9);
    assert_close(exp(warp_log_slope(&warp, 1)),
                 (warp_forward(&warp, 1.0001) - warp_forward(&warp, 0.9999)) / 2e-4, 1e-6);
}
END_TEST

static bool pause_until(void *context) {
    return --*(int *)context > 0;
}

START_TEST(a_long_batch_pauses_and_can_be_cancelled) {
    enum { N = 400 };
    static double rows[N * D], results[N];
    static enum trial_state states[N];
    struct random random = {7};
    draw_points(&random, N, rows);
    random_normals(&random, results, N);
    struct study study = MIXED;
    study.count = STUDY_MAX_COUNT, study.n = N, study.x = rows, study.results = results,
    study.states = states;
    int pauses = 1 + 2 * _i;
    struct gp_call call = gp_call_begin(test_engine(), pause_until, &pauses);
    struct suggestions out;
    ck_assert(!suggest(&call, &study, &out));
    ck_assert_int_eq(call.run.error.kind, ERROR_CANCELLED);
    ck_assert_int_eq(pauses, 0);
    free(out.x);
}
END_TEST

/* With a band for a constraint, failures and pending trials, so that every kind of term is there. */
START_TEST(the_worth_has_the_gradient_of_its_differences) {
    enum { N = 24 };
    struct random random = {5};
    double rows[N * D], results[N][2], x[POINTS * D], scores[POINTS], gradients[POINTS * D], moved[2][POINTS];
    enum trial_state states[N];
    draw_points(&random, N, rows);
    draw_points(&random, POINTS, x);
    for (size_t i = 0; i < N; i++) {
        results[i][0] = sin(6 * rows[i * D]) + rows[i * D + 2] + 0.2 * random_normal(&random);
        results[i][1] = rows[i * D + 1] + 0.2 * random_normal(&random);
        states[i] = i % 8 == 0 ? TRIAL_PENDING : i % 8 == 1 ? TRIAL_FAILED : TRIAL_DONE;
    }
    struct study study = MIXED;
    study.goal = _i, study.n = N, study.x = rows, study.results = *results, study.states = states;
    study.constraints[study.constraint_count++] = (struct constraint){0.2, 0.7};
    struct gp_call call = test_call();
    struct evidence evidence;
    struct surrogate_kernels kernels;
    static struct acquisition acquisition;
    ck_assert(evidence_gather(&evidence, &study) &&
              surrogate_kernels_open(&kernels, &study, &call.run.error));
    ck_assert(acquisition_open(&acquisition, &call, &study, &evidence, &kernels));
    ck_assert(acquisition_begin(&acquisition, &call.run));
    ck_assert(acquisition_score(&acquisition, &call.run, x, POINTS, scores, gradients));
    for (size_t j = 0; j < 2; j++) {
        for (size_t side = 0; side < 2; side++) {
            for (size_t i = 0; i < POINTS; i++)
                x[i * D + j] += side ? -2e-5 : 1e-5;
            ck_assert(acquisition_score(&acquisition, &call.run, x, POINTS, moved[side], NULL));
        }
        for (size_t i = 0; i < POINTS; i++) {
            double slope = gradients[i * D + j];
            ck_assert_double_eq_tol(slope, (moved[0][i] - moved[1][i]) / 2e-5, 1e-4 * (1 + fabs(slope)));
            x[i * D + j] += 1e-5;
        }
    }
    acquisition_close(&acquisition);
    surrogate_kernels_clear(&kernels);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, members_match_a_plain_posterior, 0, 4);
    tcase_add_loop_test(tests, a_long_batch_pauses_and_can_be_cancelled, 0, 3);
    tcase_add_test(tests, a_singular_member_gets_jitter);
    tcase_add_loop_test(tests, criteria_are_accurate_far_into_the_tail, 0, 9);
    tcase_add_loop_test(tests, a_warp_is_standard_and_has_an_inverse_and_a_slope, 0, 4);
    tcase_add_loop_test(tests, the_worth_has_the_gradient_of_its_differences, 0, STUDY_GOALS);
}
