/* The space, the tree, the search and the plan, against brute force. */
#include "base/random.h"
#include "base/util.h"
#include "gp/solver/vecchia/plan.h"
#include "support/engine.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_ROWS = 6000, MAX_DIMENSIONS = 26, WANTED = 40 };
enum shape { SCATTERED, GRID, REPLICATES, CLUSTERS };

static const struct cloud {
    size_t n, dimensions;
    enum shape shape;
} CLOUDS[] = {{1, 2, SCATTERED},    {17, 1, SCATTERED},   {1025, 1, SCATTERED},
              {5000, 2, SCATTERED}, {4096, 2, GRID},      {900, 2, REPLICATES},
              {3000, 3, CLUSTERS},  {2000, 8, SCATTERED}, {1500, 26, SCATTERED}};

static double rows[MAX_ROWS * MAX_DIMENSIONS];

static void scatter(const struct cloud *cloud) {
    struct random random = {cloud->n};
    for (size_t i = 0; i < cloud->n * cloud->dimensions; i++) {
        size_t row = i / cloud->dimensions, on_grid = i % 2 ? row / 64 : row % 64;
        rows[i] = cloud->shape == GRID         ? (double)on_grid
                  : cloud->shape == REPLICATES ? (double)random_below(&random, 3)
                  : cloud->shape == CLUSTERS   ? (double)(row % 5) + 1e-4 * random_normal(&random)
                                               : random_uniform(&random);
    }
}

static struct vecchia_tree plant(const struct cloud *cloud) {
    struct vecchia_axis axes[MAX_DIMENSIONS];
    for (size_t i = 0; i < cloud->dimensions; i++)
        axes[i] = (struct vecchia_axis){.feature = i, .scale = 1};
    struct vecchia_space space = {cloud->dimensions, axes};
    struct gp_call call = test_call();
    struct vecchia_tree tree;
    ck_assert(vecchia_tree_build(&tree, &call.run, &space, rows, cloud->dimensions, cloud->n));
    return tree;
}

static double squared_distance(const double *a, const double *b, size_t dimensions) {
    double sum = 0;
    for (size_t i = 0; i < dimensions; i++)
        sum += (a[i] - b[i]) * (a[i] - b[i]);
    return sum;
}

static double distance_to_targets(const struct cloud *cloud, const int32_t *set, size_t row) {
    double least = INFINITY;
    for (int32_t t = set[VECCHIA_SET_NEIGHBORS]; t < set[VECCHIA_SET_ROWS]; t++) {
        const double *target = rows + set[VECCHIA_SET_HEAD + t] * cloud->dimensions;
        least = fmin(least, squared_distance(rows + row * cloud->dimensions, target, cloud->dimensions));
    }
    return least;
}

/* Every row is a target once; its neighbours are earlier, distinct, and no other earlier row is nearer. */
START_TEST(a_plan_takes_the_nearest_earlier_rows) {
    const struct cloud *cloud = &CLOUDS[_i];
    scatter(cloud);
    struct vecchia_tree tree = plant(cloud);
    struct gp_call call = test_call();
    struct vecchia_plan plan;
    ck_assert(vecchia_plan_make(&plan, &call.run, &tree, _i % 2 ? WANTED : 5, 0));
    size_t earlier = 0, faults = 0,
           *seen = calloc(cloud->n, sizeof *seen); /* the last set, from 1, it was in */
    for (size_t s = 1; s <= plan.count; s++) {
        const int32_t *set = plan.sets + (s - 1) * (VECCHIA_SET_HEAD + plan.size);
        size_t neighbors = (size_t)set[VECCHIA_SET_NEIGHBORS];
        ck_assert_uint_eq(neighbors, min_size(earlier, _i % 2 ? WANTED : 5));
        double reach = 0;
        for (size_t k = 0; k < (size_t)set[VECCHIA_SET_ROWS]; k++) {
            size_t row = (size_t)set[VECCHIA_SET_HEAD + k];
            faults += seen[row] == s || (seen[row] > 0) != (k < neighbors);
            seen[row] = s;
            earlier += k >= neighbors;
            reach = fmax(reach, distance_to_targets(cloud, set, row));
        }
        for (size_t row = 0; row < cloud->n; row++)
            faults +=
                seen[row] > 0 && seen[row] < s && distance_to_targets(cloud, set, row) < reach * (1 - 1e-12);
    }
    ck_assert_uint_eq(faults, 0);
    ck_assert_uint_eq(earlier, cloud->n);
    free(seen);
    vecchia_plan_clear(&plan);
    vecchia_tree_clear(&tree);
}

