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

/* For a batch of this kind, whose sets may here have up to GP_SCORE_OUTPUTS outputs, all as many. It may
 * leave out harmonics that have less than `tolerance` of a periodic kernel's variance, which then goes to
 * those that it keeps. */
bool gp_state_space_scores(struct gp_batch *batch, struct dev_run *run, const struct gp_problems *problems,
                           double tolerance, struct gp_score *scores);
