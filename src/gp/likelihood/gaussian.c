#include "gp/likelihood/gaussian.h"

#include <math.h>

/* Centred on 0.02 of the variance of y, and bounded by 1e-8 and 10 times that variance. */
const struct gp_declaration gp_noise_declaration = {
    .name = "noise_variance",
    .role = GP_ROLE_NOISE,
    .prior = {.low = 1e-8 / 0.02, .high = 10 / 0.02, .below = 3, .above = 3},
    .centre = 0.02,
};

static double log_normal(double miss, double variance) {
    return -(miss * miss / variance + log(2 * M_PI * variance)) / 2;
}

static struct gp_log_density log_density(const struct gp_observer *observer, double y, double f) {
    double noise = observer->values[0], miss = y - f;
    return (struct gp_log_density){
        .value = log_normal(miss, noise),
        .first = miss / noise,
        .second = -1 / noise,
        .by_parameter = {{.value = (miss * miss / noise - 1) / 2,
                          .first = -miss / noise,
                          .second = 1 / noise}},
    };
}

static struct gp_moments moments(const struct gp_observer *observer, struct gp_moments latent,
                                 bool observed) {
    return (struct gp_moments){latent.mean, latent.variance + (observed ? observer->values[0] : 0)};
}

static double cdf(const struct gp_observer *observer, struct gp_moments latent, bool observed, double y) {
    double variance = moments(observer, latent, observed).variance;
    return variance > 0 ? erfc((latent.mean - y) / sqrt(2 * variance)) / 2 : y >= latent.mean;
}

static double log_predictive(const struct gp_observer *observer, struct gp_moments latent, double y) {
    return log_normal(y - latent.mean, moments(observer, latent, true).variance);
}

static double draw(const struct gp_observer *observer, double f, bool observed, struct random *random) {
    return observed ? f + sqrt(observer->values[0]) * random_normal(random) : f;
}

const struct gp_likelihood_kind gp_gaussian_likelihood = {
    .name = "gaussian",
    .conjugate = true,
    .parameter_count = 1,
    .parameters = {&gp_noise_declaration},
    .log_density = log_density,
    .moments = moments,
    .cdf = cdf,
    .log_predictive = log_predictive,
    .draw = draw,
};
