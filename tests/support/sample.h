/* Seeded synthetic data, fitted and predicted through the shared daemon as the model "m". In `fields`, which
 * is printf-formatted and may be NULL, ' stands for ". A fit whose fields name no kernel gets matern32. */
#pragma once

#include "support/daemon.h"

#include <stdint.h>

struct sample {
    size_t n, d, p;
    double *x, *y;
};

/* A smooth function on the unit cube, with a variance near 1. */
double sample_truth(const double *x, size_t d);

/* Uniform inputs, and p noisy copies of that function. */
struct sample sample_new(size_t n, size_t d, size_t p, double noise_deviation, uint64_t seed);
struct sample sample_copy(const struct sample *sample);
/* A view of some rows, which is not to be cleared. */
struct sample sample_rows(const struct sample *sample, size_t first, size_t count);
void sample_clear(struct sample *sample);

#define SAMPLE_FIELDS __attribute__((format(printf, 2, 3), nonnull(1)))

/* Any status. */
struct reply sample_try_fit(const struct sample *sample, const char *fields, ...) SAMPLE_FIELDS;
/* These require a 200. */
struct reply sample_fit(const struct sample *sample, const char *fields, ...) SAMPLE_FIELDS;
struct reply sample_append(const struct sample *sample, const char *fields, ...) SAMPLE_FIELDS;
struct reply sample_predict(const struct sample *sample, const char *fields, ...) SAMPLE_FIELDS;

/* The root mean square error of the model's means at the sample's points, for one output. */
double sample_error(const struct sample *sample, size_t output);

/* The number at a printf-formatted path. */
double number_at(const struct reply *reply, const char *path, ...) __attribute__((format(printf, 2, 3)));
/* The message of the warning with this code, or NULL. */
const char *warning_of(const struct reply *reply, const char *code);
