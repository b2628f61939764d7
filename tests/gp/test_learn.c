/* The parts of learning that need no device. tests/api has the whole. */
#include "base/random.h"
#include "gp/learn/curvature.h"
#include "gp/learn/subset.h"
#include "support/sample.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>

static struct gp_data data_of(const struct sample *sample) {
    return (struct gp_data){.n = sample->n, .d = sample->d, .p = sample->p, .x = sample->x, .y = sample->y};
}

/* rational_quadratic + rbf x periodic, on three inputs. */
START_TEST(the_prior_has_the_gradient_of_its_value) {
    enum { AXES = 13 };
    struct sample sample = sample_new(20, 3, 1, 0.1, 1);
    struct gp_data data = data_of(&sample);
    struct gp_kernel factors[] = {{.type = GP_RBF}, {.type = GP_PERIODIC, .shape.start = 0.3}};
    struct gp_kernel terms[] = {{.type = GP_RATIONAL_QUADRATIC},
                                {.type = GP_PRODUCT, .term_count = 2, .terms = factors}};
    struct gp_spec spec = {.noise = {.fixed = true, .value = 0.1}};
    struct learn_space space;
    struct error err = {0};
    ck_assert(gp_kernel_copy(&spec.kernel,
                             &(struct gp_kernel){.type = GP_SUM, .term_count = 2, .terms = terms}, &err));
    ck_assert(gp_spec_complete(&spec, &data, &err));
    ck_assert(learn_space_build(&space, &spec, &data, (struct learn_spread){1, 1}, &err));
    ck_assert_uint_eq(space.count, AXES);
    double u[AXES], gradient[AXES] = {0};
    struct random random = {2};
    for (size_t a = 0; a < AXES; a++)
        u[a] = 2 * random_normal(&random);
    learn_space_penalty(&space, u, gradient);
    for (size_t a = 0; a < AXES; a++) {
        u[a] += 1e-5;
        double above = learn_space_penalty(&space, u, NULL);
        u[a] -= 2e-5;
        double below = learn_space_penalty(&space, u, NULL);
        u[a] += 1e-5;
        ck_assert_double_eq_tol(gradient[a], (above - below) / 2e-5, 1e-7);
    }
    learn_space_clear(&space);
    gp_spec_clear(&spec);
    sample_clear(&sample);
}
END_TEST

START_TEST(an_update_maps_the_change_to_the_step) {
    double inverse[] = {2, 1, 0, 1, 3, 1, 0, 1, 1}, step[] = {1, -2, 0.5}, change[] = {0.2, -0.1, 0.3},
           product[3];
    learn_curvature_update(inverse, 3, step, change, product);
    learn_curvature_apply(inverse, 3, change, product);
    for (size_t i = 0; i < 3; i++)
        assert_close(product[i], step[i], 1e-12);
}
END_TEST

/* The Hessian is {{1, -1}, {-1, 2}}. */
START_TEST(holding_a_coordinate_leaves_the_curvature_of_the_rest) {
    double inverse[] = {2, 1, 1, 1};
    learn_curvature_detach(inverse, 2, 0);
    assert_close(inverse[3], 0.5, 1e-15);
    ck_assert(inverse[1] == 0 && inverse[2] == 0);
}
END_TEST

static size_t close_pairs(const struct gp_data *data, double gap) {
    size_t pairs = 0;
    for (size_t i = 0; i < data->n; i++) {
        for (size_t j = 0; j < i; j++)
            pairs += fabs(data->x[i] - data->x[j]) < gap;
    }
    return pairs;
}

START_TEST(a_subset_has_its_size_and_keeps_close_pairs) {
    enum { ROWS = 100000, WANTED = 1000 };
    struct sample sample = sample_new(ROWS, 1, 1, 0.1, 3);
    struct gp_data data = data_of(&sample), subset;
    struct learn_keys keys;
    ck_assert(learn_keys_draw(&keys, &data, 0, &(struct error){0}));
    ck_assert(learn_subset(&subset, &data, keys.mixed, WANTED, &(struct error){0}));
    assert_close((double)subset.n, WANTED, 0.25);
    /* Thinning alone would leave about WANTED^2 / ROWS = 10. */
    ck_assert_uint_gt(close_pairs(&subset, 1.0 / ROWS), 300);
    learn_keys_clear(&keys);
    gp_data_clear(&subset);
    sample_clear(&sample);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_prior_has_the_gradient_of_its_value);
    tcase_add_test(tests, an_update_maps_the_change_to_the_step);
    tcase_add_test(tests, holding_a_coordinate_leaves_the_curvature_of_the_rest);
    tcase_add_test(tests, a_subset_has_its_size_and_keeps_close_pairs);
}
