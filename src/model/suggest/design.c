/* Each point is the candidate that adds least to the wrap-around L2 discrepancy. That spreads the points in
 * every projection, and unlike the greatest distance it does not drive them to the corners. */
#include "model/suggest/design.h"

#include "base/util.h"
#include "cl/workers.h"

#include <math.h>
#include <stdlib.h>

enum { CANDIDATES = 512, CANDIDATES_FOR_EACH = 16, MOST_EARLIER = 4096, MOST_DRAWS = 16 };

static const double SECONDS_PER_CELL = 1.5e-9;
/* The first point of all lies in this middle share of each range. */
static const double MIDDLE = 0.2;

struct pool {
    const struct study *study;
    size_t count;
    double *x, *crowding;
};

/* The discrepancy's kernel. Its weight falls with the dimensions, so that among many of them the projections
 * on one or two count most. */
static double closeness(const struct study *study, const double *a, const double *b) {
    double product = 1, weight = fmin(6 / (double)study->d, 4);
    for (size_t j = 0; j < study->d; j++) {
        double gap = fabs(a[j] - b[j]);
        gap = study->dimensions[j].levels ? 0.5 * (gap > 0) : gap < 1 ? gap : 0.5;
        product *= 1 - weight * gap * (1 - gap);
    }
    return product;
}

static bool crowd(struct dev_run *run, struct pool *pool, const double *x) {
    size_t d = pool->study->d;
    for (size_t i = 0; i < pool->count; i++)
        pool->crowding[i] += closeness(pool->study, pool->x + i * d, x);
    return dev_account_seconds(run, SECONDS_PER_CELL * (double)(pool->count * d));
}

/* NULL when none is untried. */
static const double *least_crowded(struct pool *pool, const struct untried *untried) {
    for (;;) {
        size_t best = 0;
        for (size_t i = 1; i < pool->count; i++)
            best = pool->crowding[i] < pool->crowding[best] ? i : best;
        if (pool->count == 0 || isinf(pool->crowding[best]))
            return NULL;
        pool->crowding[best] = INFINITY;
        if (untried_has(untried, pool->x + best * pool->study->d))
            return pool->x + best * pool->study->d;
    }
}

static void take_from(struct dev_run *run, struct pool *pool, struct untried *untried, size_t count) {
    size_t earlier = pool->study->n + untried->chosen_count;
    for (size_t i = 0; i < pool->count; i++)
        pool->crowding[i] = 0;
    for (size_t i = earlier - min_size(earlier, MOST_EARLIER); i < earlier && dev_ok(run); i++) {
        if (study_contains(pool->study, untried_earlier(untried, i)))
            crowd(run, pool, untried_earlier(untried, i));
    }
    for (const double *x; untried->chosen_count < count && (x = least_crowded(pool, untried));) {
        untried_take(untried, x);
        if (!crowd(run, pool, x))
            return;
    }
}

/* People put their ranges round what they expect to work. */
static void take_middle(struct untried *untried) {
    double x[STUDY_MAX_DIMENSIONS];
    for (size_t j = 0; j < untried->study->d; j++) {
        const struct dimension *dimension = &untried->study->dimensions[j];
        double share = random_uniform(&untried->random);
        x[j] = dimension_draw(dimension, dimension->levels ? share : 0.5 + MIDDLE * (share - 0.5));
    }
    untried_take(untried, x);
}

bool design_fill(struct dev_run *run, struct untried *untried, size_t count) {
    const struct study *study = untried->study;
    size_t most = CANDIDATES + CANDIDATES_FOR_EACH * count;
    struct pool pool = {
        .study = study, .x = dev_host_room(run, most * study->d), .crowding = dev_host_room(run, most)};
    if (study->n + untried->chosen_count == 0)
        take_middle(untried);
    for (size_t draw = 0; draw < MOST_DRAWS && untried->chosen_count < count && dev_ok(run); draw++) {
        pool.count = untried_draw(untried, most, pool.x);
        take_from(run, &pool, untried, count);
    }
    free(pool.x);
    free(pool.crowding);
    return dev_ok(run);
}
