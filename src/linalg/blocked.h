/* What the blocked algorithms share. Each is a sequence of launches over rectangles of tiles, and has a
 * kernel file of the same name. */
#pragma once

#include "base/util.h"
#include "linalg/tiling.h"

struct range {
    size_t from, to;
};

static inline size_t length_of(struct range range) {
    return range.to > range.from ? range.to - range.from : 0;
}

static inline struct dev_argument range_argument(struct range range) {
    return DEV_INT2(range.from, range.to);
}

static inline size_t tiles_down(const struct dev_matrix *matrix) {
    return divide_up(matrix->rows, matrix->tiling->edge);
}

static inline size_t tiles_across(const struct dev_matrix *matrix) {
    return divide_up(matrix->columns, matrix->tiling->edge);
}

static inline double tile_flops(const struct dev_tiling *tiling) {
    return 2.0 * (double)(tiling->edge * tiling->edge * tiling->edge);
}

/* Whether the tasks of one launch may wait for one another. OpenCL does not promise that a waiting group lets
 * the others make progress; NVIDIA's hardware does. */
static inline bool tasks_can_wait(const struct dev_run *run) {
    return dev_describe(run->device)->path == DEV_PATH_TENSOR;
}

/* The work-groups that run at once. */
static inline size_t resident_groups(const struct dev_run *run, const struct dev_tiling *tiling) {
    return dev_describe(run->device)->units * tiling->groups;
}

/* Launches a kernel of kernels/linalg/tasks.cl, whose first three arguments are filled in, with `each` groups
 * for each compute unit. */
void launch_tasks(struct dev_run *run, const struct dev_tiling *tiling, const char *kernel, size_t each,
                  size_t tasks, struct dev_argument *arguments, size_t count);

#define LAUNCH_TASKS(run, tiling, kernel, each, tasks, ...)                                                  \
    do {                                                                                                     \
        struct dev_argument arguments[] = {[3] = __VA_ARGS__};                                               \
        launch_tasks(run, tiling, kernel, each, tasks, arguments, COUNT_OF(arguments));                      \
    } while (0)

/* C = A B' or C -= A B' on the tiles in `rows` and `columns`, over the tile columns in `depth`. */
struct product {
    struct dev_matrix *c;
    const struct dev_matrix *a, *b;
    struct range rows, columns, depth;
    enum product_mode mode;
    const struct dev_buffer *below; /* the rows that a lower `c` and `a` have after their triangle */
};

void run_product(struct dev_run *run, const struct product *p);

void solve_strips(struct dev_run *run, const struct dev_factor *factor, struct dev_matrix *x,
                  enum solve_direction direction);
