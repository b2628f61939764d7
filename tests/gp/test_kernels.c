/* The kernels that have origins, categories or angles, against formulas written out here. They are the terms
 * of one tree, since each tree costs a compilation. Also what a solver offers to approximate inference. */
#include "base/util.h"
#include "gp/kernel/angles.h"
#include "gp/posterior.h"
#include "gp/predict.h"
#include "gp/save.h"
#include "support/engine.h"
#include "support/reference.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The inputs are a time, three coordinates and a category. */
enum { D = 5, TIME = 0, KIND = 4, LEVELS = 4, N = 45, M = 12 };

static const double EPOCH = 1e3, NOISE = 0.05, TURNS[] = {0.6, -0.3, 1.1};
static const double CORRELATION[LEVELS * LEVELS] = {1,   -0.5, 0.3, 0,   -0.5, 1,    0.2, -0.4,
                                                    0.3, 0.2,  1,   0.1, 0,    -0.4, 0.1, 1};

static struct gp_parameter fixed(double value) {
    return (struct gp_parameter){.fixed = true, .value = value};
}

static struct gp_parameter *all_fixed(const double *values, size_t count) {
    struct gp_parameter *list = calloc(count + 1, sizeof *list);
    ck_assert_ptr_nonnull(list);
    for (size_t i = 0; i < count; i++)
        list[i] = fixed(values[i]);
    return list;
}

/* On `count` inputs from `first`; it has a length scale for each, or none. */
static struct gp_kernel leaf(enum gp_kernel_type type, double variance, size_t first, size_t count,
                             const double *scales) {
    return (struct gp_kernel){.type = type,
                              .variance = fixed(variance),
                              .variance_given = true,
                              .input_count = count,
                              .inputs = duplicate((size_t[]){0, 1, 2, 3, 4} + first, count * sizeof(size_t)),
                              .scale_list = scales && count > 1,
                              .scale_count = scales ? count : 0,
                              .scales = all_fixed(scales, scales ? count : 0)};
}

static struct gp_kernel tree(double slope_scale) {
    double angles[LEVELS * LEVELS];
    struct gp_kernel factors[] = {leaf(GP_RBF, 0.9, 1, 3, (double[]){0.3, 0.8, 2}),
                                  leaf(GP_CATEGORICAL, 1.1, KIND, 1, NULL)};
    factors[0].rotated = true;
    factors[0].angles =
        all_fixed((double[]){exp(TURNS[0]), exp(TURNS[1]), exp(TURNS[2])}, factors[0].angle_count = 3);
    ck_assert(gp_correlation_angles(CORRELATION, LEVELS, angles));
    factors[1].angles = all_fixed(angles, factors[1].angle_count = gp_angle_count(LEVELS));
    struct gp_kernel terms[] = {
        leaf(GP_RANDOM_WALK, 0.7, TIME, 1, NULL),
        leaf(GP_TREND, 1.3, TIME, 1, &slope_scale),
        leaf(GP_MATERN52, 0.5, 3, 2, (double[]){0.4, 1.5}),
        leaf(GP_LINEAR, 0.6, 3, 2, (double[]){0.5, 2}),
        leaf(GP_MATERN12, 0.4, 2, 3, (double[]){0.7, 0.9, 3}),
        {.type = GP_PRODUCT, .term_count = 2, .terms = duplicate(factors, sizeof factors)}};
    terms[3].centered = terms[4].manhattan = true;
    return (struct gp_kernel){
        .type = GP_SUM, .term_count = COUNT_OF(terms), .terms = duplicate(terms, sizeof terms)};
}

/* The double integral of exp(-|s - t| / l) over [0, a] x [0, b]: the inner one exactly, the outer by
 * Simpson's rule on each side of the kink at b. */
static double twice_integrated(double a, double b, double l) {
    enum { STEPS = 400 };
    double ends[] = {0, a * b > 0 && fabs(b) < fabs(a) ? b : a, a}, sum = 0;
    for (int piece = 0; piece < 2; piece++) {
        double step = (ends[piece + 1] - ends[piece]) / STEPS;
        for (int i = 0; i <= STEPS; i++) {
            double s = ends[piece] + i * step;
            double inner =
                copysign(l * expm1(-fabs(s) / l), s) - copysign(l * expm1(-fabs(s - b) / l), s - b);
            sum += (i % STEPS == 0 ? 1 : i % 2 ? 4 : 2) * inner * step / 3;
        }
    }
    return sum;
}

