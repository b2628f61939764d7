/* Student's t and the heteroscedastic likelihood, for a set whose Gaussian kernels are sound. For the
 * device's holder. */
#pragma once

#include "model/search/noise/trial.h"

/* Gives the set's members this likelihood, if the request names it or it predicts left-out rows clearly
 * better. */
bool try_likelihood(struct noise_trial *trial, enum gp_likelihood_type likelihood);

/* The nats that a likelihood must gain. The errors of a series that wanders are as much its own shocks as
 * noise, and a costly set gives up its mixture, so those need more than is `usual`. */
double least_gain(const struct noise_trial *trial, double usual);
