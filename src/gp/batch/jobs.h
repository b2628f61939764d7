/* Dividing the problems of a dense batch into jobs, and running those in short steps. */
#pragma once

#include "gp/batch/sets.h"

/* kernels/gp/batch/dense.cl has the same of these. */
enum batch_goal { BATCH_LIKELIHOOD, BATCH_GRADIENT, BATCH_LEAVE_ONE_OUT, BATCH_PREDICT };
/* A job's results. Those by rows are two columns: y's entry, and the signed sum of squares. */
enum { BATCH_MANTISSA, BATCH_EXPONENT, BATCH_MISFIT, BATCH_BY_SLOTS, BATCH_BY_ROWS = 8 };

/* A problem, with some of its points. */
struct batch_job {
    const struct batch_set *set;
    const double *values;
    size_t problem;
    size_t count;    /* of the rows or points that it has results for */
    size_t first;    /* how many of those the earlier jobs have */
    const double *x; /* the points */
};

struct batch_work {
    enum batch_goal goal;
    const struct gp_problems *problems;
    const struct gp_points *points; /* for each set, to predict */
    /* Any thread. `results` is NULL when the problem has no solution. */
    void (*collect)(const struct batch_sets *sets, const struct batch_job *job, const double *results,
                    const void *context);
    const void *context;
};

bool batch_run(struct dev_run *run, struct dev_program *program, const struct batch_sets *sets,
               const struct batch_work *work);
