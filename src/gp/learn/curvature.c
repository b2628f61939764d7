#include "gp/learn/curvature.h"

#include <math.h>
#include <string.h>

/* Typical second derivatives. The data pin down the noise and a period far better than the rest. */
static double information(const struct learn_space *space, const struct learn_axis *axis, double rows) {
    const struct learn_leaf *leaf = &space->leaves[axis->leaf];
    switch (axis->role) {
    case LEARN_NOISE:
        return rows / 8;
    case LEARN_PERIOD:
        return rows * leaf->cycles * leaf->cycles;
    case LEARN_SCALE:
        return rows / (4.0 * leaf->scales * space->leaf_count);
    default:
        return rows / (16.0 * space->leaf_count);
    }
}

/* A leaf's variance and length scales can grow together at little cost: of a Matern 3/2 kernel, dense data
 * determine only variance / length_scale^3. */
static double along_ridge(const struct learn_axis *axis) {
    return axis->role == LEARN_VARIANCE ? 2.6 : axis->role == LEARN_SCALE;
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

/* Curvature grows with the rows in some directions and not at all in others, such as the ridge. */
void learn_curvature_grow(double *inverse, size_t k, double growth) {
    double factor = 1 / sqrt(growth);
    for (size_t i = 0; i < k * k; i++)
        inverse[i] *= factor;
}

double learn_curvature_apply(const double *inverse, size_t k, const double *gradient, double *product) {
    double square = 0;
    for (size_t i = 0; i < k; i++) {
        double sum = 0;
        for (size_t j = 0; j < k; j++)
            sum += inverse[i * k + j] * gradient[j];
        product[i] = sum;
        square += sum * gradient[i];
    }
    return square;
}

void learn_curvature_update(double *inverse, size_t k, const double *step, const double *change,
                            double *work) {
    double bend = 0, expected = learn_curvature_apply(inverse, k, change, work);
    for (size_t i = 0; i < k; i++)
        bend += step[i] * change[i];
    if (!(bend > 1e-8 * expected && expected > 0))
        return;
    double along = (1 + expected / bend) / bend;
    for (size_t i = 0; i < k; i++) {
        for (size_t j = 0; j <= i; j++) {
            double cross = (step[i] * work[j] + work[i] * step[j]) / bend;
            inverse[j * k + i] = inverse[i * k + j] = inverse[i * k + j] - cross + along * step[i] * step[j];
        }
    }
}

void learn_curvature_detach(double *inverse, size_t k, size_t a) {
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
