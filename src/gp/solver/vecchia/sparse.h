/* The conditionals of a plan as a sparse matrix U, for which the approximation's K^-1 is U'U: the host's side
 * of kernels/gp/solver/vecchia/sparse.cl. U has `height` rows for each set, one for each target and the rest
 * zero. Other matrices have the same pattern, so each is just a buffer of blocks. */
#pragma once

#include "gp/solver/vecchia/array.h"

/* A plan on the device. */
struct vecchia_pattern {
    struct dev_buffer *sets;
    struct dev_buffer *weights; /* may be NULL for vecchia_sparse_factor() */
    size_t count, size, targets;
};

static inline size_t vecchia_height(const struct vecchia_pattern *pattern) {
    return round_up(pattern->targets, 4);
}

static inline size_t vecchia_block_bytes(const struct vecchia_pattern *pattern) {
    return pattern->size * vecchia_height(pattern) * sizeof(double);
}

/* Returns U, and sets log|K|, which is NaN if a set is not positive definite once its diagonal has been
 * raised by the share `boost`. */
struct dev_buffer *vecchia_sparse_factor(const struct vecchia_context *context, struct dev_run *run,
                                         const struct vecchia_pattern *pattern,
                                         const struct vecchia_rows *rows, double boost,
                                         double *log_determinant);

/* Returns H, and adds slots + 1 derivatives to `sums`: see the kernel `adjoints`. */
struct dev_buffer *vecchia_sparse_adjoints(const struct vecchia_context *context, struct dev_run *run,
                                           const struct vecchia_pattern *pattern,
                                           const struct vecchia_rows *rows, struct vecchia_array mixed,
                                           double determinant_weight, double *sums);

/* to += B from, or B' from. The arrays have one span. */
void vecchia_sparse_add(const struct vecchia_context *context, struct dev_run *run,
                        const struct vecchia_pattern *pattern, const struct dev_buffer *blocks,
                        bool transposed, struct vecchia_array from, struct vecchia_array to);
/* A new array, B from. */
struct vecchia_array vecchia_sparse_times(const struct vecchia_context *context, struct dev_run *run,
                                          const struct vecchia_pattern *pattern,
                                          const struct dev_buffer *blocks, struct vecchia_array from);
/* The diagonal of U'U, n long. */
bool vecchia_sparse_diagonal(const struct vecchia_context *context, struct dev_run *run,
                             const struct vecchia_pattern *pattern, const struct dev_buffer *blocks, size_t n,
                             double *diagonal);
