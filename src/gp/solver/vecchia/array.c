#include "gp/solver/vecchia/array.h"

#include "cl/workers.h"

#include <stdlib.h>
#include <string.h>

/* Numbers in a band: on a CPU few enough to stay in cache. A move costs about as much as this many flops. */
enum { CPU_BAND = 1 << 19, GPU_BAND = 1 << 24, MOST_BAND_ROWS = 1 << 16, MOVE_FLOPS = 150 };

struct vecchia_array vecchia_array_new(struct dev_run *run, size_t rows, size_t columns) {
    size_t span = round_up(columns, VECCHIA_STRIP);
    return (struct vecchia_array){vecchia_zeros(run, rows * span), rows, columns, span};
}

void vecchia_array_free(struct vecchia_array *array) {
    dev_free(array->buffer);
    array->buffer = NULL;
}

void vecchia_array_copy(const struct vecchia_context *context, struct dev_run *run, struct vecchia_array to,
                        size_t target, struct vecchia_array from, size_t source) {
    size_t columns = to.columns - target;
    dev_launch(run, context->programs[VECCHIA_STORED], "copy_columns",
               vecchia_groups(run->device, 1, to.rows), DEV_BUFFER(to.buffer), DEV_INT(to.span),
               DEV_INT(target), DEV_BUFFER(from.buffer), DEV_INT(from.span), DEV_INT(source),
               DEV_INT(columns), DEV_LONG(to.rows));
    dev_account(run, MOVE_FLOPS * (double)(to.rows * (columns + VECCHIA_STRIP)));
}

struct vecchia_array vecchia_array_upload(const struct vecchia_context *context, struct dev_run *run,
                                          const double *from, size_t rows, size_t columns) {
    struct vecchia_array packed = {vecchia_upload(run, from, rows * columns * sizeof *from), rows, columns,
                                   columns};
    struct vecchia_array array = vecchia_array_new(run, rows, columns);
    vecchia_array_copy(context, run, array, 0, packed, 0);
    vecchia_array_free(&packed);
    return array;
}

bool vecchia_array_read(struct dev_run *run, double *to, struct vecchia_array from, size_t first,
                        size_t rows) {
    size_t band = min_size(CPU_BAND / from.span + 1, rows);
    double *padded = dev_host_room(run, band * from.span);
    for (size_t done = 0; padded && done < rows; done += band) {
        size_t count = min_size(band, rows - done), bytes = from.span * sizeof *to;
        if (!dev_read(run, padded, from.buffer, (first + done) * bytes, count * bytes))
            break;
        for (size_t i = 0; i < count; i++)
            memcpy(to + (done + i) * from.columns, padded + i * from.span, from.columns * sizeof *to);
        dev_account_seconds(run, 5e-10 * (double)(count * bytes));
    }
    free(padded);
    return dev_ok(run);
}

const struct dev_tiling *vecchia_tiling(const struct dev_device *device) {
    return dev_tiling_for(device, 1);
}

struct dev_matrix vecchia_matrix(struct dev_run *run, const double *from, size_t rows, size_t columns) {
    struct dev_matrix matrix = dev_matrix_new(run, vecchia_tiling(run->device), DEV_FULL, rows, columns);
    dev_import(run, &matrix, from, false);
    return matrix;
}

static size_t band_rows(const struct dev_device *device, size_t columns) {
    size_t edge = dev_tile_edge(vecchia_tiling(device));
    size_t numbers = dev_describe(device)->is_gpu ? GPU_BAND : CPU_BAND;
    return round_up(min_size(numbers / round_up(columns, edge) + 1, MOST_BAND_ROWS), edge);
}

