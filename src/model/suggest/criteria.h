/* The logarithms of what a normal variable promises, with their derivatives. They stay finite and accurate
 * far into the tails, where the values themselves are 0, so that a search always has a slope to follow. Any
 * thread. */
#pragma once

struct criterion {
    double value, by_mean, by_variance;
};

/* E max(-f, 0), for f of this mean and a positive variance. */
struct criterion log_improvement(double mean, double variance);
/* P(f < 0). */
struct criterion log_probability(double mean, double variance);
