/* The points of a space that are neither trials nor suggested already. Any thread. */
#pragma once

#include "base/random.h"
#include "model/suggest/study.h"

struct untried {
    const struct study *study;
    struct random random;
    size_t chosen_count;
    double *chosen; /* the caller's: the study's `count` x d */
    /* Only of a space that is small enough to be used up: its points, how many are left, and which not. */
    size_t size, left;
    bool *taken;
};

/* False means out of memory. */
bool untried_open(struct untried *untried, const struct study *study, double *chosen);
void untried_close(struct untried *untried);

/* Of a point of the space. */
bool untried_has(const struct untried *untried, const double *x);
void untried_take(struct untried *untried, const double *x);

/* Writes up to `most` points of the space, at random, and returns how many. From a small space they are all
 * untried; from any other, most are. */
size_t untried_draw(struct untried *untried, size_t most, double *x);

/* The trials, then the points that have been taken. */
static inline const double *untried_earlier(const struct untried *untried, size_t i) {
    const struct study *study = untried->study;
    return i < study->n ? study_point(study, i) : untried->chosen + (i - study->n) * study->d;
}