/* The band that starts at row `first`, as a new matrix. */
static struct dev_matrix to_tiles(const struct vecchia_context *context, struct dev_run *run,
                                  struct vecchia_array array, size_t first, size_t band, bool transposed) {
    size_t rows = min_size(band, array.rows - first);
    struct dev_matrix matrix =
        dev_matrix_new(run, vecchia_tiling(run->device), DEV_FULL, transposed ? array.columns : rows,
                       transposed ? rows : array.columns);
    size_t blocks = dev_matrix_blocks(&matrix);
    dev_launch(run, context->programs[VECCHIA_STORED], "array_to_tiles", dev_groups_for(run->device, blocks),
               DEV_MATRIX(&matrix), DEV_LONG(blocks), DEV_BUFFER(array.buffer), DEV_LONG(first * array.span),
               DEV_LONG(transposed ? 1 : array.span), DEV_LONG(transposed ? array.span : 1));
    dev_account(run, MOVE_FLOPS * (double)(blocks * dev_block_elements(&matrix)));
    return matrix;
}

/* Frees the matrix. */
static void from_tiles(const struct vecchia_context *context, struct dev_run *run, struct vecchia_array array,
                       size_t first, struct dev_matrix *matrix) {
    size_t blocks = dev_matrix_blocks(matrix);
    dev_launch(run, context->programs[VECCHIA_STORED], "array_from_tiles",
               dev_groups_for(run->device, blocks), DEV_MATRIX(matrix), DEV_LONG(blocks),
               DEV_BUFFER(array.buffer), DEV_LONG(first * array.span), DEV_LONG(array.span));
    dev_account(run, MOVE_FLOPS * (double)(blocks * dev_block_elements(matrix)));
    dev_matrix_free(matrix);
}

void vecchia_array_times(const struct vecchia_context *context, struct dev_run *run, struct vecchia_array to,
                         struct vecchia_array from, const struct dev_matrix *b) {
    size_t band = band_rows(run->device, max_size(from.columns, to.columns));
    for (size_t first = 0; first < from.rows && dev_ok(run); first += band) {
        struct dev_matrix a = to_tiles(context, run, from, first, band, false);
        struct dev_matrix c = dev_matrix_new(run, a.tiling, DEV_FULL, a.rows, to.columns);
        dev_multiply(run, &c, &a, b);
        from_tiles(context, run, to, first, &c);
        dev_matrix_free(&a);
    }
}

void vecchia_array_solve(const struct vecchia_context *context, struct dev_run *run,
                         struct vecchia_array array, const struct dev_factor *factor) {
    size_t band = band_rows(run->device, array.columns);
    for (size_t first = 0; first < array.rows && dev_ok(run); first += band) {
        struct dev_matrix rows = to_tiles(context, run, array, first, band, false);
        dev_solve(run, factor, &rows);
        from_tiles(context, run, array, first, &rows);
    }
}

bool vecchia_array_gram(const struct vecchia_context *context, struct dev_run *run, double *gram,
                        struct vecchia_array a, struct vecchia_array b, bool symmetric) {
    size_t band = band_rows(run->device, max_size(a.columns, b.columns));
    struct dev_matrix sum = dev_matrix_new(run, vecchia_tiling(run->device), symmetric ? DEV_LOWER : DEV_FULL,
                                           a.columns, b.columns);
    dev_fill(run, sum.buffer, 0, 0, dev_matrix_bytes(&sum));
    for (size_t first = 0; first < a.rows && dev_ok(run); first += band) {
        struct dev_matrix left = to_tiles(context, run, a, first, band, true), right = {0};
        if (b.buffer != a.buffer)
            right = to_tiles(context, run, b, first, band, true);
        dev_subtract_product(run, &sum, &left, b.buffer != a.buffer ? &right : &left);
        dev_matrix_free(&left);
        dev_matrix_free(&right);
    }
    if (dev_ok(run) && dev_export(run, gram, &sum, false)) {
        for (size_t i = 0; i < a.columns * b.columns; i++)
            gram[i] = -gram[i];
    }
    dev_matrix_free(&sum);
    return dev_ok(run);
}
