/* Bayesian optimisation: the next trials of a study. docs/optimising.md has the method. */
#pragma once

#include "gp/engine.h"
#include "model/suggest/study.h"

#define NO_TRIAL SIZE_MAX

struct suggestions {
    size_t count; /* less than was asked for if the space is used up */
    double *x;    /* count x d, in unit coordinates; on the heap */
    size_t best;  /* the best feasible trial, or NO_TRIAL */
    /* The goal's result at each suggestion, and then at the best trial; NaN until there is a model. */
    double mean[STUDY_MAX_COUNT + 1], variance[STUDY_MAX_COUNT + 1];
    struct warnings warnings;
};

/* Any thread, and best not the device's holder: compiles what the study needs. */
bool suggest_prepare(struct gp_engine *engine, const struct study *study, struct error *err);

/* Any thread. Rough device seconds, and the host's bytes. */
double suggest_seconds(struct gp_engine *engine, const struct study *study);
size_t suggest_bytes(const struct study *study);

/* Free `x` whether or not this succeeds. */
bool suggest(struct gp_call *call, const struct study *study, struct suggestions *out);
