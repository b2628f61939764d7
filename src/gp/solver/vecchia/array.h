/* Tall matrices on the device that lie row after row, so that a set can fetch its own rows. Products with
 * them go through tiles, a band of rows at a time. The context needs its VECCHIA_STORED program. */
#pragma once

#include "gp/solver/vecchia/context.h"
#include "linalg/matrix.h"

struct vecchia_array {
    struct dev_buffer *buffer;
    size_t rows, columns;
    size_t span; /* from a row to the next: whole strips */
};

/* Zeros. */
struct vecchia_array vecchia_array_new(struct dev_run *run, size_t rows, size_t columns);
void vecchia_array_free(struct vecchia_array *array);

static inline struct vecchia_array vecchia_array_leading(struct vecchia_array array, size_t columns) {
    array.columns = columns;
    return array;
}

/* From and to rows x columns on the host. */
struct vecchia_array vecchia_array_upload(const struct vecchia_context *context, struct dev_run *run,
                                          const double *from, size_t rows, size_t columns);
bool vecchia_array_read(struct dev_run *run, double *to, struct vecchia_array from, size_t first,
                        size_t rows);

/* Fills the columns of `to` from `target` on with those of `from` from `source` on. */
void vecchia_array_copy(const struct vecchia_context *context, struct dev_run *run, struct vecchia_array to,
                        size_t target, struct vecchia_array from, size_t source);

/* The tiling of the small matrices that meet arrays, and one of them from the host. */
const struct dev_tiling *vecchia_tiling(const struct dev_device *device);
struct dev_matrix vecchia_matrix(struct dev_run *run, const double *from, size_t rows, size_t columns);

/* to = from b'. The two may be one. */
void vecchia_array_times(const struct vecchia_context *context, struct dev_run *run, struct vecchia_array to,
                         struct vecchia_array from, const struct dev_matrix *b);
/* Replaces each row v by L^-1 v. */
void vecchia_array_solve(const struct vecchia_context *context, struct dev_run *run,
                         struct vecchia_array array, const struct dev_factor *factor);
/* a'b, on the host. If it is `symmetric`, only half is computed. */
bool vecchia_array_gram(const struct vecchia_context *context, struct dev_run *run, double *gram,
                        struct vecchia_array a, struct vecchia_array b, bool symmetric);
