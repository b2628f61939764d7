/* The space in which neighbours are sought: a map of the kernel's features under which a small distance
 * means a small variance of the difference. Any thread. */
#pragma once

#include "gp/kernel/covariance.h"

/* A coordinate: `scale` times the feature, or times what the first of the rest that is not 0 makes of it. */
struct vecchia_axis {
    size_t feature;
    double scale;
    double period, phase; /* sin(2 pi (feature / period + phase)) */
    double digit;         /* a level's binary digit that is worth this much */
    size_t span;          /* the product of this many features with `direction` */
    double direction[GP_MAX_ROTATED_INPUTS];
};

struct vecchia_space {
    size_t dimensions;
    struct vecchia_axis *axes; /* on the heap */
};

/* `bounds` holds the least of each feature over the data, then the greatest. Scales are rounded to within a
 * tenth, so that nearby parameters give the same space. False means out of memory. */
bool vecchia_space_choose(struct vecchia_space *space, const struct gp_covariance *covariance,
                          const double *values, const double *bounds);

bool vecchia_space_equal(const struct vecchia_space *a, const struct vecchia_space *b);
void vecchia_space_place(const struct vecchia_space *space, const double *features, double *point);
