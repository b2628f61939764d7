/* The dense solver's state, shared by the files of this folder. */
#pragma once

#include "gp/solver/solver.h"
#include "linalg/matrix.h"

/* Doubles between the gradient's sums of two CPU threads, whose caches fetch lines in pairs. */
enum { DENSE_CPU_SPACING = 24 };

extern const struct gp_solver_kind gp_dense_solver;

/* Each is a program of its own, since it takes as long to compile as the others and is often not needed. */
enum dense_part { DENSE_FILL, DENSE_CONTRACT, DENSE_SLOPES, DENSE_PARTS };

struct dense {
    struct gp_solver solver;
    const struct gp_system *system;
    struct dense *older;                       /* to inherit from, until the first factorisation */
    struct dev_program *programs[DENSE_PARTS]; /* the first from the start */
    struct dev_buffer *points, *noise, *packed;
    double *values, nugget;
    struct dev_factor factor;
    size_t readers;             /* calls that use the factor, paused ones included */
    struct dev_matrix whitened; /* (L^-1 Y)', as strips */
    struct dev_matrix solved;   /* (K^-1 Y)', once dense_solved() was asked for it */
};

bool dense_prepare(struct dev_device *device, const struct gp_workload *work, struct error *err);
/* Gets a program, unless it has it. That may pause. */
bool dense_require(struct dense *dense, struct dev_run *run, enum dense_part part);

/* Uploads the features of `count` points in the layout of kernels/gp/solver/dense/octets.cl. */
struct dev_buffer *dense_upload_points(const struct dense *dense, struct dev_run *run, const double *x,
                                       size_t count);

/* Fills `matrix` with the covariances of the points `rows` and `columns`. A lower one gets `nugget` and
 * `noise` (NULL for none) on its diagonal, and keeps what dev_cholesky_solve() takes as `finished`. */
void dense_fill(const struct dense *dense, struct dev_run *run, struct dev_matrix *matrix,
                const struct dev_buffer *rows, const struct dev_buffer *columns, double nugget,
                const struct dev_buffer *noise, size_t finished);

/* What a covariance evaluation costs, in flops of a matrix product. */
double dense_element_flops(const struct gp_covariance *covariance);

const struct dev_matrix *dense_solved(struct dense *dense, struct dev_run *run);

/* Whether a pivot stands clear of the rounding in a matrix with this diagonal element. */
bool dense_pivot_is_sound(double pivot, double diagonal);

/* These enclose each use of a finished factor. It may be lent to an append, but not while it is read. */
void dense_begin_reading(struct dense *dense, struct dev_run *run);
bool dense_end_reading(struct dense *dense, const struct dev_run *run);

/* Factors at the present parameters. */
bool dense_refactor(struct dense *dense, struct dev_run *run, struct gp_factored *out);

bool dense_differentiate(struct gp_solver *solver, struct dev_run *run, const struct gp_derivatives *wanted);
bool dense_precision(struct gp_solver *solver, struct dev_run *run, double *diagonal, double *solved);
bool dense_krige(struct gp_solver *solver, struct dev_run *run, const struct gp_kriging *kriging);
