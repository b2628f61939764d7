/* The likelihoods' distributions against brute force, and inference against sampling and finite differences.
 */
#include "base/util.h"
#include "gp/likelihood/special.h"
#include "gp/predict.h"
#include "support/engine.h"
#include "support/suite.h"

#include <stdlib.h>

/* Written from the textbook forms. */
static double density_given_f(enum gp_likelihood_type type, const struct gp_outcome *o, double y, double f) {
    double mean = exp(f), size = 1 / o->shape, half = o->shape / 2;
    switch (type) {
    case GP_BERNOULLI:
        return 1 / (1 + exp(y > 0 ? -f : f));
    case GP_POISSON:
        return exp(y * f - mean - log_gamma(y + 1));
    case GP_NEGATIVE_BINOMIAL:
        return exp(log_gamma(y + size) - log_gamma(size) - log_gamma(y + 1) + y * log(mean / (mean + size)) +
                   size * log(size / (mean + size)));
    default:
        return exp(log_gamma(half + 0.5) - log_gamma(half)) / sqrt(M_PI * o->shape * o->noise) *
               pow(1 + (y - f) * (y - f) / (o->shape * o->noise), -half - 0.5);
    }
}

static double density_by_brute_force(enum gp_likelihood_type type, const struct gp_outcome *o, double y) {
    enum { HALF = 3000 };
    double sum = 0, step = 12.0 / HALF;
    for (int i = -HALF; i <= HALF; i++)
        sum += step * normal_density(i * step) *
               density_given_f(type, o, y, o->latent.mean + i * step * sqrt(o->latent.variance));
    return sum;
}

static const struct {
    enum gp_likelihood_type type;
    struct gp_outcome outcome;
    double y;
} OUTCOMES[] = {
    {GP_BERNOULLI, {{0.7, 0.3}, 0, 0}, 0},
    {GP_BERNOULLI, {{-12, 200}, 0, 0}, 0},
    {GP_POISSON, {{-1, 9}, 0, 0}, 0},
    {GP_POISSON, {{1.5, 1e-8}, 0, 0}, 7},
    {GP_POISSON, {{5, 0.5}, 0, 0}, 120},
    {GP_NEGATIVE_BINOMIAL, {{2, 0.02}, 0, 8}, 3},
    {GP_NEGATIVE_BINOMIAL, {{3, 2}, 0, 0.01}, 60},
    {GP_STUDENT_T, {{1, 0.5}, 0.1, 2.1}, 2},
    {GP_STUDENT_T, {{1, 0}, 0.1, 4}, -1e7},
    {GP_STUDENT_T, {{1, 0.01}, 3, 80}, 5},
};

START_TEST(densities_and_tails_match_brute_force) {
    enum gp_likelihood_type type = OUTCOMES[_i].type;
    const struct gp_likelihood_kind *kind = gp_likelihood_kinds[type];
    const struct gp_outcome *outcome = &OUTCOMES[_i].outcome;
    double y = OUTCOMES[_i].y, density = density_by_brute_force(type, outcome, y);
    assert_close(exp(kind->log_density(outcome, y)), density, 1e-5);
    struct gp_tail below = kind->tail(outcome, y, -1), above = kind->tail(outcome, y, 1);
    assert_close(below.probability + above.probability, 1, 1e-6);
    if (kind->support == GP_REALS) {
        double step = 1e-4 * fabs(y);
        assert_close(below.density, density, 1e-5);
        assert_close(kind->tail(outcome, y + step, -1).probability -
                         kind->tail(outcome, y - step, -1).probability,
                     2 * step * density, 1e-4);
        return;
    }
    double sum = 0;
    for (int k = 0; k <= (int)y; k++)
        sum += density_by_brute_force(type, outcome, k);
    assert_close(below.probability, sum, 1e-5);
}
END_TEST

