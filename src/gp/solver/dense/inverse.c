/* What needs K^-1: the likelihood's gradient, and leaving rows out. */
#include "base/util.h"
#include "gp/solver/dense/dense.h"

#include <stdlib.h>
#include <string.h>

enum { CPU_SPACING = 24 }; /* kernels/gp/solver/dense/dense.cl has the same value. */

/* B = K^-1 Y mix, in the layout of points. */
static struct dev_buffer *upload_low_rank(struct exact *exact, struct dev_run *run, const double *mix,
                                          size_t rank) {
    size_t n = exact->system->data->n, width = exact->system->width, size = round_up(n, DEV_OCTET) * rank;
    double *solved = dev_host_doubles(run, n * width), *mixed = dev_host_doubles(run, size + n);
    bool ok = dev_export(run, solved, exact_solved(exact, run), false) && solved && mixed;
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

static void contract(const struct exact *exact, struct dev_run *run, const struct dev_matrix *inverse,
                     const struct dev_buffer *low_rank, size_t rank, double weight, double *gradient) {
    const struct gp_covariance *covariance = exact->system->covariance;
    size_t blocks = dev_matrix_blocks(inverse), slots = covariance->slots + 1;
    size_t groups =
        min_size(min_size(blocks, 2 * dev_describe(run->device)->units), divide_up(1 << 15, slots));
    groups = dev_groups_for(run->device, groups);
    size_t length = groups * max_size(dev_group_items(run->device), CPU_SPACING); /* of each slot's sums */
    double flops =
        (2 * exact_element_flops(covariance) + 4.0 * (double)rank) * (double)dev_block_elements(inverse);
    struct dev_buffer *sums = dev_alloc(run, slots * length * sizeof(double));
    dev_fill(run, sums, 0, 0, slots * length * sizeof(double));
    for (size_t from = 0, to; from < blocks && dev_ok(run); from = to) {
        to = min_size(blocks, from + dev_blocks_in_step(run->device, flops));
        dev_launch(run, exact->program, "contract", groups, DEV_MATRIX(inverse), DEV_LONG(from), DEV_LONG(to),
                   DEV_BUFFER(exact->points), DEV_INT(covariance->features), DEV_BUFFER(exact->packed),
                   DEV_BUFFER(low_rank), DEV_INT(rank), DEV_DOUBLE(weight), DEV_BUFFER(sums),
                   DEV_INT(covariance->slots));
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
        gradient[covariance->values] = totals[covariance->slots];
    }
    free(totals);
    dev_free(sums);
}

bool exact_differentiate(struct gp_solver *solver, struct dev_run *run, const double *mix, size_t rank,
                         double weight, bool last, double *gradient) {
    struct exact *exact = (struct exact *)solver;
    struct dev_matrix *lower = &exact->factor.lower;
    bool in_place = last || 4 * dev_matrix_bytes(lower) > dev_describe(run->device)->memory;
    struct dev_buffer *low_rank = upload_low_rank(exact, run, mix, rank);
    struct dev_matrix upper = dev_invert(run, &exact->factor);
    struct dev_matrix inverse =
        in_place ? *lower : dev_matrix_new(run, lower->tiling, DEV_LOWER, lower->rows, lower->rows);
    dev_multiply(run, &inverse, &upper, &upper);
    dev_matrix_free(&upper);
    contract(exact, run, &inverse, low_rank, rank, weight, gradient);
    dev_free(low_rank);
    if (!in_place)
        dev_matrix_free(&inverse);
    else if (!last)
        exact_refactor(exact, run, &(struct gp_factored){0});
    return dev_ok(run);
}

bool exact_precision(struct gp_solver *solver, struct dev_run *run, double *diagonal, double *solved) {
    struct exact *exact = (struct exact *)solver;
    exact_begin_reading(exact, run);
    struct dev_matrix upper = dev_invert(run, &exact->factor);
    dev_project(run, &upper, NULL, NULL, diagonal);
    dev_matrix_free(&upper);
    dev_export(run, solved, exact_solved(exact, run), true);
    return exact_end_reading(exact, run);
}
