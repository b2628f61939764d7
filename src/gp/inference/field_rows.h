/* A field at the rows of a data set: products with the sparse matrix B that interpolates it from its knots.
 */
#pragma once

#include "cl/run.h"
#include "gp/inference/field.h"

struct field_rows {
    const struct field *field;
    size_t n;
    struct field_point points; /* one after another */
};

/* False means out of memory. Close it in any case. */
bool field_rows_open(struct field_rows *rows, const struct field *field, const struct gp_data *data);
void field_rows_close(struct field_rows *rows);

static inline struct field_point field_row(const struct field_rows *rows, size_t row) {
    size_t first = row * rows->field->entries;
    return (struct field_point){rows->points.knots + first, rows->points.weights + first};
}

/* Of the first `count` of the point's entries, for these values at the knots. */
static inline double field_sum(const double *values, struct field_point point, size_t count) {
    double even = 0, odd = 0;
    for (size_t a = 0; a + 1 < count; a += 2) {
        even += point.weights[a] * values[point.knots[a]];
        odd += point.weights[a + 1] * values[point.knots[a + 1]];
    }
    return even + odd + (count % 2 ? point.weights[count - 1] * values[point.knots[count - 1]] : 0);
}

/* Adds `scale` times the first `count` of the point's weights to their knots' places. */
static inline void field_spread(double *restrict sums, struct field_point point, size_t count, double scale) {
    for (size_t a = 0; a < count; a++)
        sums[point.knots[a]] += scale * point.weights[a];
}

/* Of a field with this mean and covariance at its knots. */
struct gp_moments field_moments(const struct field *field, const double *mean, const double *covariance,
                                struct field_point point);

/* These two use the idle cores. `run` is for pausing, and may be NULL. */

/* field_moments() at each row. */
void field_rows_moments(const struct field_rows *rows, struct dev_run *run, const double *mean,
                        const double *covariance, struct gp_moments *out);
/* Adds B' diag(weights) B to the lower triangle of `matrix`. */
void field_rows_add_gram(const struct field_rows *rows, struct dev_run *run, const double *weights,
                         double *matrix);
