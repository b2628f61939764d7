/* The exact solver: building the covariance matrix and factoring it. */
#include "gp/solver/dense/dense.h"

#include "base/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

extern const char embedded_kernels_linalg_layout_cl[], embedded_kernels_gp_solver_dense_octets_cl[],
    embedded_kernels_gp_kernel_covariance_cl[], embedded_kernels_gp_solver_dense_dense_cl[];

enum { WORTH_A_LAUNCH = 2048 }; /* numbers to move */

static struct dev_program *program_for(struct dev_device *device, const struct gp_kernel *kernel,
                                       struct error *err) {
    char *generated = gp_covariance_source(kernel, err);
    const char *sources[] = {
        embedded_kernels_linalg_layout_cl,         embedded_kernels_gp_solver_dense_octets_cl,
        embedded_kernels_gp_kernel_covariance_cl,  generated,
        embedded_kernels_gp_solver_dense_dense_cl, NULL};
    struct dev_program *program = generated ? dev_program_get(device, sources, "", err) : NULL;
    free(generated);
    return program;
}

static bool prepare(struct dev_device *device, const struct gp_kernel *kernel, size_t n, struct error *err) {
    (void)n;
    struct dev_program *program = program_for(device, kernel, err);
    dev_program_release(program);
    return program != NULL;
}

