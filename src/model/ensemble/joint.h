/* The results that points have together: their covariance and their average. Each writes one part's
 * share of the prediction. Different groups are independent. */
#pragma once

#include "model/ensemble/part.h"

/* It asks the part's members again, one at a time. `out` already has the points' means and variances. */
bool record_covariance(struct gp_call *call, const struct part *part, const struct model_prediction *out);

/* For a part that has all the query's points. */
bool record_average(struct gp_call *call, const struct part *part, const struct tails *tails);
