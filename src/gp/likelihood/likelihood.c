#include "gp/likelihood/likelihood.h"

#include "gp/likelihood/gaussian.h"

const struct gp_likelihood_kind *const gp_likelihood_kinds[GP_LIKELIHOODS] = {
    [GP_GAUSSIAN] = &gp_gaussian_likelihood,
};
