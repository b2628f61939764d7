/* What a Gaussian member's held-out errors say of the noise. Any thread; false means out of memory. */
#pragma once

#include "model/search/noise/trial.h"

/* The errors outside these limits are wild. */
struct error_limits {
    double middle, deviation; /* of the bulk */
    double low, high;
};

bool find_error_limits(struct error_limits *limits, const struct held_out *leader, const double *errors);

/* How many times its limit an error is. */
static inline double wildness(const struct error_limits *limits, double error) {
    return (error - limits->middle) /
           ((error > limits->middle ? limits->high : limits->low) - limits->middle);
}

/* Of standardised errors at the leader's rows. */
bool diagnose_errors(const struct held_out *leader, const double *errors, struct diagnosis *out);
/* Sets the trial's diagnosis from its leader. */
bool diagnose_trial(struct noise_trial *trial);

/* A simulator's errors are all the function's, and their unevenness is not the noise's. */
bool is_noiseless(const struct held_out *leader);
