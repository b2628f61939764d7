/* What a suggestion is made from: a space, a goal, and the trials so far. Any thread.
 *
 * Models see a point in unit coordinates: a number runs from 0 to 1 over its range, on its log scale if it
 * has one, and a category is the index of its level. Each integer has an equal share of that scale. */
#pragma once

#include "base/error.h"

#include <stdint.h>

enum {
    STUDY_MAX_DIMENSIONS = 128,
    STUDY_MAX_LEVELS = 1024,
    STUDY_MAX_CONSTRAINTS = 16,
    STUDY_MAX_TRIALS = 100000,
    STUDY_MAX_COUNT = 256,
};

/* A category has the values 0 to `levels` - 1, and is an integer too. */
struct dimension {
    double min, max;
    bool log, integer;
    size_t levels;
};

enum study_goal { STUDY_MINIMIZE, STUDY_MAXIMIZE, STUDY_EXPLORE, STUDY_GOALS };
enum trial_state { TRIAL_DONE, TRIAL_PENDING, TRIAL_FAILED };

/* An end that was left out is infinite. */
struct constraint {
    double min, max;
};

struct study {
    size_t d;
    struct dimension dimensions[STUDY_MAX_DIMENSIONS];
    enum study_goal goal;
    size_t constraint_count;
    struct constraint constraints[STUDY_MAX_CONSTRAINTS];
    bool deterministic;
    size_t count;
    uint64_t seed;

    /* The arrays are on the heap. */
    size_t n;
    double *x;       /* n x d, in unit coordinates; they may lie outside the space */
    double *results; /* n x (1 + constraint_count): the goal's, then each constraint's, or NaN */
    enum trial_state *states;
};

void study_clear(struct study *study);

static inline const double *study_point(const struct study *study, size_t trial) {
    return study->x + trial * study->d;
}

static inline double study_result(const struct study *study, size_t trial, size_t result) {
    return study->results[trial * (1 + study->constraint_count) + result];
}

/* The goal's result, with the sign that makes less better. */
static inline double study_loss(const struct study *study, size_t trial) {
    return (study->goal == STUDY_MAXIMIZE ? -1 : 1) * study_result(study, trial, 0);
}

/* Whether a trial is done, and is known to meet every constraint. */
bool study_is_feasible(const struct study *study, size_t trial);
bool study_contains(const struct study *study, const double *x);
/* Whether two points are the same trial. */
bool study_same(const struct study *study, const double *a, const double *b);
/* Squared, with different levels as far apart as two numbers typically are. */
double study_distance(const struct study *study, const double *a, const double *b);

double dimension_unit(const struct dimension *dimension, double value);
/* The nearest value that the dimension has, and its unit coordinate. */
double dimension_value(const struct dimension *dimension, double unit);
double dimension_snap(const struct dimension *dimension, double unit);
/* The unit coordinate at a share of the way through its values, from 0 to 1. */
double dimension_draw(const struct dimension *dimension, double share);
/* How many values it has, which may be infinite. */
double dimension_size(const struct dimension *dimension);
