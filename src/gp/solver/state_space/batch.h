/* The batched form of the state-space solver, with what a search needs beyond struct gp_batch_kind. */
#pragma once

#include "gp/batch.h"

extern const struct gp_batch_kind gp_state_space_batch;

/* The restricted log likelihood is -(log_determinant + misfit + n log 2 pi) / 2. If all variances are
 * multiplied by s, the misfit is divided by s, and the log determinant gains `freedom` log s. */
enum { GP_SCORE_OUTPUTS = 4, GP_SCORE_MEAN_TERMS = 32 };
struct gp_score {
    double log_determinant; /* infinite where there is no likelihood */
    double freedom;
    double misfits[GP_SCORE_OUTPUTS];
};

struct gp_scoring {
    /* Harmonics with less than this share of a periodic kernel's variance may be left out, and their variance
     * given to those that are kept. */
    double tolerance;
    /* NULL, or a number r for each set: the terms of its likelihood, one for each row given the earlier ones,
     * then have weights that rise steadily by exp(r) in all, and average 1. */
    const double *recency;
};

/* For a batch of this kind, whose sets may here have up to GP_SCORE_OUTPUTS outputs, all as many. */
bool gp_state_space_scores(struct gp_batch *batch, struct dev_run *run, const struct gp_problems *problems,
                           struct gp_scoring scoring, struct gp_score *scores);
