/* Appends that share their rows with the model before, and the solver that they end on. */
#include "base/util.h"
#include "gp/predict.h"
#include "support/engine.h"
#include "support/suite.h"

#include <stdlib.h>

enum { FIRST = 300, MOST = 700 };

/* Rows [from, to) of an evenly spaced series, with its values raised by `shift`. */
static struct gp_data readings(size_t from, size_t to, double shift) {
    struct gp_data data = test_rows(from, to, 1);
    for (size_t i = 0; i < data.n; i++) {
        data.x[i] = (double)(from + i) / 10;
        data.y[i] += data.x[i] + shift;
    }
    return data;
}

static struct gp_model *fit(struct gp_data data, enum gp_solver_type solver) {
    struct gp_spec spec = {.solver = solver, .mean = GP_MEAN_LINEAR};
    struct gp_call call = test_call();
    ck_assert(gp_spec_complete(&spec, &data, &call.run.error));
    gp_spec_fix(&spec, (double[]){0.5, 0.7, 0.1});
    struct gp_model *model = gp_fit(&call, &spec, &data);
    assert_run_ok(&call.run);
    return model;
}

static struct gp_model *append(struct gp_model *old, struct gp_data more) {
    struct gp_call call = test_call();
    struct gp_model *model = gp_append(&call, old, &more, false);
    assert_run_ok(&call.run);
    gp_data_clear(&more);
    return model;
}

static void assert_equals_a_dense_fit(struct gp_model *model) {
    struct gp_data data;
    struct gp_prediction out[2];
    struct gp_call call = test_call();
    ck_assert(gp_data_select(&data, &model->data, NULL, model->data.n, &call.run.error));
    struct gp_model *both[] = {model, fit(data, GP_SOLVER_DENSE)};
    for (size_t i = 0; i < 2; i++)
        ck_assert(gp_predict(&call, both[i],
                             &(struct gp_query){.m = 1, .x = &(double){30.25}, .variance = true}, &out[i]));
    assert_close(model->log_marginal_likelihood, both[1]->log_marginal_likelihood, 1e-10);
    assert_close(model->mean_coefficients[1], both[1]->mean_coefficients[1], 1e-10);
    assert_close(out[0].mean[0], out[1].mean[0], 1e-10);
    assert_close(out[0].variance[0], out[1].variance[0], 1e-9);
    gp_prediction_clear(&out[0]);
    gp_prediction_clear(&out[1]);
    gp_model_free(both[1]);
}

START_TEST(two_appends_to_one_model_keep_their_own_rows) {
    enum gp_solver_type solver = _i ? GP_SOLVER_STATE_SPACE : GP_SOLVER_DENSE;
    struct gp_model *first = fit(readings(0, FIRST, 0), solver),
                    *parent = append(first, readings(FIRST, FIRST + 1, 0));
    struct gp_model *elder = append(parent, readings(FIRST + 1, FIRST + 4, 0));
    struct gp_model *younger = append(parent, readings(FIRST + 1, FIRST + 4, 5));
    ck_assert(elder->data.y == parent->data.y && younger->data.y != parent->data.y);
    assert_close(younger->data.y[FIRST + 2] - elder->data.y[FIRST + 2], 5, 1e-12);
    gp_model_free(first);
    assert_equals_a_dense_fit(parent);
    gp_model_free(parent);
    assert_equals_a_dense_fit(elder);
    assert_equals_a_dense_fit(younger);
    gp_model_free(elder);
    gp_model_free(younger);
}
END_TEST

/* From so few rows that the dense solver is the cheaper, past several doublings. */
START_TEST(a_growing_model_takes_the_solver_of_a_fit) {
    struct gp_model *model = fit(readings(0, 3, 0), GP_SOLVER_AUTO);
    for (size_t n = 3; n < MOST; n = model->data.n) {
        struct gp_model *grown = append(model, readings(n, n + 1 + n / 10, 0));
        gp_model_free(model);
        model = grown;
    }
    ck_assert_int_eq(model->solver, GP_SOLVER_STATE_SPACE);
    assert_equals_a_dense_fit(model);
    gp_model_free(model);
}
END_TEST

/* The dense factor of all the rows would not fit in the memory that this engine has. */
START_TEST(an_append_past_the_exact_limit_turns_to_vecchia) {
    struct dev_options options = test_device_options();
    struct error err = {0};
    options.memory = 16 << 20;
    struct gp_engine *engine = gp_engine_open(&options, &err);
    ck_assert_msg(engine != NULL, "%s", err.message);
    struct gp_data all = test_rows(0, 6000, 2), few, rest;
    all.n /= all.d = 2;
    struct gp_spec spec = {0};
    struct gp_call call = gp_call_begin(engine, NULL, NULL);
    ck_assert(gp_data_select(&few, &all, NULL, 50, &err) && gp_spec_complete(&spec, &few, &err));
    gp_spec_fix(&spec, (double[]){1, 0.3, 0.3, 0.1});
    rest = gp_data_tail(&all, few.n);
    struct gp_model *small = gp_fit(&call, &spec, &few),
                    *large = small ? gp_append(&call, small, &rest, false) : NULL;
    ck_assert_msg(large != NULL, "%s", call.run.error.message);
    ck_assert(small->solver == GP_SOLVER_DENSE && large->solver == GP_SOLVER_VECCHIA && large->neighbors > 0);
    gp_model_free(small);
    gp_model_free(large);
    gp_data_clear(&all);
    gp_engine_close(engine);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, two_appends_to_one_model_keep_their_own_rows, 0, 2);
    tcase_add_test(tests, a_growing_model_takes_the_solver_of_a_fit);
    tcase_add_test(tests, an_append_past_the_exact_limit_turns_to_vecchia);
}
