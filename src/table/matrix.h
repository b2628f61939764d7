/* Numbers as any decoder leaves them. */
#pragma once

#include "base/error.h"
#include "base/limits.h"

#include <stdlib.h>

/* The arrays are on the heap. */
struct matrix {
    size_t rows, width;
    double *values; /* row after row; NaN is a missing value, and nothing is infinite */
    bool nested;    /* came as rows, not as a flat list */
    bool *dates;    /* for each column, whether it was written as dates; NULL when none was */
};

static inline bool matrix_mark_dates(struct matrix *matrix, size_t column, struct error *err) {
    if (!matrix->dates && !(matrix->dates = calloc(matrix->width, sizeof(bool))))
        return fail_memory(err);
    return matrix->dates[column] = true;
}

static inline void matrix_clear(struct matrix *matrix) {
    free(matrix->values);
    free(matrix->dates);
    *matrix = (struct matrix){0};
}
