/* The state-space solver and its batched form, against the dense solver. */
#include "base/util.h"
#include "gp/posterior.h"
#include "gp/predict.h"
#include "gp/solver/state_space/batch.h"
#include "support/engine.h"
#include "support/reference.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 230, POINTS = 70, MOST_VALUES = 32 };

#define FIXED(number)                                                                                        \
    { .fixed = true, .value = (number) }
#define ON(input)                                                                                            \
    .input_count = 1, .inputs = (size_t[]) {                                                                 \
        input                                                                                                \
    }
#define SCALE(number)                                                                                        \
    .scale_count = 1, .scales = (struct gp_parameter[]) {                                                    \
        FIXED(number)                                                                                        \
    }
#define LEAF(kind, size, ...)                                                                                \
    { .type = (kind), .variance_given = true, .variance = FIXED(size), __VA_ARGS__ }
#define NODE(kind, ...)                                                                                      \
    {                                                                                                        \
        .type = (kind), .terms = (struct gp_kernel[]){__VA_ARGS__},                                          \
        .term_count = COUNT_OF(((struct gp_kernel[]){__VA_ARGS__}))                                          \
    }

static const struct gp_kernel MATERNS[] = {LEAF(GP_MATERN12, 1.3, SCALE(4)), LEAF(GP_MATERN32, 1.3, SCALE(4)),
                                           LEAF(GP_MATERN52, 1.3, SCALE(4))};

/* Time; a number; a category of three levels. */
static const struct gp_kernel EVERYTHING =
    NODE(GP_SUM, LEAF(GP_RANDOM_WALK, 0.05, ON(0)), LEAF(GP_TREND, 0.01, ON(0), SCALE(6)),
         LEAF(GP_LINEAR, 0.002, .centered = true, .scale_list = true, .scale_count = 3,
              .scales = (struct gp_parameter[]){FIXED(2), FIXED(0.1), FIXED(0.05)}),
         NODE(GP_PRODUCT, LEAF(GP_PERIODIC, 0.8, ON(0), SCALE(1.1), .shape = FIXED(12)),
              LEAF(GP_MATERN12, 1.5, ON(0), SCALE(90))),
         NODE(GP_PRODUCT, LEAF(GP_MATERN52, 0.4, ON(0), SCALE(9)),
              LEAF(GP_PERIODIC, 1, ON(0), SCALE(3), .shape = FIXED(5))),
         LEAF(GP_PERIODIC, 0.5, ON(1), SCALE(2), .shape = FIXED(3)), LEAF(GP_MATERN32, 0.3, ON(0), SCALE(2)));

enum spacing { EVEN, UNEVEN, SHUFFLED_REPEATS, LONG_GAPS, CROWDED, TIMESTAMPS };

static const struct scene {
    const struct gp_kernel *kernel;
    enum spacing spacing;
    double noise;
    enum gp_mean mean;
    bool row_noise;
} SCENES[] = {
    {&MATERNS[1], UNEVEN, 0.1, GP_MEAN_CONSTANT, false},
    {&EVERYTHING, EVEN, 0.1, GP_MEAN_CONSTANT, false},
    {&EVERYTHING, SHUFFLED_REPEATS, 0, GP_MEAN_LINEAR, true},
    {&MATERNS[0], SHUFFLED_REPEATS, 0.1, GP_MEAN_KNOWN, false},
    {&MATERNS[2], SHUFFLED_REPEATS, 0.01, GP_MEAN_QUADRATIC, false},
    {&MATERNS[2], LONG_GAPS, 0.01, GP_MEAN_CONSTANT, false},
    {&MATERNS[2], CROWDED, 0.01, GP_MEAN_CONSTANT, false},
    {&MATERNS[1], CROWDED, 0.001, GP_MEAN_CONSTANT, false},
    {&MATERNS[1], TIMESTAMPS, 0.1, GP_MEAN_LINEAR, false},
    {&MATERNS[0], UNEVEN, 0, GP_MEAN_CONSTANT, false},
    {&MATERNS[1], UNEVEN, 0, GP_MEAN_CONSTANT, false},
    {&MATERNS[2], EVEN, 0, GP_MEAN_CONSTANT, false},
    {&EVERYTHING, UNEVEN, 0.1, GP_MEAN_KNOWN, false},
};

