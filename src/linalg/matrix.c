/* Sizes of matrices, and the operations that go through them element by element. */
#include "linalg/matrix.h"

#include "base/util.h"
#include "linalg/tiling.h"

#include <stdlib.h>
#include <string.h>

enum {
    GPU_GROUPS_PER_UNIT = 64,
    CPU_GROUPS_PER_UNIT = 8,
    CPU_MAX_GROUPS = 255, /* of 256 work-items: see dev_launch() */
    MIN_SEGMENT_COLUMNS = 256,
};

size_t dev_block_elements(const struct dev_matrix *matrix) {
    return matrix->tiling->edge * (matrix->shape == DEV_STRIPS ? DEV_OCTET : matrix->tiling->edge);
}

size_t dev_matrix_blocks(const struct dev_matrix *matrix) {
    size_t edge = matrix->tiling->edge, across = divide_up(matrix->columns, edge);
    if (matrix->shape == DEV_LOWER || matrix->shape == DEV_UPPER)
        return across * (across + 1) / 2;
    return across * divide_up(matrix->rows, matrix->shape == DEV_STRIPS ? DEV_OCTET : edge);
}

size_t dev_matrix_bytes(const struct dev_matrix *matrix) {
    return dev_matrix_blocks(matrix) * dev_block_elements(matrix) * sizeof(double);
}

struct dev_matrix dev_matrix_new(struct dev_run *run, const struct dev_tiling *tiling, enum dev_shape shape,
                                 size_t rows, size_t columns) {
    struct dev_matrix matrix = {.tiling = tiling, .shape = shape, .rows = rows, .columns = columns};
    matrix.buffer = dev_alloc(run, dev_matrix_bytes(&matrix));
    return matrix;
}

struct dev_matrix dev_matrix_copy(struct dev_run *run, const struct dev_matrix *from) {
    struct dev_matrix copy = dev_matrix_new(run, from->tiling, from->shape, from->rows, from->columns);
    dev_copy(run, copy.buffer, 0, from->buffer, 0, dev_matrix_bytes(from));
    return copy;
}

void dev_matrix_free(struct dev_matrix *matrix) {
    dev_free(matrix->buffer);
    matrix->buffer = NULL;
}

struct dev_argument dev_shape_argument(const struct dev_matrix *matrix) {
    return (struct dev_argument){.size = sizeof(int32_t[4]),
                                 .ints = {matrix->shape, (int32_t)matrix->tiling->edge, (int32_t)matrix->rows,
                                          (int32_t)matrix->columns}};
}

size_t dev_groups_for(const struct dev_device *device, size_t blocks) {
    const struct dev_info *info = dev_describe(device);
    return min_size(blocks, info->is_gpu ? info->units * GPU_GROUPS_PER_UNIT
                                         : min_size(info->units * CPU_GROUPS_PER_UNIT, CPU_MAX_GROUPS));
}

size_t dev_blocks_in_step(const struct dev_device *device, double flops) {
    return round_up((size_t)(dev_step_flops(device) / flops) + 1, dev_groups_for(device, SIZE_MAX));
}

static void convert(struct dev_run *run, const char *kernel, const struct dev_matrix *matrix,
                    const struct dev_buffer *dense, bool transposed) {
    size_t blocks = dev_matrix_blocks(matrix);
    dev_launch(run, linalg_of(run->device)->elementwise, kernel, dev_groups_for(run->device, blocks),
               DEV_MATRIX(matrix), DEV_LONG(blocks), DEV_BUFFER(dense),
               DEV_LONG(transposed ? 1 : matrix->columns), DEV_LONG(transposed ? matrix->rows : 1));
}

void dev_import(struct dev_run *run, struct dev_matrix *to, const double *from, bool transposed) {
    struct dev_buffer *dense = dev_upload(run, from, to->rows * to->columns * sizeof(double));
    convert(run, "from_dense", to, dense, transposed);
    dev_free(dense);
}

bool dev_export(struct dev_run *run, double *to, const struct dev_matrix *from, bool transposed) {
    size_t bytes = from->rows * from->columns * sizeof(double);
    struct dev_buffer *dense = dev_alloc(run, bytes);
    convert(run, "to_dense", from, dense, transposed);
    dev_read(run, to, dense, 0, bytes);
    dev_free(dense);
    return dev_ok(run);
}

/* `parts` is [octet][segment][1 + width][8], the squares first. */
static void add_segments(const double *parts, size_t rows, size_t segments, size_t width, double *products,
                         double *squares) {
    for (size_t row = 0; row < rows; row += DEV_OCTET, parts += segments * (1 + width) * DEV_OCTET) {
        for (size_t w = 0; w <= width; w++) {
            double sums[DEV_OCTET] = {0}, *to = w ? products : squares;
            for (size_t segment = 0; segment < segments; segment++) {
                for (size_t lane = 0; lane < DEV_OCTET; lane++)
                    sums[lane] += parts[(segment * (1 + width) + w) * DEV_OCTET + lane];
            }
            for (size_t lane = 0; to && lane < min_size(DEV_OCTET, rows - row); lane++)
                to[w ? (row + lane) * width + w - 1 : row + lane] = sums[lane];
        }
    }
}

bool dev_project(struct dev_run *run, const struct dev_matrix *x, const struct dev_matrix *weights,
                 double *products, double *squares) {
    /* With few rows, split the columns too, so that the whole device has work. */
    size_t octets = divide_up(x->rows, DEV_OCTET), width = weights ? weights->rows : 0;
    size_t segments = min_size(divide_up(dev_describe(run->device)->units, octets),
                               divide_up(x->columns, MIN_SEGMENT_COLUMNS));
    size_t tasks = octets * segments, bytes = tasks * (1 + width) * DEV_OCTET * sizeof(double);
    struct dev_buffer *sums = dev_alloc(run, bytes);
    dev_launch(run, linalg_of(run->device)->elementwise, "project", dev_groups_for(run->device, tasks),
               DEV_MATRIX(x), DEV_BUFFER(weights ? weights->buffer : NULL), DEV_INT(width), DEV_INT(segments),
               DEV_LONG(tasks), DEV_BUFFER(sums));
    double *parts = dev_host_room(run, bytes / sizeof(double));
    if (dev_read(run, parts, sums, 0, bytes) && parts)
        add_segments(parts, x->rows, segments, width, products, squares);
    free(parts);
    dev_free(sums);
    return dev_ok(run);
}

bool dev_total(struct dev_run *run, double *totals, const struct dev_buffer *from, size_t count,
               size_t length) {
    size_t bytes = count * DEV_OCTET * sizeof(double);
    struct dev_buffer *sums = dev_alloc(run, bytes);
    dev_launch(run, linalg_of(run->device)->elementwise, "total", dev_groups_for(run->device, count),
               DEV_BUFFER(from), DEV_LONG(count), DEV_INT(length), DEV_BUFFER(sums));
    dev_read(run, totals, sums, 0, bytes);
    dev_free(sums);
    return dev_ok(run);
}
