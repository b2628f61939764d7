/* Inducing points Z. With L the Cholesky factor of their covariance, the basis at a point x is
 * v = L^-1 k(Z, x), and the function is v'u, for standard normal inducing values u, plus a residual. */
#pragma once

#include "gp/solver/solver.h"
#include "gp/solver/vecchia/array.h"
#include "gp/solver/vecchia/tree.h"

struct vecchia_inducing {
    size_t rank;                       /* how many: whole strips */
    double *features;                  /* rank x features */
    struct dev_buffer *table, *strips; /* the same on the device: as they are, and in strips */
    struct dev_factor factor;
};

/* How many the work gets, which may be none. Any thread. */
size_t vecchia_inducing_count(const struct dev_device *device, const struct gp_kernel *kernel, size_t n,
                              size_t d, size_t width);
/* How many columns, of the basis and of Y, the device has room to store for n rows. Any thread. */
size_t vecchia_stored_room(const struct dev_device *device, size_t n);
/* Whether the kernel reads more inputs than a map has. Any thread. */
bool vecchia_has_many_inputs(const struct gp_kernel *kernel, size_t d);

/* Spreads `rank` points through the tree, whose rows lie `stride` apart in `table`. */
bool vecchia_inducing_choose(struct vecchia_inducing *inducing, const struct vecchia_context *context,
                             struct dev_run *run, size_t rank, const struct vecchia_tree *tree,
                             const double *table, size_t stride);
void vecchia_inducing_clear(struct vecchia_inducing *inducing);

/* Factors their covariance at the context's parameters. If those overflow, the basis will be NaN. */
bool vecchia_inducing_factor(struct vecchia_inducing *inducing, const struct vecchia_context *context,
                             struct dev_run *run);

/* Fills the leading columns of `array` with the basis at rows that start with their features. */
void vecchia_inducing_basis(const struct vecchia_inducing *inducing, const struct vecchia_context *context,
                            struct dev_run *run, const struct dev_buffer *table, size_t stride,
                            struct vecchia_array array);

/* Given the derivative of a function by the `basis` of those rows, which it overwrites, adds the derivative
 * by each of the covariance's slots to `sums`. The function must depend on V V' alone. */
bool vecchia_inducing_differentiate(const struct vecchia_inducing *inducing,
                                    const struct vecchia_context *context, struct dev_run *run,
                                    const struct dev_buffer *table, size_t stride, struct vecchia_array basis,
                                    struct vecchia_array by_basis, double *sums);

/* What predictions need, as kernels/gp/solver/vecchia/inducing.cl reads it. The inducing values' posterior
 * has the precision that `precision` factors, and `means`, width x rank. */
struct dev_buffer *vecchia_inducing_summary(const struct vecchia_inducing *inducing,
                                            const struct vecchia_context *context, struct dev_run *run,
                                            const struct dev_factor *precision, const double *means,
                                            size_t width);

/* L^-1 of a factor, on the heap. */
double *vecchia_inverse_factor(struct dev_run *run, const struct dev_factor *factor);
