/* Work for tests of the service, where the statistics do not matter: fits of y = sin 6x on [0, 1]. */
#pragma once

#include "support/daemon.h"

/* Members for wave_body(). */
#define WAVE_LEARNED "'kernel':'matern32'"
#define WAVE_FIXED "'kernel':{'type':'matern32','variance':1,'length_scale':0.5},'noise_variance':0.001"

/* JSON for free(), with n points and the printf-formatted `members`, in which ' stands for ". Any thread. */
char *wave_body(size_t n, const char *members, ...) __attribute__((format(printf, 2, 3)));
/* A fit of tens of thousands of evaluations, so that it is still running whenever a test looks, unless
 * `max_seconds` is above 0. */
char *endless_body(const char *model, double max_seconds);
/* A request for the prediction at m points. */
char *wave_query(const char *model, size_t m);
/* One for the prediction at 0.00025, which blanks bring to `size` bytes. */
char *wave_padded_query(const char *model, size_t size);
/* Posts `body` and frees it. */
struct reply wave_post(const struct daemon *daemon, const char *path, char *body);

/* Fits a model with fixed parameters. */
void wave_fit(const struct daemon *daemon, const char *model, size_t n);
/* Checks its prediction at a point. */
void wave_check(const struct daemon *daemon, const char *model);

struct job_path {
    char text[64];
};

/* Submits `body`, and frees it. */
struct job_path job_submit(const struct daemon *daemon, char *body);
struct job_path job_submit_endless(const struct daemon *daemon, const char *model);
/* The job's description once it is in `state`. */
struct reply job_await(const struct daemon *daemon, struct job_path job, const char *state);

/* The value of a series in /metrics, or 0. */
double metric_value(const struct daemon *daemon, const char *series);
void metric_await(const struct daemon *daemon, const char *series, double value);

/* Polls until the condition holds; fails the test after five minutes. */
#define AWAIT(condition)                                                                                     \
    for (double await_start = await_more(0, ""); !(condition);)                                              \
    await_more(await_start, #condition)
double await_more(double start, const char *condition);