static size_t inputs_of(const struct scene *scene) {
    return scene->kernel == &EVERYTHING ? 3 : 1;
}

static double time_at(enum spacing spacing, double place, struct random *random) {
    double jitter = 0.6 * random_uniform(random);
    switch (spacing) {
    case EVEN:
        return place;
    case SHUFFLED_REPEATS:
        return (double)random_below(random, ROWS / 2);
    case LONG_GAPS:
        return place + jitter + 4e6 * floor(place / 50);
    case CROWDED:
        return 4e-6 * (place + jitter);
    case TIMESTAMPS:
        return 1e13 + place + jitter;
    default:
        return place + jitter;
    }
}

static struct gp_data rows_of(const struct scene *scene, size_t n, uint64_t seed) {
    struct random random = {seed};
    size_t d = inputs_of(scene);
    struct gp_data data = {n,
                           d,
                           1,
                           reference_zeros(n * d),
                           reference_zeros(n),
                           scene->row_noise ? reference_zeros(n) : NULL,
                           NULL,
                           NULL};
    for (size_t i = 0; i < n; i++) {
        double x[3] = {time_at(scene->spacing, (double)i, &random), random_uniform(&random), (double)(i % 3)};
        memcpy(data.x + i * d, x, d * sizeof *x);
        data.y[i] = 3 + sin(0.3 * (double)i) + 0.3 * random_normal(&random);
        if (data.noise)
            data.noise[i] = 0.02 + random_uniform(&random);
    }
    return data;
}

static struct gp_spec spec_of(const struct scene *scene, enum gp_solver_type solver) {
    struct gp_spec spec = {.noise = {.fixed = !scene->row_noise, .value = scene->noise},
                           .mean = scene->mean,
                           .known_mean = 2,
                           .solver = solver};
    struct error err = {0};
    ck_assert(gp_kernel_copy(&spec.kernel, scene->kernel, &err));
    if (inputs_of(scene) > 1)
        spec.levels = duplicate((size_t[]){0, 0, 3}, 3 * sizeof(size_t));
    return spec;
}

static struct gp_model *fit(const struct scene *scene, enum gp_solver_type solver, struct gp_data data) {
    struct gp_spec spec = spec_of(scene, solver);
    struct gp_call call = test_call();
    struct gp_model *model = gp_fit(&call, &spec, &data);
    assert_run_ok(&call.run);
    return model;
}

/* In no order: before, on, between and after the rows, with some twice. */
static double *points_of(const struct gp_data *data, bool on_grid) {
    double *x = reference_zeros(POINTS * data->d), range[2];
    gp_column_range(data->x, data->n, data->d, range);
    for (size_t i = 0; i < POINTS; i++) {
        double *point = x + i * data->d, offset = on_grid ? (double)(i % 9) : 0.37 * (double)(i % 9);
        memcpy(point, data->x + (i * 37 % 60) * (data->n / 60) * data->d, data->d * sizeof *x);
        point[0] = i % 5 == 0   ? range[0] - offset
                   : i % 5 == 1 ? range[1] + offset
                                : point[0] + offset * (double)(i % 2);
    }
    return x;
}

static void expect_close(const char *what, const double *actual, const double *expected, size_t count,
                         double floor) {
    double largest = floor, worst = 0;
    for (size_t i = 0; i < count; i++) {
        largest = fmax(largest, fabs(expected[i]));
        worst = fabs(actual[i] - expected[i]) <= worst ? worst : fabs(actual[i] - expected[i]);
        ck_assert_msg(isfinite(actual[i]), "%s[%zu] is not finite", what, i);
    }
    ck_assert_msg(worst <= 1e-8 * largest, "%s is off by %g of %g", what, worst, largest);
}

static struct gp_prediction predict(struct gp_model *model, struct gp_query query) {
    struct gp_call call = test_call();
    struct gp_prediction out;
    gp_predict(&call, model, &query, &out);
    assert_run_ok(&call.run);
    return out;
}

