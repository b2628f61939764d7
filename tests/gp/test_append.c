/* An append gives the bits of a fit of all the rows, and leaves the model that it started from as it was. */
#include "base/util.h"
#include "gp/predict.h"
#include "linalg/matrix.h"
#include "support/engine.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SEED = 3, POINTS = 2 };

/* The second is small enough for refinement. */
static const double NOISES[] = {0.3, 1e-7};

/* What a model says, through each way of reading its factor. */
struct sayings {
    double likelihood, mean[POINTS], covariance[POINTS * POINTS], variance_gradient[POINTS];
};

static struct sayings sayings_of(struct gp_model *model) {
    struct gp_call call = test_call();
    struct gp_query query = {
        .m = POINTS, .x = (double[]){0.4, 0.9}, .variance = true, .covariance = true, .gradient = true};
    struct gp_prediction out;
    gp_predict(&call, model, &query, &out);
    assert_run_ok(&call.run);
    struct sayings sayings = {.likelihood = model->log_marginal_likelihood};
    memcpy(sayings.mean, out.mean, sizeof sayings.mean);
    memcpy(sayings.covariance, out.covariance, sizeof sayings.covariance);
    memcpy(sayings.variance_gradient, out.variance_gradient, sizeof sayings.variance_gradient);
    gp_prediction_clear(&out);
    return sayings;
}

static void expect_sayings(struct gp_model *model, struct sayings expected) {
    struct sayings actual = sayings_of(model);
    ck_assert_mem_eq(&actual, &expected, sizeof actual);
}

static struct gp_model *fit(size_t n, double noise) {
    struct gp_call call = test_call();
    struct gp_model *model = test_fit(&call, n, SEED, noise);
    assert_run_ok(&call.run);
    return model;
}

static void expect_as_fitted(struct gp_model *model) {
    struct gp_model *fresh = fit(model->data.n, model->spec.noise.value);
    expect_sayings(model, sayings_of(fresh));
    gp_model_free(fresh);
}

static struct gp_model *try_append(struct gp_call *call, struct gp_model *model, size_t rows) {
    struct gp_data more = test_rows(model->data.n, model->data.n + rows, SEED);
    struct gp_model *grown = gp_append(call, model, &more, false);
    gp_data_clear(&more);
    return grown;
}

static struct gp_model *append(struct gp_model *model, size_t rows) {
    struct gp_call call = test_call();
    struct gp_model *grown = try_append(&call, model, rows);
    assert_run_ok(&call.run);
    return grown;
}

static size_t edge_for(size_t n) {
    return dev_tile_edge(dev_tiling_for(gp_engine_device(test_engine()), n));
}

/* Odd variants are large enough for a GPU's large tiles. */
START_TEST(a_series_of_appends_equals_fits) {
    size_t tiles = _i % 2 ? (dev_describe(test_call().run.device)->is_gpu ? 66 : 5) : 1;
    size_t edge = edge_for(128 * tiles), steps[] = {1, 1, 7, 3, 1, edge - 14, 1, 9, 20, 300, 2};
    struct gp_model *model = fit(tiles * edge - 2, NOISES[_i / 2]);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        struct gp_model *grown = append(model, steps[i]);
        expect_as_fitted(grown);
        gp_model_free(model);
        model = grown;
    }
    gp_model_free(model);
}
END_TEST

static struct gp_data rows_with_outputs(size_t from, size_t to, size_t p) {
    struct gp_data data = test_rows(from, to, SEED);
    free(data.y);
    data.p = p;
    data.y = new_doubles(data.n * p);
    for (size_t i = 0; i < data.n * p; i++)
        data.y[i] = sin((double)(from * p + i));
    return data;
}

/* The outputs fill more than a row of tiles, and the new rows straddle two. */
START_TEST(an_append_with_many_outputs_equals_a_fit) {
    size_t n = 3 * edge_for(1) - 2, p = edge_for(1) + 3;
    struct gp_call call = test_call();
    struct gp_data more = rows_with_outputs(n, n + 5, p);
    struct gp_model *first = test_fit_rows(&call, rows_with_outputs(0, n, p), 0.3);
    struct gp_model *grown = gp_append(&call, first, &more, false);
    struct gp_model *fresh = test_fit_rows(&call, rows_with_outputs(0, n + 5, p), 0.3);
    assert_run_ok(&call.run);
    ck_assert_double_eq(grown->log_marginal_likelihood, fresh->log_marginal_likelihood);
    ck_assert_mem_eq(grown->mean_coefficients, fresh->mean_coefficients, p * sizeof(double));
    gp_data_clear(&more);
    gp_model_free(first);
    gp_model_free(grown);
    gp_model_free(fresh);
}
END_TEST

