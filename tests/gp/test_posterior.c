/* The exact model against textbook formulas on dense matrices, for each kernel and mean. */
#include "base/util.h"
#include "gp/predict.h"
#include "support/engine.h"
#include "support/reference.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { D = 3, P = 2, N = 203, KERNELS = 9 };

static const double MULTIPLIERS[P] = {1, 2.5};

static struct gp_parameter fixed(double value) {
    return (struct gp_parameter){.fixed = true, .value = value};
}

static struct gp_kernel leaf(enum gp_kernel_type type, size_t scales) {
    struct gp_kernel kernel = {
        .type = type, .variance = fixed(1.3), .shape = fixed(0.7), .scale_count = scales};
    kernel.scale_list = scales > 1;
    kernel.scales = calloc(D, sizeof *kernel.scales);
    ck_assert_ptr_nonnull(kernel.scales);
    for (size_t j = 0; j < scales; j++)
        kernel.scales[j] = fixed(0.6 + 0.3 * (double)j);
    return kernel;
}

static struct gp_kernel on_inputs(struct gp_kernel kernel, size_t a, size_t b) {
    kernel.input_count = 2;
    kernel.inputs = duplicate((size_t[]){a, b}, 2 * sizeof(size_t));
    return kernel;
}

static struct gp_kernel both(enum gp_kernel_type type, struct gp_kernel a, struct gp_kernel b) {
    return (struct gp_kernel){
        .type = type, .term_count = 2, .terms = duplicate((struct gp_kernel[]){a, b}, 2 * sizeof a)};
}

static struct gp_kernel sum_of_pairs(void) {
    struct gp_kernel terms[5];
    for (size_t t = 0; t < COUNT_OF(terms); t++) {
        terms[t] = on_inputs(leaf(GP_MATERN52, 1 + t % 2), t % D, (t + 1) % D);
        terms[t].variance = fixed(0.2 + 0.1 * (double)t);
    }
    return (struct gp_kernel){
        .type = GP_SUM, .term_count = COUNT_OF(terms), .terms = duplicate(terms, sizeof terms)};
}

/* Each type by itself, a nest of them, and last a long sum, which compiles to a loop. */
static struct gp_kernel kernel_number(int number) {
    if (number <= GP_LINEAR)
        return leaf(number, number == GP_LINEAR ? 0 : number % 2 ? 1 : D);
    if (number == KERNELS - 1)
        return sum_of_pairs();
    struct gp_kernel globe = on_inputs(leaf(GP_MATERN32, 1), 2, 0);
    globe.geographic = true;
    globe.scales[0] = fixed(90);
    return both(
        GP_SUM,
        both(GP_PRODUCT, globe, both(GP_SUM, leaf(GP_LINEAR, 0), on_inputs(leaf(GP_PERIODIC, 2), 1, 2))),
        leaf(GP_RBF, D));
}

static struct gp_model *fit(int number, size_t n, size_t nudged, double factor) {
    struct random random = {7};
    struct gp_data data = {
        .n = n, .d = D, .p = P, .x = reference_random(&random, N * D), .y = reference_random(&random, N * P)};
    memcpy(data.x + D, data.x, D * sizeof(double)); /* a replicate */
    for (size_t i = 0; i < N * P; i++)
        data.y[i] = 0.2 * data.y[i] + sin(4 * data.x[i / P * D + i % P]) + 3;
    struct gp_spec spec = {
        .kernel = kernel_number(number), .noise = fixed(0.05), .mean = number % GP_MEANS, .known_mean = 2};
    spec.gradient = true;
    spec.output_variance = duplicate(MULTIPLIERS, sizeof MULTIPLIERS);
    if (number == GP_RBF)
        data.noise = reference_random(&random, N);
    gp_spec_parameter(&spec, nudged)->value *= factor;
    struct gp_call call = test_call();
    struct gp_model *model = gp_fit(&call, &spec, &data);
    assert_run_ok(&call.run);
    return model;
}

