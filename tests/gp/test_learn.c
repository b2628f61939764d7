/* The parts of learning that need no device. tests/api has the whole. */
#include "base/random.h"
#include "gp/learn/minimise.h"
#include "gp/learn/period.h"
#include "gp/learn/space.h"
#include "gp/learn/subset.h"
#include "support/sample.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct gp_data data_of(const struct sample *sample) {
    return (struct gp_data){.n = sample->n, .d = sample->d, .p = sample->p, .x = sample->x, .y = sample->y};
}

/* rational_quadratic + rbf x periodic, on three inputs. */
START_TEST(the_prior_has_the_gradient_of_its_value) {
    enum { AXES = 13 };
    struct sample sample = sample_new(20, 3, 1, 0.1, 1);
    struct gp_data data = data_of(&sample);
    struct gp_kernel factors[] = {{.type = GP_RBF}, {.type = GP_PERIODIC, .shape.start = 0.3}};
    struct gp_kernel terms[] = {{.type = GP_RATIONAL_QUADRATIC},
                                {.type = GP_PRODUCT, .term_count = 2, .terms = factors}};
    struct gp_spec spec = {.noise = {.fixed = true, .value = 0.1}};
    struct learn_space space;
    struct error err = {0};
    ck_assert(gp_kernel_copy(&spec.kernel,
                             &(struct gp_kernel){.type = GP_SUM, .term_count = 2, .terms = terms}, &err));
    ck_assert(gp_spec_complete(&spec, &data, &err));
    ck_assert(learn_space_build(&space, &spec, &data, (struct learn_spread){1, 1}, false, &err));
    ck_assert_uint_eq(space.count, AXES);
    double u[AXES], gradient[AXES] = {0};
    struct random random = {2};
    for (size_t a = 0; a < AXES; a++)
        u[a] = 2 * random_normal(&random);
    learn_space_penalty(&space, u, gradient);
    for (size_t a = 0; a < AXES; a++) {
        u[a] += 1e-5;
        double above = learn_space_penalty(&space, u, NULL);
        u[a] -= 2e-5;
        double below = learn_space_penalty(&space, u, NULL);
        u[a] += 1e-5;
        ck_assert_double_eq_tol(gradient[a], (above - below) / 2e-5, 1e-7);
    }
    learn_space_clear(&space);
    gp_spec_clear(&spec);
    sample_clear(&sample);
}
END_TEST

static double rosenbrock(const double *x, size_t k, double *gradient) {
    double value = 0;
    memset(gradient, 0, k * sizeof *gradient);
    for (size_t i = 0; i + 1 < k; i++) {
        double off = x[i + 1] - x[i] * x[i];
        value += 100 * off * off + pow(1 - x[i], 2);
        gradient[i] += -400 * off * x[i] - 2 * (1 - x[i]);
        gradient[i + 1] += 200 * off;
    }
    return value;
}

/* Freely; with x[0] at most 0.5, where x[1] is then 0.25; and with no value where x[1] is above 1.1. */
START_TEST(the_minimiser_follows_a_curved_valley) {
    double memory[16], gradient[2], high[] = {0.5, 9};
    struct minimiser minimiser;
    struct minimiser_problem problem = {.k = 2, .high = _i == 1 ? high : NULL, .tolerance = 1e-12};
    minimiser_start(&minimiser, &problem, (double[]){-1.2, 1}, NULL, memory);
    for (const double *x; (x = minimiser_ask(&minimiser));)
        minimiser_tell(&minimiser, _i == 2 && x[1] > 1.1 ? NAN : rosenbrock(x, 2, gradient), gradient);
    ck_assert(minimiser.converged);
    ck_assert_uint_le(minimiser.evaluations, 80);
    assert_close(minimiser.x[0], _i == 1 ? 0.5 : 1, 1e-5);
    assert_close(minimiser.x[1], _i == 1 ? 0.25 : 1, 1e-5);
}
END_TEST