START_TEST(draws_follow_the_tails) {
    enum { DRAWS = 20000 };
    const struct gp_likelihood_kind *kind = gp_likelihood_kinds[OUTCOMES[_i].type];
    const struct gp_outcome *outcome = &OUTCOMES[_i].outcome;
    struct random random = {1};
    double above = 0, expected = kind->tail(outcome, OUTCOMES[_i].y, 1).probability;
    for (size_t i = 0; i < DRAWS; i++) {
        double f = outcome->latent.mean + sqrt(outcome->latent.variance) * random_normal(&random);
        above += kind->draw(outcome, f, &random) > OUTCOMES[_i].y;
    }
    ck_assert_double_eq_tol(above / DRAWS, expected,
                            4 * sqrt(fabs(expected * (1 - expected)) / DRAWS) + 1e-6);
}
END_TEST

/* The kernel's variance and length scale, then the likelihood's parameters. */
static const double VALUES[GP_LIKELIHOODS][2 + GP_MAX_LIKELIHOOD_PARAMETERS] = {
    [GP_HETEROSCEDASTIC] = {1.5, 0.4, 0.2, 1.2, 0.7},
    [GP_STUDENT_T] = {1.5, 0.4, 0.2, 4},
    [GP_BERNOULLI] = {3, 0.4},
    [GP_POISSON] = {1.5, 0.4},
    [GP_NEGATIVE_BINOMIAL] = {1.5, 0.4, 0.3},
};

static struct gp_outcome outcome_of(enum gp_likelihood_type type) {
    return gp_outcome_at(gp_likelihood_kinds[type], VALUES[type] + 2, (struct gp_moments){0, 0});
}

static struct gp_model *fit(enum gp_likelihood_type type, const double *values, size_t n,
                            struct gp_spec spec) {
    struct gp_data data = {.n = n, .d = 1, .p = 1, .x = new_doubles(n), .y = new_doubles(n)};
    struct gp_outcome outcome = outcome_of(type);
    struct random random = {7};
    for (size_t i = 0; i < n; i++) {
        data.x[i] = random_uniform(&random);
        data.y[i] = gp_likelihood_kinds[type]->draw(&outcome, 0.5 + sin(6 * data.x[i]), &random);
    }
    struct gp_call call = test_call();
    spec.likelihood = type;
    ck_assert(gp_spec_complete(&spec, &data, &call.run.error));
    gp_spec_fix(&spec, values);
    struct gp_model *model = gp_fit(&call, &spec, &data);
    assert_run_ok(&call.run);
    return model;
}

static struct gp_moments latent_at(struct gp_model *model, double x) {
    struct gp_call call = test_call();
    struct gp_prediction out;
    ck_assert(gp_predict(&call, model, &(struct gp_query){.m = 1, .x = &x, .variance = true}, &out));
    struct gp_moments latent = {out.mean[0], out.variance[0]};
    gp_prediction_clear(&out);
    return latent;
}

/* The reference weighs draws from the prior by their likelihood. */
START_TEST(the_posterior_and_the_evidence_match_sampling) {
    enum { ROWS = 5, DRAWS = 100000 };
    enum gp_likelihood_type type = (enum gp_likelihood_type)_i;
    struct gp_model *model = fit(type, VALUES[type], ROWS, (struct gp_spec){.mean = GP_MEAN_KNOWN});
    const double *x = model->data.x;
    double lower[ROWS][ROWS], normals[ROWS], mass = 0, first = 0, second = 0;
    for (size_t i = 0; i < ROWS; i++) {
        for (size_t j = 0; j <= i; j++) {
            double r = sqrt(3) * fabs(x[i] - x[j]) / VALUES[type][1], k = VALUES[type][0] * (1 + r) * exp(-r);
            for (size_t c = 0; c < j; c++)
                k -= lower[i][c] * lower[j][c];
            lower[i][j] = i == j ? sqrt(k) : k / lower[j][j];
        }
    }
    struct gp_outcome outcome = outcome_of(type);
    struct random random = {3};
    for (size_t draw = 0; draw < DRAWS; draw++) {
        double weight = 1.0 / DRAWS, f = 0;
        random_normals(&random, normals, ROWS);
        for (size_t i = 0; i < ROWS; i++) {
            f = 0;
            for (size_t j = 0; j <= i; j++)
                f += lower[i][j] * normals[j];
            weight *= density_given_f(type, &outcome, model->data.y[i], f);
        }
        mass += weight;
        first += weight * f;
        second += weight * f * f;
    }
    double mean = first / mass, deviation = sqrt(second / mass - mean * mean);
    struct gp_moments latent = latent_at(model, x[ROWS - 1]);
    bool bound = type == GP_STUDENT_T;
    ck_assert_double_eq_tol(latent.mean, mean, (bound ? 0.15 : 0.03) * deviation);
    assert_close(sqrt(latent.variance), deviation, bound ? 0.2 : 0.03);
    ck_assert_double_eq_tol(model->log_marginal_likelihood, log(mass) - (bound ? 0.3 : 0),
                            bound ? 0.3 : 0.04);
    gp_model_free(model);
}
END_TEST

