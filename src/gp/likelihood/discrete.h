/* Yes or no, with f as the log odds; and counts, with f as the logarithm of their mean. */
#pragma once

#include "gp/likelihood/likelihood.h"

extern const struct gp_likelihood_kind gp_bernoulli_likelihood, gp_poisson_likelihood,
    gp_negative_binomial_likelihood;
