/* Square matrices that are given by an angle for each pair of rows: rotations, and correlation matrices. Each
 * angle is held as exp(radians), as in a flat vector of parameters. Matrices are row-major. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

static inline size_t gp_angle_count(size_t side) {
    return side * (side - 1) / 2;
}

/* The least side that has this many angles. */
size_t gp_angle_side(size_t count);

/* Row i is the direction of axis i. The axes are turned in the plane of (0, 1), from the first towards the
 * second; then, with three, in the planes of the turned (0, 2) and (1, 2). */
void gp_rotation(const double *angles, size_t side, double *matrix);

/* C = L L', where L[i][j] = sin(a[i][j]) times cos(a[i][k]) for each k < j, and rows have length 1. So each
 * sine is a partial correlation, and any angles give a valid C. They come row by row: (1, 0), (2, 0), (2, 1),
 * ... */
void gp_correlation(const double *angles, size_t side, double *matrix);
/* The angles of a correlation matrix; false when it is not positive semidefinite. */
bool gp_correlation_angles(const double *matrix, size_t side, double *angles);

/* Turn derivatives by the elements of the matrix into derivatives by each angle, in radians. */
void gp_rotation_fold(const double *angles, size_t side, const double *by_element, double *by_angle);
void gp_correlation_fold(const double *angles, size_t side, const double *by_element, double *by_angle);
