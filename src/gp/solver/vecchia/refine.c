/* Among many inputs, neither inducing points nor a few hundred neighbours hold all that the rows say about a
 * point. So the exact weights K^-1 Y are sought by conjugate gradients, with the approximation as the
 * preconditioner. A mean is k'A for the weights A so far, plus the approximation's mean for what they leave,
 * Y - K A. That is the plain approximation after no steps, and exact in the limit, so a few steps suffice and
 * their number can fall gradually as the rows grow. K is never stored.
 *
 * The tail's rows get no weights, so an append keeps them all. */
#include "cl/workers.h"
#include "gp/solver/dense/dense.h"
#include "gp/solver/vecchia/state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_STEPS = 32, LEAST_STEPS = 2 };

/* The most flops for all steps: some ten seconds of two cores, or of a large GPU. */
static const double CPU_FLOPS = 4e12, GPU_FLOPS = 3e14;

/* A column is done when r' K^-1 r has fallen to this share of what it was. */
static const double TOLERANCE = 4e-3;

static double pair_flops(size_t features, size_t width) {
    return 150 + 4.0 * (double)(features + 2 * width);
}

static size_t affordable_steps(const struct dev_device *device, size_t n, size_t features, size_t width) {
    double steps = (dev_describe(device)->is_gpu ? GPU_FLOPS : CPU_FLOPS) /
                   ((double)n * (double)n * pair_flops(features, width));
    return steps < LEAST_STEPS ? 0 : (size_t)fmin(steps, MOST_STEPS);
}

/* Each array is n x width, and each column is a problem of its own. */
struct descent {
    const struct vecchia *vecchia;
    struct dense *dense;
    size_t n, width;
    double *weights, *direction, *product, *preconditioned, *residual;
    double *sizes, *first_sizes, *dots; /* r' K^-1 r for each column */
};

/* The dense solver has the kernels for k'A and its gradient, and needs no factor for them. */
static struct dense *open_weights(const struct vecchia *vecchia, struct dev_run *run) {
    const struct gp_system *system = vecchia->system;
    struct dense *dense = (struct dense *)gp_dense_solver.open(run, system);
    if (!dense)
        return NULL;
    memcpy(dense->values, vecchia->values, system->covariance->values * sizeof(double));
    gp_covariance_send(system->covariance, run, dense->packed, dense->values);
    dense->points = dense_upload_points(dense, run, system->data->x, system->data->n);
    dense->factor.lower.tiling = vecchia_tiling(run->device);
    dense->solved =
        dev_matrix_new(run, dense->factor.lower.tiling, DEV_STRIPS, system->width, system->data->n);
    return dense;
}

static bool multiply_by_tiles(const struct descent *descent, struct dev_run *run) {
    dev_import(run, &descent->dense->solved, descent->direction, true);
    struct gp_kriging kriging = {
        .m = descent->n, .x = descent->vecchia->system->data->x, .weighted = descent->product};
    return gp_dense_solver.krige(&descent->dense->solver, run, &kriging);
}

static bool multiply_by_halves(const struct descent *descent, struct dev_run *run) {
    const struct vecchia_context *context = &descent->vecchia->context;
    size_t width = descent->width, rows = round_up(descent->n, VECCHIA_STRIP), numbers = rows * width;
    size_t blocks = divide_up(rows, VECCHIA_PRODUCT_EDGE), features = context->covariance->features;
    double *strips = dev_host_doubles(run, 2 * numbers);
    if (!strips)
        return false;
    vecchia_to_strips(strips, descent->direction, descent->n, width, 1);
    struct dev_buffer *weights = vecchia_upload(run, strips, numbers * sizeof *strips);
    struct dev_buffer *by_row = vecchia_zeros(run, numbers), *by_column = vecchia_zeros(run, numbers);
    for (size_t offset = 0; offset < blocks && dev_ok(run); offset++) {
        dev_launch(run, context->programs[VECCHIA_STORED], "symmetric_product",
                   vecchia_groups(run->device, 1, blocks - offset), DEV_BUFFER(context->packed),
                   DEV_INT(features), DEV_BUFFER(descent->dense->points), DEV_INT(rows), DEV_INT(offset),
                   DEV_BUFFER(weights), DEV_INT(width), DEV_BUFFER(by_row), DEV_BUFFER(by_column));
        dev_account(run, pair_flops(features, width) *
                             (double)((blocks - offset) * VECCHIA_PRODUCT_EDGE * VECCHIA_PRODUCT_EDGE));
    }
    dev_read_later(run, strips + numbers, by_column, 0, numbers * sizeof *strips);
    dev_read(run, strips, by_row, 0, numbers * sizeof *strips);
    for (size_t i = 0; i < descent->n; i++) {
        for (size_t w = 0, at = vecchia_row_offset(i, width); w < width; w++, at += VECCHIA_STRIP)
            descent->product[i * width + w] = strips[at] + strips[numbers + at];
    }
    dev_free(weights);
    dev_free(by_row);
    dev_free(by_column);
    free(strips);
    return dev_ok(run);
}

/* product = K direction */
static bool multiply(const struct descent *descent, struct dev_run *run) {
    const struct gp_system *system = descent->vecchia->system;
    if (!(descent->vecchia->context.lanes == VECCHIA_STRIP ? multiply_by_halves : multiply_by_tiles)(descent,
                                                                                                     run))
        return false;
    for (size_t i = 0, at = 0; i < descent->n; i++) {
        double noise = descent->vecchia->rows.nugget + (system->noise ? system->noise[i] : 0);
        for (size_t w = 0; w < descent->width; w++, at++)
            descent->product[at] += noise * descent->direction[at];
    }
    return true;
}

