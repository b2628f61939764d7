/* The kernels, with their parameters' priors and bounds. A new kernel is a row here and a function of the
 * same name in kernels/gp/kernel/covariance.cl. Rasmussen and Williams, Gaussian Processes for Machine
 * Learning, chapter 4, has the stationary ones. */
#include "gp/kernel/kernel.h"

#include <math.h>

/* One term of a sum may all but vanish, and may have a scale far from the others'. */
static const struct gp_prior TERM_VARIANCE = {.low = 1e-8, .high = 1e4, .below = 4, .above = 3};
static const struct gp_prior TERM_SCALE = {.low = 1e-7, .high = 4e3, .below = 2.5, .above = 2.5};

static const struct gp_declaration VARIANCE = {
    .name = "variance",
    .role = GP_ROLE_VARIANCE,
    .prior = {.low = 1e-4, .high = 1e4, .below = 1, .above = 3},
    .in_a_sum = &TERM_VARIANCE,
};

/* Of a kernel that grows from an origin, which the data may not need at all. */
static const struct gp_declaration GROWTH_VARIANCE = {
    .name = "variance",
    .role = GP_ROLE_VARIANCE,
    .prior = {.low = 1e-8, .high = 1e4, .below = 4, .above = 3},
};

static const struct gp_declaration LENGTH_SCALE = {
    .name = "length_scale",
    .role = GP_ROLE_SCALE,
    .prior = {.low = 1e-7, .high = 4e3, .below = 1, .above = 1},
    .in_a_sum = &TERM_SCALE,
};

/* Of a sine, so it has no units. */
static const struct gp_declaration PHASE_SCALE = {
    .name = "length_scale",
    .role = GP_ROLE_SCALE,
    .prior = {.low = 1e-2, .high = 1e3, .below = 1, .above = 1},
    .centre = 1,
};

static const struct gp_declaration ALPHA = {
    .name = "alpha",
    .role = GP_ROLE_SHAPE,
    .prior = {.low = 1e-3, .high = 1e4, .below = 1.5, .above = 1.5},
    .centre = 1,
};

static const struct gp_declaration PERIOD = {
    .name = "period",
    .role = GP_ROLE_PERIOD,
    .prior = {.low = 0.1, .high = 10, .below = 0.5, .above = 0.5},
};

/* Any direction, with room to turn past it either way: e^7 is over a whole turn. */
static const struct gp_declaration ROTATION = {
    .name = "angle",
    .role = GP_ROLE_ANGLE,
    .prior = {.low = 1e-3, .high = 1e3, .below = 1e3, .above = 1e3},
    .centre = 1,
};

/* Within 1.565 radians of 0, so that partial correlations stay within 0.99998. */
static const struct gp_declaration CORRELATION = {
    .name = "correlation",
    .role = GP_ROLE_ANGLE,
    .prior = {.low = 0.2091, .high = 4.783, .below = 1, .above = 1},
    .centre = 1,
};

static struct gp_dual linear_diagonal(double variance, double z, double length_scale) {
    z /= length_scale;
    return (struct gp_dual){variance * z * z, 2 * variance * z / length_scale};
}

static struct gp_dual random_walk_diagonal(double variance, double z, double length_scale) {
    (void)length_scale;
    return (struct gp_dual){variance * fabs(z), variance * ((z > 0) - (z < 0))};
}

/* 2 variance z^2 (u - 1 + e^-u) / u^2 for u = |z| / l, by its series where that would cancel. */
static struct gp_dual trend_diagonal(double variance, double z, double length_scale) {
    double u = fabs(z) / length_scale, first = u > 0 ? -expm1(-u) / u : 1, second = 1;
    for (int k = 17; u < 0.5 && k > 2; k--)
        second = 1 - second * (u / k);
    second = u < 0.5 ? second / 2 : (1 - first) / u;
    return (struct gp_dual){2 * variance * z * (z * second), 2 * variance * z * first};
}

#define RADIAL .metric = GP_SQUARED_GAP, .variance = &VARIANCE, .scale = &LENGTH_SCALE, .angle = &ROTATION

const struct gp_kernel_kind gp_kernel_kinds[GP_KERNEL_TYPES] = {
    [GP_MATERN32] = {.name = "matern32", RADIAL, .smoothness = 1.5, .spherical = true},
    [GP_MATERN12] =
        {.name = "matern12", RADIAL, .smoothness = 0.5, .spherical = true, .manhattan = "exponential_decay"},
    [GP_MATERN52] = {.name = "matern52", RADIAL, .smoothness = 2.5, .spherical = true},
    [GP_RBF] = {.name = "rbf", RADIAL, .smoothness = INFINITY, .spherical = true},
    [GP_RATIONAL_QUADRATIC] = {.name = "rational_quadratic",
                               RADIAL,
                               .shape = "alpha",
                               .shape_declaration = &ALPHA},
    [GP_PERIODIC] = {.name = "periodic",
                     .metric = GP_SQUARED_SINE,
                     .variance = &VARIANCE,
                     .scale = &PHASE_SCALE,
                     .shape = "period",
                     .shape_declaration = &PERIOD},
    [GP_LINEAR] = {.name = "linear",
                   .metric = GP_DOT,
                   .origin = GP_ORIGIN_MIDRANGE,
                   .optional_scales = true,
                   .variance = &GROWTH_VARIANCE,
                   .scale = &LENGTH_SCALE,
                   .diagonal = linear_diagonal},
    [GP_RANDOM_WALK] = {.name = "random_walk",
                        .metric = GP_OVERLAP,
                        .origin = GP_ORIGIN_LEAST,
                        .one_input = true,
                        .numbers_only = true,
                        .variance = &GROWTH_VARIANCE,
                        .diagonal = random_walk_diagonal},
    [GP_TREND] = {.name = "trend",
                  .metric = GP_INTEGRATED_DECAY,
                  .origin = GP_ORIGIN_LEAST,
                  .one_input = true,
                  .numbers_only = true,
                  .variance = &GROWTH_VARIANCE,
                  .scale = &LENGTH_SCALE,
                  .diagonal = trend_diagonal},
    [GP_CATEGORICAL] = {.name = "categorical",
                        .metric = GP_LEVEL_TABLE,
                        .one_input = true,
                        .variance = &VARIANCE,
                        .angle = &CORRELATION},
    [GP_SUM] = {.name = "sum"},
    [GP_PRODUCT] = {.name = "product"},
};
