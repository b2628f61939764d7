#include "gp/learn/minimise.h"

#include "gp/small.h"

#include <math.h>
#include <string.h>

/* Limits on the change of any one coordinate in a step. */
static const double FIRST_REACH = 1, LONGEST_REACH = 3, SHORTEST_REACH = 1e-7;

/* How much longer steps become along a direction in which the objective is not convex. */
static const double STRETCH = 4;

/* The most that one step may scale the whole estimate up by. */
static const double MOST_GROWTH = 2;

static double low_of(const struct minimiser *minimiser, size_t a) {
    return minimiser->problem.low ? minimiser->problem.low[a] : -INFINITY;
}

static double high_of(const struct minimiser *minimiser, size_t a) {
    return minimiser->problem.high ? minimiser->problem.high[a] : INFINITY;
}

static double clamp(const struct minimiser *minimiser, size_t a, double x) {
    double low = low_of(minimiser, a), high = high_of(minimiser, a);
    return x < low ? low : x > high ? high : x;
}

static bool presses_on_bound(const struct minimiser *minimiser, size_t a) {
    double x = minimiser->x[a], slope = minimiser->gradient[a];
    return (x <= low_of(minimiser, a) && slope >= 0) || (x >= high_of(minimiser, a) && slope <= 0);
}

static double longest(const double *step, size_t k) {
    double length = 0;
    for (size_t a = 0; a < k; a++)
        length = fabs(step[a]) > length ? fabs(step[a]) : length;
    return length;
}

/* product = matrix v; returns v' product. */
static double multiply(const double *matrix, size_t k, const double *v, double *product) {
    for (size_t i = 0; i < k; i++)
        product[i] = small_dot(matrix + i * k, v, k);
    return small_dot(product, v, k);
}

static void forget_curvature(struct minimiser *minimiser) {
    size_t k = minimiser->problem.k;
    memset(minimiser->inverse, 0, k * k * sizeof(double));
    for (size_t a = 0; a < k; a++)
        minimiser->inverse[a * k + a] = 1;
    minimiser->scaled = false;
}

void minimiser_start(struct minimiser *minimiser, const struct minimiser_problem *problem, const double *x,
                     const double *inverse, double *memory) {
    size_t k = problem->k;
    *minimiser = (struct minimiser){.problem = *problem,
                                    .x = memory,
                                    .gradient = memory + k,
                                    .trial = memory + 2 * k,
                                    .step = memory + 3 * k,
                                    .change = memory + 4 * k,
                                    .work = memory + 5 * k,
                                    .inverse = memory + 6 * k,
                                    .value = INFINITY,
                                    .reach = FIRST_REACH,
                                    .last_gain = INFINITY,
                                    .scaled = true};
    if (problem->max_evaluations == 0)
        minimiser->problem.max_evaluations = 200 + 5 * k;
    for (size_t a = 0; a < k; a++)
        minimiser->trial[a] = minimiser->x[a] = clamp(minimiser, a, x[a]);
    if (inverse)
        memmove(minimiser->inverse, inverse, k * k * sizeof(double));
    else
        forget_curvature(minimiser);
}

/* matrix = scale matrix + along s s' - cross (s w' + w s') */
static void add_rank_two(double *matrix, size_t k, double scale, double along, double cross, const double *s,
                         const double *w) {
    for (size_t i = 0; i < k; i++) {
        for (size_t j = 0; j < k; j++)
            matrix[i * k + j] =
                scale * matrix[i * k + j] + along * (s[i] * s[j]) - cross * (s[i] * w[j] + w[i] * s[j]);
    }
}

/* The BFGS update for `step` and the `change` that it made to the gradient. BFGS soon corrects steps that are
 * too long, but only slowly those that are too short, so an estimate that proves too small is first scaled
 * up. */
static void learn_curvature(struct minimiser *minimiser, bool improved) {
    size_t k = minimiser->problem.k;
    const double *step = minimiser->step;
    double expected = multiply(minimiser->inverse, k, minimiser->change, minimiser->work);
    double bend = small_dot(step, minimiser->change, k), descent = -small_dot(step, minimiser->gradient, k);
    if (!(bend > 1e-8 * expected && expected > 0)) {
        if (improved && descent > 0)
            add_rank_two(minimiser->inverse, k, 1, (STRETCH - 1) / descent, 0, step, step);
        return;
    }
    double scale = minimiser->scaled ? fmin(fmax(bend / expected, 1), MOST_GROWTH) : bend / expected;
    minimiser->scaled = true;
    add_rank_two(minimiser->inverse, k, scale, (1 + scale * expected / bend) / bend, scale / bend, step,
                 minimiser->work);
}

