/* What a model predicts at one point: a mixture of transformed normals, in the data's units. Any thread. */
#pragma once

#include "gp/likelihood/likelihood.h"
#include "model/transform.h"

#include <stddef.h>

/* Over a run of zeros the logarithm of a rate is in doubt downwards alone, but the normal that stands for it
 * is symmetric. With no limit, its far upper tail would be the whole of the mean. */
#define MOST_RATE_DEVIATION 2.0

/* y = transform_inverse(z), for a normal z. Under Student's t, its noise is first added to z. Under a
 * discrete likelihood the transform is the link, and that is the expectation of y. */
struct component {
    double weight;
    struct transform transform;
    double centre, deviation;           /* of z */
    enum gp_likelihood_type likelihood; /* GP_GAUSSIAN adds nothing: normal noise is in `deviation` */
    bool is_rate; /* of a count, whose moments take the deviation to be MOST_RATE_DEVIATION at most */
    double noise, shape;
};

static inline struct gp_outcome component_outcome(const struct component *c) {
    return (struct gp_outcome){{c->centre, c->deviation * c->deviation}, c->noise, c->shape};
}

struct moments {
    double mean, variance;
};

struct moments component_moments(const struct component *component);
/* Heavy tails on a transformed scale leave y with no mean, so its moments are taken with normal noise of this
 * variance in their place. */
double component_core_noise(const struct component *component);
/* Of a discrete y, its log probability. */
double component_log_density(const struct component *component, double y);

/* Those of a mixture, whose weights add up to 1; NaN when it has no parts. */
struct moments mix_moments(const struct moments *parts, const double *weights, size_t count);

/* Given a component for a GP's value f, the one for the expected observation E[y | f], with this variance of
 * noise on f's scale. It is exact without a transform and for logarithms; otherwise it matches at one
 * deviation on each side. */
struct component component_of_expectation(struct component c, double noise);

/* A component under `transform` with these moments: exactly without a transform and for logarithms, otherwise
 * to first order. */
struct component component_with_moments(struct transform transform, struct moments moments);

enum { EXPANSION_TERMS = 10 };

/* What the covariance of a component with another under the same transform depends on. */
struct expansion {
    struct component component;
    double mean;
    double
        hermite[EXPANSION_TERMS]; /* y's coefficients in the normalised Hermite polynomials, from the first */
};

struct expansion component_expand(const struct component *component);
/* The covariance of two y whose z have this correlation. */
double expansion_covariance(const struct expansion *a, const struct expansion *b, double correlation);

/* The weights add up to 1. The components are all discrete, or none is. */
struct distribution {
    size_t count;
    const struct component *components;
};

/* The quantile at the probability that a standard normal has of falling below `score`. */
double distribution_quantile(struct distribution distribution, double score);
double distribution_above(struct distribution distribution, double y);
/* Whether y lies within the quantiles that leave this probability on each side. */
bool distribution_covers(struct distribution distribution, double y, double tail);
double distribution_log_density(struct distribution distribution, double y);
