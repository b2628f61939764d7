/* The data sets of a dense batch, on the host and on the device. */
#pragma once

#include "gp/batch.h"
#include "gp/kernel/covariance.h"
#include "gp/trend.h"

/* Rows and points lie on the device eight at a time, as kernels/gp/batch/lanes.cl describes. */
enum { BATCH_TILE = 8 };

struct batch_set {
    const struct gp_data *data;
    struct gp_trend trend;
    bool determined;  /* its rows determine the mean */
    double *ordinary; /* the least-squares trend that was taken out of y */
    double *ranges;   /* of its inputs */
    size_t offset;    /* of its rows in the batch's buffer, in doubles */
};

struct batch_sets {
    const struct gp_spec *shape;
    struct gp_covariance covariance; /* without any set's ranges */
    size_t count;
    struct batch_set *each;
    struct dev_buffer *rows;
};

/* Close them whether or not this succeeds. */
bool batch_sets_open(struct batch_sets *sets, struct dev_run *run, const struct gp_spec *shape,
                     const struct gp_data *data, size_t count);
void batch_sets_close(struct batch_sets *sets);

/* The rest are for any thread. */

/* The doubles that m rows or points of a set take on the device. */
size_t batch_rows_room(const struct batch_sets *sets, const struct batch_set *set, size_t m);
/* Writes m points as the device reads them. False means out of memory. */
bool batch_lay_out_points(const struct batch_sets *sets, const struct batch_set *set, const double *x,
                          size_t m, double *to);
/* k(x, x) at m points. */
void batch_priors(const struct batch_sets *sets, const struct batch_set *set, const double *values,
                  const double *x, size_t m, double *priors);

/* Where row i starts in an array of `width` columns. Its cells are BATCH_TILE apart. */
static inline size_t batch_row_offset(size_t i, size_t width) {
    return (i - i % BATCH_TILE) * width + i % BATCH_TILE;
}
