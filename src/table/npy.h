/* NumPy's .npy files, and the typed arrays in them. Any thread. */
#pragma once

#include "table/text/buffer.h"

/* A view of someone else's bytes. */
struct packed {
    const char *bytes;
    size_t rows, width;
    char kind;   /* NumPy's: 'f', 'i', 'u' or 'b' */
    size_t size; /* of a value, in bytes */
    bool big_endian, by_column;
};

bool npy_open(const char *bytes, size_t size, struct packed *out, struct error *err);

/* Writes the `count` chosen columns of every row to `out`. NULL chooses the first `count`. */
void packed_read(const struct packed *array, const size_t *columns, size_t count, double *out);

/* What goes before row-major doubles. */
void npy_write_header(struct buffer *out, const size_t *shape, size_t rank);