static struct gp_loo leave_one_out(struct gp_model *model) {
    struct gp_call call = test_call();
    struct gp_loo loo;
    gp_leave_one_out(&call, model, &loo);
    assert_run_ok(&call.run);
    return loo;
}

/* The restricted likelihood, and its derivatives by the values. */
static double evaluate(const struct gp_model *model, const double *values, double *gradient) {
    struct gp_call call = test_call();
    struct gp_posterior *posterior =
        gp_posterior_open(&call.run, &model->spec, &model->data, model->solver, 0, 0);
    struct gp_evaluation evaluation = {.values = values, .restricted = true};
    evaluation.gradient = gradient;
    ck_assert(posterior && gp_posterior_evaluate(posterior, &call.run, &evaluation) && evaluation.definite);
    gp_posterior_close(posterior);
    return evaluation.objective;
}

static void expect_same_predictions(struct gp_model *actual, struct gp_model *expected) {
    size_t d = actual->data.d;
    double *x = points_of(&actual->data, false);
    struct gp_query query = {.m = POINTS, .x = x, .variance = true, .covariance = true, .gradient = true};
    struct gp_prediction theirs = predict(expected, query);
    for (int joint = 1; joint >= 0; joint--) {
        query.covariance = joint;
        struct gp_prediction ours = predict(actual, query);
        expect_close("mean", ours.mean, theirs.mean, POINTS, 0);
        expect_close("variance", ours.variance, theirs.variance, POINTS, 0);
        expect_close("covariance", ours.covariance, theirs.covariance, joint ? POINTS * POINTS : 0, 0);
        expect_close("mean gradient", ours.mean_gradient, theirs.mean_gradient, POINTS * d, 0.1);
        expect_close("variance gradient", ours.variance_gradient, theirs.variance_gradient, POINTS * d, 0.1);
        gp_prediction_clear(&ours);
    }
    gp_prediction_clear(&theirs);
    free(x);
}

START_TEST(it_agrees_with_the_dense_solver) {
    const struct scene *scene = &SCENES[_i];
    struct gp_model *ours = fit(scene, GP_SOLVER_STATE_SPACE, rows_of(scene, ROWS, 1));
    struct gp_model *dense = fit(scene, GP_SOLVER_DENSE, rows_of(scene, ROWS, 1));
    expect_close("likelihood", &ours->log_marginal_likelihood, &dense->log_marginal_likelihood, 1, 0);
    double gradients[2][MOST_VALUES];
    evaluate(ours, ours->values, gradients[0]);
    evaluate(dense, dense->values, gradients[1]);
    expect_close("gradient", gradients[0], gradients[1], gp_spec_parameter_count(&ours->spec), 0);
    expect_same_predictions(ours, dense);
    struct gp_loo loo[] = {leave_one_out(ours), leave_one_out(dense)};
    expect_close("left-out mean", loo[0].mean, loo[1].mean, ROWS, 0);
    expect_close("left-out variance", loo[0].variance, loo[1].variance, ROWS, 0);
    gp_loo_clear(&loo[0]);
    gp_loo_clear(&loo[1]);
    gp_model_free(ours);
    gp_model_free(dense);
}
END_TEST

START_TEST(samples_have_the_covariance) {
    enum { DRAWS = 3000 };
    static const size_t scenes[] = {1, 11};
    const struct scene *scene = &SCENES[scenes[_i]];
    struct gp_model *model = fit(scene, GP_SOLVER_STATE_SPACE, rows_of(scene, ROWS, 1));
    double *x = points_of(&model->data, false);
    struct gp_prediction out = predict(
        model,
        (struct gp_query){.m = POINTS, .x = x, .variance = true, .covariance = true, .samples = DRAWS});
    for (size_t i = 0; i < POINTS; i++) {
        for (size_t j = 0; j <= i; j++) {
            double sum = 0, deviations = sqrt(out.variance[i] * out.variance[j]);
            for (const double *draw = out.samples; draw < out.samples + (size_t)DRAWS * POINTS;
                 draw += POINTS)
                sum += (draw[i] - out.mean[i]) * (draw[j] - out.mean[j]);
            ck_assert_double_eq_tol(sum / DRAWS, out.covariance[i * POINTS + j], 0.11 * deviations + 1e-8);
        }
    }
    gp_prediction_clear(&out);
    gp_model_free(model);
    free(x);
}
END_TEST

