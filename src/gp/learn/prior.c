/* The prior over the axes of a space. */
#include "gp/learn/space.h"

#include <math.h>

/* A normal prior on the mean of a leaf's log length scales, and Student's t (4 degrees of freedom, scale 0.6)
 * about that mean: inputs are taken to matter alike until the data say otherwise. */
static double scales_penalty(const double *u, size_t count, double deviation, double *gradient) {
    double mean = 0;
    for (size_t j = 0; j < count; j++)
        mean += u[j] / count;
    double penalty = mean * mean / (2 * deviation * deviation), by_mean = mean / (deviation * deviation);
    for (size_t j = 0; j < count; j++) {
        double gap = u[j] - mean, slope = 5 * gap / (1.44 + gap * gap);
        penalty += 2.5 * log1p(gap * gap / 1.44);
        by_mean -= slope;
        if (gradient)
            gradient[j] += slope;
    }
    for (size_t j = 0; gradient && j < count; j++)
        gradient[j] += by_mean / count;
    return penalty;
}

double learn_space_penalty(const struct learn_space *space, const double *u, double *gradient) {
    double penalty = 0;
    for (size_t a = 0; a < space->count; a++) {
        const struct learn_axis *axis = &space->axes[a];
        const struct learn_leaf *leaf = &space->leaves[axis->leaf];
        if (axis->role != GP_ROLE_SCALE) {
            double deviation = u[a] < 0 ? axis->below : axis->above;
            penalty += u[a] * u[a] / (2 * deviation * deviation);
            if (gradient)
                gradient[a] += u[a] / (deviation * deviation);
        } else if (a == leaf->first_scale) {
            penalty += scales_penalty(u + a, leaf->scales, axis->above, gradient ? gradient + a : NULL);
        }
    }
    return penalty;
}
