/* Student's t and the heteroscedastic likelihood, for a set whose Gaussian kernels are sound. For the
 * device's holder. */
#pragma once

#include "model/search/noise/trial.h"

/* Gives the set's members this likelihood, if the request names it or it predicts left-out rows clearly
 * better. */
bool try_likelihood(struct noise_trial *trial, enum gp_likelihood_type likelihood);