/* Rows at the end, late ones, repeats and one before all, to rows that came in order and to shuffled ones. */
START_TEST(appends_in_any_order_agree_with_the_dense_solver) {
    enum { FIRST = 330 };
    static const double SHARES[][2] = {{1.01, 1.02}, {1.04, 1.03}, {0.9, 1.05}, {1.05, 1.05},
                                       {1.06, 1.07}, {-0.1, 0.5},  {1.08, 1.09}};
    const struct scene scene = {&MATERNS[1], UNEVEN, 0.1, GP_MEAN_CONSTANT, _i / 2};
    struct gp_data rows = rows_of(&scene, FIRST, 3), first = {0};
    double range[2];
    gp_data_ranges(&rows, range);
    size_t places[FIRST];
    for (size_t i = 0; i < FIRST; i++)
        places[i] = _i % 2 ? i * 7 % FIRST : i;
    struct gp_call call = test_call();
    ck_assert(gp_data_select(&first, &rows, places, FIRST, &call.run.error));
    struct gp_model *ours = fit(&scene, GP_SOLVER_STATE_SPACE, first);
    for (size_t step = 0; step < COUNT_OF(SHARES); step++) {
        double x[2], y[] = {0.3, -0.2}, noise[] = {0.1, 0.2};
        for (size_t i = 0; i < 2; i++)
            x[i] = range[0] + SHARES[step][i] * (range[1] - range[0]);
        struct gp_data more = {.n = 2, .d = 1, .p = 1, .x = x, .y = y, .noise = rows.noise ? noise : NULL},
                       all;
        struct gp_model *grown = gp_append(&call, ours, &more, false);
        assert_run_ok(&call.run);
        gp_model_free(ours);
        ours = grown;
        ck_assert(gp_data_select(&all, &ours->data, NULL, ours->data.n, &call.run.error));
        struct gp_model *dense = fit(&scene, GP_SOLVER_DENSE, all);
        expect_close("likelihood", &ours->log_marginal_likelihood, &dense->log_marginal_likelihood, 1, 0);
        struct gp_loo loo[] = {leave_one_out(ours), leave_one_out(dense)};
        expect_close("left-out mean", loo[0].mean, loo[1].mean, ours->data.n, 0);
        gp_loo_clear(&loo[0]);
        gp_loo_clear(&loo[1]);
        gp_model_free(dense);
    }
    gp_model_free(ours);
    gp_data_clear(&rows);
}
END_TEST

/* A fit of many rows scans chunks on the device, and an append filters them in turn on the host. */
START_TEST(the_scan_agrees_with_filtering_in_turn) {
    static const struct {
        struct scene scene;
        size_t n;
    } cases[] = {{{&MATERNS[1], UNEVEN, 0.1, GP_MEAN_KNOWN, false}, 33000},
                 {{&MATERNS[1], CROWDED, 1e-4, GP_MEAN_KNOWN, false}, 33000},
                 {{&MATERNS[1], LONG_GAPS, 0, GP_MEAN_KNOWN, false}, 33000},
                 {{&EVERYTHING, UNEVEN, 0.1, GP_MEAN_KNOWN, false}, 6000}};
    const struct scene *scene = &cases[_i].scene;
    struct gp_data all = rows_of(scene, cases[_i].n, 2), first = rows_of(scene, 400, 2), more = all;
    more.n -= first.n, more.x += first.n * all.d, more.y += first.n;
    struct gp_model *small = fit(scene, GP_SOLVER_STATE_SPACE, first);
    struct gp_call call = test_call();
    struct gp_model *grown = gp_append(&call, small, &more, false);
    assert_run_ok(&call.run);
    struct gp_spec spec;
    ck_assert(gp_spec_copy(&spec, &grown->spec, &all, &call.run.error));
    gp_kernel_hold_origins(&spec.kernel);
    struct gp_model *whole = gp_fit(&call, &spec, &all);
    assert_run_ok(&call.run);
    expect_close("likelihood", &whole->log_marginal_likelihood, &grown->log_marginal_likelihood, 1, 0);
    expect_same_predictions(whole, grown);
    double gradient[MOST_VALUES], values[MOST_VALUES], sides[2];
    evaluate(whole, whole->values, gradient);
    memcpy(values, whole->values, gp_spec_parameter_count(&whole->spec) * sizeof *values);
    for (int side = 0; side < 2; side++) {
        values[1] = whole->values[1] * exp(side ? 1e-3 : -1e-3);
        sides[side] = evaluate(whole, values, NULL);
    }
    ck_assert_double_eq_tol(gradient[1], (sides[1] - sides[0]) / 2e-3, 1e-3 + 1e-4 * fabs(gradient[1]));
    gp_model_free(small);
    gp_model_free(grown);
    gp_model_free(whole);
}
END_TEST