struct dev_buffer *exact_upload_points(const struct exact *exact, struct dev_run *run, const double *x,
                                       size_t count) {
    const struct gp_covariance *covariance = exact->system->covariance;
    size_t width = covariance->features, numbers = round_up(count, DEV_OCTET) * width;
    struct dev_buffer *buffer = dev_alloc(run, numbers * sizeof(double));
    if (covariance->shared == width && numbers > WORTH_A_LAUNCH) { /* They are only to be transposed. */
        struct dev_buffer *rows = dev_upload(run, x, count * width * sizeof *x);
        dev_launch(run, exact->program, "to_octets", dev_groups_for(run->device, numbers / WORTH_A_LAUNCH),
                   DEV_BUFFER(rows), DEV_INT(count), DEV_INT(width), DEV_BUFFER(buffer));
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

static void close_exact(struct gp_solver *solver) {
    struct exact *exact = (struct exact *)solver;
    dev_matrix_free(&exact->solved);
    dev_matrix_free(&exact->whitened);
    dev_factor_free(&exact->factor);
    dev_free(exact->points);
    dev_free(exact->noise);
    dev_free(exact->packed);
    dev_program_release(exact->program);
    free(exact->values);
    free(exact);
}

static struct gp_solver *open_exact(struct dev_run *run, const struct gp_system *system) {
    const struct gp_data *data = system->data;
    struct exact *exact = malloc(sizeof *exact);
    if (!exact) {
        (void)fail_memory(&run->error);
        return NULL;
    }
    *exact = (struct exact){.solver = {&gp_exact_solver}, .system = system};
    exact->program = program_for(run->device, system->covariance->kernel, &run->error);
    exact->values = dev_host_doubles(run, system->covariance->values);
    exact->packed = gp_covariance_buffer(system->covariance, run);
    exact->noise = data->noise ? dev_upload(run, data->noise, data->n * sizeof(double)) : NULL;
    if (dev_ok(run))
        return &exact->solver;
    close_exact(&exact->solver);
    return NULL;
}

static void inherit(struct gp_solver *solver, struct gp_solver *older) {
    ((struct exact *)solver)->older = (struct exact *)older;
}

double exact_element_flops(const struct gp_covariance *covariance) {
    return 250.0 * (double)covariance->leaf_count + 15.0 * (double)covariance->slots;
}

void exact_fill(const struct exact *exact, struct dev_run *run, struct dev_matrix *matrix,
                const struct dev_buffer *rows, const struct dev_buffer *columns, double nugget,
                const struct dev_buffer *noise, size_t finished) {
    const struct gp_covariance *covariance = exact->system->covariance;
    double flops = exact_element_flops(covariance) * (double)dev_block_elements(matrix);
    if (matrix->shape == DEV_LOWER && !dev_describe(run->device)->is_gpu)
        flops += dev_host_flops(run, 16.0 * (double)dev_block_elements(matrix)); /* Its pages may be new. */
    size_t kept = finished - finished % dev_tile_edge(matrix->tiling);
    size_t from = dev_matrix_blocks(&(struct dev_matrix){NULL, matrix->tiling, DEV_LOWER, kept, kept});
    for (size_t to, blocks = dev_matrix_blocks(matrix); from < blocks && dev_ok(run); from = to) {
        to = min_size(blocks, from + dev_blocks_in_step(run->device, flops));
        dev_launch(run, exact->program, "fill", dev_groups_for(run->device, to - from), DEV_MATRIX(matrix),
                   DEV_LONG(from), DEV_LONG(to), DEV_BUFFER(rows), DEV_BUFFER(columns),
                   DEV_INT(covariance->features), DEV_BUFFER(exact->packed), DEV_DOUBLE(nugget),
                   DEV_BUFFER(noise), DEV_INT(finished));
        dev_account(run, flops * (double)(to - from));
    }
}

/* A product with an inverted tile loses up to sqrt(prior / nugget) in accuracy. */
static bool needs_refinement(double nugget, double prior) {
    return nugget < 1e-5 * prior;
}

bool exact_pivot_is_sound(double pivot, double diagonal) {
    return pivot > 4e-15 * diagonal && isfinite(pivot);
}

/* The diagonal of K, and whether its factor will need refinement. */
static bool measure_diagonal(const struct exact *exact, double *diagonal) {
    const struct gp_data *data = exact->system->data;
    bool refine = false;
    gp_covariance_priors(exact->system->covariance, exact->values, data->x, data->n, diagonal);
    for (size_t i = 0; i < data->n; i++) {
        double nugget = exact->nugget + (data->noise ? data->noise[i] : 0);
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
        out->definite &= exact_pivot_is_sound(pivots[i], diagonal[i]);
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
static struct dev_buffer *gather_points(const struct exact *exact, struct dev_run *run) {
    const struct gp_data *data = exact->system->data;
    size_t kept = exact->older ? exact->older->system->data->n / DEV_OCTET * DEV_OCTET : 0;
    struct dev_buffer *rest = exact_upload_points(exact, run, data->x + kept * data->d, data->n - kept);
    if (kept == 0)
        return rest;
    size_t each = exact->system->covariance->features * sizeof(double);
    struct dev_buffer *all = dev_alloc(run, round_up(data->n, DEV_OCTET) * each);
    dev_copy(run, all, 0, exact->older->points, 0, kept * each);
    dev_copy(run, all, kept * each, rest, 0, round_up(data->n - kept, DEV_OCTET) * each);
    dev_free(rest);
    return all;
}

/* Finds the factor its memory, and returns how many rows it inherits. */
static size_t start_factor(struct exact *exact, struct dev_run *run, bool refine) {
    struct exact *older = exact->older;
    size_t n = exact->system->data->n, finished = 0;
    const struct dev_tiling *tiling = dev_tiling_for(run->device, n);
    if (exact->factor.pivots)
        dev_factor_unshare(run, &exact->factor);
    else if (older && older->factor.lower.tiling == tiling && older->factor.refine == refine)
        exact->factor = dev_factor_extend(run, &older->factor, n, older->readers == 0, &finished);
    else
        exact->factor = dev_factor_new(run, tiling, n);
    exact->factor.refine = refine;
    exact->older = NULL;
    return finished;
}

void exact_begin_reading(struct exact *exact, struct dev_run *run) {
    if (exact->factor.set_aside)
        dev_factor_unshare(run, &exact->factor);
    exact->readers++;
}

bool exact_end_reading(struct exact *exact, const struct dev_run *run) {
    exact->readers--;
    return dev_ok(run);
}

bool exact_refactor(struct exact *exact, struct dev_run *run, struct gp_factored *out) {
    const struct gp_system *system = exact->system;
    struct dev_factor *factor = &exact->factor;
    size_t n = system->data->n;
    double *pivots = dev_host_room(run, 2 * n);
    if (!pivots)
        return false;
    if (!exact->points)
        exact->points = gather_points(exact, run);
    size_t finished = start_factor(exact, run, measure_diagonal(exact, pivots + n));
    exact_fill(exact, run, &factor->lower, exact->points, exact->points, exact->nugget, exact->noise,
               finished);
    dev_matrix_free(&exact->solved);
    dev_matrix_free(&exact->whitened);
    exact->whitened = dev_cholesky_solve(run, factor, finished, system->columns, system->width);
    dev_read_later(run, pivots, factor->pivots, 0, n * sizeof(double));
    if (dev_project(run, &exact->whitened, &exact->whitened, out->gram, NULL))
        read_pivots(pivots, pivots + n, n, out);
    free(pivots);
    return dev_ok(run);
}

static bool factor(struct gp_solver *solver, struct dev_run *run, const double *values, double nugget,
                   struct gp_factored *out) {
    struct exact *exact = (struct exact *)solver;
    const struct gp_covariance *covariance = exact->system->covariance;
    memcpy(exact->values, values, covariance->values * sizeof *values);
    exact->nugget = nugget;
    gp_covariance_send(covariance, run, exact->packed, values);
    return exact_refactor(exact, run, out);
}

const struct dev_matrix *exact_solved(struct exact *exact, struct dev_run *run) {
    if (!exact->solved.buffer) {
        struct dev_matrix solved = dev_matrix_copy(run, &exact->whitened);
        dev_solve_transposed(run, &exact->factor, &solved);
        if (dev_ok(run) && !exact->solved.buffer) /* Another call may have got there during a pause. */
            exact->solved = solved;
        else
            dev_matrix_free(&solved);
    }
    return exact->solved.buffer ? &exact->solved : &exact->whitened; /* A failed run only needs the shape. */
}

const struct gp_solver_kind gp_exact_solver = {
    .joint = true,
    .prepare = prepare,
    .open = open_exact,
    .close = close_exact,
    .factor = factor,
    .differentiate = exact_differentiate,
    .krige = exact_krige,
    .inherit = inherit,
    .precision = exact_precision,
};
