/* Ensembles that are made from another. */
#pragma once

#include "model/ensemble/ensemble.h"

/* Members keep their parameters. One that cannot take the new rows is dropped, and the rest share its weight;
 * a group that loses most of its weight so, or is new, is fitted afresh. */
struct estimator *ensemble_append(struct gp_call *call, struct model *old, const struct model_append *append);

/* One group of a grouped model, by itself. */
struct estimator *ensemble_group(struct gp_call *call, struct model *model, size_t group);
