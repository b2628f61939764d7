#include "gp/likelihood/discrete.h"

#include "gp/likelihood/quadrature.h"
#include "gp/likelihood/special.h"

/* A count of mean m has the variance m + dispersion m^2. */
static const struct gp_declaration DISPERSION = {
    .name = "dispersion",
    .role = GP_ROLE_SHAPE,
    .prior = {.low = 1e-5, .high = 1e3, .below = 3, .above = 2},
    .centre = 0.2,
};

/* Of y successes and `others` failures, at the log odds f - shift. That is the Bernoulli distribution, and
 * the negative binomial with 1 / dispersion failures. */
static struct gp_density odds_density(const struct gp_observation *o, double f) {
    double odds = f - o->shift, lesser = exp(-fabs(odds)), excess = log1p(lesser);
    double likelier = 1 / (1 + lesser), rarer = lesser * likelier;
    double success = odds > 0 ? likelier : rarer, failure = odds > 0 ? rarer : likelier;
    double log_success = (odds < 0 ? odds : 0) - excess, log_failure = (odds > 0 ? -odds : 0) - excess;
    double slope = o->y * failure - o->others * success;
    return (struct gp_density){.value = o->y * log_success + o->others * log_failure,
                               .slope = slope,
                               .curvature = (o->y + o->others) * success * failure,
                               .by_shape = slope - o->others * log_failure};
}

/* Measured from its peak, so that large counts lose no digits. */
static struct gp_density poisson_density(const struct gp_observation *o, double f) {
    if (o->y == 0) {
        double mean = exp(f);
        return (struct gp_density){.value = -mean, .slope = -mean, .curvature = mean};
    }
    double gap = f - o->shift, excess = expm1(gap);
    return (struct gp_density){
        .value = o->y * (gap - excess), .slope = -o->y * excess, .curvature = o->y * (1 + excess)};
}

/* Half a count keeps the logarithm of 0 finite. */
static const double HALF = 0.5;

static struct gp_observation observe_class(double y, double shape) {
    (void)shape;
    return (struct gp_observation){.density = odds_density,
                                   .y = y,
                                   .others = 1 - y,
                                   .alone = {log((y + HALF) / (1 - y + HALF)), 1 / HALF + 1 / (1 + HALF)}};
}

static struct gp_observation observe_poisson(double y, double shape) {
    (void)shape;
    double shift = y > 0 ? log(y) : 0;
    return (struct gp_observation){.density = poisson_density,
                                   .y = y,
                                   .shift = shift,
                                   .constant = y * (shift - 1) - log_gamma(y + 1),
                                   .alone = {log(y + HALF), 1 / (y + HALF)}};
}

static struct gp_observation observe_negative_binomial(double y, double dispersion) {
    double size = 1 / dispersion;
    return (struct gp_observation){
        .density = odds_density,
        .y = y,
        .others = size,
        .shift = log(size),
        .constant = y > 0 ? log_gamma(y + size) - log_gamma(size) - log_gamma(y + 1) : 0,
        .constant_by_shape = y > 0 ? size * (digamma(size) - digamma(y + size)) : 0,
        .alone = {log(y + HALF), 1 / (y + HALF) + dispersion}};
}

static double log_probability(const struct gp_likelihood_kind *kind, const struct gp_outcome *outcome,
                              double y) {
    if (!gp_support_has(kind->support, y))
        return -INFINITY;
    struct gp_observation observation = kind->observe(y, outcome->shape);
    return fmin(gp_tilt(&observation, outcome->latent).log_mass, 0);
}

static double class_log_density(const struct gp_outcome *outcome, double y) {
    return log_probability(&gp_bernoulli_likelihood, outcome, y);
}

static struct gp_tail class_tail(const struct gp_outcome *outcome, double y, double side) {
    if (y < 0 || y >= 1)
        return (struct gp_tail){(y < 0) == (side > 0), 0};
    return (struct gp_tail){exp(class_log_density(outcome, side > 0)), 0};
}

static double class_scatter(const struct gp_outcome *outcome, struct gp_moments expected) {
    (void)outcome;
    return fmax(expected.mean * (1 - expected.mean) - expected.variance, 0);
}

static double draw_class(const struct gp_outcome *outcome, double f, struct random *random) {
    (void)outcome;
    return random_uniform(random) * (1 + exp(-f)) < 1;
}

/* A Poisson outcome has a shape of 0, which is its dispersion. */
static const struct gp_likelihood_kind *count_kind(const struct gp_outcome *outcome) {
    return outcome->shape > 0 ? &gp_negative_binomial_likelihood : &gp_poisson_likelihood;
}

static double count_log_density(const struct gp_outcome *outcome, double y) {
    return log_probability(count_kind(outcome), outcome, y);
}

/* The derivative by f of P(count > k | f) is proportional to P(count = k + 1 | f). So the count passes k just
 * when f passes a variable with that density, and no sum over counts is needed. */
static struct gp_tail count_tail(const struct gp_outcome *outcome, double y, double side) {
    static const double LARGE_COUNT = 1e9;
    if (y < 0)
        return (struct gp_tail){side > 0, 0};
    double next = floor(y) + 1;
    if (!gp_support_has(GP_COUNTS, next)) { /* The Poisson part of the scatter has long been negligible. */
        struct gp_outcome smaller = *outcome;
        smaller.latent.mean -= log(next / LARGE_COUNT);
        return count_tail(&smaller, LARGE_COUNT, side);
    }
    struct gp_observation observation = count_kind(outcome)->observe(next, outcome->shape);
    return (struct gp_tail){gp_passes(&observation, log(next), outcome->latent, side), 0};
}

static double count_scatter(const struct gp_outcome *outcome, struct gp_moments expected) {
    return expected.mean + outcome->shape * (expected.variance + expected.mean * expected.mean);
}

static double draw_count(const struct gp_outcome *outcome, double f, struct random *random) {
    double multiplier = outcome->shape > 0 ? outcome->shape * random_gamma(random, 1 / outcome->shape) : 1;
    return random_poisson(random, multiplier * exp(f));
}

const struct gp_likelihood_kind gp_bernoulli_likelihood = {
    .name = "bernoulli",
    .support = GP_BINARY,
    .log_density = class_log_density,
    .tail = class_tail,
    .scatter = class_scatter,
    .draw = draw_class,
    .observe = observe_class,
};

const struct gp_likelihood_kind gp_poisson_likelihood = {
    .name = "poisson",
    .support = GP_COUNTS,
    .log_density = count_log_density,
    .tail = count_tail,
    .scatter = count_scatter,
    .draw = draw_count,
    .observe = observe_poisson,
};

const struct gp_likelihood_kind gp_negative_binomial_likelihood = {
    .name = "negative_binomial",
    .support = GP_COUNTS,
    .parameter_count = 1,
    .parameters = {&DISPERSION},
    .log_density = count_log_density,
    .tail = count_tail,
    .scatter = count_scatter,
    .draw = draw_count,
    .observe = observe_negative_binomial,
};
