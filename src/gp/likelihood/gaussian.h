/* y = f + normal noise, whose variance is the same everywhere or varies with the inputs. */
#pragma once

#include "gp/likelihood/likelihood.h"

extern const struct gp_likelihood_kind gp_gaussian_likelihood, gp_heteroscedastic_likelihood;

/* The parameter that the likelihoods with a noise variance share. */
extern const struct gp_declaration gp_noise_declaration;