/* The Hessian is {{1, -1}, {-1, 2}} and the minimum is at 0. Held at x[0] = 0.2, it is at x[1] = 0.1. */
START_TEST(the_true_curvature_gives_the_minimum_in_one_step) {
    double memory[16], low[] = {0.2, -9}, inverse[] = {2, 1, 1, 1};
    struct minimiser minimiser;
    struct minimiser_problem problem = {.k = 2, .low = _i ? low : NULL, .tolerance = 1e-9};
    minimiser_start(&minimiser, &problem, (double[]){0.2, -0.5}, inverse, memory);
    for (const double *x; (x = minimiser_ask(&minimiser));)
        minimiser_tell(&minimiser, x[0] * x[0] / 2 - x[0] * x[1] + x[1] * x[1],
                       (double[]){x[0] - x[1], 2 * x[1] - x[0]});
    ck_assert(minimiser.converged && minimiser.evaluations == 2);
    ck_assert_double_eq_tol(minimiser.x[1], _i ? 0.1 : 0, 1e-15);
    assert_close(minimiser.inverse[3], _i ? 0.5 : 1, 1e-12);
}
END_TEST

static size_t close_pairs(const struct gp_data *data, double gap) {
    size_t pairs = 0;
    for (size_t i = 0; i < data->n; i++) {
        for (size_t j = 0; j < i; j++)
            pairs += fabs(data->x[i] - data->x[j]) < gap;
    }
    return pairs;
}

START_TEST(a_subset_has_its_size_and_keeps_close_pairs) {
    enum { ROWS = 100000, WANTED = 1000 };
    struct sample sample = sample_new(ROWS, 1, 1, 0.1, 3);
    struct gp_data data = data_of(&sample), subset;
    struct learn_keys keys;
    ck_assert(learn_keys_draw(&keys, &data, 0, &(struct error){0}));
    ck_assert(learn_subset(&subset, &data, keys.mixed, WANTED, &(struct error){0}));
    assert_close((double)subset.n, WANTED, 0.25);
    /* Thinning alone would leave about WANTED^2 / ROWS = 10. */
    ck_assert_uint_gt(close_pairs(&subset, 1.0 / ROWS), 300);
    learn_keys_clear(&keys);
    gp_data_clear(&subset);
    sample_clear(&sample);
}
END_TEST

/* Two cycles on a random walk: evenly spaced, then at random timestamps in no order. */
START_TEST(the_periodogram_finds_cycles_on_a_drift) {
    enum { ROWS = 3000, MOST = 4 };
    struct sample sample = sample_new(ROWS, 1, 1, 0, 4);
    struct random random = {5};
    double walk[ROWS] = {0};
    for (size_t i = 1; i < ROWS; i++)
        walk[i] = walk[i - 1] + 0.1 * random_normal(&random);
    for (size_t i = 0; i < ROWS; i++) {
        double t = _i ? ROWS * sample.x[i] : (double)i;
        sample.x[i] = 1.7e9 + t;
        sample.y[i] = walk[(size_t)t] + sin(2 * M_PI * t / 7.3) + 2 * cos(2 * M_PI * t / 52.18) +
                      0.3 * random_normal(&random);
    }
    struct gp_period periods[MOST];
    size_t count, found = 0;
    ck_assert(gp_find_periods(&(struct gp_series){ROWS, sample.x, sample.y, 1, 1}, periods, MOST, &count,
                              &(struct error){0}));
    for (size_t i = 0; i < count; i++) {
        bool real = fabs(periods[i].period - 7.3) < 0.003 || fabs(periods[i].period - 52.18) < 0.1;
        ck_assert(!real || periods[i].strength > 3 * log(ROWS));
        found += real;
    }
    ck_assert_uint_eq(found, 2);
    sample_clear(&sample);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_periodogram_finds_cycles_on_a_drift, 0, 2);
    tcase_add_test(tests, the_prior_has_the_gradient_of_its_value);
    tcase_add_loop_test(tests, the_minimiser_follows_a_curved_valley, 0, 3);
    tcase_add_loop_test(tests, the_true_curvature_gives_the_minimum_in_one_step, 0, 2);
    tcase_add_test(tests, a_subset_has_its_size_and_keeps_close_pairs);
}
