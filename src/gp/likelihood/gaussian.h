/* y = f + normal noise. */
#pragma once

#include "gp/likelihood/likelihood.h"

extern const struct gp_likelihood_kind gp_gaussian_likelihood;

/* Its one parameter, which other likelihoods with a noise variance share. */
extern const struct gp_declaration gp_noise_declaration;
