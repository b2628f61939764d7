/* Nested random subsets of the rows, on which learning does most of its work. Any thread. */
#pragma once

#include "gp/spec.h"

/* For each row a key in [0, 1), on the heap; NULL is out of memory. A key depends on the row's values
 * relative to their columns, so subsets do not depend on the order of the rows or on their units. */
float *learn_subset_keys(const struct gp_data *data, uint64_t seed);

/* Copies the rows whose keys are under rows / n: about that many, and possibly none. Clear `subset` whether
 * or not this succeeds. */
bool learn_subset(struct gp_data *subset, const struct gp_data *data, const float *keys, size_t rows,
                  struct error *err);
