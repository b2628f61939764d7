/* Mixtures of transformed normals, against sums over a fine grid. */
#include "base/random.h"
#include "base/util.h"
#include "model/distribution.h"
#include "support/suite.h"

#include <math.h>

static const struct component COMPONENTS[] = {
    {.weight = 0.3, .transform = {.type = TRANSFORM_NONE}, .centre = 0.7, .deviation = 0.4},
    {.weight = 0.2, .transform = {.type = TRANSFORM_LOG}, .centre = -0.2, .deviation = 0.9},
    {.weight = 0.1, .transform = {.type = TRANSFORM_LOGIT}, .centre = 1.1, .deviation = 1.3},
    {.weight = 0.4, .transform = {TRANSFORM_BOX_COX, 0.3}, .centre = 1.5, .deviation = 0.6},
};

static const double GRID_STEP = 1.0 / 16;
enum { GRID_REACH = 160 };

static double inverse(struct transform t, double z) {
    return t.type == TRANSFORM_LOG       ? exp(z)
           : t.type == TRANSFORM_LOGIT   ? (1 + tanh(z / 2)) / 2
           : t.type == TRANSFORM_BOX_COX ? pow(fmax(1 + t.power * z, 0), 1 / t.power)
                                         : z;
}

static double mass(int i) {
    return GRID_STEP * exp(-pow(i * GRID_STEP, 2) / 2) / sqrt(2 * M_PI);
}

static double expectation(struct transform t, double centre, double deviation, double power) {
    double sum = 0;
    for (int i = -GRID_REACH; i <= GRID_REACH; i++)
        sum += mass(i) * pow(inverse(t, centre + deviation * i * GRID_STEP), power);
    return sum;
}

START_TEST(moments_match_the_grid) {
    const struct component *c = &COMPONENTS[_i];
    double mean = expectation(c->transform, c->centre, c->deviation, 1);
    struct moments moments = component_moments(c);
    assert_close(moments.mean, mean, 1e-9);
    assert_close(moments.variance, expectation(c->transform, c->centre, c->deviation, 2) - mean * mean, 1e-8);
}

START_TEST(covariances_match_the_grid) {
    const double correlation = 0.8;
    struct component a = COMPONENTS[_i], b = a;
    b.centre += 0.5;
    b.deviation *= 0.7;
    double product = 0;
    for (int i = -GRID_REACH; i <= GRID_REACH; i++)
        product += mass(i) * inverse(a.transform, a.centre + a.deviation * i * GRID_STEP) *
                   expectation(b.transform, b.centre + correlation * b.deviation * i * GRID_STEP,
                               b.deviation * sqrt(1 - correlation * correlation), 1);
    struct expansion first = component_expand(&a), second = component_expand(&b);
    assert_close(expansion_covariance(&first, &second, correlation), product - first.mean * second.mean,
                 1e-6);
}

START_TEST(the_expected_observation_has_the_quantiles_of_the_grid) {
    const double noise = 0.25, score = 1.96;
    const struct component *latent = &COMPONENTS[_i];
    struct component expected = component_of_expectation(*latent, noise);
    expected.weight = 1;
    assert_close(distribution_quantile((struct distribution){1, &expected}, score),
                 expectation(latent->transform, latent->centre + score * latent->deviation, sqrt(noise), 1),
                 latent->transform.type <= TRANSFORM_LOG ? 1e-10 : 2e-3);
}

START_TEST(quantiles_invert_the_tail_and_the_density_is_its_slope) {
    static const double probabilities[] = {1e-12, 0.025, 0.3, 0.5, 0.975, 1 - 1e-9};
    struct distribution all = {COUNT_OF(COMPONENTS), COMPONENTS};
    double p = probabilities[_i], y = distribution_quantile(all, normal_quantile(p)), step = 1e-6;
    ck_assert_double_eq_tol(distribution_above(all, y), 1 - p, 1e-15 + 1e-6 * fmin(p, 1 - p));
    if (p > 1e-3)
        assert_close(exp(distribution_log_density(all, y)),
                     (distribution_above(all, y - step) - distribution_above(all, y + step)) / (2 * step),
                     1e-5);
}

START_TEST(far_and_certain_components_have_quantiles) {
    const struct component apart[] = {
        {.weight = 0.5, .centre = -1e30, .deviation = 1},
        {.weight = 0.3, .centre = 2},
        {.weight = 0.2, .transform = {.type = TRANSFORM_LOG}, .centre = 200, .deviation = 1}};
    struct distribution all = {COUNT_OF(apart), apart};
    assert_close(distribution_quantile(all, normal_quantile(0.25)), -1e30, 1e-12);
    assert_close(distribution_quantile(all, normal_quantile(0.6)), 2, 1e-12);
    assert_close(distribution_quantile(all, normal_quantile(0.9)), exp(200), 1e-9);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, moments_match_the_grid, 0, COUNT_OF(COMPONENTS));
    tcase_add_loop_test(tests, covariances_match_the_grid, 0, COUNT_OF(COMPONENTS));
    tcase_add_loop_test(tests, the_expected_observation_has_the_quantiles_of_the_grid, 0,
                        COUNT_OF(COMPONENTS));
    tcase_add_loop_test(tests, quantiles_invert_the_tail_and_the_density_is_its_slope, 0, 6);
    tcase_add_test(tests, far_and_certain_components_have_quantiles);
}
