#include "gp/learn/curvature.h"

#include <math.h>
#include <string.h>

/* Typical second derivatives. The data pin down the noise and a period far better than the rest. */
static double information(const struct learn_space *space, const struct learn_axis *axis, double rows) {
    const struct learn_leaf *leaf = &space->leaves[axis->leaf];
    switch (axis->role) {
    case GP_ROLE_NOISE:
        return rows / 8;
    case GP_ROLE_PERIOD:
        return rows * leaf->cycles * leaf->cycles;
    case GP_ROLE_SCALE:
        return rows / (4.0 * leaf->scales * space->leaf_count);
    case GP_ROLE_ANGLE:
        return rows / (4.0 * leaf->angles * space->leaf_count);
    default:
        return rows / (16.0 * space->leaf_count);
    }
}

/* A leaf's variance and length scales can grow together at little cost: of a Matern 3/2 kernel, dense data
 * determine only variance / length_scale^3. */
static double along_ridge(const struct learn_axis *axis) {
    return axis->role == GP_ROLE_VARIANCE ? 2.6 : axis->role == GP_ROLE_SCALE;
}

void learn_curvature_guess(double *inverse, const struct learn_space *space, double rows) {
    size_t k = space->count;
    memset(inverse, 0, k * k * sizeof *inverse);
    for (size_t a = 0; a < k; a++)
        inverse[a * k + a] = 1 / (1 + information(space, &space->axes[a], rows));
    for (size_t a = 0; a < k; a++) {
        for (size_t b = 0; b < k && along_ridge(&space->axes[a]) > 0; b++) {
            if (space->axes[a].leaf == space->axes[b].leaf)
                inverse[a * k + b] += 0.1 * along_ridge(&space->axes[a]) * along_ridge(&space->axes[b]);
        }
    }
}

void learn_curvature_place(double *inverse, const struct learn_space *space, const double *u) {
    for (size_t a = 0; a < space->count; a++) {
        if (space->axes[a].role == GP_ROLE_PERIOD)
            inverse[a * space->count + a] *= pow(learn_cycles(space, a, 0) / learn_cycles(space, a, u[a]), 2);
    }
}

/* Curvature grows with the rows in some directions and not at all in others, such as the ridge. */
void learn_curvature_grow(double *inverse, size_t k, double growth) {
    double factor = 1 / sqrt(growth);
    for (size_t i = 0; i < k * k; i++)
        inverse[i] *= factor;
}
