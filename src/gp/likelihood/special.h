/* The special functions and random variables that likelihoods need and libm lacks. Any thread. */
#pragma once

#include "base/random.h"

#include <math.h>

static inline double normal_density(double score) {
    return exp(-score * score / 2) / sqrt(2 * M_PI);
}

static inline double normal_above(double score) {
    return erfc(score / M_SQRT2) / 2;
}

static inline double log_normal_density(double miss, double variance) {
    return -(miss * miss / variance + log(2 * M_PI * variance)) / 2;
}

/* lgamma() writes a global. */
static inline double log_gamma(double x) {
    int sign;
    return lgamma_r(x, &sign);
}

/* For x above 0. */
double digamma(double x);

/* With a scale of 1. */
double random_gamma(struct random *random, double shape);
double random_poisson(struct random *random, double mean);
