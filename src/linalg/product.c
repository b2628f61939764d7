/* Products of tiled matrices, in launches of a step each. */
#include "linalg/blocked.h"

/* The tiles of the operands that task `index` multiplies. The order is that of kernels/linalg/product.cl. */
static size_t depth_of(const struct product *p, size_t index) {
    size_t band = p->c->tiling->band, in_band = band * length_of(p->rows);
    size_t left = p->columns.from + index / in_band * band, width = min_size(band, p->columns.to - left);
    size_t row = p->rows.from + index % in_band / width, column = left + index % in_band % width;
    if ((p->c->shape == DEV_LOWER && column > row) || (p->c->shape == DEV_UPPER && column < row))
        return 0;
    return length_of(
        (struct range){max_size(p->depth.from, p->a->shape == DEV_UPPER ? row : 0), p->depth.to});
}

void run_product(struct dev_run *run, const struct product *p) {
    const struct dev_tiling *tiling = p->c->tiling;
    size_t tasks = length_of(p->rows) * length_of(p->columns), groups = resident_groups(run, tiling);
    size_t step = (size_t)(dev_step_flops(run->device) / tile_flops(tiling)) + 1;
    for (size_t first = 0, end = 0; first < tasks && dev_ok(run); first = end) {
        size_t products = 0;
        for (size_t busy = 0; end < tasks && (products < step || busy % groups); end++) {
            size_t depth = depth_of(p, end);
            products += depth;
            busy += depth > 0;
        }
        LAUNCH_TASKS(run, tiling, "product", tiling->groups, end - first, DEV_INT(first), DEV_MATRIX(p->c),
                     DEV_MATRIX(p->a), DEV_BUFFER(p->below), DEV_MATRIX(p->b), range_argument(p->rows),
                     range_argument(p->columns), range_argument(p->depth), DEV_INT(tiling->band),
                     DEV_INT(p->mode));
        dev_account(run, (double)products * tile_flops(tiling));
    }
}

static void whole_product(struct dev_run *run, struct dev_matrix *c, const struct dev_matrix *a,
                          const struct dev_matrix *b, enum product_mode mode) {
    run_product(run, &(struct product){.c = c,
                                       .a = a,
                                       .b = b,
                                       .rows = {0, tiles_down(c)},
                                       .columns = {0, tiles_across(c)},
                                       .depth = {0, tiles_across(a)},
                                       .mode = mode});
}

void dev_multiply(struct dev_run *run, struct dev_matrix *c, const struct dev_matrix *a,
                  const struct dev_matrix *b) {
    whole_product(run, c, a, b, PRODUCT_SET);
}

void dev_subtract_product(struct dev_run *run, struct dev_matrix *c, const struct dev_matrix *a,
                          const struct dev_matrix *b) {
    whole_product(run, c, a, b, PRODUCT_SUBTRACT);
}
