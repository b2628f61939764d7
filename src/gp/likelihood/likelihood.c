#include "gp/likelihood/likelihood.h"

#include "gp/likelihood/discrete.h"
#include "gp/likelihood/gaussian.h"
#include "gp/likelihood/student.h"

const struct gp_likelihood_kind *const gp_likelihood_kinds[GP_LIKELIHOODS] = {
    [GP_GAUSSIAN] = &gp_gaussian_likelihood, [GP_HETEROSCEDASTIC] = &gp_heteroscedastic_likelihood,
    [GP_STUDENT_T] = &gp_student_likelihood, [GP_BERNOULLI] = &gp_bernoulli_likelihood,
    [GP_POISSON] = &gp_poisson_likelihood,   [GP_NEGATIVE_BINOMIAL] = &gp_negative_binomial_likelihood,
};

struct gp_outcome gp_outcome_at(const struct gp_likelihood_kind *kind, const double *values,
                                struct gp_moments latent) {
    bool noisy = gp_likelihood_has_noise(kind);
    return (struct gp_outcome){.latent = latent,
                               .noise = noisy ? values[0] : 0,
                               .shape = gp_likelihood_shape_count(kind) ? values[noisy] : 0};
}

const char *gp_support_words(enum gp_support support) {
    return support == GP_BINARY   ? "0 or 1"
           : support == GP_COUNTS ? "a whole number from 0 to 1e12"
                                  : "a number";
}
