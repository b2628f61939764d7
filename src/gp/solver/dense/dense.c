/* The dense solver: building the covariance matrix and factoring it. */
#include "gp/solver/dense/dense.h"

#include "base/util.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const char embedded_kernels_linalg_layout_cl[], embedded_kernels_gp_solver_dense_octets_cl[],
    embedded_kernels_gp_kernel_phase_cl[], embedded_kernels_gp_kernel_covariance_cl[],
    embedded_kernels_gp_solver_dense_fill_cl[], embedded_kernels_gp_solver_dense_contract_cl[],
    embedded_kernels_gp_solver_dense_slopes_cl[];

static const char *const PARTS[DENSE_PARTS] = {[DENSE_FILL] = embedded_kernels_gp_solver_dense_fill_cl,
                                               [DENSE_CONTRACT] =
                                                   embedded_kernels_gp_solver_dense_contract_cl,
                                               [DENSE_SLOPES] = embedded_kernels_gp_solver_dense_slopes_cl};

enum { WORTH_A_LAUNCH = 2048 }; /* numbers to move */

/* `run` may be NULL. */
static struct dev_program *get_program(struct dev_device *device, struct dev_run *run,
                                       const struct gp_kernel *kernel, enum dense_part part,
                                       struct error *err) {
    char options[32];
    snprintf(options, sizeof options, "-DCPU_SPACING=%d", DENSE_CPU_SPACING);
    char *generated = gp_covariance_source(kernel, err);
    const char *sources[] = {embedded_kernels_linalg_layout_cl,
                             embedded_kernels_gp_solver_dense_octets_cl,
                             embedded_kernels_gp_kernel_phase_cl,
                             embedded_kernels_gp_kernel_covariance_cl,
                             generated,
                             PARTS[part],
                             NULL};
    struct dev_program *program = NULL;
    if (generated)
        program =
            run ? dev_program_await(run, sources, options) : dev_program_get(device, sources, options, err);
    free(generated);
    return program;
}

bool dense_prepare(struct dev_device *device, const struct gp_workload *work, struct error *err) {
    bool ok = true;
    for (enum dense_part part = 0; ok && part <= (work->differentiates ? DENSE_CONTRACT : DENSE_FILL);
         part++) {
        struct dev_program *program = get_program(device, NULL, &work->spec->kernel, part, err);
        ok = program != NULL;
        dev_program_release(program);
    }
    return ok;
}

bool dense_require(struct dense *dense, struct dev_run *run, enum dense_part part) {
    if (dense->programs[part] || !dev_ok(run))
        return dev_ok(run);
    struct dev_program *program =
        get_program(run->device, run, dense->system->covariance->kernel, part, &run->error);
    if (dense->programs[part]) /* Another call may have got there during a pause. */
        dev_program_release(program);
    else
        dense->programs[part] = program;
    return dev_ok(run);
}

struct dev_buffer *dense_upload_points(const struct dense *dense, struct dev_run *run, const double *x,
                                       size_t count) {
    const struct gp_covariance *covariance = dense->system->covariance;
    size_t width = covariance->features, numbers = round_up(count, DEV_OCTET) * width;
    struct dev_buffer *buffer = dev_alloc(run, numbers * sizeof(double));
    if (covariance->shared == width && numbers > WORTH_A_LAUNCH) { /* They are only to be transposed. */
        struct dev_buffer *rows = dev_upload(run, x, count * width * sizeof *x);
        dev_launch(run, dense->programs[DENSE_FILL], "to_octets",
                   dev_groups_for(run->device, numbers / WORTH_A_LAUNCH), DEV_BUFFER(rows), DEV_INT(count),
                   DEV_INT(width), DEV_BUFFER(buffer));
        dev_free(rows);
        return buffer;
    }
    double *octets = dev_host_doubles(run, numbers);
    for (size_t i = 0; octets && i < count; i++)
        gp_covariance_features(covariance, x + i * covariance->d,
                               octets + (i - i % DEV_OCTET) * width + i % DEV_OCTET, DEV_OCTET);
    dev_write(run, buffer, 0, octets, numbers * sizeof *octets);
    free(octets);
    return buffer;
}

double dense_element_flops(const struct gp_covariance *covariance) {
    return 250.0 * (double)covariance->leaf_count + 15.0 * (double)covariance->slots;
}

void dense_fill(const struct dense *dense, struct dev_run *run, struct dev_matrix *matrix,
                const struct dev_buffer *rows, const struct dev_buffer *columns, double nugget,
                const struct dev_buffer *noise, size_t finished) {
    const struct gp_covariance *covariance = dense->system->covariance;
    double flops = dense_element_flops(covariance) * (double)dev_block_elements(matrix);
    if (matrix->shape == DEV_LOWER && !dev_describe(run->device)->is_gpu)
        flops += dev_host_flops(run, 16.0 * (double)dev_block_elements(matrix)); /* Its pages may be new. */
    size_t kept = finished - finished % dev_tile_edge(matrix->tiling);
    size_t from = dev_matrix_blocks(&(struct dev_matrix){NULL, matrix->tiling, DEV_LOWER, kept, kept});
    for (size_t to, blocks = dev_matrix_blocks(matrix); from < blocks && dev_ok(run); from = to) {
        to = min_size(blocks, from + dev_blocks_in_step(run->device, flops));
        dev_launch(run, dense->programs[DENSE_FILL], "fill", dev_groups_for(run->device, to - from),
                   DEV_MATRIX(matrix), DEV_LONG(from), DEV_LONG(to), DEV_BUFFER(rows), DEV_BUFFER(columns),
                   DEV_INT(covariance->features), DEV_BUFFER(dense->packed), DEV_DOUBLE(nugget),
                   DEV_BUFFER(noise), DEV_INT(finished));
        dev_account(run, flops * (double)(to - from));
    }
}

