/* What needs K^-1: the likelihood's gradient, and leaving rows out. */
#include "base/util.h"
#include "gp/solver/dense/dense.h"

#include <stdlib.h>
#include <string.h>

/* B = K^-1 Y mix, in the layout of points. */
static struct dev_buffer *upload_low_rank(struct dense *dense, struct dev_run *run,
                                          const struct gp_derivatives *wanted) {
    const double *mix = wanted->mix;
    size_t rank = wanted->rank;
    size_t n = dense->system->data->n, width = dense->system->width, size = round_up(n, DEV_OCTET) * rank;
    double *solved = dev_host_doubles(run, n * width), *mixed = dev_host_doubles(run, size + n);
    bool ok = dev_export(run, solved, dense_solved(dense, run), false) && solved && mixed;
    for (size_t k = 0; ok && k < rank; k++) {
        double *column = memset(mixed + size, 0, n * sizeof *column), terms = 1;
        for (size_t w = 0; w < width; w++) {
            double by = mix[w * rank + k]; /* mostly 0 when there are many outputs */
            for (size_t i = 0; by != 0 && i < n; i++)
                column[i] += solved[w * n + i] * by;
            terms += by != 0;
        }
        for (size_t i = 0; i < n; i++)
            mixed[(i - i % DEV_OCTET) * rank + k * DEV_OCTET + i % DEV_OCTET] = column[i];
        ok = dev_account(run, dev_host_flops(run, terms * (double)n));
    }
    struct dev_buffer *buffer = dev_upload(run, mixed, size * sizeof(double));
    free(solved);
    free(mixed);
    return buffer;
}

static void contract(const struct dense *dense, struct dev_run *run, const struct dev_matrix *inverse,
                     const struct dev_buffer *low_rank, size_t rank, double weight, double *gradient) {
    const struct gp_covariance *covariance = dense->system->covariance;
    size_t blocks = dev_matrix_blocks(inverse), slots = covariance->slots + 1;
    size_t groups =
        min_size(min_size(blocks, 2 * dev_describe(run->device)->units), divide_up(1 << 15, slots));
    groups = dev_groups_for(run->device, groups);
    size_t length =
        groups * max_size(dev_group_items(run->device), DENSE_CPU_SPACING); /* of each slot's sums */
    double flops =
        (2 * dense_element_flops(covariance) + 4.0 * (double)rank) * (double)dev_block_elements(inverse);
    struct dev_buffer *sums = dev_alloc(run, slots * length * sizeof(double));
    dev_fill(run, sums, 0, 0, slots * length * sizeof(double));
    for (size_t from = 0, to; from < blocks && dev_ok(run); from = to) {
        to = min_size(blocks, from + round_up(dev_blocks_in_step(run->device, flops), groups));
        dev_launch(run, dense->programs[DENSE_CONTRACT], "contract", groups, DEV_MATRIX(inverse),
                   DEV_LONG(from), DEV_LONG(to), DEV_BUFFER(dense->points), DEV_INT(covariance->features),
                   DEV_BUFFER(dense->packed), DEV_BUFFER(low_rank), DEV_INT(rank), DEV_DOUBLE(weight),
                   DEV_BUFFER(sums), DEV_INT(covariance->slots));
        dev_account(run, flops * (double)(to - from));
    }
    double *totals = dev_host_doubles(run, slots * DEV_OCTET);
    if (dev_total(run, totals, sums, slots, length / DEV_OCTET) && totals) {
        for (size_t slot = 0; slot < slots; slot++) {
            double sum = 0;
            for (size_t lane = 0; lane < DEV_OCTET; lane++)
                sum += totals[slot * DEV_OCTET + lane];
            totals[slot] = sum;
        }
        gp_covariance_fold_slots(covariance, totals, gradient);
        gp_covariance_fold_angles(covariance, dense->values, totals, gradient);
        gradient[covariance->values] = totals[covariance->slots];
    }
    free(totals);
    dev_free(sums);
}

bool dense_differentiate(struct gp_solver *solver, struct dev_run *run, const struct gp_derivatives *wanted) {
    struct dense *dense = (struct dense *)solver;
    struct dev_matrix *lower = &dense->factor.lower;
    bool in_place = wanted->last || 4 * dev_matrix_bytes(lower) > dev_describe(run->device)->memory;
    if (!dense_require(dense, run, DENSE_CONTRACT))
        return false;
    struct dev_buffer *low_rank = upload_low_rank(dense, run, wanted);
    struct dev_matrix upper = dev_invert(run, &dense->factor);
    struct dev_matrix inverse =
        in_place ? *lower : dev_matrix_new(run, lower->tiling, DEV_LOWER, lower->rows, lower->rows);
    dev_multiply(run, &inverse, &upper, &upper);
    dev_matrix_free(&upper);
    contract(dense, run, &inverse, low_rank, wanted->rank, wanted->weight, wanted->gradient);
    dev_free(low_rank);
    if (!in_place)
        dev_matrix_free(&inverse);
    else if (!wanted->last)
        dense_refactor(dense, run, &(struct gp_factored){0});
    return dev_ok(run);
}

/* The diagonal of K^-1 is the squared length of each row of L^-T. */
bool dense_precision(struct gp_solver *solver, struct dev_run *run, double *diagonal, double *solved) {
    struct dense *dense = (struct dense *)solver;
    dense_begin_reading(dense, run);
    struct dev_matrix upper = dev_invert(run, &dense->factor);
    dev_project(run, &upper, NULL, NULL, diagonal);
    dev_matrix_free(&upper);
    dev_export(run, solved, dense_solved(dense, run), true);
    return dense_end_reading(dense, run);
}
