#include "model/suggest/study.h"

#include <math.h>
#include <stdlib.h>

/* In unit coordinates: numbers this close are the same, and none lies farther than this outside its range. */
static const double SAME = 1e-7, FARTHEST = 1e6;
static const double BETWEEN_LEVELS = 0.25;

void study_clear(struct study *study) {
    free(study->x);
    free(study->results);
    free(study->states);
}

bool study_is_feasible(const struct study *study, size_t trial) {
    bool feasible = study->states[trial] == TRIAL_DONE;
    for (size_t c = 0; feasible && c < study->constraint_count; c++) {
        double value = study_result(study, trial, 1 + c);
        feasible = value >= study->constraints[c].min && value <= study->constraints[c].max;
    }
    return feasible;
}

bool study_contains(const struct study *study, const double *x) {
    for (size_t j = 0; j < study->d; j++) {
        const struct dimension *dimension = &study->dimensions[j];
        if (x[j] < -SAME || x[j] > (dimension->levels ? dimension->max : 1) + SAME)
            return false;
    }
    return true;
}

bool study_same(const struct study *study, const double *a, const double *b) {
    for (size_t j = 0; j < study->d; j++) {
        if (fabs(a[j] - b[j]) > (study->dimensions[j].integer ? 0 : SAME))
            return false;
    }
    return true;
}

double study_distance(const struct study *study, const double *a, const double *b) {
    double sum = 0;
    for (size_t j = 0; j < study->d; j++)
        sum += study->dimensions[j].levels ? BETWEEN_LEVELS * (a[j] != b[j]) : (a[j] - b[j]) * (a[j] - b[j]);
    return sum;
}

/* From where unit coordinate 0 lies to `value`, on the dimension's scale. */
static double offset_of(const struct dimension *dimension, double value) {
    double low = dimension->min - 0.5 * dimension->integer;
    return dimension->log ? log(value) - log(low) : value - low;
}

static double span_of(const struct dimension *dimension) {
    return offset_of(dimension, dimension->max + 0.5 * dimension->integer);
}

double dimension_unit(const struct dimension *dimension, double value) {
    if (dimension->levels)
        return value;
    double offset = offset_of(dimension, value), span = span_of(dimension);
    if (!(span > 0)) /* One value, from which any other is a whole range away. */
        return 0.5 + (offset > 0) - (offset < 0);
    return fmin(fmax(offset / span, -FARTHEST), FARTHEST);
}

double dimension_value(const struct dimension *dimension, double unit) {
    double value = unit;
    if (!dimension->levels) {
        double low = dimension->min - 0.5 * dimension->integer, offset = unit * span_of(dimension);
        value = unit <= 0        ? dimension->min
                : unit >= 1      ? dimension->max
                : dimension->log ? exp(log(low) + offset)
                                 : low + offset;
    }
    value = dimension->integer ? floor(value + 0.5) : value;
    return value < dimension->min ? dimension->min : value > dimension->max ? dimension->max : value;
}

double dimension_snap(const struct dimension *dimension, double unit) {
    return dimension_unit(dimension, dimension_value(dimension, unit));
}

double dimension_draw(const struct dimension *dimension, double share) {
    return dimension_snap(dimension, dimension->levels ? share * (double)dimension->levels - 0.5 : share);
}

double dimension_size(const struct dimension *dimension) {
    return dimension->integer || dimension->min == dimension->max ? dimension->max - dimension->min + 1
                                                                  : INFINITY;
}