static void turn(double *u, double *v, double angle) {
    double along = cos(angle) * *u + sin(angle) * *v;
    *v = cos(angle) * *v - sin(angle) * *u;
    *u = along;
}

/* The training rows' times start at EPOCH, and their last coordinate runs from 0 to 1. */
static double expected_kernel(const double *a, const double *b, double slope_scale) {
    double s = a[TIME] - EPOCH, t = b[TIME] - EPOCH, differ = a[KIND] != b[KIND];
    double gap[] = {a[1] - b[1], a[2] - b[2], a[3] - b[3]};
    double r = sqrt(5 * (pow(gap[2] / 0.4, 2) + differ / (1.5 * 1.5)));
    double sum = 0.7 * (fabs(s) + fabs(t) - fabs(s - t)) / 2 + 1.3 * twice_integrated(s, t, slope_scale) +
                 0.5 * (1 + r + r * r / 3) * exp(-r) +
                 0.6 * ((a[3] - 0.5) * (b[3] - 0.5) / 0.25 + (1 - differ) / 4) +
                 0.4 * exp(-fabs(gap[1]) / 0.7 - fabs(gap[2]) / 0.9 - differ / 3);
    turn(gap, gap + 1, TURNS[0]);
    turn(gap, gap + 2, TURNS[1]);
    turn(gap + 1, gap + 2, TURNS[2]);
    double correlation =
        a[KIND] < LEVELS && b[KIND] < LEVELS ? CORRELATION[(int)(a[KIND] * LEVELS + b[KIND])] : 1 - differ;
    return sum + 0.9 * 1.1 * correlation *
                     exp(-(pow(gap[0] / 0.3, 2) + pow(gap[1] / 0.8, 2) + pow(gap[2] / 2, 2)) / 2);
}

/* With `beyond`, some come before the origin, and some have a level that the fit has not seen. */
static double *points(size_t count, bool beyond) {
    double *x = reference_random(&(struct random){beyond}, count * D);
    for (size_t i = 0; i < count; i++) {
        x[i * D + TIME] = EPOCH + (beyond ? 4 * x[i * D] - 1 : i == 5 ? 0 : 2 * x[i * D]);
        x[i * D + KIND] = (double)(i % (LEVELS + beyond));
        x[i * D + 3] = !beyond && i < 2 ? (double)i : x[i * D + 3];
    }
    return x;
}

static struct gp_data training(size_t n) {
    return (struct gp_data){
        .n = n, .d = D, .p = 1, .x = points(n, false), .y = reference_random(&(struct random){9}, n)};
}

/* With all earlier rows as neighbours, Vecchia is exact. */
static struct gp_spec spec_for(bool vecchia, double slope_scale) {
    return (struct gp_spec){.kernel = tree(slope_scale),
                            .noise = fixed(NOISE),
                            .mean = GP_MEAN_KNOWN,
                            .gradient = true,
                            .levels = duplicate((size_t[D]){[KIND] = LEVELS}, D * sizeof(size_t)),
                            .solver = vecchia ? GP_SOLVER_VECCHIA : GP_SOLVER_DENSE,
                            .neighbors = vecchia ? N : 0};
}

static struct gp_model *fit(struct gp_spec spec, size_t n) {
    struct gp_data data = training(n);
    struct gp_call call = test_call();
    struct gp_model *model = gp_fit(&call, &spec, &data);
    assert_run_ok(&call.run);
    return model;
}

static struct gp_prediction predict(struct gp_model *model, const double *x, size_t m) {
    struct gp_call call = test_call();
    struct gp_prediction out;
    gp_predict(&call, model, &(struct gp_query){.m = m, .x = x, .variance = true, .gradient = true}, &out);
    assert_run_ok(&call.run);
    return out;
}