START_TEST(every_version_keeps_its_answers) {
    size_t n = 3 * edge_for(1) + 10, idle = dev_memory_used(test_call().run.device);
    struct gp_model *first = fit(n, 0.3), *second = append(first, 2), *third = append(second, 1);
    struct gp_model *sibling = append(first, 30);
    struct gp_model *versions[] = {first, second, third, sibling};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        expect_as_fitted(versions[(i + _i) % COUNT_OF(versions)]);
        gp_model_free(versions[(i + _i) % COUNT_OF(versions)]);
    }
    ck_assert_uint_eq(dev_memory_used(test_call().run.device), idle);
}
END_TEST

START_TEST(an_append_needs_no_second_factor) {
    struct dev_device *device = test_call().run.device;
    size_t idle = dev_memory_used(device);
    struct gp_model *model = fit(15 * edge_for(1) + 10, 0.3);
    size_t one = dev_memory_used(device) - idle;
    struct gp_model *grown = append(model, 1);
    ck_assert_uint_lt(dev_memory_used(device) - idle, one + one / 2);
    gp_model_free(grown);
    struct gp_call call = test_call();
    struct gp_loo loo, expected;
    struct gp_model *fresh = fit(model->data.n, 0.3);
    ck_assert(gp_leave_one_out(&call, model, &loo) && gp_leave_one_out(&call, fresh, &expected));
    ck_assert_mem_eq(loo.mean, expected.mean, model->data.n * sizeof(double));
    gp_loo_clear(&loo);
    gp_loo_clear(&expected);
    gp_model_free(fresh);
    gp_model_free(model);
}
END_TEST

/* The replicate makes the matrix singular, so the append starts afresh with jitter. */
START_TEST(an_append_that_starts_afresh_spares_the_older_factor) {
    struct gp_model *model = fit(edge_for(1) + 10, 0);
    struct gp_call call = test_call();
    struct gp_data replicate = test_rows(0, 1, SEED);
    struct gp_model *grown = gp_append(&call, model, &replicate, false);
    assert_run_ok(&call.run);
    ck_assert_double_gt(grown->jitter, model->jitter);
    expect_as_fitted(model);
    gp_data_clear(&replicate);
    gp_model_free(grown);
    gp_model_free(model);
}
END_TEST

struct interloper {
    struct gp_model *model, *grown;
    struct sayings sayings;
    size_t pauses;
};

static bool append_once(void *context) {
    struct interloper *interloper = context;
    if (interloper->pauses++ == 0)
        interloper->grown = append(interloper->model, 5);
    return true;
}

static bool predict_and_cancel(void *context) {
    struct interloper *interloper = context;
    expect_sayings(interloper->model, interloper->sayings);
    interloper->pauses++;
    return false;
}

/* A call that pauses at the first work it counts. */
static struct gp_call pausing_call(bool (*pause)(void *context), struct interloper *interloper) {
    struct gp_call call = gp_call_begin(test_engine(), pause, interloper);
    call.run.queued_flops = dev_step_flops(call.run.device);
    return call;
}

START_TEST(an_append_may_interrupt_a_prediction) {
    struct interloper interloper = {.model = fit(3 * edge_for(1) + 10, 0.3)};
    struct sayings expected = sayings_of(interloper.model);
    struct gp_call call = pausing_call(append_once, &interloper);
    struct gp_query query = {
        .m = POINTS, .x = (double[]){0.4, 0.9}, .variance = true, .covariance = true, .gradient = true};
    struct gp_prediction out;
    ck_assert(gp_predict(&call, interloper.model, &query, &out));
    ck_assert_mem_eq(out.covariance, expected.covariance, sizeof expected.covariance);
    expect_as_fitted(interloper.grown);
    gp_prediction_clear(&out);
    gp_model_free(interloper.grown);
    gp_model_free(interloper.model);
}
END_TEST

START_TEST(a_prediction_may_interrupt_an_append) {
    struct interloper interloper = {.model = fit(3 * edge_for(1) + 10, 0.3)};
    interloper.sayings = sayings_of(interloper.model);
    struct gp_call call = pausing_call(predict_and_cancel, &interloper);
    ck_assert_ptr_null(try_append(&call, interloper.model, 5));
    ck_assert_uint_eq(interloper.pauses, 1);
    expect_sayings(interloper.model, interloper.sayings);
    gp_model_free(interloper.model);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_series_of_appends_equals_fits, 0, 4);
    tcase_add_test(tests, an_append_with_many_outputs_equals_a_fit);
    tcase_add_loop_test(tests, every_version_keeps_its_answers, 0, 4);
    tcase_add_test(tests, an_append_needs_no_second_factor);
    tcase_add_test(tests, an_append_that_starts_afresh_spares_the_older_factor);
    tcase_add_test(tests, an_append_may_interrupt_a_prediction);
    tcase_add_test(tests, a_prediction_may_interrupt_an_append);
}
