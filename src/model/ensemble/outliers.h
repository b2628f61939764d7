/* The rows that a model discounts. */
#pragma once

#include "model/ensemble/ensemble.h"
#include "table/text/words.h"

/* The device's holder only. Lists them in the unit, given the GP of its heaviest member under Student's t. */
bool unit_find_outliers(struct gp_call *call, struct unit *unit, struct gp_model *gp);

/* Any thread. Whether it discounts most of its last rows, which are then no exceptions but a change. */
bool unit_ends_in_outliers(const struct unit *unit);

/* Any thread. Those of all the units, rising; NULL is out of memory. */
json_t *describe_outliers(const struct ensemble *ensemble);
/* Any thread. For a summary, "row 31 is an outlier"; the unit must have some. */
struct phrase outliers_phrase(const struct unit *unit);
