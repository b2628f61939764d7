/* A candidate is one shape of kernel for one data set, with a prior over its parameters and over the
 * transforms. Any thread. */
#pragma once

#include "model/search/series/priors.h"
#include "model/search/series/profile.h"

enum { MOST_VALUES = 64, MOST_AXES = 48, MOST_SMOOTH = 4 };

/* What lies under the seasons and covariates. */
enum base { BASE_DRIFT, BASE_STEADY, BASE_MATERN32, BASE_MATERN52, BASE_RBF };

/* What sets a kernel's structure. It has no padding, and is compared by its bytes. */
struct recipe {
    int base, seasons, time;
    int ripples; /* a drift also has smooth, quick swings, which only many rows can tell from the others */
    int smooth;  /* a bit for each input that has a curved effect */
};

/* The places among the flat values of BASE_DRIFT's parameters, and of each season's from its first. */
enum { WALK, LINE, SLOPE, SLOPE_TIME, SWING, SWING_TIME, DRIFT_VALUES };
enum { CURVE, CURVE_SCALE, CURVE_VALUES };
enum { SEASON, SEASON_SCALE, PERIOD, FADE, SEASON_MEMORY, SEASON_VALUES };

/* A parameter that is sampled, by its logarithm. */
struct axis {
    size_t value; /* its place among the flat values; the first axis of a drift has SIZE_MAX */
    struct belief belief;
    double low, high;
    double under_log; /* added to the centre under a logarithm */
    double calm;      /* this multiple of the first axis is added to it */
};

/* A draw from the posterior. */
struct particle {
    size_t transform;
    double scale; /* the likeliest multiplier of all variances */
    double *u;
};

struct candidate {
    const struct profile *profile;
    struct recipe recipe;
    const struct hypothesis *hypothesis;
    bool log_time;
    double log_prior;

    size_t value_count, k;
    double values[MOST_VALUES]; /* those that are not sampled */
    bool scaled[MOST_VALUES];   /* it is a variance, which the overall multiplier scales */
    struct axis axes[MOST_AXES];

    /* The sampler's. */
    double *memory;
    double *mean, *root; /* of the normal proposal; the second is the Cholesky factor of its covariance */
    bool done;
    size_t idle_rounds; /* the latest rounds, in which the best gained little */
    double log_evidence, freedom;
    double pooled_draws, effective_draws; /* the sum of the rounds' effective draws; those of their mixture */
    double best_density, gain;            /* the second is the rise of the first in the latest round */
    struct particle best, *particles;
};

/* Sets all but the sampler's part. */
void series_candidate_make(struct candidate *candidate, const struct search *search,
                           const struct profile *profile, enum base base, const struct hypothesis *hypothesis,
                           bool log_time);

/* The flat values at `u`, with every variance multiplied by `scale`. */
void series_candidate_values(const struct candidate *candidate, const double *u, double scale,
                             double *values);
/* The log density of `u` under each of the profile's transforms. */
void series_candidate_log_priors(const struct candidate *candidate, const double *u, double *log_priors);

/* The candidate's GP, completed. Clear it whether or not this succeeds. */
bool series_candidate_spec(const struct candidate *candidate, const struct search *search,
                           struct gp_spec *spec, struct error *err);

static inline double log_posterior(const struct candidate *candidate) {
    return candidate->log_prior + candidate->log_evidence;
}

static inline size_t first_season_value(const struct candidate *candidate, size_t season) {
    return (candidate->recipe.base == BASE_DRIFT ? (size_t)DRIFT_VALUES : (size_t)CURVE_VALUES) +
           season * SEASON_VALUES;
}

static inline const struct time_axis *candidate_axis(const struct candidate *candidate) {
    return candidate->log_time ? &candidate->profile->log_axis : &candidate->profile->axis;
}