static void plain_basis(const struct gp_model *model, const double *x, double *basis, size_t stride) {
    double all[] = {1,           x[0],        x[1],        x[2],        x[0] * x[0],
                    x[0] * x[1], x[0] * x[2], x[1] * x[1], x[1] * x[2], x[2] * x[2]};
    for (size_t t = 0; t < gp_mean_terms(model->spec.mean, D); t++)
        basis[t * stride] = all[t];
}

static double *covariances(const struct gp_model *model, const double *a, size_t rows, const double *b,
                           size_t columns) {
    double *k = reference_zeros(rows * columns);
    for (size_t i = 0; i < rows * columns; i++)
        k[i] = reference_kernel(&model->spec.kernel, a + i / columns * D, b + i % columns * D, D);
    return k;
}

struct expected {
    double likelihood, *coefficients, *mean, *covariance;
};

/* Universal kriging from the first n rows, for output k, as Rasmussen and Williams give it in section 2.7. */
static struct expected textbook(const struct gp_model *model, size_t n, size_t k, const double *x, size_t m) {
    const struct gp_data *data = &model->data;
    size_t q = gp_mean_terms(model->spec.mean, D);
    double known = q ? 0 : model->spec.known_mean, s = MULTIPLIERS[k];
    double *matrix = covariances(model, data->x, n, data->x, n), *columns = reference_zeros((q + 1) * n);
    for (size_t i = 0; i < n; i++) {
        matrix[i * n + i] += data->noise ? data->noise[i] : model->spec.noise.value;
        plain_basis(model, data->x + i * D, columns + i, n);
        columns[q * n + i] = data->y[i * P + k] - known;
    }
    double *lower = reference_cholesky(matrix, n), *z = reference_solve(lower, n, columns, q + 1, false),
           *rest = z + q * n;
    double *normal = reference_product(z, z, q, q, n), *root = reference_cholesky(normal, q);
    double *right = reference_product(rest, z, 1, q, n), *half = reference_solve(root, q, right, 1, false);
    struct expected e = {.coefficients = reference_solve(root, q, half, 1, true)};
    for (size_t i = 0; i < n; i++) {
        for (size_t t = 0; t < q; t++)
            rest[i] -= z[t * n + i] * e.coefficients[t];
        e.likelihood -= rest[i] * rest[i] / s / 2 + log(lower[i * n + i]) + log(2 * M_PI * s) / 2;
    }
    double *cross = covariances(model, x, m, data->x, n), *v = reference_solve(lower, n, cross, m, false);
    double *gap = reference_product(v, z, m, q, n), basis[10];
    e.mean = reference_product(v, rest, m, 1, n);
    for (size_t i = 0; i < m; i++) {
        plain_basis(model, x + i * D, basis, 1);
        e.mean[i] += known;
        for (size_t t = 0; t < q; t++) {
            e.mean[i] += basis[t] * e.coefficients[t];
            gap[i * q + t] -= basis[t];
        }
    }
    double *u = reference_solve(root, q, gap, m, false);
    double *less = reference_product(v, v, m, m, n), *more = reference_product(u, u, m, m, q);
    e.covariance = covariances(model, x, m, x, m);
    for (size_t i = 0; i < m * m; i++)
        e.covariance[i] = s * (e.covariance[i] - less[i] + more[i]);
    double *spent[] = {matrix, columns, lower, z, normal, root, right, half, cross, v, gap, u, less, more};
    for (size_t i = 0; i < COUNT_OF(spent); i++)
        free(spent[i]);
    return e;
}

static void forget(struct expected *e) {
    free(e->coefficients);
    free(e->mean);
    free(e->covariance);
}

static struct gp_prediction predict(struct gp_model *model, struct gp_query query) {
    struct gp_call call = test_call();
    struct gp_prediction out;
    gp_predict(&call, model, &query, &out);
    assert_run_ok(&call.run);
    return out;
}

