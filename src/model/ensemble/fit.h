/* Giving an ensemble's units their members. */
#pragma once

#include "model/ensemble/ensemble.h"

/* For the groups that `wanted` flags, or all when it is NULL, which must have no members yet. It fails only
 * when no group of the whole model could be fitted; the others are named in a warning. */
bool ensemble_fit_groups(struct gp_call *call, struct ensemble *ensemble, const struct columns *columns,
                         const bool *wanted);
