/* A candidate while it is learned and scored. Any thread. */
#pragma once

#include "model/search/tabular/selection.h"

struct trial {
    struct candidate *candidate;
    struct gp_spec spec;
    struct gp_data data; /* as its GP sees them */
    double log_jacobian;
    bool learned;
    const double *mean, *variance; /* of each row, given the others */
};

/* These give false when memory is out. */

/* For a trial that is all zeros but its candidate, whose `values` it makes ready. Close it in any case. */
bool trial_open(struct trial *trial);
/* Scores the candidate from `mean` and `variance`. It keeps waiting if a row has no density. */
bool trial_record(struct trial *trial);
void trial_close(struct trial *trial);