START_TEST(a_search_finds_the_nearest_of_a_sample) {
    const struct cloud *cloud = &CLOUDS[_i];
    scatter(cloud);
    struct vecchia_tree tree = plant(cloud);
    struct vecchia_searcher *searcher = vecchia_searcher_new(&tree, WANTED);
    struct random random = {1};
    for (unsigned trial = 0; trial < 20; trial++) {
        double probe[MAX_DIMENSIONS], reach;
        for (size_t i = 0; i < cloud->dimensions; i++)
            probe[i] = 2 * random_normal(&random);
        struct vecchia_query query = {probe, 1, trial % 2 ? WANTED : 1, trial % 5, 0, true, 0};
        int32_t found[WANTED];
        size_t count = vecchia_search(searcher, &query, found, &reach), nearer = 0, taken = 0;
        ck_assert_uint_eq(count, min_size(query.wanted, divide_up(cloud->n, 1U << query.level)));
        for (size_t position = 0; position < cloud->n; position += 1U << query.level) {
            double distance = squared_distance(probe, vecchia_tree_point(&tree, position), cloud->dimensions);
            nearer += distance < reach * (1 - 1e-12);
            for (size_t i = 0; i < count; i++) {
                nearer -= (size_t)found[i] == position && distance < reach * (1 - 1e-12);
                taken += (size_t)found[i] == position && distance <= reach * (1 + 1e-12);
            }
        }
        ck_assert_uint_eq(nearer, 0);
        ck_assert_uint_eq(taken, count);
    }
    free(searcher);
    vecchia_tree_clear(&tree);
}

START_TEST(the_order_of_the_rows_does_not_matter) {
    const struct cloud grid = {4000, 2, GRID};
    scatter(&grid);
    struct vecchia_tree forward = plant(&grid);
    for (size_t i = 0; i < grid.n; i++) {
        double kept = rows[i], *other = &rows[2 * (grid.n - 1 - i / 2) + i % 2];
        rows[i] = *other;
        *other = kept;
    }
    struct vecchia_tree backward = plant(&grid);
    size_t moved = 0;
    for (size_t i = 0; i < grid.n; i++)
        moved += (size_t)vecchia_tree_row(&forward, i) != grid.n - 1 - (size_t)vecchia_tree_row(&backward, i);
    ck_assert_uint_eq(moved, 0);
    vecchia_tree_clear(&forward);
    vecchia_tree_clear(&backward);
}

START_TEST(a_thinned_plan_stands_for_every_row) {
    const struct cloud cloud = {5003, 2, SCATTERED};
    scatter(&cloud);
    struct vecchia_tree tree = plant(&cloud);
    struct gp_call call = test_call();
    struct vecchia_plan plan;
    ck_assert(vecchia_plan_make(&plan, &call.run, &tree, WANTED, 600));
    double targets = 0, weighted = 0;
    for (size_t s = 0; s < plan.count; s++) {
        const int32_t *set = plan.sets + s * (VECCHIA_SET_HEAD + plan.size);
        targets += set[VECCHIA_SET_ROWS] - set[VECCHIA_SET_NEIGHBORS];
        weighted += plan.weights[s] * (set[VECCHIA_SET_ROWS] - set[VECCHIA_SET_NEIGHBORS]);
    }
    assert_close(targets, 600, 0.1);
    assert_close(weighted, (double)cloud.n, 1e-12);
    vecchia_plan_clear(&plan);
    vecchia_tree_clear(&tree);
}

static double gap(const struct vecchia_space *space, const double *a, const double *b) {
    double points[2][MAX_DIMENSIONS];
    vecchia_space_place(space, a, points[0]);
    vecchia_space_place(space, b, points[1]);
    return sqrt(squared_distance(points[0], points[1], space->dimensions));
}

static struct vecchia_space space_for(struct gp_kernel *kernel, const double *values) {
    static const double bounds[] = {0, 0, 100, 100};
    struct error err;
    struct gp_covariance covariance;
    struct vecchia_space space;
    ck_assert(gp_kernel_complete(kernel, &(struct gp_inputs){.d = 2}, &err));
    gp_covariance_lay_out(&covariance, kernel, 2);
    ck_assert(vecchia_space_choose(&space, &covariance, values, bounds));
    gp_kernel_clear(kernel);
    return space;
}

START_TEST(distance_follows_the_kernel) {
    const double origin[] = {0, 0}, east[] = {1, 0}, north[] = {0, 1}, next_cycle[] = {7, 14};
    struct vecchia_space stretched = space_for(&(struct gp_kernel){0}, (double[]){1, 10, 0.5});
    struct vecchia_space similar = space_for(&(struct gp_kernel){0}, (double[]){5, 30.3, 1.5});
    assert_close(gap(&stretched, origin, north) / gap(&stretched, origin, east), 20, 0.1);
    ck_assert(vecchia_space_equal(&stretched, &similar));
    struct vecchia_space cycle =
        space_for(&(struct gp_kernel){.type = GP_PERIODIC, .shape.start = 7}, (double[]){1, 1, 1, 7});
    ck_assert_double_lt(gap(&cycle, origin, next_cycle), 1e-9 * gap(&cycle, origin, east));

    /* A faint term counts for little, however short its scale. */
    struct gp_kernel sum = {.type = GP_SUM, .term_count = 2, .terms = calloc(2, sizeof sum)};
    struct vecchia_space mixed = space_for(&sum, (double[]){1, 1, 4, 1e-8, 1, 0.1});
    assert_close(gap(&mixed, origin, east) / gap(&mixed, origin, north), 4, 0.1);
    free(stretched.axes);
    free(similar.axes);
    free(cycle.axes);
    free(mixed.axes);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_plan_takes_the_nearest_earlier_rows, 0, COUNT_OF(CLOUDS));
    tcase_add_loop_test(tests, a_search_finds_the_nearest_of_a_sample, 0, COUNT_OF(CLOUDS));
    tcase_add_test(tests, the_order_of_the_rows_does_not_matter);
    tcase_add_test(tests, a_thinned_plan_stands_for_every_row);
    tcase_add_test(tests, distance_follows_the_kernel);
}
