/* A model's rows as bytes: each of its arrays in turn, row after row. Any thread. */
#pragma once

#include "model/rows.h"

#include <sys/uio.h>

enum { MAX_ROW_ARRAYS = 8 };

/* `optional` has a bit for each array that is there besides x and y. */
struct row_shape {
    size_t d, p;
    uint32_t optional;
};

struct row_shape row_shape_of(const struct model_rows *rows);
/* Whether this version knows all of its arrays. */
bool row_shape_is_known(struct row_shape shape);
size_t row_shape_bytes(struct row_shape shape); /* of one row */

/* It points into the rows. The parts that are not needed are empty. */
struct row_bytes {
    struct iovec parts[MAX_ROW_ARRAYS];
    size_t size;
};

/* Of the rows from `first` on. */
struct row_bytes row_bytes_of(const struct model_rows *rows, size_t first);
uint32_t row_bytes_checksum(const struct row_bytes *bytes);

/* Whether `rows` are those of `old`, followed by at least one more. Arrays that they share are not read. */
bool rows_continue(const struct model_rows *rows, const struct model_rows *old);

/* Room for n rows. Clear them whether or not it succeeds. */
bool rows_allocate(struct model_rows *rows, struct row_shape shape, size_t n, struct error *err);
/* Sets `count` rows from `first` on. Returns the end of their bytes. */
const char *rows_fill(const struct model_rows *rows, size_t first, size_t count, const char *bytes);
bool rows_have_arrays(const struct model_rows *rows);
