/* The dense batch against the ordinary dense solver, and against textbook formulas. */
#include "base/util.h"
#include "gp/batch.h"
#include "gp/predict.h"
#include "support/engine.h"
#include "support/reference.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { D = 3, MOST_VALUES = 16, MOST_ROWS = 140, POINTS = 530 };

static const size_t SIZES[] = {13, 14, 15, 16, 23, 64, MOST_ROWS};
enum { SETS = COUNT_OF(SIZES) };

static struct gp_data make_set(size_t n, bool own_noise) {
    struct random random = {n};
    struct gp_data data = {
        .n = n, .d = D, .p = 1, .x = reference_random(&random, n * D), .y = reference_random(&random, n)};
    for (size_t i = 0; i < n; i++)
        data.y[i] = 0.2 * data.y[i] + sin(4 * data.x[i * D]) + data.x[i * D + 1] + 3;
    data.noise = own_noise ? reference_random(&random, n) : NULL;
    return data;
}

/* Matern 3/2, or a tree with a product, a shape and a leaf that is not stationary. */
static struct gp_spec make_spec(bool tree, enum gp_mean mean, const struct gp_data *data) {
    struct gp_spec spec = {.mean = mean, .known_mean = 2};
    if (tree) {
        struct gp_kernel factors[] = {{.type = GP_LINEAR}, {.type = GP_RATIONAL_QUADRATIC}};
        struct gp_kernel terms[] = {
            {.type = GP_PRODUCT, .term_count = 2, .terms = duplicate(factors, sizeof factors)},
            {.type = GP_MATERN12,
             .input_count = 2,
             .inputs = duplicate((size_t[]){2, 0}, 2 * sizeof(size_t))}};
        spec.kernel =
            (struct gp_kernel){.type = GP_SUM, .term_count = 2, .terms = duplicate(terms, sizeof terms)};
    }
    struct error err = {0};
    ck_assert_msg(gp_spec_complete(&spec, data, &err), "%s", err.message);
    return spec;
}

/* One problem for each set. */
struct trial {
    struct gp_call call;
    struct gp_data sets[SETS];
    struct gp_spec spec;
    struct gp_batch *batch;
    size_t width;
    uint32_t order[SETS];
    double values[SETS * MOST_VALUES];
    struct gp_problems problems;
};

static void begin(struct trial *trial, int number) {
    bool own_noise = number == 2;
    trial->call = test_call();
    for (size_t s = 0; s < SETS; s++)
        trial->sets[s] = make_set(SIZES[s], own_noise);
    trial->spec = make_spec(number >= GP_MEANS, number % GP_MEANS, trial->sets);
    trial->width = gp_spec_parameter_count(&trial->spec);
    struct random random = {5};
    for (size_t s = 0; s < SETS; s++) {
        trial->order[s] = SETS - 1 - s;
        for (size_t i = 0; i < trial->width; i++)
            trial->values[s * trial->width + i] = 0.4 + random_uniform(&random);
        trial->values[(s + 1) * trial->width - 1] *= own_noise ? 0 : 0.05;
    }
    trial->problems = (struct gp_problems){SETS, trial->order, trial->values};
    trial->batch = gp_dense_batch.open(&trial->call.run, &trial->spec, trial->sets, SETS);
    assert_run_ok(&trial->call.run);
}

static void end(struct trial *trial) {
    assert_run_ok(&trial->call.run);
    gp_dense_batch.close(trial->batch);
    gp_spec_clear(&trial->spec);
    for (size_t s = 0; s < SETS; s++)
        gp_data_clear(&trial->sets[s]);
}

static struct gp_model *ordinary_fit(struct trial *trial, size_t problem) {
    const struct gp_data *set = &trial->sets[trial->order[problem]];
    struct gp_data data = make_set(set->n, set->noise != NULL);
    struct gp_spec spec;
    ck_assert(gp_spec_copy(&spec, &trial->spec, &data, &trial->call.run.error));
    gp_spec_fix(&spec, trial->values + problem * trial->width);
    struct gp_model *model = gp_fit(&trial->call, &spec, &data);
    assert_run_ok(&trial->call.run);
    return model;
}

START_TEST(predicts_and_leaves_out_as_the_ordinary_solver_does) {
    struct trial trial;
    begin(&trial, _i);
    double *x = reference_random(&(struct random){1}, POINTS * D);
    struct gp_points points[SETS];
    for (size_t s = 0; s < SETS; s++)
        points[s] = (struct gp_points){s == 4 ? POINTS : 3 * s, x};
    static double numbers[4][SETS * POINTS];
    struct gp_marginals predicted = {numbers[0], numbers[1]}, left_out = {numbers[2], numbers[3]};
    gp_dense_batch.predict(trial.batch, &trial.call.run, &trial.problems, points, &predicted);
    gp_dense_batch.leave_one_out(trial.batch, &trial.call.run, &trial.problems, &left_out);
    for (size_t i = 0, point = 0, row = 0; i < SETS; i++) {
        size_t m = points[trial.order[i]].m, n = SIZES[trial.order[i]];
        struct gp_model *model = ordinary_fit(&trial, i);
        struct gp_prediction prediction = {0};
        struct gp_loo loo;
        ck_assert(gp_leave_one_out(&trial.call, model, &loo));
        ck_assert_double_lt(reference_error(left_out.mean + row, loo.mean, n), 1e-9);
        ck_assert_double_lt(reference_error(left_out.variance + row, loo.variance, n), 1e-9);
        if (m > 0) {
            ck_assert(gp_predict(&trial.call, model, &(struct gp_query){.m = m, .x = x, .variance = true},
                                 &prediction));
            ck_assert_double_lt(reference_error(predicted.mean + point, prediction.mean, m), 1e-10);
            ck_assert_double_lt(reference_error(predicted.variance + point, prediction.variance, m), 1e-10);
        }
        point += m;
        row += n;
        gp_prediction_clear(&prediction);
        gp_loo_clear(&loo);
        gp_model_free(model);
    }
    free(x);
    end(&trial);
}
END_TEST

