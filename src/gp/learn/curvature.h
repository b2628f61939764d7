/* An estimate of the objective's inverse Hessian: k x k, symmetric, row-major. It outlives one descent, so
 * that the next, on more rows, starts with steps of the right shape and knows how much is left to gain. */
#pragma once

#include "gp/learn/space.h"

/* A diagonal guess for `rows` observations. */
void learn_curvature_guess(double *inverse, const struct learn_space *space, double rows);

/* Suits that guess to the periods at `u`. */
void learn_curvature_place(double *inverse, const struct learn_space *space, const double *u);

/* For `growth` times as many rows. */
void learn_curvature_grow(double *inverse, size_t k, double growth);
