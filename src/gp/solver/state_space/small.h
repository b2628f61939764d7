/* Small square matrices of states on the host, row after row. */
#pragma once

#include "gp/small.h"

/* c = a b', for a of `rows` rows and b of `columns`, each `depth` long. */
static inline void ss_times_transposed(const double *a, const double *b, size_t rows, size_t columns,
                                       size_t depth, double *c) {
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < columns; j++)
            c[i * columns + j] = small_dot(a + i * depth, b + j * depth, depth);
    }
}

/* c = a b, for a of `rows` rows and a square b. */
static inline void ss_times(const double *a, const double *b, size_t rows, size_t size, double *restrict c) {
    for (size_t i = 0; i < rows; i++, c += size) {
        for (size_t j = 0; j < size; j++)
            c[j] = 0;
        for (size_t k = 0; k < size; k++) {
            for (size_t j = 0; j < size; j++)
                c[j] += a[i * size + k] * b[k * size + j];
        }
    }
}

static inline void ss_transpose(double *a, size_t size) {
    for (size_t i = 0; i < size; i++) {
        for (size_t j = 0; j < i; j++) {
            double lower = a[i * size + j];
            a[i * size + j] = a[j * size + i];
            a[j * size + i] = lower;
        }
    }
}

/* The square of `size` rows from row `first` of a symmetric matrix's lower triangle. */
static inline void ss_unpack(const double *triangle, size_t first, size_t size, double *full) {
    for (size_t i = 0; i < size; i++) {
        const double *row = triangle + (first + i) * (first + i + 1) / 2 + first;
        for (size_t j = 0; j <= i; j++)
            full[i * size + j] = full[j * size + i] = row[j];
    }
}
