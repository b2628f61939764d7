/* How an observation y depends on the latent function's value f. A new likelihood is a struct
 * gp_likelihood_kind, a row in likelihood.c, and a row in gp/inference/sites.c. Any thread. */
#pragma once

#include "base/random.h"
#include "gp/kernel/parameter.h"

#include <math.h>

enum gp_likelihood_type {
    GP_GAUSSIAN,
    GP_HETEROSCEDASTIC,
    GP_STUDENT_T,
    GP_BERNOULLI,
    GP_POISSON,
    GP_NEGATIVE_BINOMIAL,
    GP_LIKELIHOODS
};

enum { GP_MAX_LIKELIHOOD_SHAPES = 2, GP_MAX_LIKELIHOOD_PARAMETERS = 1 + GP_MAX_LIKELIHOOD_SHAPES };

enum { GP_MAX_HETEROSCEDASTIC_INPUTS = 128 };

/* The values that y can take, and so what f stands for. */
enum gp_support {
    GP_REALS,  /* f is the middle of y */
    GP_BINARY, /* f is the log odds of a 1 */
    GP_COUNTS, /* f is the logarithm of the expected count */
};

struct gp_moments {
    double mean, variance;
};

/* The distribution of one y, where f is normal. */
struct gp_outcome {
    struct gp_moments latent; /* of f, with the logarithm of any exposure added */
    double noise;             /* of a likelihood that has one, at this point */
    double shape;             /* its first further parameter */
};

struct gp_tail {
    double probability;
    double density; /* at the threshold; 0 when y is discrete */
};

/* log p(y | f) at one f, less a constant. */
struct gp_density {
    double value, slope, curvature; /* the last is minus the second derivative by f */
    double by_shape;                /* by the logarithm of the shape */
};

/* One discrete y, with what does not depend on f worked out. The density is concave in f. */
struct gp_observation {
    struct gp_density (*density)(const struct gp_observation *observation, double f);
    double y, others, shift; /* the density's own */
    double constant, constant_by_shape;
    struct gp_moments alone; /* roughly, where this y by itself puts f */
};

struct gp_likelihood_kind {
    const char *name;
    enum gp_support support;
    bool conjugate; /* the posterior of f is normal, so a solver gives it in one step */
    /* A noise variance, if there is one, is first, and is the spec's `noise`. The others are its
     * `likelihood_shapes`. */
    size_t parameter_count;
    const struct gp_declaration *parameters[GP_MAX_LIKELIHOOD_PARAMETERS];

    /* The log density of y, or its log probability. */
    double (*log_density)(const struct gp_outcome *outcome, double y);
    /* The probability above y when `side` is 1, and at or below it when that is -1. */
    struct gp_tail (*tail)(const struct gp_outcome *outcome, double y, double side);
    /* The variance of y given f, averaged over f; `expected` has the moments of the expectation given f. */
    double (*scatter)(const struct gp_outcome *outcome, struct gp_moments expected);
    double (*draw)(const struct gp_outcome *outcome, double f, struct random *random);
    /* Of a discrete likelihood; otherwise NULL. */
    struct gp_observation (*observe)(double y, double shape);
};

extern const struct gp_likelihood_kind *const gp_likelihood_kinds[GP_LIKELIHOODS];

static inline bool gp_likelihood_has_noise(const struct gp_likelihood_kind *kind) {
    return kind->parameter_count > 0 && kind->parameters[0]->role == GP_ROLE_NOISE;
}

static inline size_t gp_likelihood_shape_count(const struct gp_likelihood_kind *kind) {
    return kind->parameter_count - gp_likelihood_has_noise(kind);
}

static inline enum gp_support gp_support_of(enum gp_likelihood_type type) {
    return gp_likelihood_kinds[type]->support;
}

/* `values` are the likelihood's own flat parameters. */
struct gp_outcome gp_outcome_at(const struct gp_likelihood_kind *kind, const double *values,
                                struct gp_moments latent);

/* Past this, rounding in the logarithm of a count nears the count's own scatter. */
#define GP_MAX_COUNT 1e12

static inline bool gp_support_has(enum gp_support support, double y) {
    return support == GP_REALS || (y >= 0 && y <= (support == GP_BINARY ? 1 : GP_MAX_COUNT) && y == floor(y));
}

/* To finish "y must be ...". */
const char *gp_support_words(enum gp_support support);