/* Enough problems to go to the device, on sets of different lengths. */
START_TEST(the_batch_agrees_with_the_dense_solver) {
    enum { SETS = 2, PROBLEMS = 70 };
    const struct scene *scene = &SCENES[_i + 1];
    struct gp_model *dense[SETS] = {fit(scene, GP_SOLVER_DENSE, rows_of(scene, 64, 3)),
                                    fit(scene, GP_SOLVER_DENSE, rows_of(scene, 91, 4))};
    struct gp_data sets[SETS] = {dense[0]->data, dense[1]->data};
    struct gp_points points[SETS] = {{POINTS, points_of(&sets[0], true)},
                                     {POINTS, points_of(&sets[1], false)}};
    size_t size = gp_spec_parameter_count(&dense[0]->spec);
    uint32_t of[PROBLEMS];
    double *values = reference_zeros(PROBLEMS * size), *gradients = reference_zeros(PROBLEMS * size),
           likelihoods[2][PROBLEMS];
    for (size_t i = 0; i < PROBLEMS; i++) {
        of[i] = i >= 3;
        memcpy(values + i * size, dense[0]->values, size * sizeof *values);
        values[i * size] *= i == 0 || i == PROBLEMS - 1 ? 1 : 2;
    }
    struct gp_problems problems = {PROBLEMS, of, values};
    struct gp_marginals at = {reference_zeros((size_t)PROBLEMS * POINTS),
                              reference_zeros((size_t)PROBLEMS * POINTS)};
    struct gp_marginals left = {reference_zeros(PROBLEMS * sets[1].n), reference_zeros(PROBLEMS * sets[1].n)};
    struct gp_call call = test_call();
    const struct gp_batch_kind *kind = &gp_state_space_batch;
    struct gp_batch *batch = kind->open(&call.run, &dense[0]->spec, sets, SETS);
    ck_assert(batch && kind->likelihood(batch, &call.run, &problems, likelihoods[0], NULL) &&
              kind->likelihood(batch, &call.run, &problems, likelihoods[1], gradients) &&
              kind->predict(batch, &call.run, &problems, points, &at) &&
              kind->leave_one_out(batch, &call.run, &problems, &left));
    kind->close(batch);
    for (size_t set = 0; set < SETS; set++) {
        size_t problem = set ? PROBLEMS - 1 : 0,
               first_row = set ? 3 * sets[0].n + (problem - 3) * sets[1].n : 0;
        double gradient[MOST_VALUES], expected = evaluate(dense[set], dense[set]->values, gradient);
        expect_close("likelihood", (double[]){likelihoods[0][problem], likelihoods[1][problem]},
                     (double[]){expected, expected}, 2, 0);
        expect_close("gradient", gradients + problem * size, gradient, size, 0);
        struct gp_prediction out =
            predict(dense[set], (struct gp_query){.m = POINTS, .x = points[set].x, .variance = true});
        expect_close("mean", at.mean + problem * POINTS, out.mean, POINTS, 0);
        expect_close("variance", at.variance + problem * POINTS, out.variance, POINTS, 0);
        struct gp_loo loo = leave_one_out(dense[set]);
        expect_close("left-out mean", left.mean + first_row, loo.mean, sets[set].n, 0);
        expect_close("left-out variance", left.variance + first_row, loo.variance, sets[set].n, 0);
        gp_prediction_clear(&out);
        gp_loo_clear(&loo);
        free((double *)points[set].x);
        gp_model_free(dense[set]);
    }
    double *arrays[] = {values, gradients, at.mean, at.variance, left.mean, left.variance};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}
