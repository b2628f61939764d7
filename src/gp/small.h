/* Dense q x q algebra on the host, for the few terms of a mean. Inline, since q is mostly 1. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

static inline double small_dot(const double *a, const double *b, size_t q) {
    double sum = 0;
    for (size_t i = 0; i < q; i++)
        sum += a[i] * b[i];
    return sum;
}

/* The factor of `a`, in its lower triangle. False when a pivot falls below `least` of its diagonal element.
 */
static inline bool small_cholesky(double *a, size_t q, double least) {
    for (size_t i = 0; i < q; i++) {
        double *row = a + i * q;
        for (size_t j = 0; j < i; j++)
            row[j] = (row[j] - small_dot(row, a + j * q, j)) / a[j * q + j];
        double pivot = row[i] - small_dot(row, row, i);
        if (!(pivot > least * row[i]))
            return false;
        row[i] = sqrt(pivot);
    }
    return true;
}

/* v = L^-1 v */
static inline void small_solve(const double *lower, size_t q, double *v) {
    for (size_t i = 0; i < q; i++)
        v[i] = (v[i] - small_dot(lower + i * q, v, i)) / lower[i * q + i];
}

/* v = L^-T v */
static inline void small_solve_transposed(const double *lower, size_t q, double *v) {
    for (size_t i = q; i-- > 0;) {
        v[i] /= lower[i * q + i];
        for (size_t j = 0; j < i; j++)
            v[j] -= lower[i * q + j] * v[i];
    }
}