START_TEST(the_posterior_matches_the_textbook) {
    enum { M = 300 };
    struct gp_model *model = fit(_i, N, 0, 1);
    double *x = reference_random(&(struct random){3}, M * D), likelihood = 0;
    struct gp_prediction few = predict(model, (struct gp_query){.m = 3, .x = x, .variance = true});
    struct gp_prediction means = predict(model, (struct gp_query){.m = M, .x = x});
    struct gp_prediction all =
        predict(model, (struct gp_query){.m = M, .x = x, .variance = true, .covariance = true});
    for (size_t k = 0; k < P; k++) {
        struct expected e = textbook(model, N, k, x, M);
        likelihood += e.likelihood;
        for (size_t t = 0; t < gp_mean_terms(model->spec.mean, D); t++)
            ck_assert_double_eq_tol(model->mean_coefficients[t * P + k], e.coefficients[t], 1e-8);
        double worst = 0;
        for (size_t i = 0; i < M * M; i++)
            worst += fabs(all.covariance[i * P + k] - e.covariance[i]);
        ck_assert_double_le(worst / M / M, 1e-12);
        for (size_t i = 0; i < M; i++) {
            assert_close(means.mean[i * P + k], e.mean[i], 1e-10);
            assert_close((i < 3 ? few : all).mean[i * P + k], e.mean[i], 1e-10);
            assert_close((i < 3 ? few : all).variance[i * P + k], e.covariance[i * M + i], 1e-9);
        }
        forget(&e);
    }
    assert_close(model->log_marginal_likelihood, likelihood, 1e-10);
    gp_prediction_clear(&few);
    gp_prediction_clear(&means);
    gp_prediction_clear(&all);
    free(x);
    gp_model_free(model);
}
END_TEST

START_TEST(the_likelihood_gradient_matches_finite_differences) {
    const double step = 1e-6;
    struct gp_model *model = fit(_i, N, 0, 1);
    for (size_t i = 0; i < gp_spec_parameter_count(&model->spec); i++) {
        struct gp_model *up = fit(_i, N, i, exp(step)), *down = fit(_i, N, i, exp(-step));
        double slope = (up->log_marginal_likelihood - down->log_marginal_likelihood) / (2 * step);
        ck_assert_double_eq_tol(model->gradient[i], slope, 1e-4 + 1e-6 * fabs(slope));
        gp_model_free(up);
        gp_model_free(down);
    }
    gp_model_free(model);
}
END_TEST

START_TEST(input_gradients_match_finite_differences) {
    enum { M = 11 };
    const double step = 1e-6;
    struct gp_model *model = fit(_i, N, 0, 1);
    double *x = reference_random(&(struct random){4}, M * D);
    struct gp_prediction at =
        predict(model, (struct gp_query){.m = M, .x = x, .variance = true, .gradient = true});
    for (size_t j = 0; j < M * D; j++) {
        double pair[2][D];
        for (size_t i = 0; i < 2 * D; i++)
            pair[i / D][i % D] = x[j / D * D + i % D] + (i % D != j % D ? 0 : i < D ? step : -step);
        struct gp_prediction near = predict(model, (struct gp_query){.m = 2, .x = pair[0], .variance = true});
        for (size_t k = 0; k < P; k++) {
            ck_assert_double_eq_tol(at.mean_gradient[j * P + k],
                                    (near.mean[k] - near.mean[P + k]) / (2 * step), 1e-5);
            ck_assert_double_eq_tol(at.variance_gradient[j * P + k],
                                    (near.variance[k] - near.variance[P + k]) / (2 * step), 1e-5);
        }
        gp_prediction_clear(&near);
    }
    gp_prediction_clear(&at);
    free(x);
    gp_model_free(model);
}
END_TEST

START_TEST(leaving_the_last_row_out_equals_never_having_it) {
    struct gp_model *model = fit(_i, N, 0, 1);
    struct gp_call call = test_call();
    struct gp_loo loo;
    gp_leave_one_out(&call, model, &loo);
    assert_run_ok(&call.run);
    double noise = model->data.noise ? model->data.noise[N - 1] : model->spec.noise.value;
    for (size_t k = 0; k < P; k++) {
        struct expected e = textbook(model, N - 1, k, model->data.x + (N - 1) * D, 1);
        assert_close(loo.mean[(N - 1) * P + k], e.mean[0], 1e-9);
        assert_close(loo.variance[(N - 1) * P + k], e.covariance[0] + MULTIPLIERS[k] * noise, 1e-9);
        forget(&e);
    }
    gp_loo_clear(&loo);
    gp_model_free(model);
}
END_TEST

