/* The tile sizes of each path, their programs, and the check that they work. */
#include "base/util.h"
#include "cl/internal.h"
#include "linalg/matrix.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

extern const char embedded_kernels_linalg_layout_cl[], embedded_kernels_linalg_tasks_cl[],
    embedded_kernels_linalg_tile_cl[], embedded_kernels_linalg_sweep_cl[],
    embedded_kernels_linalg_product_cl[], embedded_kernels_linalg_strips_cl[],
    embedded_kernels_linalg_convert_cl[], embedded_kernels_linalg_reduce_cl[],
    embedded_kernels_linalg_tile_tensor_cl[], embedded_kernels_linalg_tile_tensor_diagonal_cl[],
    embedded_kernels_linalg_tile_tensor_strip_cl[], embedded_kernels_linalg_tile_tensor_corner_cl[],
    embedded_kernels_linalg_tile_portable_cl[], embedded_kernels_linalg_tile_cpu_cl[],
    embedded_kernels_linalg_tile_plain_cl[];

/* Rows of tiles whose progress the board can hold, in two lines each. Matrices past this would need
 * terabytes. */
enum { MAX_TILE_ROWS = 1 << 14 };

/* Small tiles shorten the chain of diagonal tiles, which is what small matrices wait for; large ones need
 * half the bandwidth. */
static const struct dev_tiling TILINGS[DEV_PATH_COUNT][MAX_TILINGS] = {
    [DEV_PATH_TENSOR] = {{64, 7168, 1, 128, 128, 8, 2, SIZE_MAX, 256,
                          "-DWARP_ROWS=32 -DWARP_COLUMNS=16 -DDEPTH=64 -DSTAGES=3", NULL},
                         {128, SIZE_MAX, 1, 64, 64, 11, 1, SIZE_MAX, 256,
                          "-DWARP_ROWS=64 -DWARP_COLUMNS=32 -DDEPTH=32 -DSTAGES=3", NULL}},
    [DEV_PATH_PORTABLE] = {{64, SIZE_MAX, 4, 4, 32, 16, 4, 1, 64, "", NULL}},
    [DEV_PATH_CPU] = {{96, SIZE_MAX, 1, 32, 32, 4, 1, 4, 16, "", NULL}},
};

const struct dev_tiling *dev_tiling_for(const struct dev_device *device, size_t n) {
    const struct dev_tiling *tiling = device->tilings;
    while (n > tiling->up_to)
        tiling++;
    return tiling;
}

size_t dev_tile_edge(const struct dev_tiling *tiling) {
    return tiling->edge;
}

enum dev_shape dev_shape_for(const struct dev_tiling *tiling, size_t rows) {
    return rows <= tiling->strip_rows ? DEV_STRIPS : DEV_FULL;
}

static bool build(struct dev_device *device, struct dev_tiling *tiling, struct error *err) {
    bool tensor = device->info.path == DEV_PATH_TENSOR, cpu = device->info.path == DEV_PATH_CPU;
    const char *sources[] = {
        embedded_kernels_linalg_layout_cl,
        embedded_kernels_linalg_tasks_cl,
        tensor ? embedded_kernels_linalg_tile_tensor_cl
        : cpu  ? embedded_kernels_linalg_tile_cpu_cl
               : embedded_kernels_linalg_tile_portable_cl,
        tensor ? embedded_kernels_linalg_tile_tensor_diagonal_cl : embedded_kernels_linalg_tile_plain_cl,
        tensor ? embedded_kernels_linalg_tile_tensor_strip_cl : "",
        tensor ? embedded_kernels_linalg_tile_tensor_corner_cl : "",
        embedded_kernels_linalg_tile_cl,
        embedded_kernels_linalg_sweep_cl,
        embedded_kernels_linalg_product_cl,
        embedded_kernels_linalg_strips_cl,
        NULL,
    };
    char options[256];
    snprintf(options, sizeof options, "-DEDGE=%zu %s", tiling->edge, tiling->options);
    return (tiling->program = dev_program_get(device, sources, options, err)) != NULL;
}

/* The factor of min(i, j) + 1 is a triangle of ones, so L^-1 turns each row of it into a row of L. */
static bool check(struct dev_device *device, const struct dev_tiling *tiling, struct error *err) {
    size_t n = 2 * tiling->edge + 3;
    double *values = new_doubles(n * n), worst = 0;
    if (!values)
        return fail_memory(err);
    for (size_t i = 0; i < n * n; i++)
        values[i] = (double)min_size(i / n, i % n) + 1;
    struct dev_run run = {.device = device};
    struct dev_factor factor = dev_factor_new(&run, tiling, n);
    struct dev_matrix rows = dev_matrix_new(&run, tiling, DEV_STRIPS, n, n);
    dev_import(&run, &factor.lower, values, false);
    dev_import(&run, &rows, values, false);
    dev_cholesky(&run, &factor);
    dev_solve(&run, &factor, &rows);
    dev_export(&run, values, &rows, false);
    for (size_t i = 0; i < n * n; i++)
        worst += fabs(values[i] - (i % n <= i / n));
    dev_matrix_free(&rows);
    dev_factor_free(&factor);
    free(values);
    if (!dev_ok(&run)) {
        *err = run.error;
        return false;
    }
    return worst < 1e-6 ||
           fail(err, ERROR_DEVICE, "device_fault", NULL, "the %s tile path gives wrong answers on %s",
                dev_path_names[device->info.path], device->info.name);
}

bool tilings_open(struct dev_device *device, struct error *err) {
    struct dev_run run = {.device = device};
    size_t bytes = (1 + 2 * MAX_TILE_ROWS) * sizeof(uint64_t);
    device->board = (struct task_board){.buffer = dev_alloc(&run, bytes)};
    dev_fill(&run, device->board.buffer, 0, 0, bytes);
    if (!dev_wait(&run)) {
        *err = run.error;
        return false;
    }
    const char *sources[] = {embedded_kernels_linalg_layout_cl, embedded_kernels_linalg_convert_cl,
                             embedded_kernels_linalg_reduce_cl, NULL};
    bool ok = (device->elementwise = dev_program_get(device, sources, "", err)) != NULL;
    memcpy(device->tilings, TILINGS[device->info.path], sizeof device->tilings);
    for (size_t i = 0; ok && i < MAX_TILINGS && device->tilings[i].edge; i++)
        ok = build(device, &device->tilings[i], err) && check(device, &device->tilings[i], err);
    return ok;
}

void tilings_close(struct dev_device *device) {
    for (size_t i = 0; i < MAX_TILINGS; i++)
        dev_program_release(device->tilings[i].program);
    memset(device->tilings, 0, sizeof device->tilings);
    dev_program_release(device->elementwise);
    device->elementwise = NULL;
    dev_free(device->board.buffer);
    device->board.buffer = NULL;
}
