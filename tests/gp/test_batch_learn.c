/* Learning in step, against gp_fit(). */
#include "base/util.h"
#include "gp/batch.h"
#include "gp/learn/space.h"
#include "support/engine.h"
#include "support/reference.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>

enum { SETS = 24, D = 2, WIDTH = D + 2, DRAWS = 6 };

/* Of many sizes, roughnesses, noises and units. */
static struct gp_data make_set(size_t number) {
    struct random random = {number};
    size_t n = 8 + 4 * number;
    struct gp_data data = {
        .n = n, .d = D, .p = 1, .x = reference_random(&random, n * D), .y = reference_zeros(n)};
    for (size_t i = 0; i < n; i++) {
        double *x = data.x + i * D;
        data.y[i] = sin((2 + number % 5 * 5) * x[0]) + x[1] + 0.2 * (number % 3) * random_normal(&random);
        data.y[i] *= pow(1e3, number % 4);
        x[1] = 1e6 + 1e-2 * x[1];
    }
    return data;
}

static struct gp_spec completed(struct gp_spec spec, const struct gp_data *data) {
    struct error err = {0};
    ck_assert_msg(gp_spec_complete(&spec, data, &err), "%s", err.message);
    return spec;
}

static double log_posterior(const struct gp_spec *spec, const struct gp_data *data, const double *values) {
    struct gp_call call = test_call();
    struct learn_space space;
    ck_assert(learn_space_open(&space, spec, data, &call.run.error));
    double u[WIDTH], likelihood;
    for (size_t a = 0; a < space.count; a++)
        u[a] = log(values[space.axes[a].index] / space.axes[a].centre);
    struct gp_batch *batch = gp_dense_batch.open(&call.run, spec, data, 1);
    struct gp_problems problem = {1, (uint32_t[]){0}, values};
    ck_assert(gp_dense_batch.likelihood(batch, &call.run, &problem, &likelihood, NULL));
    gp_dense_batch.close(batch);
    likelihood -= learn_space_penalty(&space, u, NULL);
    learn_space_clear(&space);
    return likelihood;
}

START_TEST(finds_what_a_fit_finds_whatever_the_company) {
    struct gp_call call = test_call();
    struct gp_data sets[SETS];
    for (size_t s = 0; s < SETS; s++)
        sets[s] = make_set(s);
    struct gp_spec spec = completed((struct gp_spec){.mean = _i}, sets);
    double values[SETS * WIDTH], alone[WIDTH];
    bool done[SETS];
    ck_assert(gp_batch_learn(&call, &spec, sets, SETS, INFINITY, &(struct gp_learned){values, done}));
    for (size_t s = 0; s < SETS; s++) {
        ck_assert(done[s]);
        ck_assert(gp_batch_learn(&call, &spec, sets + s, 1, INFINITY, &(struct gp_learned){alone, done}));
        ck_assert_mem_eq(alone, values + s * WIDTH, sizeof alone);
        struct gp_model *model = gp_fit(&call, &(struct gp_spec){.mean = _i}, &sets[s]);
        assert_run_ok(&call.run);
        ck_assert_double_gt(log_posterior(&spec, &model->data, alone),
                            log_posterior(&spec, &model->data, model->values) - 0.1);
        gp_model_free(model);
    }
    gp_spec_clear(&spec);
}
END_TEST

START_TEST(holds_what_is_given_and_leaves_what_it_cannot_learn) {
    struct gp_call call = test_call();
    struct gp_data sets[] = {make_set(5), make_set(0), make_set(GP_DENSE_BATCH_ROWS / 4)};
    sets[1].n = 2;
    struct gp_spec spec = completed((struct gp_spec){.kernel.variance.max = 0.3,
                                                     .noise = {.fixed = true, .value = 7},
                                                     .mean = GP_MEAN_LINEAR},
                                    sets);
    double values[3 * WIDTH];
    bool done[3];
    for (int late = 0; late < 2; late++) {
        ck_assert(
            gp_batch_learn(&call, &spec, sets, 3, late ? 0 : INFINITY, &(struct gp_learned){values, done}));
        ck_assert(done[0] && !done[1] && !done[2]);
        ck_assert(values[0] > 0 && values[0] <= 0.3 && values[WIDTH - 1] == 7);
    }
    gp_spec_clear(&spec);
    for (size_t s = 0; s < COUNT_OF(sets); s++)
        gp_data_clear(&sets[s]);
}
END_TEST

START_TEST(draws_are_plausible_and_opposite) {
    struct gp_call call = test_call();
    struct gp_data data = make_set(10);
    struct gp_spec spec = completed((struct gp_spec){0}, &data);
    double values[1 + DRAWS][WIDTH], loss = 0;
    struct gp_learning task = {.spec = &spec, .data = &data, .draws = DRAWS, .values = values[0]};
    ck_assert(gp_batch_learn_each(&call, &task, 1, INFINITY) && task.done);
    assert_close(task.objective, log_posterior(&spec, &data, values[0]), 1e-9);
    for (size_t i = 1; i <= DRAWS; i++)
        loss += (task.objective - log_posterior(&spec, &data, values[i])) / DRAWS;
    ck_assert_msg(loss > WIDTH / 10.0 && loss < 2 * WIDTH, "a draw loses %g nats", loss);
    for (size_t a = 0; a < WIDTH; a++)
        ck_assert_double_lt((values[1][a] - values[0][a]) * (values[2][a] - values[0][a]), 0);
    gp_spec_clear(&spec);
    gp_data_clear(&data);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, finds_what_a_fit_finds_whatever_the_company, GP_MEAN_CONSTANT,
                        GP_MEAN_QUADRATIC);
    tcase_add_test(tests, holds_what_is_given_and_leaves_what_it_cannot_learn);
    tcase_add_test(tests, draws_are_plausible_and_opposite);
}
