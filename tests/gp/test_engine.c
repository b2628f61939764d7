/* The memory budget, the cache of factors, and work in steps. */
#include "base/util.h"
#include "gp/predict.h"
#include "support/engine.h"
#include "support/reference.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>

static double variance_at_half(struct gp_engine *engine, struct gp_model *model) {
    struct gp_call call = gp_call_begin(engine, NULL, NULL);
    struct gp_prediction out;
    gp_predict(&call, model, &(struct gp_query){.m = 1, .x = (double[]){0.5}, .variance = true}, &out);
    assert_run_ok(&call.run);
    double variance = out.variance[0];
    gp_prediction_clear(&out);
    return variance;
}

static struct gp_engine *open_small(size_t memory) {
    struct dev_options options = test_device_options();
    struct error err = {0};
    options.memory = memory;
    struct gp_engine *engine = gp_engine_open(&options, &err);
    ck_assert_msg(engine != NULL, "%s", err.message);
    return engine;
}

START_TEST(evicted_models_come_back_with_the_same_bits) {
    enum { MODELS = 4, BUDGET = 16 << 20 };
    struct gp_engine *engine = open_small(BUDGET);
    struct gp_model *models[MODELS];
    double variances[MODELS];
    for (size_t i = 0; i < MODELS; i++) {
        struct gp_call call = gp_call_begin(engine, NULL, NULL);
        models[i] = test_fit(&call, 1100, i, 0.3);
        assert_run_ok(&call.run);
        variances[i] = variance_at_half(engine, models[i]);
    }
    for (size_t i = 0; i < MODELS; i++)
        ck_assert(variance_at_half(engine, models[i]) == variances[i]);
    ck_assert_uint_eq(gp_engine_count(engine).rebuilds, MODELS);
    ck_assert_uint_le(dev_memory_peak(gp_engine_device(engine)), BUDGET);

    struct gp_call call = gp_call_begin(engine, NULL, NULL);
    ck_assert_ptr_null(test_fit(&call, 2040, 0, 0.3)); /* Its triangle alone would fit. */
    ck_assert_int_eq(call.run.error.kind, ERROR_TOO_LARGE);
    ck_assert(variance_at_half(engine, models[0]) == variances[0]);
    for (size_t i = 0; i < MODELS; i++)
        gp_model_free(models[i]);
    gp_engine_close(engine);
}
END_TEST

START_TEST(the_exact_limit_leaves_room_to_learn) {
    struct gp_engine *engine = open_small((size_t)8 << (20 + _i));
    struct gp_call call = gp_call_begin(engine, NULL, NULL);
    struct random random = {1};
    size_t n = gp_engine_exact_limit(engine);
    struct gp_data data = {
        .n = n, .d = 3, .p = 1, .x = reference_random(&random, 3 * n), .y = reference_zeros(n)};
    for (size_t i = 0; i < n; i++)
        data.y[i] = sin(5 * data.x[3 * i]) + 0.1 * random_normal(&random);
    struct gp_model *model = gp_fit(&call, &(struct gp_spec){.gradient = true}, &data);
    assert_run_ok(&call.run);
    ck_assert_int_eq(model->method, GP_METHOD_EXACT);
    gp_model_free(model);
    gp_engine_close(engine);
}
END_TEST

struct interloper {
    struct gp_model *model;
    double variance;
    size_t pauses, cancel_at;
};

static bool interlope(void *context) {
    struct interloper *interloper = context;
    ck_assert(variance_at_half(test_engine(), interloper->model) == interloper->variance);
    return ++interloper->pauses != interloper->cancel_at;
}

START_TEST(a_long_fit_shares_the_device_and_can_be_cancelled) {
    struct gp_call call = test_call();
    size_t n = (size_t)cbrt(3 * 3 * dev_step_flops(call.run.device)); /* three steps */
    struct interloper interloper = {.model = test_fit(&call, 300, 1, 0.3)};
    interloper.variance = variance_at_half(test_engine(), interloper.model);
    size_t idle = dev_memory_used(call.run.device);

    struct gp_call shared = gp_call_begin(test_engine(), interlope, &interloper);
    struct gp_model *alone = test_fit(&call, n, 2, 0.3), *interrupted = test_fit(&shared, n, 2, 0.3);
    assert_run_ok(&shared.run);
    ck_assert_uint_ge(interloper.pauses, 2);
    ck_assert(alone->log_marginal_likelihood == interrupted->log_marginal_likelihood);
    gp_model_free(alone);
    gp_model_free(interrupted);

    interloper.cancel_at = interloper.pauses + 1;
    ck_assert_ptr_null(test_fit(&shared, n, 2, 0.3));
    ck_assert_int_eq(shared.run.error.kind, ERROR_CANCELLED);
    ck_assert_uint_eq(dev_memory_used(call.run.device), idle);
    gp_model_free(interloper.model);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, evicted_models_come_back_with_the_same_bits);
    tcase_add_loop_test(tests, the_exact_limit_leaves_room_to_learn, 0, 3);
    tcase_add_test(tests, a_long_fit_shares_the_device_and_can_be_cancelled);
}
