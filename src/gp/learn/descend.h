/* The minimiser, run on learning's objective. For the device's holder. */
#pragma once

#include "gp/learn/objective.h"

/* A point that is being improved, with what has been learned about the objective round it. */
struct learn_candidate {
    double *u;
    double *inverse; /* see curvature.h */
    double value;    /* infinity when there is none */
    bool converged;
};

/* Moves the candidate downhill until less than `tolerance` seems left to gain. Gives up early on coming close
 * to `rival`, a minimum already found, which may be NULL. Errors are left in the call. */
void learn_descend(struct learn_objective *objective, struct learn_candidate *candidate, double tolerance,
                   const struct learn_candidate *rival);