START_TEST(gradients_match_finite_differences) {
    enum { ROWS = 40 };
    static const double STEP = 1e-3;
    enum gp_likelihood_type type = (enum gp_likelihood_type)_i;
    const struct gp_spec spec = {.gradient = true, .mean = GP_MEAN_LINEAR, .solver = GP_SOLVER_DENSE};
    struct gp_model *model = fit(type, VALUES[type], ROWS, spec);
    for (size_t i = 0; i < gp_spec_parameter_count(&model->spec); i++) {
        double slope = 0;
        for (int side = -1; side <= 1; side += 2) {
            double values[COUNT_OF(VALUES[0])];
            for (size_t j = 0; j < COUNT_OF(values); j++)
                values[j] = VALUES[type][j] * (j == i ? exp(side * STEP) : 1);
            struct gp_model *moved = fit(type, values, ROWS, spec);
            slope += side * moved->log_marginal_likelihood / (2 * STEP);
            gp_model_free(moved);
        }
        ck_assert_double_eq_tol(model->gradient[i], slope, 1e-3);
    }
    gp_model_free(model);
}
END_TEST

START_TEST(the_solvers_agree) {
    enum { ROWS = 150 };
    enum gp_likelihood_type type = (enum gp_likelihood_type)_i;
    struct gp_model *dense = fit(type, VALUES[type], ROWS, (struct gp_spec){.solver = GP_SOLVER_DENSE});
    struct gp_moments expected = latent_at(dense, 0.3);
    static const enum gp_solver_type OTHERS[] = {GP_SOLVER_STATE_SPACE, GP_SOLVER_VECCHIA};
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++) {
        struct gp_model *model = fit(type, VALUES[type], ROWS, (struct gp_spec){.solver = OTHERS[i]});
        struct gp_moments latent = latent_at(model, 0.3);
        double tolerance = OTHERS[i] == GP_SOLVER_VECCHIA ? 0.1 : 1e-6;
        ck_assert_double_eq_tol(latent.mean, expected.mean, tolerance * sqrt(expected.variance));
        assert_close(latent.variance, expected.variance, tolerance);
        ck_assert_double_eq_tol(model->log_marginal_likelihood, dense->log_marginal_likelihood,
                                10 * tolerance);
        gp_model_free(model);
    }
    gp_model_free(dense);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, densities_and_tails_match_brute_force, 0, COUNT_OF(OUTCOMES));
    tcase_add_loop_test(tests, draws_follow_the_tails, 0, COUNT_OF(OUTCOMES));
    tcase_add_loop_test(tests, the_posterior_and_the_evidence_match_sampling, GP_STUDENT_T, GP_LIKELIHOODS);
    tcase_add_loop_test(tests, gradients_match_finite_differences, GP_HETEROSCEDASTIC, GP_LIKELIHOODS);
    tcase_add_loop_test(tests, the_solvers_agree, GP_HETEROSCEDASTIC, GP_LIKELIHOODS);
}
