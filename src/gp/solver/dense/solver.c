/* The dense solver: a Cholesky factor of the whole covariance matrix (Rasmussen and Williams, algorithm 2.1).
 */
#include "base/util.h"
#include "gp/solver/dense/dense.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CPU_ROW_LIMIT = 16384 };

/* Learning holds two triangles of 4 n^2 bytes. The tiles' padding, their inverses and the vectors add about
 * 4,000 bytes a row, and the pool rounds sizes up. */
static size_t row_limit(const struct dev_device *device) {
    const struct dev_info *info = dev_describe(device);
    double room = 0.92 * (double)min_size(info->memory, 2 * info->max_buffer);
    return min_size((size_t)(sqrt(room / 8 + 250.0 * 250.0) - 250), info->is_gpu ? SIZE_MAX : CPU_ROW_LIMIT);
}

/* Many small fits wait for their turns at a GPU, where a solver on the host has a core for each. */
static double factor_seconds(const struct dev_device *device, const struct gp_workload *work) {
    static const double TURN_SECONDS = 1e-3;
    double n = (double)work->n;
    return gp_device_seconds(device, n * n * (n / 3 + gp_element_flops(work->spec) / 2)) +
           (work->spec->one_of_many && !gp_likelihood_kinds[work->spec->likelihood]->conjugate &&
                    dev_describe(device)->is_gpu
                ? TURN_SECONDS
                : 0);
}

/* A solve for one point is bound by memory, and takes as long as one for 32. */
static double krige_seconds(const struct dev_device *device, const struct gp_workload *work, size_t points,
                            bool variance) {
    double n = (double)work->n, solves = variance ? (double)max_size(points, 32) : 0;
    return gp_device_seconds(device, (double)points * n * gp_element_flops(work->spec) + solves * n * n);
}

static size_t host_bytes(const struct gp_workload *work) {
    return work->n * work->width * sizeof(double);
}

static double device_bytes(const struct gp_workload *work, bool gradient) {
    return 4 * (double)work->n * (double)work->n * (gradient ? 2 : 1);
}

static void upload_noise(struct dense *dense, struct dev_run *run) {
    const struct gp_system *system = dense->system;
    dev_free(dense->noise);
    dense->noise = system->noise ? dev_upload(run, system->noise, system->data->n * sizeof(double)) : NULL;
}

static void close_dense(struct gp_solver *solver) {
    struct dense *dense = (struct dense *)solver;
    dev_matrix_free(&dense->solved);
    dev_matrix_free(&dense->whitened);
    dev_factor_free(&dense->factor);
    dev_free(dense->points);
    dev_free(dense->noise);
    dev_free(dense->packed);
    for (size_t part = 0; part < DENSE_PARTS; part++)
        dev_program_release(dense->programs[part]);
    free(dense->values);
    free(dense);
}

static struct gp_solver *open_dense(struct dev_run *run, const struct gp_system *system) {
    struct dense *dense = malloc(sizeof *dense);
    if (!dense) {
        (void)fail_memory(&run->error);
        return NULL;
    }
    *dense = (struct dense){.solver = {&gp_dense_solver}, .system = system};
    dense_require(dense, run, DENSE_FILL);
    dense->values = dev_host_doubles(run, system->covariance->values);
    dense->packed = gp_covariance_buffer(system->covariance, run);
    upload_noise(dense, run);
    if (dev_ok(run))
        return &dense->solver;
    close_dense(&dense->solver);
    return NULL;
}

static void inherit(struct gp_solver *solver, struct gp_solver *older) {
    ((struct dense *)solver)->older = (struct dense *)older;
}

static bool factor(struct gp_solver *solver, struct dev_run *run, const struct gp_factoring *in,
                   struct gp_factored *out) {
    struct dense *dense = (struct dense *)solver;
    const struct gp_covariance *covariance = dense->system->covariance;
    memcpy(dense->values, in->values, covariance->values * sizeof *in->values);
    dense->nugget = in->nugget;
    if (in->new_rows)
        upload_noise(dense, run);
    gp_covariance_send(covariance, run, dense->packed, in->values);
    return dense_refactor(dense, run, out);
}

const struct gp_solver_kind gp_dense_solver = {
    .name = "dense",
    .method = GP_METHOD_EXACT,
    .row_limit = row_limit,
    .factor_seconds = factor_seconds,
    .krige_seconds = krige_seconds,
    .host_bytes = host_bytes,
    .device_bytes = device_bytes,
    .prepare = dense_prepare,
    .open = open_dense,
    .close = close_dense,
    .factor = factor,
    .differentiate = dense_differentiate,
    .krige = dense_krige,
    .inherit = inherit,
    .precision = dense_precision,
};
