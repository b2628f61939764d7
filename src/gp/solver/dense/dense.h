/* The exact solver's state, shared by the files of this folder. */
#pragma once

#include "gp/solver/solver.h"
#include "linalg/matrix.h"

struct exact {
    struct gp_solver solver;
    const struct gp_system *system;
    struct exact *older; /* to inherit from, until the first factorisation */
    struct dev_program *program;
    struct dev_buffer *points, *noise, *packed;
    double *values, nugget;
    struct dev_factor factor;
    size_t readers;             /* calls that use the factor, paused ones included */
    struct dev_matrix whitened; /* (L^-1 Y)', as strips */
    struct dev_matrix solved;   /* (K^-1 Y)', once exact_solved() was asked for it */
};

/* Uploads the features of `count` points in the layout of kernels/gp/solver/dense/octets.cl. */
struct dev_buffer *exact_upload_points(const struct exact *exact, struct dev_run *run, const double *x,
                                       size_t count);

/* Fills `matrix` with the covariances of the points `rows` and `columns`. A lower one gets `nugget` and
 * `noise` (NULL for none) on its diagonal, and keeps what dev_cholesky_solve() takes as `finished`. */
void exact_fill(const struct exact *exact, struct dev_run *run, struct dev_matrix *matrix,
                const struct dev_buffer *rows, const struct dev_buffer *columns, double nugget,
                const struct dev_buffer *noise, size_t finished);

/* What a covariance evaluation costs, in flops of a matrix product. */
double exact_element_flops(const struct gp_covariance *covariance);

const struct dev_matrix *exact_solved(struct exact *exact, struct dev_run *run);

/* Whether a pivot stands clear of the rounding in a matrix with this diagonal element. */
bool exact_pivot_is_sound(double pivot, double diagonal);

/* These enclose each use of a finished factor. It may be lent to an append, but not while it is read. */
void exact_begin_reading(struct exact *exact, struct dev_run *run);
bool exact_end_reading(struct exact *exact, const struct dev_run *run);

/* Factors at the present parameters. */
bool exact_refactor(struct exact *exact, struct dev_run *run, struct gp_factored *out);

bool exact_differentiate(struct gp_solver *solver, struct dev_run *run, const double *mix, size_t rank,
                         double weight, bool last, double *gradient);
bool exact_precision(struct gp_solver *solver, struct dev_run *run, double *diagonal, double *solved);
bool exact_krige(struct gp_solver *solver, struct dev_run *run, const struct gp_kriging *kriging);
