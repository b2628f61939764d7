/* The device with its cache of factors, and one call's use of them.
 *
 * One thread at a time holds the device, and only the holder calls a function that takes a gp_call. Long
 * calls stop every few tens of milliseconds in `run.pause`, which may serve other calls or cancel. */
#pragma once

#include "cl/run.h"

struct gp_engine;

/* Opens the device and compiles the default kernel. */
struct gp_engine *gp_engine_open(const struct dev_options *options, struct error *err);
/* Release every model first. */
void gp_engine_close(struct gp_engine *engine);

/* Any thread. */
struct dev_device *gp_engine_device(const struct gp_engine *engine);
size_t gp_engine_exact_limit(const struct gp_engine *engine);

struct gp_engine_counts {
    uint64_t evictions, rebuilds;
};

struct gp_engine_counts gp_engine_count(struct gp_engine *engine);

/* Written by the call; read it inside `run.pause`. */
struct gp_progress {
    const char *stage; /* a string literal, or NULL before the first */
    size_t evaluations;
    double best_likelihood; /* NaN until there is one */
};

/* A failed call leaves its reason in `run.error`. Use a fresh one for each request. */
struct gp_call {
    struct gp_engine *engine;
    struct dev_run run;
    struct gp_progress progress;
};

struct gp_call gp_call_begin(struct gp_engine *engine, bool (*pause)(void *context), void *context);

/* These bracket a public call. Leaving turns "no device memory now" into "never" when no other call holds
 * any, and says whether the call succeeded. */
void gp_enter(struct gp_call *call);
bool gp_leave(struct gp_call *call);