/* Takes coordinate `a` as held: the rest get their curvature given it, and it is left uncoupled. */
static void detach(double *inverse, size_t k, size_t a) {
    double *row = inverse + a * k;
    for (size_t i = 0; i < k; i++) {
        for (size_t j = 0; i != a && row[i] != 0 && j < k; j++)
            inverse[i * k + j] -= j != a ? row[i] * row[j] / row[a] : 0;
    }
    for (size_t i = 0; i < k; i++) {
        if (i != a)
            row[i] = inverse[i * k + a] = 0;
    }
}

/* Leaves minus Newton's step in `step`, and returns the gain that it promises. */
static double newton_step(struct minimiser *minimiser) {
    size_t k = minimiser->problem.k;
    for (size_t a = 0; a < k; a++) {
        if (minimiser->x[a] <= low_of(minimiser, a) || minimiser->x[a] >= high_of(minimiser, a))
            detach(minimiser->inverse, k, a);
        minimiser->work[a] = presses_on_bound(minimiser, a) ? 0 : minimiser->gradient[a];
    }
    double promise = multiply(minimiser->inverse, k, minimiser->work, minimiser->step) / 2;
    if (promise >= 0 && isfinite(promise))
        return promise;
    forget_curvature(minimiser); /* Rounding has spoiled it. */
    return multiply(minimiser->inverse, k, minimiser->work, minimiser->step) / 2;
}

/* The promise alone can mislead while the curvature is still being learned, so the last gain must be small
 * too. */
static void check_progress(struct minimiser *minimiser, double promise) {
    double tolerance = minimiser->problem.tolerance;
    bool stuck = minimiser->reach < SHORTEST_REACH; /* Rounding hides any further gain. */
    minimiser->converged = promise <= (minimiser->scaled ? 1e-3 * tolerance : 0) || (stuck && promise < 1) ||
                           (promise < tolerance && minimiser->last_gain < 4 * tolerance);
    minimiser->done =
        minimiser->converged || stuck || minimiser->evaluations >= minimiser->problem.max_evaluations;
}

/* Newton's step, cut to the reach and projected into the bounds. */
static void propose(struct minimiser *minimiser) {
    size_t k = minimiser->problem.k;
    check_progress(minimiser, newton_step(minimiser));
    double length = longest(minimiser->step, k),
           share = length > minimiser->reach ? minimiser->reach / length : 1;
    for (size_t a = 0; a < k; a++)
        minimiser->trial[a] = clamp(minimiser, a, minimiser->x[a] - share * minimiser->step[a]);
}

static void judge_step(struct minimiser *minimiser, double value, const double *gradient) {
    size_t k = minimiser->problem.k;
    for (size_t a = 0; a < k; a++) {
        minimiser->step[a] = minimiser->trial[a] - minimiser->x[a];
        if (isfinite(value))
            minimiser->change[a] = presses_on_bound(minimiser, a) ? 0 : gradient[a] - minimiser->gradient[a];
    }
    double length = longest(minimiser->step, k);
    if (isfinite(value))
        learn_curvature(minimiser, value < minimiser->value);
    if (value < minimiser->value) {
        minimiser->last_gain = minimiser->value - value;
        minimiser->reach = fmin(fmax(minimiser->reach, 2 * length), LONGEST_REACH);
    } else {
        minimiser->last_gain = fmin(minimiser->last_gain, value - minimiser->value);
        minimiser->reach = length / 2;
    }
}

void minimiser_tell(struct minimiser *minimiser, double value, const double *gradient) {
    size_t k = minimiser->problem.k;
    if (!isfinite(value) || !isfinite(small_dot(gradient, gradient, k)))
        value = INFINITY;
    if (minimiser->evaluations++ > 0)
        judge_step(minimiser, value, gradient);
    if (value < minimiser->value) {
        minimiser->value = value;
        memcpy(minimiser->x, minimiser->trial, k * sizeof(double));
        memcpy(minimiser->gradient, gradient, k * sizeof(double));
    }
    if (isfinite(minimiser->value))
        propose(minimiser);
    else
        minimiser->done = true;
}