/* A product with an inverted tile loses up to sqrt(prior / nugget) in accuracy. */
static bool needs_refinement(double nugget, double prior) {
    return nugget < 1e-5 * prior;
}

bool dense_pivot_is_sound(double pivot, double diagonal) {
    return pivot > 4e-15 * diagonal && isfinite(pivot);
}

/* The diagonal of K, and whether its factor will need refinement. */
static bool measure_diagonal(const struct dense *dense, double *diagonal) {
    const struct gp_data *data = dense->system->data;
    bool refine = false;
    gp_covariance_priors(dense->system->covariance, dense->values, data->x, data->n, diagonal);
    for (size_t i = 0; i < data->n; i++) {
        double nugget = dense->nugget + (dense->system->noise ? dense->system->noise[i] : 0);
        refine |= needs_refinement(nugget, diagonal[i]);
        diagonal[i] += nugget;
    }
    return refine;
}

static void read_pivots(const double *pivots, const double *diagonal, size_t n, struct gp_factored *out) {
    double mantissa = 1;
    long exponent = 0;
    out->definite = true;
    for (size_t i = 0; i < n; i++) {
        out->definite &= dense_pivot_is_sound(pivots[i], diagonal[i]);
        mantissa *= pivots[i];
        if (!(mantissa > 1e-50 && mantissa < 1e50)) {
            int shift;
            mantissa = frexp(mantissa, &shift);
            exponent += shift;
        }
    }
    out->log_determinant = log(mantissa) + (double)exponent * M_LN2;
}

/* Those of the older model are on the device already, as far as they fill octets. */
static struct dev_buffer *gather_points(const struct dense *dense, struct dev_run *run) {
    const struct gp_data *data = dense->system->data;
    size_t kept = dense->older ? dense->older->system->data->n / DEV_OCTET * DEV_OCTET : 0;
    struct dev_buffer *rest = dense_upload_points(dense, run, data->x + kept * data->d, data->n - kept);
    if (kept == 0)
        return rest;
    size_t each = dense->system->covariance->features * sizeof(double);
    struct dev_buffer *all = dev_alloc(run, round_up(data->n, DEV_OCTET) * each);
    dev_copy(run, all, 0, dense->older->points, 0, kept * each);
    dev_copy(run, all, kept * each, rest, 0, round_up(data->n - kept, DEV_OCTET) * each);
    dev_free(rest);
    return all;
}

/* Finds the factor its memory, and returns how many rows it inherits. */
static size_t start_factor(struct dense *dense, struct dev_run *run, bool refine) {
    struct dense *older = dense->older;
    size_t n = dense->system->data->n, finished = 0;
    const struct dev_tiling *tiling = dev_tiling_for(run->device, n);
    if (dense->factor.pivots)
        dev_factor_unshare(run, &dense->factor);
    else if (older && older->factor.lower.tiling == tiling && older->factor.refine == refine)
        dense->factor = dev_factor_extend(run, &older->factor, n, older->readers == 0, &finished);
    else
        dense->factor = dev_factor_new(run, tiling, n);
    dense->factor.refine = refine;
    dense->older = NULL;
    return finished;
}

void dense_begin_reading(struct dense *dense, struct dev_run *run) {
    if (dense->factor.set_aside)
        dev_factor_unshare(run, &dense->factor);
    dense->readers++;
}

bool dense_end_reading(struct dense *dense, const struct dev_run *run) {
    dense->readers--;
    return dev_ok(run);
}

bool dense_refactor(struct dense *dense, struct dev_run *run, struct gp_factored *out) {
    const struct gp_system *system = dense->system;
    struct dev_factor *factor = &dense->factor;
    size_t n = system->data->n;
    double *pivots = dev_host_room(run, 2 * n);
    if (!pivots)
        return false;
    if (!dense->points)
        dense->points = gather_points(dense, run);
    size_t finished = start_factor(dense, run, measure_diagonal(dense, pivots + n));
    dense_fill(dense, run, &factor->lower, dense->points, dense->points, dense->nugget, dense->noise,
               finished);
    dev_matrix_free(&dense->solved);
    dev_matrix_free(&dense->whitened);
    dense->whitened = dev_cholesky_solve(run, factor, finished, system->columns, system->width);
    dev_read_later(run, pivots, factor->pivots, 0, n * sizeof(double));
    if (dev_project(run, &dense->whitened, &dense->whitened, out->gram, NULL))
        read_pivots(pivots, pivots + n, n, out);
    free(pivots);
    return dev_ok(run);
}

const struct dev_matrix *dense_solved(struct dense *dense, struct dev_run *run) {
    if (!dense->solved.buffer) {
        struct dev_matrix solved = dev_matrix_copy(run, &dense->whitened);
        dev_solve_transposed(run, &dense->factor, &solved);
        if (dev_ok(run) && !dense->solved.buffer) /* Another call may have got there during a pause. */
            dense->solved = solved;
        else
            dev_matrix_free(&solved);
    }
    return dense->solved.buffer ? &dense->solved : &dense->whitened; /* A failed run only needs the shape. */
}
