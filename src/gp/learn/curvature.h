/* An estimate of the objective's inverse Hessian: k x k, symmetric, row-major. It outlives one descent, so
 * that the next, on more rows, starts with steps of the right shape and knows how much is left to gain. */
#pragma once

#include "gp/learn/space.h"

/* A diagonal guess for `rows` observations. */
void learn_curvature_guess(double *inverse, const struct learn_space *space, double rows);

/* For `growth` times as many rows. */
void learn_curvature_grow(double *inverse, size_t k, double growth);

/* The BFGS update for a `step` that changed the gradient by `change`. `work` has room for k. */
void learn_curvature_update(double *inverse, size_t k, const double *step, const double *change,
                            double *work);

/* Takes coordinate `a` as held: the rest get their curvature given it, and it is left uncoupled. */
void learn_curvature_detach(double *inverse, size_t k, size_t a);

/* product = inverse x gradient; returns gradient' product, twice the gain that Newton's step promises. */
double learn_curvature_apply(const double *inverse, size_t k, const double *gradient, double *product);
