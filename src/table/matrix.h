/* Numbers as any decoder leaves them. */
#pragma once

#include "base/limits.h"
#include "table/text/dictionary.h"

#include <stdlib.h>

/* The arrays are on the heap. Those with an item for each column are NULL when no column needs one. */
struct matrix {
    size_t rows, width;
    double *values;             /* row after row; NaN is a missing value, and nothing is infinite */
    bool nested;                /* came as rows, not as a flat list */
    bool *dates, *times;        /* whether the column was written as dates, or as times of day */
    struct dictionary **labels; /* the texts that the column's values number, or NULL for plain numbers */
};

/* Sets the column's flag in the matrix's `dates` or `times`. */
static inline bool matrix_mark(struct matrix *matrix, bool **flags, size_t column, struct error *err) {
    if (!*flags && !(*flags = calloc(matrix->width, sizeof(bool))))
        return fail_memory(err);
    return (*flags)[column] = true;
}

static inline struct dictionary *matrix_labels(const struct matrix *matrix, size_t column) {
    return matrix->labels ? matrix->labels[column] : NULL;
}

static inline void matrix_clear(struct matrix *matrix) {
    for (size_t j = 0; matrix->labels && j < matrix->width; j++) {
        if (matrix->labels[j])
            dictionary_clear(matrix->labels[j]);
        free(matrix->labels[j]);
    }
    free(matrix->labels);
    free(matrix->values);
    free(matrix->dates);
    free(matrix->times);
    *matrix = (struct matrix){0};
}
