/* At short range the variance of f(x) - f(x') is about the sum over the leaves of weight * r^2, where r is
 * the leaf's scaled distance and its weight is its variance times that of whatever multiplies it. Sizes are
 * kept as logarithms, since a product of variances may leave the range of a double. */
#include "gp/solver/vecchia/space.h"

#include "gp/kernel/angles.h"
#include "gp/small.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DIGITS = 16 };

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
        if (!gp_kernel_kinds[kernel->type].diagonal)
            return variance;
        double norm = 1e-300;
        for (size_t i = 0, f = leaf->first_feature; i < leaf->features; i++, f++)
            norm += gp_leaf_diagonal(kernel, i, 1, fmax(-survey->low[f], survey->high[f]),
                                     gp_leaf_scale(kernel, survey->values + leaf->first_value, i))
                        .value;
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

static double extent_of(const struct survey *survey, const struct vecchia_axis *axis) {
    const double *low = survey->low + axis->feature, *high = survey->high + axis->feature;
    double extent = axis->period != 0 ? 2 : axis->digit != 0 ? 1 : axis->span == 0 ? *high - *low : 0;
    for (size_t j = 0; j < axis->span; j++)
        extent += fabs(axis->direction[j]) * (high[j] - low[j]);
    return extent;
}

static bool is_plain(const struct vecchia_axis *axis) {
    return axis->period == 0 && axis->span == 0;
}

/* Leaves that read one feature in the same way share an axis. */
static void add_axis(struct vecchia_space *space, struct vecchia_axis axis) {
    for (size_t i = 0; is_plain(&axis) && i < space->dimensions; i++) {
        struct vecchia_axis *known = &space->axes[i];
        if (is_plain(known) && known->feature == axis.feature && known->digit == axis.digit) {
            known->scale = log_add(2 * known->scale, 2 * axis.scale) / 2;
            return;
        }
    }
    space->axes[space->dimensions++] = axis;
}

/* An axis for each level would be too many, and one for all would put the levels in an order. So each binary
 * digit of the level is an axis; two levels differ in half of them on average. */
static void add_category(struct vecchia_space *space, struct vecchia_axis axis, double highest) {
    int digits = 1;
    while (digits < MAX_DIGITS && ldexp(1, digits) <= highest)
        digits++;
    axis.scale -= log(fmax(digits / 2.0, 1)) / 2;
    for (int digit = 0; digit < digits; digit++) {
        axis.digit = ldexp(1, digit);
        add_axis(space, axis);
    }
}

static void add_rotated(struct vecchia_space *space, const struct survey *survey, size_t index) {
    const struct gp_leaf_layout *layout = &survey->covariance->leaves[index];
    const double *values = survey->values + layout->first_value;
    double rotation[GP_MAX_ROTATED_INPUTS * GP_MAX_ROTATED_INPUTS];
    gp_rotation(values + gp_leaf_parameter_count(layout->leaf) - layout->leaf->angle_count, layout->side,
                rotation);
    for (size_t i = 0; i < layout->side; i++) {
        struct vecchia_axis axis = {.feature = layout->first_feature,
                                    .span = layout->side,
                                    .scale = survey->weights[index] / 2 -
                                             log(gp_leaf_scale(layout->leaf, values, i))};
        memcpy(axis.direction, rotation + i * layout->side, layout->side * sizeof *rotation);
        if (extent_of(survey, &axis) > 0)
            add_axis(space, axis);
    }
}

static void add_leaf(struct vecchia_space *space, const struct survey *survey, size_t index) {
    const struct gp_leaf_layout *layout = &survey->covariance->leaves[index];
    const struct gp_kernel *leaf = layout->leaf;
    const double *values = survey->values + layout->first_value;
    for (size_t i = 0; i < layout->features; i++) {
        struct vecchia_axis axis = {.feature = layout->first_feature + i,
                                    .scale = survey->weights[index] / 2};
        double extent = extent_of(survey, &axis), length = gp_leaf_scale(leaf, values, i);
        if (extent == 0)
            continue;
        bool category = gp_leaf_reads_category(leaf, i);
        if (gp_kernel_kinds[leaf->type].diagonal && !category) /* It grows by this much across the data. */
            axis.scale +=
                log(fmax(gp_leaf_diagonal(leaf, i, 1, extent, length).value, DBL_MIN)) / 2 - log(extent);
        else
            axis.scale -= log(length);
        if (category) {
            add_category(space, axis, survey->high[axis.feature]);
            continue;
        }
        if (gp_leaf_metric(leaf) == GP_SQUARED_SINE) {
            axis.period = values[1 + leaf->scale_count];
            add_axis(space, axis);
            axis.phase = 0.25;
        }
        add_axis(space, axis);
    }
}

/* Makes the data's longest side 1. It is the sides that are rounded, so the inputs' units do not matter. */
static void normalise(struct vecchia_space *space, const struct survey *survey) {
    double longest = -INFINITY;
    for (size_t i = 0; i < space->dimensions; i++)
        longest = fmax(longest, space->axes[i].scale + log(extent_of(survey, &space->axes[i])));
    for (size_t i = 0; i < space->dimensions; i++) {
        struct vecchia_axis *axis = &space->axes[i];
        double extent = log(extent_of(survey, axis)), side = axis->scale + extent - longest;
        axis->scale = fmin(exp(round(side / SCALE_STEP) * SCALE_STEP - extent), 1e200);
    }
}

bool vecchia_space_choose(struct vecchia_space *space, const struct gp_covariance *covariance,
                          const double *values, const double *bounds) {
    size_t most = 1;
    for (size_t i = 0; i < covariance->leaf_count; i++)
        most += (covariance->leaves[i].leaf->levels ? MAX_DIGITS : 2) * covariance->leaves[i].features;
    *space = (struct vecchia_space){.axes = calloc(most, sizeof *space->axes)};
    if (!space->axes)
        return false;
    struct survey survey = {covariance, values, bounds, bounds + covariance->features, {0}, 0};
    weigh(&survey, covariance->kernel);
    for (size_t i = 0; i < covariance->leaf_count; i++)
        (covariance->leaves[i].leaf->rotated ? add_rotated : add_leaf)(space, &survey, i);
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
        else if (axis->digit != 0)
            value = fmod(floor(value / axis->digit), 2);
        else if (axis->span != 0)
            value = small_dot(axis->direction, features + axis->feature, axis->span);
        point[i] = axis->scale * value;
    }
}
