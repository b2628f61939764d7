/* Dense q x q algebra on the host, for the few terms of a mean. Inline, since q is mostly 1. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

/* A long sum goes in several chains, which do not wait for one another. */
static inline double small_dot(const double *a, const double *b, size_t q) {
    enum { LONG = 8 };
    typedef double pair __attribute__((vector_size(16), aligned(8), may_alias));
    double sum = 0;
    size_t i = 0;
    if (q >= LONG) {
        pair low = {0, 0}, high = {0, 0};
        for (; i + 4 <= q; i += 4) {
            low += *(const pair *)(a + i) * *(const pair *)(b + i);
            high += *(const pair *)(a + i + 2) * *(const pair *)(b + i + 2);
        }
        sum = (low[0] + high[0]) + (low[1] + high[1]);
    }
    for (; i < q; i++)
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

/* The whole inverse of L L', from L. Returns the log determinant of L L'. */
static inline double small_invert(const double *lower, size_t q, double *inverse) {
    double log_determinant = 0;
    for (size_t j = 0; j < q; j++) { /* Row j becomes column j of L^-1, from the diagonal on. */
        double *row = inverse + j * q;
        for (size_t i = j; i < q; i++)
            row[i] = ((i == j) - small_dot(lower + i * q + j, row + j, i - j)) / lower[i * q + i];
        log_determinant += 2 * log(lower[j * q + j]);
    }
    for (size_t a = 0; a < q; a++) {
        for (size_t b = a; b < q; b++)
            inverse[a * q + b] = inverse[b * q + a] =
                small_dot(inverse + a * q + b, inverse + b * q + b, q - b);
    }
    return log_determinant;
}

/* v = L^-T v */
static inline void small_solve_transposed(const double *lower, size_t q, double *v) {
    for (size_t i = q; i-- > 0;) {
        v[i] /= lower[i * q + i];
        for (size_t j = 0; j < i; j++)
            v[j] -= lower[i * q + j] * v[i];
    }
}
