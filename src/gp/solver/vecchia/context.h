/* The programs of the Vecchia solver, and how their work is sized. For the device's holder. */
#pragma once

#include "base/util.h"
#include "gp/kernel/covariance.h"

/* The rows of a device matrix come in strips of this many: see kernels/gp/solver/vecchia/strips.cl. */
enum { VECCHIA_STRIP = 8 };

/* The rows of a block in kernels/gp/solver/vecchia/product.cl. */
enum { VECCHIA_PRODUCT_EDGE = 128 };

/* A set is VECCHIA_SET_HEAD numbers and then its rows, the targets last. */
enum { VECCHIA_SET_NEIGHBORS, VECCHIA_SET_ROWS, VECCHIA_SET_HEAD };

enum vecchia_program_type {
    VECCHIA_PLAIN,    /* the likelihood in one pass, and predictions, both without inducing points */
    VECCHIA_INDUCING, /* predictions with them */
    VECCHIA_STORED,   /* arrays, and the conditionals as a sparse matrix */
    VECCHIA_PROGRAMS
};

/* Any thread. */
struct dev_program *vecchia_build(struct dev_device *device, const struct gp_kernel *kernel,
                                  enum vecchia_program_type type, struct error *err);

struct vecchia_context {
    const struct gp_covariance *covariance;
    size_t team, lanes;        /* items in a work-group, and rows that each handles at once */
    struct dev_buffer *packed; /* the parameters of the last factor() */
    struct dev_program *programs[VECCHIA_PROGRAMS];
};

/* It can be closed whether or not this succeeds. */
bool vecchia_context_open(struct vecchia_context *context, struct dev_run *run,
                          const struct gp_covariance *covariance);
void vecchia_context_close(struct vecchia_context *context);
/* Builds a program unless the context has it. */
bool vecchia_require(struct vecchia_context *context, struct dev_run *run, enum vecchia_program_type type);

/* Rows on the device, as a kernel that factors sets of them wants them. */
struct vecchia_rows {
    struct dev_buffer *table; /* each row's features, its own noise and its `width` values of Y */
    size_t width;
    double nugget;
    struct dev_buffer *array; /* rows that start with their `rank` values of the basis, `span` apart */
    size_t rank, span;
};

#define VECCHIA_SYSTEM(context, rows)                                                                        \
    DEV_BUFFER((rows)->table), DEV_BUFFER((context)->packed), DEV_INT((context)->covariance->features),      \
        DEV_INT((rows)->width), DEV_DOUBLE((rows)->nugget), DEV_BUFFER((rows)->array),                       \
        DEV_INT((rows)->rank), DEV_INT((rows)->span)

/* Where row `i` starts in a device matrix; its columns lie VECCHIA_STRIP apart. */
static inline size_t vecchia_row_offset(size_t i, size_t columns) {
    return i / VECCHIA_STRIP * VECCHIA_STRIP * columns + i % VECCHIA_STRIP;
}

/* Writes `scale` times a rows x columns array as such a matrix. */
void vecchia_to_strips(double *strips, const double *from, size_t rows, size_t columns, double scale);

/* Doubles of workspace for a set of `size` rows with `sides` right-hand sides, and its cost in flops. */
size_t vecchia_set_room(const struct vecchia_context *context, size_t size, size_t sides, size_t rank);
double vecchia_set_flops(const struct dev_device *device, size_t features, size_t size, size_t sides);
/* The workspace that the derivatives of a set need besides: two factors of `depth` columns, and sums. */
size_t vecchia_derivative_room(const struct vecchia_context *context, size_t size, size_t depth,
                               size_t slots);
/* How many work-groups fill the device, if each needs `room` doubles and there is work for `most`. */
size_t vecchia_groups(const struct dev_device *device, size_t room, size_t most);
/* How many items of `flops` each make a launch for that many groups. */
size_t vecchia_step(const struct dev_device *device, double flops, size_t groups);

/* dev_upload() in steps. */
struct dev_buffer *vecchia_upload(struct dev_run *run, const void *from, size_t bytes);
struct dev_buffer *vecchia_zeros(struct dev_run *run, size_t count);
/* `totals` has `count` sums for each of the groups. Adds them all to `sums`. */
bool vecchia_add_totals(struct dev_run *run, const struct dev_buffer *totals, size_t groups, size_t count,
                        double *sums);

/* A buffer that starts with the first `bytes` of `old`, and has room for `more` after them. With `in_place`,
 * no one else will write after those bytes, so it may be a share of `old`. */
struct dev_buffer *vecchia_grow(struct dev_run *run, struct dev_buffer *old, size_t bytes, size_t more,
                                bool in_place);
/* A copy of a part of a buffer. */
struct dev_buffer *vecchia_slice(struct dev_run *run, const struct dev_buffer *from, size_t offset,
                                 size_t bytes);
