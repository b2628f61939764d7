/* Joint draws. Each is of one member of each output, chosen by weight. */
#pragma once

#include "base/random.h"
#include "model/ensemble/part.h"

/* For the parts of all the outputs at the same points, in order, whose subqueries have their variances. */
bool record_samples(struct gp_call *call, const struct part *parts, struct random *random, double *samples);
