/* Matrices on the device, and their operations. Only the device's holder calls these, and errors stick to the
 * run. kernels/linalg/layout.cl draws how each shape lies in memory.
 *
 * A tile is a square block of a matrix. An octet is eight consecutive rows of one column: a double8. A strip
 * is eight consecutive rows of a matrix, stored as one octet after another. */
#pragma once

#include "cl/run.h"

enum dev_shape {
    DEV_FULL,   /* square tiles */
    DEV_LOWER,  /* only the tiles on and below the diagonal */
    DEV_UPPER,  /* only those on and above it */
    DEV_STRIPS, /* strips instead of tiles: for a few vectors, which are its rows */
};

enum { DEV_OCTET = 8 };

/* A tile size and its program. Matrices that meet in one operation share it. */
struct dev_tiling;

const struct dev_tiling *dev_tiling_for(const struct dev_device *device, size_t n);
size_t dev_tile_edge(const struct dev_tiling *tiling);
/* The shape in which dev_solve() is faster for this many rows. */
enum dev_shape dev_shape_for(const struct dev_tiling *tiling, size_t rows);

/* Tiles are padded: with the identity in a matrix to be factored, else with zeros. */
struct dev_matrix {
    struct dev_buffer *buffer;
    const struct dev_tiling *tiling;
    enum dev_shape shape;
    size_t rows, columns;
};

/* The contents are undefined. */
struct dev_matrix dev_matrix_new(struct dev_run *run, const struct dev_tiling *tiling, enum dev_shape shape,
                                 size_t rows, size_t columns);
struct dev_matrix dev_matrix_copy(struct dev_run *run, const struct dev_matrix *from);
/* Any thread; a zeroed matrix is fine. */
void dev_matrix_free(struct dev_matrix *matrix);

/* These do not look at `buffer`. A block is a tile, or the part of a strip that is one tile wide. */
size_t dev_matrix_blocks(const struct dev_matrix *matrix);
size_t dev_block_elements(const struct dev_matrix *matrix);
size_t dev_matrix_bytes(const struct dev_matrix *matrix);

/* A matrix as two kernel arguments: `__global double *`, and the `int4` that kernels/linalg/layout.cl reads.
 */
#define DEV_MATRIX(matrix) DEV_BUFFER((matrix)->buffer), dev_shape_argument(matrix)
struct dev_argument dev_shape_argument(const struct dev_matrix *matrix);

/* Work-groups for a kernel of kernels/linalg/layout.cl's ITEMS that strides over this many blocks. */
size_t dev_groups_for(const struct dev_device *device, size_t blocks);
size_t dev_group_items(const struct dev_device *device);
/* How many blocks that cost `flops` each make a step. */
size_t dev_blocks_in_step(const struct dev_device *device, double flops);

/* From and to dense host arrays, row after row, or column after column when `transposed`. Exporting waits; it
 * mirrors a lower matrix into a symmetric one, and fills in the zeros of an upper one. */
void dev_import(struct dev_run *run, struct dev_matrix *to, const double *from, bool transposed);
bool dev_export(struct dev_run *run, double *to, const struct dev_matrix *from, bool transposed);

/* For each row of `x`: its dot products with the rows of `weights`, strips that may be NULL, into `products`
 * (x rows by weights rows), and its squared norm into `squares`. Either result may be NULL. Waits. */
bool dev_project(struct dev_run *run, const struct dev_matrix *x, const struct dev_matrix *weights,
                 double *products, double *squares);

/* Adds up each of `count` runs of `length` octets in `from`, lane by lane, into count x 8 doubles. Waits. */
bool dev_total(struct dev_run *run, double *totals, const struct dev_buffer *from, size_t count,
               size_t length);

/* A Cholesky factor L, with the inverses of its diagonal tiles. */
struct dev_factor {
    struct dev_matrix lower;
    struct dev_buffer *inverses;
    struct dev_buffer *pivots; /* the squares of L's diagonal: not positive, or NaN, from where it failed */
    /* Follow each product with an inverted tile by a step of iterative refinement. That keeps the accuracy of
     * substitution however ill-conditioned the tile is. */
    bool refine;
    /* While its tiles are lent to a larger factor: the last row of them, which that one overwrites. */
    struct dev_buffer *set_aside;
};

struct dev_factor dev_factor_new(struct dev_run *run, const struct dev_tiling *tiling, size_t n);
/* Any thread; a zeroed factor is fine. */
void dev_factor_free(struct dev_factor *factor);

/* A new factor of n rows, of which the first `*finished` are those of `older`. With `may_lend`, and room in
 * its buffer, `older` lends its tiles instead of having them copied. */
struct dev_factor dev_factor_extend(struct dev_run *run, struct dev_factor *older, size_t n, bool may_lend,
                                    size_t *finished);
/* Gives the factor tiles of its own. A lender needs that before any use, a borrower before it starts afresh.
 */
void dev_factor_unshare(struct dev_run *run, struct dev_factor *factor);

/* Factors the symmetric matrix in `lower`, in place. */
void dev_cholesky(struct dev_run *run, struct dev_factor *factor);
/* The same, and returns new strips: L^-1 times each of the `width` columns of the dense array `sides`. The
 * first `finished` rows of `lower`, from dev_factor_extend(), are finished as far as they lie in or left of
 * whole diagonal tiles. The results do not depend on that, bit for bit. */
struct dev_matrix dev_cholesky_solve(struct dev_run *run, struct dev_factor *factor, size_t finished,
                                     const double *sides, size_t width);

/* Replaces each row v of `x`, full or strips, by L^-1 v. */
void dev_solve(struct dev_run *run, const struct dev_factor *factor, struct dev_matrix *x);
/* The same with L^-T, for strips. */
void dev_solve_transposed(struct dev_run *run, const struct dev_factor *factor, struct dev_matrix *x);

/* A new upper matrix, L^-T. */
struct dev_matrix dev_invert(struct dev_run *run, const struct dev_factor *factor);

/* c = a b', or c -= a b', for tiled matrices of any shape; missing tiles are zeros. Of a lower `c`, only the
 * lower triangle is defined afterwards. */
void dev_multiply(struct dev_run *run, struct dev_matrix *c, const struct dev_matrix *a,
                  const struct dev_matrix *b);
void dev_subtract_product(struct dev_run *run, struct dev_matrix *c, const struct dev_matrix *a,
                          const struct dev_matrix *b);
