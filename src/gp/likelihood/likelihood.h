/* How an observation y depends on the latent function's value f. A new likelihood is a struct
 * gp_likelihood_kind and a row in likelihood.c. Any thread. */
#pragma once

#include "base/random.h"
#include "gp/kernel/parameter.h"

enum gp_likelihood_type { GP_GAUSSIAN, GP_LIKELIHOODS };

enum { GP_MAX_LIKELIHOOD_SHAPES = 2, GP_MAX_LIKELIHOOD_PARAMETERS = 1 + GP_MAX_LIKELIHOOD_SHAPES };

/* What is known of a row besides its y. */
struct gp_observer {
    const double *values; /* the likelihood's own flat parameters */
    double exposure;      /* of a count; otherwise 1 */
};

/* log p(y | f), with the derivatives that Laplace's method and its gradient need (Rasmussen and Williams,
 * sections 3.4 and 5.5.1). */
struct gp_log_density {
    double value;
    double first, second, third; /* by f */
    struct {
        double value, first, second;
    } by_parameter[GP_MAX_LIKELIHOOD_PARAMETERS]; /* of those, by the logarithm of each parameter */
};

struct gp_moments {
    double mean, variance;
};

struct gp_likelihood_kind {
    const char *name;
    bool conjugate; /* the posterior of f is normal, so a solver gives it in one step */
    /* A noise variance, if there is one, is first, and is the spec's `noise`. The others are its
     * `likelihood_shapes`. */
    size_t parameter_count;
    const struct gp_declaration *parameters[GP_MAX_LIKELIHOOD_PARAMETERS];

    struct gp_log_density (*log_density)(const struct gp_observer *observer, double y, double f);

    /* The predictive distribution, where f is normal with the moments `latent`. With `observed` it is that of
     * a new y; without, that of the expectation of y given f. */
    struct gp_moments (*moments)(const struct gp_observer *observer, struct gp_moments latent, bool observed);
    double (*cdf)(const struct gp_observer *observer, struct gp_moments latent, bool observed, double y);
    /* The log density, or log probability, of a new y. */
    double (*log_predictive)(const struct gp_observer *observer, struct gp_moments latent, double y);
    /* A y, or its expectation, given f. */
    double (*draw)(const struct gp_observer *observer, double f, bool observed, struct random *random);
};

extern const struct gp_likelihood_kind *const gp_likelihood_kinds[GP_LIKELIHOODS];

static inline bool gp_likelihood_has_noise(const struct gp_likelihood_kind *kind) {
    return kind->parameter_count > 0 && kind->parameters[0]->role == GP_ROLE_NOISE;
}
