/* Plain, slow linear algebra and covariances to compare the device with. Matrices are dense, row after row,
 * and on the heap; sums are in long double. Nothing here shares code with the product. */
#pragma once

#include "base/random.h"
#include "gp/spec.h"

/* Zeros, or the test fails. */
double *reference_zeros(size_t count);
/* Uniform in (0, 1). */
double *reference_random(struct random *random, size_t count);

/* a (rows x depth) times the transpose of b (columns x depth). */
double *reference_product(const double *a, const double *b, size_t rows, size_t columns, size_t depth);
/* The lower factor, with zeros above. */
double *reference_cholesky(const double *a, size_t n);
/* L^-1 v, or L^-T v, for each of the rows v. */
double *reference_solve(const double *lower, size_t n, const double *v, size_t rows, bool transposed);

/* The largest difference, over the largest element of `expected`. NaN if any is. */
double reference_error(const double *actual, const double *expected, size_t count);

/* The kernel, at its parameters' values, as docs/modelling.md defines it. */
double reference_kernel(const struct gp_kernel *kernel, const double *a, const double *b, size_t d);