/* For a known or a constant mean. */
static double textbook_likelihood(struct gp_spec *spec, const struct gp_data *data, const double *values) {
    size_t n = data->n;
    gp_spec_fix(spec, values);
    double *k = reference_zeros(n * n), *sides = reference_zeros(2 * n);
    for (size_t i = 0; i < n * n; i++)
        k[i] = reference_kernel(&spec->kernel, data->x + i / n * D, data->x + i % n * D, D) +
               (i / n == i % n ? spec->noise.value : 0);
    for (size_t i = 0; i < n; i++)
        sides[i] = 1, sides[n + i] = data->y[i] - spec->known_mean;
    double *lower = reference_cholesky(k, n), *solved = reference_solve(lower, n, sides, 2, false);
    double *gram = reference_product(solved, solved, 2, 2, n), sum = gram[3] + n * log(2 * M_PI);
    for (size_t i = 0; i < n; i++)
        sum += 2 * log(lower[i * n + i]);
    if (spec->mean == GP_MEAN_CONSTANT)
        sum += log(gram[0]) - gram[1] * gram[1] / gram[0];
    free(k), free(sides), free(lower), free(solved), free(gram);
    return -sum / 2;
}

START_TEST(likelihood_is_the_textbook_one_and_its_gradient_its_slope) {
    const double step = 1e-5;
    struct trial trial;
    begin(&trial, _i);
    struct dev_run *run = &trial.call.run;
    double value[SETS], gradient[SETS * MOST_VALUES], up[SETS], down[SETS];
    gp_dense_batch.likelihood(trial.batch, run, &trial.problems, value, gradient);
    for (size_t s = 0; s < SETS && gp_mean_terms(trial.spec.mean, D) <= 1; s++) {
        const double *values = trial.values + s * trial.width;
        assert_close(value[s], textbook_likelihood(&trial.spec, &trial.sets[trial.order[s]], values), 1e-10);
    }
    for (size_t i = 0; i < trial.width; i++) {
        const double shifts[] = {step, -2 * step, step};
        for (size_t side = 0; side < COUNT_OF(shifts); side++) {
            for (size_t s = 0; s < SETS; s++)
                trial.values[s * trial.width + i] *= exp(shifts[side]);
            if (side < 2)
                gp_dense_batch.likelihood(trial.batch, run, &trial.problems, side ? down : up, NULL);
        }
        for (size_t s = 0; s < SETS; s++)
            ck_assert_double_eq_tol(gradient[s * trial.width + i], (up[s] - down[s]) / (2 * step), 1e-6);
    }
    end(&trial);
}
END_TEST

START_TEST(a_problem_does_not_depend_on_its_neighbours) {
    struct trial trial;
    begin(&trial, 0);
    trial.values[trial.width + 1] = trial.values[trial.width + 2] = trial.values[trial.width + 3] = 1e100;
    trial.values[2 * trial.width - 1] = 0; /* The second is singular. */
    double value[SETS], gradient[SETS * MOST_VALUES];
    gp_dense_batch.likelihood(trial.batch, &trial.call.run, &trial.problems, value, gradient);
    for (size_t s = 0; s < SETS; s++) {
        struct gp_batch *own =
            gp_dense_batch.open(&trial.call.run, &trial.spec, &trial.sets[trial.order[s]], 1);
        struct gp_problems one = {1, (uint32_t[]){0}, trial.values + s * trial.width};
        double alone, slopes[MOST_VALUES], mean[MOST_ROWS], variance[MOST_ROWS];
        ck_assert(gp_dense_batch.likelihood(own, &trial.call.run, &one, &alone, slopes));
        ck_assert(alone == value[s] && (s == 1) == (alone == -INFINITY));
        ck_assert_mem_eq(slopes, gradient + s * trial.width, trial.width * sizeof(double));
        gp_dense_batch.leave_one_out(own, &trial.call.run, &one, &(struct gp_marginals){mean, variance});
        ck_assert((s == 1) == !!isnan(mean[0]) && (s == 1) == !!isnan(variance[0]));
        gp_dense_batch.close(own);
    }
    end(&trial);
}
END_TEST

START_TEST(too_few_rows_for_the_mean_fail_only_their_own_set) {
    struct gp_call call = test_call();
    struct gp_data sets[] = {make_set(2, false), make_set(9, false)};
    struct gp_spec spec = make_spec(false, GP_MEAN_LINEAR, sets);
    struct gp_batch *batch = gp_dense_batch.open(&call.run, &spec, sets, 2);
    double value[2];
    struct gp_problems problems = {2, (uint32_t[]){0, 1}, (double[]){1, 1, 1, 1, 1, 1, 1, 1, 1, 1}};
    ck_assert(gp_dense_batch.likelihood(batch, &call.run, &problems, value, NULL));
    ck_assert(value[0] == -INFINITY && isfinite(value[1]));
    gp_dense_batch.close(batch);
    gp_spec_clear(&spec);
    gp_data_clear(&sets[0]);
    gp_data_clear(&sets[1]);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, predicts_and_leaves_out_as_the_ordinary_solver_does, 0, GP_MEANS);
    tcase_add_loop_test(tests, likelihood_is_the_textbook_one_and_its_gradient_its_slope, 0, GP_MEANS + 2);
    tcase_add_test(tests, a_problem_does_not_depend_on_its_neighbours);
    tcase_add_test(tests, too_few_rows_for_the_mean_fail_only_their_own_set);
}