/* The trend's closed form would lose every digit at the longest scale. */
START_TEST(the_posterior_matches_the_formulas) {
    double scale = (double[]){0.8, 1e9}[_i / 2], likelihood = 0, *x = points(M, true);
    struct gp_model *model = fit(spec_for(_i % 2, scale), N);
    double *k = reference_zeros((N + M) * N);
    for (size_t at = 0; at < (N + M) * N; at++) {
        size_t i = at / N, j = at % N;
        k[at] =
            expected_kernel(i < N ? model->data.x + i * D : x + (i - N) * D, model->data.x + j * D, scale) +
            (i == j ? NOISE : 0);
    }
    double *lower = reference_cholesky(k, N), *z = reference_solve(lower, N, model->data.y, 1, false);
    double *v = reference_solve(lower, N, k + N * N, M, false), *means = reference_product(v, z, M, 1, N);
    double *explained = reference_product(v, v, M, M, N);
    for (size_t i = 0; i < N; i++)
        likelihood -= z[i] * z[i] / 2 + log(lower[i * N + i]) + log(2 * M_PI) / 2;
    assert_close(model->log_marginal_likelihood, likelihood, 1e-9);
    struct gp_prediction out = predict(model, x, M);
    for (size_t i = 0; i < M; i++) {
        ck_assert_double_eq_tol(out.mean[i], means[i], 1e-8);
        assert_close(out.variance[i], expected_kernel(x + i * D, x + i * D, scale) - explained[i * M + i],
                     1e-8);
    }
    gp_prediction_clear(&out);
    gp_model_free(model);
    double *spent[] = {x, k, lower, z, v, means, explained};
    for (size_t i = 0; i < COUNT_OF(spent); i++)
        free(spent[i]);
}
END_TEST

START_TEST(input_gradients_match_finite_differences) {
    const double step = 0x1p-20;
    struct gp_model *model = fit(spec_for(_i, 0.8), N);
    double *x = points(M, true);
    struct gp_prediction at = predict(model, x, M);
    for (size_t j = 0; j < M * D; j++) {
        double pair[2 * D];
        for (size_t i = 0; i < 2 * D; i++)
            pair[i] = x[j / D * D + i % D] + (i % D != j % D || j % D == KIND ? 0 : i < D ? step : -step);
        struct gp_prediction near = predict(model, pair, 2);
        ck_assert_double_eq_tol(at.mean_gradient[j], (near.mean[0] - near.mean[1]) / (2 * step), 1e-6);
        ck_assert_double_eq_tol(at.variance_gradient[j], (near.variance[0] - near.variance[1]) / (2 * step),
                                1e-6);
        gp_prediction_clear(&near);
    }
    gp_prediction_clear(&at);
    gp_model_free(model);
    free(x);
}
END_TEST

static double objective(struct gp_posterior *posterior, const double *y, const double *noise,
                        struct gp_evaluation evaluation) {
    struct gp_call call = test_call();
    evaluation.restricted = true;
    if (y) { /* New rows, as the inference for other likelihoods gives them. */
        struct gp_data rows = *posterior->system.data;
        rows.y = (double *)y;
        posterior->system.noise = noise;
        posterior->new_rows = true;
        ck_assert(gp_trend_columns(&posterior->trend, &rows, posterior->columns, posterior->ordinary, NULL,
                                   &call.run.error));
    }
    ck_assert(gp_posterior_evaluate(posterior, &call.run, &evaluation) && evaluation.definite);
    return evaluation.objective;
}

