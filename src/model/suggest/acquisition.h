/* What a trial at a point is worth: the expected improvement, or for `explore` the variance, times the
 * probabilities that it meets each constraint and does not fail. Each is averaged over its members. */
#pragma once

#include "model/suggest/evidence.h"
#include "model/suggest/surrogate.h"

enum {
    ACQUISITION_SURROGATES = 2 + STUDY_MAX_CONSTRAINTS,
    ACQUISITION_MEMBERS = ACQUISITION_SURROGATES * SURROGATE_MEMBERS,
    ACQUISITION_ROWS = EVIDENCE_ROWS + EVIDENCE_FAILURES + EVIDENCE_PENDING + STUDY_MAX_COUNT,
};

struct acquisition {
    const struct study *study;
    const struct evidence *evidence;
    size_t surrogate_count, member_count;
    struct surrogate surrogates[ACQUISITION_SURROGATES]; /* the goal's first */
    /* The goal's rows are the results, the failures, then what is pending. These may be improved on. */
    bool eligible[ACQUISITION_ROWS];
    bool has_incumbent; /* any is eligible */

    /* The members on the trials' results alone, and with what is believed; the second may be NULL. */
    struct gp_member observed_members[ACQUISITION_MEMBERS], believing_members[ACQUISITION_MEMBERS];
    struct gp_factored *observed, *believing;
};

/* Learns the models, given a result or more. Close it whether or not this succeeds. */
bool acquisition_open(struct acquisition *acquisition, struct gp_call *call, const struct study *study,
                      const struct evidence *evidence, const struct surrogate_kernels *kernels);
void acquisition_close(struct acquisition *acquisition);

/* Takes account of the pending and failed trials. Call it once, before the next two. */
bool acquisition_begin(struct acquisition *acquisition, struct dev_run *run);
/* Makes a point pending. */
bool acquisition_expect(struct acquisition *acquisition, struct dev_run *run, const double *x);
/* The logarithm of the worth of m points, and unless `gradients` is NULL its m x d derivatives. */
bool acquisition_score(struct acquisition *acquisition, struct dev_run *run, const double *x, size_t m,
                       double *scores, double *gradients);

/* The posterior mean of the goal's warped result, at one of its observed rows. */
double acquisition_fitted(const struct acquisition *acquisition, size_t row);
/* The goal's result at m points, without noise and in its own units. */
bool acquisition_predict(struct acquisition *acquisition, struct dev_run *run, const double *x, size_t m,
                         double *mean, double *variance);
