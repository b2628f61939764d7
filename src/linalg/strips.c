/* Substitution for a few vectors. Tile columns are counted in the order of solving, which is backwards for
 * the transpose. Each launch subtracts the panel that the one before finished from everything after it, and
 * finishes the next. */
#include "linalg/blocked.h"

void solve_strips(struct dev_run *run, const struct dev_factor *factor, struct dev_matrix *x, enum way way) {
    static const char *const kernels[] = {"solve_forward", "solve_backward", "solve_in_order"};
    size_t tiles = tiles_across(x), strips = divide_up(x->rows, DEV_OCTET), edge = x->tiling->edge;
    double pass_flops = (double)(4 * DEV_OCTET * edge * edge * strips); /* at half the nominal rate */
    size_t panel =
        min_size(x->tiling->strip_panel, (size_t)(dev_step_flops(run->device) / pass_flops * 2) / tiles + 1);
    /* Helpers pay for a few long strips. Their mail serves one launch. */
    bool helped = tiles_wait(run) && way != IN_ORDER && panel >= tiles && x->columns > 5000 && strips <= 8;
    size_t shares = 1 + helped;
    struct dev_buffer *mail = NULL;
    if (tiles_wait(run)) {
        mail = dev_alloc(run, shares * dev_matrix_bytes(x));
        dev_fill(run, mail, 0, 0xff, shares * dev_matrix_bytes(x));
    }
    for (struct range done = {0, 0}; done.to < tiles && dev_ok(run);) {
        struct range next = {done.to, min_size(done.to + panel, tiles)};
        size_t serial = tiles_wait(run) ? 1 : length_of(next), end = length_of(done) ? tiles : next.to;
        LAUNCH_TASKS(run, x->tiling, kernels[way], x->tiling->strip_groups,
                     shares * strips * (end - next.from - serial + 1), DEV_MATRIX(x), DEV_BUFFER(mail),
                     DEV_MATRIX(&factor->lower), DEV_BUFFER(factor->inverses), two_ranges(done, next),
                     DEV_INT(serial), DEV_INT(shares), DEV_INT(factor->refine));
        size_t passes = length_of(done) * (tiles - next.from) + length_of(next) * (length_of(next) + 1) / 2;
        dev_account(run, pass_flops * (double)passes);
        done = next;
    }
    dev_free(mail);
}

void dev_solve_transposed(struct dev_run *run, const struct dev_factor *factor, struct dev_matrix *x) {
    solve_strips(run, factor, x, BACKWARD);
}
