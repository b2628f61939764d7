/* Substitution for a few vectors. Tile columns are counted in the order of solving, which is backwards for
 * the transpose. Each launch subtracts the panel that the one before finished from everything after it, and
 * finishes the next. */
#include "linalg/blocked.h"

/* Splitting each sum between two groups pays for a few long strips. It has to be one launch, so strips x n^2
 * is kept to about a step of an H100. It changes the rounding, so it must not depend on a measurement. */
enum { SPLIT_ABOVE_COLUMNS = 5000, SPLIT_MAX_STRIPS = 8 };
static const double SPLIT_MAX_WORK = 9.9e10;

static const char *const KERNELS[] = {
    [SOLVE_FORWARD] = "solve_forward",
    [SOLVE_BACKWARD] = "solve_backward",
    [SOLVE_IN_ORDER] = "solve_in_order",
};

static bool pays_to_split(size_t strips, size_t columns) {
    return columns > SPLIT_ABOVE_COLUMNS && strips <= SPLIT_MAX_STRIPS &&
           (double)strips * (double)columns * (double)columns <= SPLIT_MAX_WORK;
}

/* All one bits mark a number that has not arrived. */
static struct dev_buffer *new_mailbox(struct dev_run *run, size_t bytes) {
    struct dev_buffer *mailbox = dev_alloc(run, bytes);
    dev_fill(run, mailbox, 0, 0xff, bytes);
    return mailbox;
}

void solve_strips(struct dev_run *run, const struct dev_factor *factor, struct dev_matrix *x,
                  enum solve_direction direction) {
    size_t tiles = tiles_across(x), strips = divide_up(x->rows, DEV_OCTET), edge = x->tiling->edge;
    double tile_cost = (double)(4 * DEV_OCTET * edge * edge * strips); /* at half the rate of products */
    bool waits = tasks_can_wait(run);
    size_t splits = waits && direction != SOLVE_IN_ORDER && pays_to_split(strips, x->columns) ? 2 : 1;
    size_t in_step = (size_t)(dev_step_flops(run->device) / tile_cost * 2) / tiles + 1;
    size_t width = splits > 1 ? tiles : min_size(x->tiling->strip_panel, in_step);
    struct dev_buffer *mailbox = waits ? new_mailbox(run, splits * dev_matrix_bytes(x)) : NULL;
    for (struct range previous = {0, 0}, panel; previous.to < tiles && dev_ok(run); previous = panel) {
        panel = (struct range){previous.to, min_size(previous.to + width, tiles)};
        size_t serial = waits ? 1 : length_of(panel), end = length_of(previous) ? tiles : panel.to;
        LAUNCH_TASKS(run, x->tiling, KERNELS[direction], x->tiling->strip_groups,
                     splits * strips * (end - panel.from - serial + 1), DEV_MATRIX(x), DEV_BUFFER(mailbox),
                     DEV_MATRIX(&factor->lower), DEV_BUFFER(factor->inverses), range_argument(previous),
                     range_argument(panel), DEV_INT(serial), DEV_INT(splits), DEV_INT(factor->refine));
        size_t read =
            length_of(previous) * (tiles - panel.from) + length_of(panel) * (length_of(panel) + 1) / 2;
        dev_account(run, tile_cost * (double)read);
    }
    dev_free(mailbox);
}

void dev_solve_transposed(struct dev_run *run, const struct dev_factor *factor, struct dev_matrix *x) {
    solve_strips(run, factor, x, SOLVE_BACKWARD);
}
