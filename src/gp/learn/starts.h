/* Where descents begin. Starts come in families, and the best of each by value alone is worth a descent. A
 * start that the user gave a parameter is in every family but the random restarts. For the device's holder.
 */
#pragma once

#include "gp/learn/objective.h"

/* Any thread. The first two families, one with little noise and one with much, as a list that a caller can
 * screen by itself: how many points each has for n rows, and point i of one. */
size_t learn_ladder_start_count(const struct learn_space *space, size_t n);
void learn_ladder_start(const struct learn_space *space, size_t family, size_t i, double *u);

/* The default families, then one for each restart. */
size_t learn_start_families(const struct learn_objective *objective);

/* Sets `u` to the best of a family, for data of n rows in all. False when none of it can be evaluated.
 * `trial` has room for a point. */
bool learn_start(struct learn_objective *objective, size_t family, size_t n, double *u, double *trial);