START_TEST(appending_equals_fitting_all) {
    enum { FIRST = 140 };
    struct gp_model *all = fit(_i, N, 0, 1), *part = fit(_i, FIRST, 0, 1);
    const struct gp_data *data = &all->data;
    struct gp_data more = {
        N - FIRST, D,   P, data->x + FIRST * D, data->y + FIRST * P, data->noise ? data->noise + FIRST : NULL,
        NULL,      NULL};
    struct gp_call call = test_call();
    struct gp_model *grown = gp_append(&call, part, &more, false);
    assert_run_ok(&call.run);
    assert_close(grown->log_marginal_likelihood, all->log_marginal_likelihood, 1e-12);
    gp_model_free(grown);
    gp_model_free(part);
    gp_model_free(all);
}
END_TEST

START_TEST(samples_have_the_posterior_moments) {
    enum { M = 3, DRAWS = 20000 };
    struct gp_model *model = fit(GP_MATERN12, 12, 0, 1);
    const double x[M * D] = {2, 0, 0, 2, 0, 0, 1.5, 0.5, 0}; /* One point is there twice: it is singular. */
    struct gp_query query = {
        .m = M, .x = x, .covariance = true, .samples = DRAWS, .seed = 5, .include_noise = _i};
    struct gp_prediction out = predict(model, query), again = predict(model, query);
    ck_assert_mem_eq(out.samples, again.samples, sizeof(double) * DRAWS * M * P);
    for (size_t a = 0; a < M * P; a++) {
        for (size_t b = 0; b < M * P; b++) {
            double sum = 0, expected = a % P == b % P ? out.covariance[(a / P * M + b / P) * P + a % P] : 0;
            for (const double *draw = out.samples; draw < out.samples + DRAWS * M * P; draw += M * P)
                sum += (draw[a] - out.mean[a]) * (draw[b] - out.mean[b]);
            ck_assert_double_eq_tol(sum / DRAWS, expected, 0.03 * out.covariance[P - 1]);
        }
    }
    ck_assert_int_eq(fabs(out.samples[0] - out.samples[P]) < 1e-4, !_i);
    gp_prediction_clear(&out);
    gp_prediction_clear(&again);
    gp_model_free(model);
}
END_TEST

/* At more points than the host takes, and more draws than the device takes at once. */
START_TEST(late_samples_have_the_posterior_covariance) {
    enum { M = 17, DRAWS = 80000, LAST = 10000 };
    struct gp_model *model = fit(GP_MATERN12, 12, 0, 1);
    double *x = reference_random(&(struct random){6}, M * D);
    struct gp_prediction out =
        predict(model, (struct gp_query){.m = M, .x = x, .covariance = true, .samples = DRAWS});
    for (size_t a = 0; a < M; a++) {
        for (size_t b = 0; b <= a; b++) {
            double sum = 0, size = sqrt(out.covariance[(a * M + a) * P] * out.covariance[(b * M + b) * P]);
            for (size_t draw = DRAWS - LAST; draw < DRAWS; draw++)
                sum += (out.samples[(draw * M + a) * P] - out.mean[a * P]) *
                       (out.samples[(draw * M + b) * P] - out.mean[b * P]);
            ck_assert_double_eq_tol(sum / LAST, out.covariance[(a * M + b) * P], 0.06 * size);
        }
    }
    gp_prediction_clear(&out);
    gp_model_free(model);
    free(x);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, late_samples_have_the_posterior_covariance);
    tcase_add_loop_test(tests, the_posterior_matches_the_textbook, 0, KERNELS);
    tcase_add_loop_test(tests, the_likelihood_gradient_matches_finite_differences, 0, KERNELS);
    tcase_add_loop_test(tests, input_gradients_match_finite_differences, 0, KERNELS);
    tcase_add_loop_test(tests, leaving_the_last_row_out_equals_never_having_it, 0, KERNELS);
    tcase_add_loop_test(tests, appending_equals_fitting_all, 0, KERNELS);
    tcase_add_loop_test(tests, samples_have_the_posterior_moments, 0, 2);
}
