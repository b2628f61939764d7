/* Nested random subsets of the rows, on which learning does most of its work. Any thread. */
#pragma once

#include "gp/spec.h"

/* For each row, keys in [0, 1]. A key depends on the row's values relative to their columns, so subsets do
 * not depend on the order of the rows or on their units. */
struct learn_keys {
    float *mixed;   /* draws single rows and patches */
    float *patches; /* draws patches alone; NULL when the data has too many dimensions for them */
};

/* Clear the keys whether or not this succeeds. */
bool learn_keys_draw(struct learn_keys *keys, const struct gp_data *data, uint64_t seed, struct error *err);
void learn_keys_clear(struct learn_keys *keys);

/* Copies the rows whose keys are under rows / n: about that many, and possibly none. Clear `subset` whether
 * or not this succeeds. */
bool learn_subset(struct gp_data *subset, const struct gp_data *data, const float *keys, size_t rows,
                  struct error *err);
