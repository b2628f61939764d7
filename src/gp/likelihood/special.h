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

/* The logarithm of a sum of exponentials, taken one term at a time. Start it with `largest` at -INFINITY. */
struct log_sum {
    double largest, scaled;
};

/* It skips a term that is not finite. */
static inline void log_sum_add(struct log_sum *sum, double term) {
    if (!isfinite(term))
        return;
    sum->scaled = term > sum->largest ? sum->scaled * exp(sum->largest - term) + 1
                                      : sum->scaled + exp(term - sum->largest);
    sum->largest = fmax(sum->largest, term);
}

static inline double log_sum_total(struct log_sum sum) {
    return sum.largest + log(sum.scaled);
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