END_TEST

/* The likelihood of the first i rows gives the i-th term, so the weighted sum can be made from plain ones.
 * Enough problems go to the device, where these kernels and tolerances take each size of work-group. */
START_TEST(scores_weigh_the_later_rows_more) {
    enum { N = 24, PROBLEMS = 200 };
    static const double recency = 1.5;
    struct scene scene = {_i ? &EVERYTHING : &MATERNS[2], EVEN, 0.1, GP_MEAN_KNOWN, false};
    struct gp_model *model = fit(&scene, GP_SOLVER_DENSE, rows_of(&scene, N, 5));
    size_t size = gp_spec_parameter_count(&model->spec);
    struct gp_data sets[N];
    struct gp_score plain[N], weighted[PROBLEMS];
    uint32_t each[N], last[PROBLEMS];
    double *values = reference_zeros(PROBLEMS * size), recencies[N], tolerance = _i == 1 ? 1e-3 : 1e-14;
    for (size_t i = 0; i < PROBLEMS; i++) {
        memcpy(values + i * size, model->values, size * sizeof *values);
        last[i] = N - 1;
    }
    gp_kernel_hold_origins(&model->spec.kernel);
    for (size_t i = 0; i < N; i++)
        sets[i] = model->data, sets[i].n = i + 1, each[i] = (uint32_t)i, recencies[i] = recency;
    struct gp_call call = test_call();
    struct gp_batch *batch = gp_state_space_batch.open(&call.run, &model->spec, sets, N);
    ck_assert_ptr_nonnull(batch);
    double total = 0, misfit = 0, log_determinant = 0;
    for (size_t i = 0; i < N; i++) {
        ck_assert(gp_state_space_scores(batch, &call.run, &(struct gp_problems){1, each + i, values},
                                        (struct gp_scoring){.tolerance = tolerance}, plain + i));
        double weight = exp(recency * (double)i / N);
        total += weight / N;
        misfit += weight * (plain[i].misfits[0] - (i ? plain[i - 1].misfits[0] : 0));
        log_determinant += weight * (plain[i].log_determinant - (i ? plain[i - 1].log_determinant : 0));
    }
    ck_assert(gp_state_space_scores(batch, &call.run, &(struct gp_problems){PROBLEMS, last, values},
                                    (struct gp_scoring){tolerance, recencies}, weighted));
    expect_close("misfit", weighted[PROBLEMS - 1].misfits, &(double){misfit / total}, 1, 0);
    expect_close("determinant", &weighted[PROBLEMS - 1].log_determinant, &(double){log_determinant / total},
                 1, 0);
    batch->kind->close(batch);
    gp_model_free(model);
    free(values);
}
END_TEST

START_TEST(a_kernel_without_the_form_is_refused_by_name) {
    struct gp_spec spec = {.kernel = {.type = GP_RBF}, .solver = GP_SOLVER_STATE_SPACE};
    struct gp_data data = rows_of(SCENES, 10, 1);
    struct gp_call call = test_call();
    ck_assert_ptr_null(gp_fit(&call, &spec, &data));
    ck_assert_str_eq(call.run.error.field, "solver");
    gp_spec_clear(&spec);
    gp_data_clear(&data);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, it_agrees_with_the_dense_solver, 0, COUNT_OF(SCENES));
    tcase_add_loop_test(tests, samples_have_the_covariance, 0, 2);
    tcase_add_loop_test(tests, appends_in_any_order_agree_with_the_dense_solver, 0, 4);
    tcase_add_loop_test(tests, the_scan_agrees_with_filtering_in_turn, 0, 4);
    tcase_add_loop_test(tests, the_batch_agrees_with_the_dense_solver, 0, 3);
    tcase_add_loop_test(tests, scores_weigh_the_later_rows_more, 0, 3);
    tcase_add_test(tests, a_kernel_without_the_form_is_refused_by_name);
}
