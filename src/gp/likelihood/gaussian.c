#include "gp/likelihood/gaussian.h"

#include "gp/likelihood/special.h"

/* Centred on 0.02 of the variance of y, and bounded by 1e-8 and 10 times that variance. */
const struct gp_declaration gp_noise_declaration = {
    .name = "noise_variance",
    .role = GP_ROLE_NOISE,
    .prior = {.low = 1e-8 / 0.02, .high = 10 / 0.02, .below = 3, .above = 3},
    .centre = 0.02,
};

/* These two are of the GP for the logarithm of the noise variance (gp/inference/field.h). */
static const struct gp_declaration FIELD_VARIANCE = {
    .name = "variance",
    .role = GP_ROLE_SHAPE,
    .prior = {.low = 1e-3, .high = 100, .below = 2, .above = 1.5},
    .centre = 1,
};

static const struct gp_declaration FIELD_SCALE = {
    .name = "length_scale",
    .role = GP_ROLE_SHAPE,
    .prior = {.low = 0.1, .high = 10, .below = 0.8, .above = 0.8},
    .centre = 0.6,
};

static double log_density(const struct gp_outcome *outcome, double y) {
    return log_normal_density(y - outcome->latent.mean, outcome->latent.variance + outcome->noise);
}

static struct gp_tail tail(const struct gp_outcome *outcome, double y, double side) {
    double deviation = sqrt(outcome->latent.variance + outcome->noise), gap = y - outcome->latent.mean;
    if (!(deviation > 0))
        return (struct gp_tail){(gap < 0) == (side > 0), 0};
    return (struct gp_tail){normal_above(side * gap / deviation),
                            normal_density(gap / deviation) / deviation};
}

static double scatter(const struct gp_outcome *outcome, struct gp_moments expected) {
    (void)expected;
    return outcome->noise;
}

static double draw(const struct gp_outcome *outcome, double f, struct random *random) {
    return f + sqrt(outcome->noise) * random_normal(random);
}

const struct gp_likelihood_kind gp_gaussian_likelihood = {
    .name = "gaussian",
    .conjugate = true,
    .parameter_count = 1,
    .parameters = {&gp_noise_declaration},
    .log_density = log_density,
    .tail = tail,
    .scatter = scatter,
    .draw = draw,
};

const struct gp_likelihood_kind gp_heteroscedastic_likelihood = {
    .name = "heteroscedastic",
    .parameter_count = 3,
    .parameters = {&gp_noise_declaration, &FIELD_VARIANCE, &FIELD_SCALE},
    .log_density = log_density,
    .tail = tail,
    .scatter = scatter,
    .draw = draw,
};