static void dot_columns(const struct descent *descent, const double *a, const double *b) {
    memset(descent->dots, 0, descent->width * sizeof(double));
    for (size_t i = 0, at = 0; i < descent->n; i++) {
        for (size_t w = 0; w < descent->width; w++, at++)
            descent->dots[w] += a[at] * b[at];
    }
}

static double ratio(double above, double below) {
    return above > 0 && below > 0 ? above / below : 0;
}

/* Chooses the next direction, and says whether any column has far to go. */
static bool turn(const struct descent *descent, bool first) {
    dot_columns(descent, descent->residual, descent->preconditioned);
    for (size_t i = 0, at = 0; i < descent->n; i++) {
        for (size_t w = 0; w < descent->width; w++, at++)
            descent->direction[at] = descent->preconditioned[at] +
                                     ratio(descent->dots[w], descent->sizes[w]) * descent->direction[at];
    }
    bool far = false;
    for (size_t w = 0; w < descent->width; w++) {
        descent->sizes[w] = descent->dots[w];
        descent->first_sizes[w] = first ? descent->dots[w] : descent->first_sizes[w];
        far |= descent->sizes[w] > TOLERANCE * descent->first_sizes[w];
    }
    return far;
}

static void advance(const struct descent *descent) {
    dot_columns(descent, descent->direction, descent->product);
    for (size_t i = 0, at = 0; i < descent->n; i++) {
        for (size_t w = 0; w < descent->width; w++, at++) {
            double length = ratio(descent->sizes[w], descent->dots[w]);
            descent->weights[at] += length * descent->direction[at];
            descent->residual[at] -= length * descent->product[at];
        }
    }
}

/* Says whether it converged. */
static bool descend(const struct descent *descent, struct dev_run *run, size_t steps, double *means) {
    const struct vecchia *vecchia = descent->vecchia;
    memcpy(descent->residual, vecchia->system->columns, descent->n * descent->width * sizeof(double));
    bool far = true;
    for (size_t step = 0;
         vecchia_stored_solve(vecchia, run, false, descent->residual, descent->preconditioned, means);
         step++) {
        far = turn(descent, step == 0);
        if (!far || step == steps || !multiply(descent, run))
            break;
        advance(descent);
        dev_account_seconds(run, 1e-8 * (double)(descent->n * descent->width));
    }
    return !far;
}

/* The rows that came after the inherited ones have no weights, and so no noise in K A. */
static bool extend(const struct descent *descent, struct dev_run *run) {
    const struct vecchia_refinement *old = &descent->vecchia->inherited;
    const struct gp_system *system = descent->vecchia->system;
    size_t kept = old->rows * descent->width;
    memcpy(descent->weights, old->weights, kept * sizeof(double));
    memcpy(descent->residual, old->residual, kept * sizeof(double));
    dev_import(run, &descent->dense->solved, descent->weights, true);
    struct gp_kriging kriging = {.m = descent->n - old->rows,
                                 .x = system->data->x + old->rows * system->data->d,
                                 .weighted = descent->residual + kept};
    gp_dense_solver.krige(&descent->dense->solver, run, &kriging);
    for (size_t at = kept; at < descent->n * descent->width; at++)
        descent->residual[at] = system->columns[at] - descent->residual[at];
    return old->converged;
}

static bool refinement_open(struct vecchia_refinement *refinement, struct dev_run *run, size_t rows,
                            size_t width) {
    *refinement =
        (struct vecchia_refinement){.rows = rows, .weights = dev_host_doubles(run, 2 * rows * width)};
    refinement->residual = refinement->weights ? refinement->weights + rows * width : NULL;
    return refinement->weights != NULL;
}

bool vecchia_refine(struct vecchia_sites *sites, const struct vecchia *vecchia, struct dev_run *run,
                    double *means) {
    const struct gp_system *system = vecchia->system;
    size_t n = system->data->n, width = system->width, numbers = n * width;
    size_t steps = affordable_steps(run->device, vecchia->tree.count, system->covariance->features, width);
    if (steps == 0 || !vecchia_has_many_inputs(system->covariance->kernel, system->data->d))
        return false;
    struct vecchia_refinement *refinement = &sites->refinement;
    double *memory = dev_host_doubles(run, 3 * numbers + 3 * width);
    struct dense *dense =
        memory && refinement_open(refinement, run, n, width) ? open_weights(vecchia, run) : NULL;
    if (dense) {
        struct descent descent = {.vecchia = vecchia,
                                  .dense = dense,
                                  .n = n,
                                  .width = width,
                                  .residual = refinement->residual,
                                  .weights = refinement->weights,
                                  .direction = memory,
                                  .product = memory + numbers,
                                  .preconditioned = memory + 2 * numbers,
                                  .sizes = memory + 3 * numbers,
                                  .first_sizes = memory + 3 * numbers + width,
                                  .dots = memory + 3 * numbers + 2 * width};
        sites->weights = &dense->solver;
        refinement->converged =
            vecchia->inherited.weights ? extend(&descent, run) : descend(&descent, run, steps, means);
        dev_import(run, &dense->solved, descent.weights, true);
        if (vecchia->tail > 0)
            vecchia_stored_solve(vecchia, run, true, descent.residual, descent.preconditioned, means);
    }
    free(memory);
    return dense && dev_ok(run);
}

bool vecchia_inherit_refinement(struct vecchia *vecchia, struct dev_run *run, const struct vecchia *older) {
    const struct vecchia_refinement *old = older->sites ? &older->sites->refinement : &older->inherited;
    size_t width = vecchia->system->width;
    if (old->weights && refinement_open(&vecchia->inherited, run, old->rows, width)) {
        memcpy(vecchia->inherited.weights, old->weights, 2 * old->rows * width * sizeof(double));
        vecchia->inherited.converged = old->converged;
    }
    return dev_ok(run);
}
