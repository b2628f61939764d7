/* At short range the variance of f(x) - f(x') is about the sum over the leaves of weight * r^2, where r is
 * the leaf's scaled distance and its weight is its variance times that of whatever multiplies it. Sizes are
 * kept as logarithms, since a product of variances may leave the range of a double. */
#include "gp/solver/vecchia/space.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double SCALE_STEP = M_LN2 / 4;

struct survey {
    const struct gp_covariance *covariance;
    const double *values, *low, *high;
    double weights[GP_MAX_LEAVES];
    size_t leaves; /* weighed so far */
};

static double log_add(double a, double b) {
    double larger = fmax(a, b);
    return isinf(larger) ? larger : larger + log1p(exp(fmin(a, b) - larger));
}

/* Returns the tree's prior variance, and leaves its leaves' weights within it in the survey. */
static double weigh(struct survey *survey, const struct gp_kernel *kernel) {
    if (gp_kernel_is_leaf(kernel)) {
        const struct gp_leaf_layout *leaf = &survey->covariance->leaves[survey->leaves];
        double variance = survey->weights[survey->leaves++] = log(survey->values[leaf->first_value]);
        if (gp_kernel_kinds[kernel->type].metric != GP_DOT)
            return variance;
        double norm = 1e-300;
        for (size_t f = leaf->first_feature; f < leaf->first_feature + leaf->features; f++)
            norm += pow(fmax(-survey->low[f], survey->high[f]), 2);
        return variance + log(norm);
    }
    size_t first = survey->leaves;
    double size = weigh(survey, &kernel->terms[0]);
    for (size_t i = 1; i < kernel->term_count; i++) {
        size_t middle = survey->leaves;
        double term = weigh(survey, &kernel->terms[i]);
        for (size_t leaf = first; kernel->type == GP_PRODUCT && leaf < survey->leaves; leaf++)
            survey->weights[leaf] += leaf < middle ? term : size;
        size = kernel->type == GP_PRODUCT ? size + term : log_add(size, term);
    }
    return size;
}

/* Leaves that read one feature along a straight line share an axis. */
static void add_axis(struct vecchia_space *space, struct vecchia_axis axis) {
    for (size_t i = 0; axis.period == 0 && i < space->dimensions; i++) {
        struct vecchia_axis *known = &space->axes[i];
        if (known->period == 0 && known->feature == axis.feature) {
            known->scale = log_add(2 * known->scale, 2 * axis.scale) / 2;
            return;
        }
    }
    space->axes[space->dimensions++] = axis;
}

static void add_leaf(struct vecchia_space *space, const struct survey *survey, size_t index) {
    const struct gp_leaf_layout *layout = &survey->covariance->leaves[index];
    const double *lengths = survey->values + layout->first_value + 1;
    size_t count = layout->leaf->scale_count;
    for (size_t i = 0; i < layout->features; i++) {
        struct vecchia_axis axis = {.feature = layout->first_feature + i,
                                    .scale = survey->weights[index] / 2};
        if (survey->low[axis.feature] == survey->high[axis.feature])
            continue;
        if (count)
            axis.scale -= log(lengths[count > 1 ? i : 0]);
        if (gp_kernel_kinds[layout->leaf->type].metric == GP_SQUARED_SINE) {
            axis.period = lengths[count];
            add_axis(space, axis);
            axis.phase = 0.25;
        }
        add_axis(space, axis);
    }
}

static double log_extent(const struct survey *survey, const struct vecchia_axis *axis) {
    return axis->period != 0 ? M_LN2 : log(survey->high[axis->feature] - survey->low[axis->feature]);
}

/* Makes the data's longest side 1. It is the sides that are rounded, so the inputs' units do not matter. */
static void normalise(struct vecchia_space *space, const struct survey *survey) {
    double longest = -INFINITY;
    for (size_t i = 0; i < space->dimensions; i++)
        longest = fmax(longest, space->axes[i].scale + log_extent(survey, &space->axes[i]));
    for (size_t i = 0; i < space->dimensions; i++) {
        struct vecchia_axis *axis = &space->axes[i];
        double extent = log_extent(survey, axis), side = axis->scale + extent - longest;
        axis->scale = fmin(exp(round(side / SCALE_STEP) * SCALE_STEP - extent), 1e200);
    }
}

bool vecchia_space_choose(struct vecchia_space *space, const struct gp_covariance *covariance,
                          const double *values, const double *bounds) {
    size_t most = 1;
    for (size_t i = 0; i < covariance->leaf_count; i++)
        most += 2 * covariance->leaves[i].features;
    *space = (struct vecchia_space){.axes = calloc(most, sizeof *space->axes)};
    if (!space->axes)
        return false;
    struct survey survey = {covariance, values, bounds, bounds + covariance->features, {0}, 0};
    weigh(&survey, covariance->kernel);
    for (size_t i = 0; i < covariance->leaf_count; i++)
        add_leaf(space, &survey, i);
    normalise(space, &survey);
    if (space->dimensions == 0) /* All rows are at one place. */
        space->dimensions = 1;
    return true;
}

bool vecchia_space_equal(const struct vecchia_space *a, const struct vecchia_space *b) {
    return a->dimensions == b->dimensions && memcmp(a->axes, b->axes, a->dimensions * sizeof *a->axes) == 0;
}

void vecchia_space_place(const struct vecchia_space *space, const double *features, double *point) {
    for (size_t i = 0; i < space->dimensions; i++) {
        const struct vecchia_axis *axis = &space->axes[i];
        double value = features[axis->feature];
        if (axis->period != 0)
            value = sin(2 * M_PI * (fmod(value, axis->period) / axis->period + axis->phase));
        point[i] = axis->scale * value;
    }
}