/* With new targets and noise for each row; Vecchia is approximate here. */
START_TEST(the_gradient_matches_finite_differences) {
    enum { MOST = 40 };
    const double step = 1e-5;
    struct gp_call call = test_call();
    struct gp_spec spec = spec_for(_i, 0.8);
    struct gp_data data = training(N);
    double values[MOST], gradient[MOST], *y = reference_random(&(struct random){3}, 2 * N), *noise = y + N;
    spec.mean = GP_MEAN_LINEAR;
    ck_assert(gp_spec_complete(&spec, &data, &call.run.error));
    size_t count = gp_spec_parameter_count(&spec);
    for (size_t i = 0; i < count; i++)
        values[i] = gp_spec_parameter(&spec, i)->value;
    struct gp_posterior *posterior = gp_posterior_open(&call.run, &spec, &data, spec.solver, 8, 0);
    struct gp_evaluation plain = {.values = values};
    ck_assert_uint_eq(posterior->trend.terms, D); /* A category has none. */
    objective(posterior, NULL, NULL, plain);
    double renewed =
        objective(posterior, y, noise, (struct gp_evaluation){.values = values, .gradient = gradient});
    struct gp_data other = {.n = N, .d = D, .p = 1, .x = data.x, .y = y, .noise = noise};
    struct gp_posterior *fresh = gp_posterior_open(&call.run, &spec, &other, spec.solver, 8, 0);
    ck_assert(objective(fresh, NULL, NULL, plain) == renewed);
    for (size_t i = 0; i < count; i++) {
        double *varied = values + i, kept = *varied, ends[2];
        for (int side = 0; side < 2; side++) {
            *varied = kept * exp(side ? step : -step);
            ends[side] = objective(posterior, y, noise, plain);
        }
        *varied = kept;
        ck_assert_double_eq_tol(gradient[i], (ends[1] - ends[0]) / (2 * step), 1e-6);
    }
    gp_posterior_close(fresh);
    gp_posterior_close(posterior);
    gp_spec_clear(&spec);
    gp_data_clear(&data);
    free(y);
}
END_TEST

/* The first rows lack the earliest time, so the walk's origin moves; the linear kernel's stays. */
START_TEST(an_append_of_earlier_rows_equals_a_fit_of_all) {
    enum { FIRST = 5 };
    struct gp_model *all = fit(spec_for(false, 0.8), N), *part = fit(spec_for(false, 0.8), FIRST);
    struct gp_data more = gp_data_tail(&all->data, FIRST);
    struct gp_call call = test_call();
    struct gp_model *grown = gp_append(&call, part, &more, false);
    assert_run_ok(&call.run);
    ck_assert(part->spec.kernel.terms[0].origins[0] > EPOCH &&
              grown->spec.kernel.terms[0].origins[0] == EPOCH);
    assert_close(grown->log_marginal_likelihood, all->log_marginal_likelihood, 1e-12);
    gp_model_free(grown);
    gp_model_free(part);
    gp_model_free(all);
}
END_TEST

START_TEST(a_saved_model_predicts_the_same) {
    struct gp_spec spec = spec_for(false, 0.8);
    spec.mean = GP_MEAN_LINEAR;
    spec.mean_inputs = duplicate(&(size_t){2}, sizeof(size_t) * (spec.mean_input_count = 1));
    spec.kernel.terms[0].origins =
        duplicate(&(double){EPOCH - 3}, sizeof(double) * (spec.kernel.terms[0].origin_count = 1));
    spec.kernel.terms[0].origin_given = true;
    struct gp_model *model = fit(spec, N);
    struct gp_data data = training(N);
    struct error err = {0};
    struct codec written = {0};
    gp_model_save(&written, "gp", model);
    struct codec reader = codec_reader(written.out, written.size);
    struct gp_model *loaded = gp_model_load(&reader, "gp", &data, &err);
    ck_assert_msg(loaded != NULL, "%s", err.message);
    double *x = points(M, true);
    struct gp_prediction before = predict(model, x, M), after = predict(loaded, x, M);
    ck_assert_mem_eq(before.mean, after.mean, M * sizeof(double));
    ck_assert_mem_eq(before.variance, after.variance, M * sizeof(double));
    ck_assert_int_eq(loaded->spec.solver, GP_SOLVER_DENSE);
    gp_prediction_clear(&before);
    gp_prediction_clear(&after);
    gp_model_free(loaded);
    gp_model_free(model);
    free(written.out);
    free(x);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_saved_model_predicts_the_same);
    tcase_add_loop_test(tests, the_posterior_matches_the_formulas, 0, 4);
    tcase_add_loop_test(tests, input_gradients_match_finite_differences, 0, 2);
    tcase_add_loop_test(tests, the_gradient_matches_finite_differences, 0, 2);
    tcase_add_test(tests, an_append_of_earlier_rows_equals_a_fit_of_all);
}
